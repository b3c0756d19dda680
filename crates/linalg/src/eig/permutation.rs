//! Orders the rows and columns so that a matrix is block upper triangular. Each block then has its own eigenvalues, which
//! rounding in the others cannot disturb, and those of a triangle come out exact.

use crate::matrix::Matrix;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Never,
    /// This is its place among the open nodes.
    Open(usize),
    Closed,
}

/// Gives the order and the blocks. They are the strong components of the matrix's graph, by Gabow's depth-first search.
pub fn block_triangular(a: &Matrix) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut order = Vec::new();
    let mut blocks = Vec::new();
    let mut visits = vec![Visit::Never; a.rows];
    let mut open = Vec::new();
    // These are the places among the open nodes where a component may start.
    let mut starts = Vec::new();
    // Each node on the path has the row from which its column has yet to be read.
    let mut path: Vec<(usize, usize)> = (0..a.rows).rev().map(|node| (node, 0)).collect();
    while let Some((node, from)) = path.pop() {
        match visits[node] {
            Visit::Closed => continue,
            Visit::Open(_) => {}
            Visit::Never => {
                visits[node] = Visit::Open(open.len());
                starts.push(open.len());
                open.push(node);
            }
        }
        if let Some(next) = (from..a.rows).find(|&row| a[(row, node)] != 0.0) {
            path.push((node, next + 1));
            match visits[next] {
                Visit::Never => path.push((next, 0)),
                Visit::Open(place) => starts.truncate(starts.partition_point(|&start| start <= place)),
                Visit::Closed => {}
            }
        } else if let Some(start) = starts.pop_if(|start| visits[node] == Visit::Open(*start)) {
            // Within a block the order stays as it came, which keeps a Hessenberg matrix so.
            let first = order.len();
            order.extend((0..a.rows).filter(|&it| matches!(visits[it], Visit::Open(place) if place >= start)));
            open.drain(start..).for_each(|node| visits[node] = Visit::Closed);
            blocks.push(first..order.len());
        }
    }
    (order, blocks)
}
