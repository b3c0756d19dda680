//! The scaling of Olschowka and Neumaier, which finds good units where scaling each row and column in turn does not.
//! It gives each column a row of its own so that the product of those entries is largest, by the Hungarian method. The
//! dual variables then scale those entries to about 1, and no other entry to more.

use crate::matrix::Matrix;
use crate::scaling::{Scaling, exponent_of};

const UNREACHED: i32 = i32::MAX;

pub struct Matching {
    /// A row is scaled only if it is matched, and only down.
    pub scaling: Scaling,
    /// This is the column of each row, if it has one.
    pub owners: Vec<Option<usize>>,
}

/// The matrix must be square or tall.
pub fn by_matching(a: &Matrix) -> Matching {
    let mut scaling = Scaling::of_columns(a, vec![0; a.rows], 0..=0);
    let mut owners = vec![None; a.rows];
    (0..a.cols).for_each(|col| match_column(a, col, &mut scaling, &mut owners));
    Matching { scaling, owners }
}

/// Finds the cheapest chain of exchanges that ends in a free row, by Dijkstra's method. Without one, nothing changes.
fn match_column(a: &Matrix, first: usize, scaling: &mut Scaling, owners: &mut [Option<usize>]) {
    // Most columns of a dense matrix have a largest entry in a free row, which spares them the search.
    let is_largest = |row: usize| exponent_of(a[(row, first)]) + scaling.rows[row] + scaling.cols[first] == 0;
    if let Some(row) = (0..a.rows).find(|&row| owners[row].is_none() && is_largest(row)) {
        owners[row] = Some(first);
        return;
    }
    let mut distances = vec![UNREACHED; a.rows];
    let mut is_settled = vec![false; a.rows];
    // For each row, this is the row before it in its chain.
    let mut previous = vec![None; a.rows];
    let mut col = first;
    let mut latest: Option<usize> = None;
    let end = loop {
        let start = latest.map_or(0, |row| distances[row]) - scaling.cols[col];
        let mut nearest = (UNREACHED, true, 0);
        for (row, &value) in a.col(col).iter().enumerate().filter(|&(row, _)| !is_settled[row]) {
            let distance = start - exponent_of(value) - scaling.rows[row];
            if value != 0.0 && distance < distances[row] {
                distances[row] = distance;
                previous[row] = latest;
            }
            // Among equals a free row comes first, which keeps most searches short.
            nearest = nearest.min((distances[row], owners[row].is_some(), row));
        }
        let (distance, _, row) = nearest;
        if distance == UNREACHED {
            return;
        }
        let Some(owner) = owners[row] else { break row };
        is_settled[row] = true;
        latest = Some(row);
        col = owner;
    };
    scaling.cols[first] += distances[end];
    for (row, owner) in owners.iter().enumerate().filter_map(|(row, owner)| Some((row, (*owner)?))) {
        let slack = if is_settled[row] { distances[end] - distances[row] } else { 0 };
        scaling.rows[row] -= slack;
        scaling.cols[owner] += slack;
    }
    let mut row = end;
    while let Some(before) = previous[row] {
        owners[row] = owners[before];
        row = before;
    }
    owners[row] = Some(first);
}
