//! Each row is copied to the result, and worked on there in a few passes. A long one is taken a segment at a time.

use super::{BIAS, RESIDUAL, Rows, WEIGHT};
use tilemul_arithmetic::job::Kind;
use tilemul_arithmetic::parts::{CpuParts, Kernel, PART_ELEMENTS, Sharing, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::{Axis, Layout, OUTPUT};
use tilemul_core::memory::{LINE, Reader, Writer, required};
use tilemul_core::partition::{Part, Partition};
use tilemul_core::simd::{axpy, combine, mul};

/// All the passes over an element take about as long as this many multiply-adds.
const ELEMENT_COST: u64 = 40;

/// What the passes have learnt of a row so far. Both numbers start at 0.
pub type Summary = [f64; 2];

/// One pass over a segment of a row.
pub type Pass = fn(values: &mut [f32], summary: &mut Summary, row: Row);

#[derive(Clone, Copy)]
pub struct Row {
    pub length: f64,
    pub epsilon: f64,
    /// Whether the segment starts the row.
    pub is_start: bool,
}

/// m is the rows, n the passes, and k the columns.
pub struct RowKernel {
    passes: &'static [Pass],
    epsilon: f32,
    kind: Option<Kind>,
    /// Only a row in segments is longer than its parts.
    least_length: usize,
    summary: Summary,
}

impl RowKernel {
    pub fn new(passes: &'static [Pass], epsilon: f32, kind: Option<Kind>) -> Self {
        Self { passes, epsilon, kind, least_length: 0, summary: [0.0; 2] }
    }
}

impl Rows {
    pub fn cost(&self) -> u64 {
        (self.count * self.length) as u64 * ELEMENT_COST
    }

    pub fn cpu_parts(&self, mut kernel: RowKernel, threads: Threads) -> CpuParts<'static> {
        let Self { count, length } = *self;
        let axes = vec![
            Axis::new(count, &[length, 0, 0, length], length),
            Axis { size: kernel.passes.len(), ..Axis::UNIT },
            Axis::new(length, &[1; RESIDUAL + 1], 1),
        ];
        let whole = Layout::new(axes, &[true, false, false, true]);
        let (grid, sharing) = if length > PART_ELEMENTS {
            kernel.least_length = length;
            (Partition::grown(whole, &[1, 1, PART_ELEMENTS], &|_| false), Sharing::None)
        } else {
            let cost = |part: &Layout| part.elements(OUTPUT) as u64 * ELEMENT_COST;
            let (total, most) = (cost(&whole), threads.share(cost(&whole)));
            let fits = |part: &Layout| part.elements(OUTPUT) <= PART_ELEMENTS && cost(part) <= most;
            let grid = Partition::grown(whole, &[1, kernel.passes.len(), length], &fits);
            let sharing = kernel.kind.map_or(Sharing::None, |_| threads.sharing(&grid, total, cost(grid.largest())));
            (grid, sharing)
        };
        CpuParts { grid, kernel: Box::new(kernel), sharing }
    }
}

impl Kernel for RowKernel {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let ([rows, passes, cols], [_, first_pass, first_col]) = (part.layout.sizes(), part.corner);
        let (length, epsilon) = (cols.max(self.least_length) as f64, self.epsilon.into());
        let mut spare = [0.0; LINE];
        for start in (part.layout.offset(OUTPUT)..).step_by(cols).take(rows) {
            let values = &mut output.floats()[start..][..cols];
            if first_pass == 0 {
                required(inputs, 0).copy(start, 1, values);
                combine_with(values, inputs.get(RESIDUAL), start, &mut spare, add_to);
                if part.first {
                    self.summary = [0.0; 2];
                }
            }
            for pass in &self.passes[first_pass..][..passes] {
                pass(values, &mut self.summary, Row { length, epsilon, is_start: part.first });
            }
            if first_pass + passes == self.passes.len() {
                combine_with(values, inputs.get(WEIGHT), first_col, &mut spare, multiply_by);
                combine_with(values, inputs.get(BIAS), first_col, &mut spare, add_to);
            }
        }
        Ok(())
    }

    fn describe(&self, words: &mut Vec<u32>) {
        words.extend(self.kind.map(|kind| kind as u32));
    }
}

/// Gives 0 for 0, so that a row of zeros stays one.
pub fn reciprocal(divisor: f64) -> f64 {
    if divisor == 0.0 { 0.0 } else { 1.0 / divisor }
}

fn add_to(values: &mut [f32], others: &[f32]) {
    axpy(values, 1.0, others);
}

fn multiply_by(values: &mut [f32], others: &[f32]) {
    combine(values, others, |value, other| mul(other, value));
}

fn combine_with(
    values: &mut [f32],
    input: Option<&Option<Reader>>,
    start: usize,
    spare: &mut [f32; LINE],
    function: fn(&mut [f32], &[f32]),
) {
    let Some(Some(input)) = input else { return };
    for (index, line) in values.chunks_mut(LINE).enumerate() {
        function(line, input.line(start + index * LINE, 1, &mut spare[..line.len()]));
    }
}
