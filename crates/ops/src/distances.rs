//! Turns a product's squares of distances into distances. Where a square has left the range of f32, the distance is
//! summed again.

use crate::operation::{KnownAnswer, Operands, Operation};
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::{Axis, Layout, OUTPUT};
use tilemul_core::memory::{LINE, Reader, Writer, required};
use tilemul_core::partition::{Budget, CPU_PART_WORK, Partition, work};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Plan};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, K, M, N, Strides};
use tilemul_kernel::uniform::uniform;

const QUERIES: usize = 0;
const TABLE: usize = 1;
const SQUARES: usize = 2;
/// A smaller square may have lost terms that were flushed to zero.
const LEAST_SQUARE: f32 = 1.0 / (1u128 << 80) as f32;
/// If every distance is summed again, that takes this many times as long as the product did.
const WORST_SLOWDOWN: u64 = 4;

/// m is the queries, n the rows of the table, and k their values. Squares and distances are both negated, so that the
/// nearest row has the largest score.
#[derive(Hash)]
pub struct Distances(Layout);

impl Distances {
    pub fn new(queries: usize, rows: usize, size: usize) -> Self {
        let axes = vec![
            Axis::new(queries, &[size, 0, rows], rows),
            Axis::new(rows, &[0, size, 1], 1),
            Axis::new(size, &[1, 1, 0], 0),
        ];
        Self(Layout::new(axes, &[true; 3]))
    }
}

uniform! {
    struct Params { extent: Extent, queries: Strides, table: Strides, squares: Strides, y: Strides, size: u32 }
}

impl Operation for Distances {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let budget = Budget { depth: usize::MAX, work: u64::MAX, ..gpu.limits.resident_budget() };
        let mut layout = self.0.clone();
        // A row that no binding holds keeps the product's square.
        layout.axes[2].size *= usize::from(self.0.sizes()[2] <= budget.elements / 2);
        let mut plan = Plan::default();
        for part in Partition::new(&layout, &budget).paced(gpu.limits.submit_work / WORST_SLOWDOWN).iter() {
            let part = operands.strided(part.layout);
            let work = WORST_SLOWDOWN * work(&part.layout);
            let mut dispatch = Dispatch::new(&shaders::DISTANCES, part.quads().div_ceil(LANES), work);
            let params = Params {
                extent: part.extent(),
                queries: part.bind(&mut dispatch, "queries", QUERIES, [M, K], Access::Elements),
                table: part.bind(&mut dispatch, "table", TABLE, [N, K], Access::Elements),
                squares: part.bind_by_columns(&mut dispatch, "squares", SQUARES),
                y: part.bind_by_columns(&mut dispatch, "y", OUTPUT),
                size: part.layout.sizes()[2] as u32,
            };
            dispatch.set_params(&params);
            plan.push(dispatch);
        }
        plan
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        // A seventh of the sample's squares are 0, and so are summed again.
        let check = |(rows, offset)| {
            let case = Self::new(5, rows, 9);
            let extent = |operand, _| [if operand == SQUARES { offset } else { 0 }, case.0.elements(operand)];
            let operands = operands.resized(&extent);
            KnownAnswer::new("search", Rc::new(case), operands, gpu)
        };
        [(31, 0), (32, 0), (32, 1)].map(check).into()
    }

    fn cost(&self) -> u64 {
        work(&self.0)
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let fits = |part: &Layout| WORST_SLOWDOWN * work(part) <= CPU_PART_WORK;
        let grid = Partition::grown(self.0.clone(), &[self.0.sizes()[2]], &fits);
        CpuParts::unshared(grid, |part, inputs, output| compute(&part.layout, inputs, output))
    }
}

fn compute(layout: &Layout, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
    let [queries, rows, values] = layout.mnk();
    let start = |operand: usize, query: usize, row: usize| {
        layout.offset(operand) + query * queries.strides[operand] + row * rows.strides[operand]
    };
    let mut spares = [[0.0; LINE]; 2];
    let mut exact_distance = |query, row| {
        let mut sum = 0.0;
        for first in (0..values.size).step_by(LINE) {
            let [one, other] = spares.each_mut().map(|spare| &mut spare[..LINE.min(values.size - first)]);
            let one = required(inputs, QUERIES).line(start(QUERIES, query, row) + first, 1, one);
            let other = required(inputs, TABLE).line(start(TABLE, query, row) + first, 1, other);
            sum += one.iter().zip(other).map(|(&one, &other)| (f64::from(one) - f64::from(other)).powi(2)).sum::<f64>();
        }
        sum.sqrt() as f32
    };
    for query in 0..queries.size {
        let scores = &mut output.floats()[start(OUTPUT, query, 0)..][..rows.size];
        required(inputs, SQUARES).copy(start(SQUARES, query, 0), 1, scores);
        for (row, score) in scores.iter_mut().enumerate() {
            let is_lost = score.abs() < LEAST_SQUARE || score.is_infinite();
            *score = -if is_lost { exact_distance(query, row) } else { score.abs().sqrt() };
        }
    }
    Ok(())
}
