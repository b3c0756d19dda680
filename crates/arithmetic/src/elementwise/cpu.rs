//! The expression is evaluated a line at a time, so that its intermediate values stay in the cache.

use super::Elementwise;
use crate::expression::{Expression, MAX_INPUTS};
use crate::job::Kind;
use crate::parts::{CpuParts, Kernel, PART_ELEMENTS, Sharing, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::memory::{LINE, Reader, Writer, required, zeroed};
use tilemul_core::partition::{Budget, Part, Partition, WORK_PER_ELEMENT};
use tilemul_core::ranges::CopyRanges;

pub fn cost(layout: &Layout, expression: &Expression) -> u64 {
    layout.total_elements() * WORK_PER_ELEMENT + layout.outputs() as u64 * expression.cost()
}

pub fn parts(Elementwise { layout, expression }: &Elementwise, threads: Threads) -> CpuParts<'_> {
    let grid = Partition::new(layout, &Budget::cpu(layout));
    let arithmetic = |layout: &Layout| layout.outputs() as u64 * expression.cost();
    // Copies for a worker are quick only where they are of long runs.
    let is_dense =
        |operand| CopyRanges::of(grid.largest(), operand).count() <= layout.outputs().min(PART_ELEMENTS) / 64;
    let sharing = match !threads.is_copied && layout.operands().all(is_dense) {
        true => threads.sharing(&grid, arithmetic(layout), arithmetic(grid.largest())),
        false => Sharing::None,
    };
    CpuParts { grid, kernel: Box::new(expression.clone()), sharing }
}

impl Kernel for Expression {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        compute(&part.layout, self, inputs, output)
    }

    fn describe(&self, words: &mut Vec<u32>) {
        words.push(Kind::Elementwise as u32);
        self.write(words);
    }
}

pub fn compute(layout: &Layout, expression: &Expression, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
    let ([m, n, _], count) = (layout.mnk(), layout.inputs().count());
    // Several short rows make one line, if they follow one another in the result.
    let most_rows = if m.strides[OUTPUT] == n.size { (LINE / n.size).clamp(1, m.size) } else { 1 };
    let longest = most_rows * n.size.min(LINE);
    let mut memory: Vec<f32> = zeroed((count + 1 + expression.scratch_lines()) * longest)?;
    let (spares, rest) = memory.split_at_mut(count * longest);
    let (unconverted, scratch) = rest.split_at_mut(longest);
    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        for row in (0..m.size).step_by(most_rows) {
            for col in (0..n.size).step_by(LINE) {
                let (rows, cols) = (most_rows.min(m.size - row), LINE.min(n.size - col));
                let at = |operand: usize| origins[operand] + row * m.strides[operand] + col * n.strides[operand];
                let mut lines = [&[][..]; MAX_INPUTS];
                for (input, spare) in spares.chunks_mut(longest).enumerate() {
                    let (reader, spare, step) = (required(inputs, input), &mut spare[..rows * cols], n.strides[input]);
                    lines[input] = if rows == 1 || m.strides[input] == cols * step {
                        reader.line(at(input), step, spare)
                    } else {
                        let places = spare.chunks_mut(cols).enumerate();
                        places.for_each(|(row, place)| reader.copy(at(input) + row * m.strides[input], step, place));
                        spare
                    };
                }
                if expression.steps.is_empty() {
                    output.write(at(OUTPUT), lines[0]);
                } else {
                    let evaluate = &mut |result: &mut [f32]| expression.evaluate(&lines[..count], scratch, result);
                    output.fill(at(OUTPUT), &mut unconverted[..rows * cols], evaluate);
                }
            }
        }
    }
    Ok(())
}
