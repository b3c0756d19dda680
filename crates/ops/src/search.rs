//! How a search is cut into steps, each of which scores some queries against some rows and keeps the best.

use std::ops::Range;
use tilemul_arithmetic::product::{Gemm, Product, Term};
use tilemul_core::error::{Result, error};
use tilemul_core::shape::Shape;
use tilemul_kernel::profile::Limits;

/// With fewer queries in a step, reading the table would take longer than the arithmetic.
const LEAST_QUERIES: usize = 128;
/// A step has this many multiply-adds for each of `Limits::part_elements`.
const WORK_PER_ELEMENT: u64 = 1024;
/// A step takes no less time than one with this many queries.
const MEMORY_BOUND_QUERIES: usize = 32;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    Dot,
    Cosine,
    L2,
}

#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub metric: Metric,
    pub queries: usize,
    pub rows: usize,
    pub size: usize,
    /// This is never more than the rows.
    pub k: usize,
    step_queries: usize,
    step_rows: usize,
}

pub struct Step {
    pub queries: Range<usize>,
    /// Every step has as many, so that equal rows get equal bits and tie. So the last starts with `repeated` ones.
    pub rows: Range<usize>,
    pub repeated: usize,
}

impl Search {
    /// The search takes the rows that a filter of this shape allows, or so many that are listed, or else all.
    pub fn new(
        metric: Metric,
        table: &Shape,
        queries: &Shape,
        (filter, listed_rows): (Option<&Shape>, Option<usize>),
        k: u64,
        limits: &Limits,
    ) -> Result<Self> {
        let [rows, size] = **table else {
            return Err(error!(ShapeMismatch, "search: the table must be [rows, size], but has shape {table}"));
        };
        let count = match **queries {
            [own] if own == size => 1,
            [count, own] if own == size => count,
            _ => {
                return Err(error!(
                    ShapeMismatch,
                    "search: queries must be [{size}] or [queries, {size}], but have shape {queries}"
                ));
            }
        };
        if let Some(filter) = filter.filter(|filter| filter.count() != rows) {
            return Err(error!(
                ShapeMismatch,
                "search: filter must have a value for each of {rows} rows, but has shape {filter}"
            ));
        }
        let rows = listed_rows.unwrap_or(rows);
        let k = k.min(rows as u64);
        Shape::new("the result", &[count as u64, k])?;

        let part = limits.part_elements.min(limits.window_bytes() / 4);
        // Cosines are held before and after their division, and distances before and after their root.
        let scores = (if metric == Metric::Dot { 2 * part } else { part }).min(limits.window_bytes() / 4);
        let work = part as u64 * WORK_PER_ELEMENT / size.max(1) as u64;
        let most_queries = (part / size.max(1)).min(count).max(1);
        let least = most_queries.min(LEAST_QUERIES);
        let most_rows = ((scores / least) as u64).min(work / least.max(MEMORY_BOUND_QUERIES) as u64).max(1) as usize;
        // Rows from a list are first copied side by side.
        let most_rows = listed_rows.map_or(most_rows, |_| most_rows.min(part / size.max(1)).max(1));
        let step_rows = rows.div_ceil(rows.div_ceil(most_rows).max(1)).next_multiple_of(4).min(rows).max(1);
        let room =
            (work.min(scores as u64) as usize / step_rows / LEAST_QUERIES * LEAST_QUERIES).clamp(least, most_queries);
        Ok(Self { metric, queries: count, rows, size, k: k as usize, step_queries: room, step_rows })
    }

    fn stretches(&self) -> usize {
        self.rows.div_ceil(self.step_rows)
    }

    pub fn steps(&self) -> usize {
        if self.k == 0 { 0 } else { self.queries.div_ceil(self.step_queries) * self.stretches() }
    }

    /// Some queries meet all the rows before the next begin.
    pub fn step(&self, index: usize) -> Step {
        let (query, fresh) = (index / self.stretches() * self.step_queries, index % self.stretches() * self.step_rows);
        let start = fresh.min(self.rows - self.step_rows);
        Step {
            queries: query..self.queries.min(query + self.step_queries),
            rows: start..start + self.step_rows,
            repeated: fresh - start,
        }
    }

    /// The larger a score, the nearer the row. For a distance it is minus the square.
    pub fn scores(&self, queries: &Shape, rows: &Shape) -> Result<(Shape, Product)> {
        let (alpha, term) =
            if self.metric == Metric::L2 { (-1.0, Term::SquaredDifference) } else { (1.0, Term::Product) };
        let (shape, product) = Product::new(queries, rows, None, Gemm { transpose_b: true, alpha, ..Gemm::default() })?;
        Ok((shape, Product { term, ..product }))
    }
}
