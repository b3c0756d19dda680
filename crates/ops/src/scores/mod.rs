//! A search's scores in one pass over the table. Queries and rows of one integer dtype are scored exactly, on either
//! backend. The CPU also takes a few queries of floats this way, where a product would need a second pass.

pub mod cpu;
mod gpu;

use crate::operation::{KnownAnswer, Operands, Operation};
use crate::search::Metric;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_arithmetic::product::GEMV_ROWS;
use tilemul_core::dtype::Dtype;
use tilemul_core::layout::{Axis, Layout};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::{Limits, Profile};

const QUERIES: usize = 0;
const TABLE: usize = 1;
/// In a longer row, one invocation's share of a sum could overflow.
const MOST_ROW_BYTES: usize = 1 << 20;

/// m is the queries, n the rows of the table, and k their values. The larger a score, the nearer the row, so a distance
/// is negated.
#[derive(Hash)]
pub struct Scores {
    layout: Layout,
    metric: Metric,
    /// This is the dtype of both operands, if they are integers.
    integers: Option<Dtype>,
}

impl Scores {
    fn new([queries, rows, size]: [usize; 3], metric: Metric, integers: Option<Dtype>) -> Self {
        let axes =
            vec![Axis::new(queries, &[size, 0], rows), Axis::new(rows, &[0, size], 1), Axis::new(size, &[1, 1], 0)];
        Self { layout: Layout::new(axes, &[true; 2]), metric, integers }
    }

    /// Takes the dtypes of the queries and of the table.
    pub fn of_integers(
        sizes: [usize; 3],
        metric: Metric,
        [queries, table]: [Dtype; 2],
        limits: &Limits,
    ) -> Option<Self> {
        let fits = (1..=MOST_ROW_BYTES.min(limits.window_bytes())).contains(&table.format().storage_bytes(sizes[2]));
        (queries == table && table.is_integer() && fits).then(|| Self::new(sizes, metric, Some(table)))
    }

    /// This has no plan for a GPU. For a cosine, the queries must be of unit length.
    pub fn on_cpu(sizes: [usize; 3], metric: Metric) -> Option<Self> {
        let suits = sizes[0] <= GEMV_ROWS && (1..=cpu::MOST_FLOATS).contains(&sizes[2]) && metric != Metric::Dot;
        suits.then(|| Self::new(sizes, metric, None))
    }

    fn row_bytes(&self) -> usize {
        self.integers.unwrap_or(Dtype::F32).format().storage_bytes(self.layout.sizes()[2])
    }
}

impl Operation for Scores {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        gpu::plan(self, operands, gpu)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        vec![gpu::known_answer(self, operands, gpu)]
    }

    fn cost(&self) -> u64 {
        cpu::cost(self, &self.layout)
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        cpu::parts(self, threads)
    }

    fn takes_tables(&self) -> bool {
        true
    }
}
