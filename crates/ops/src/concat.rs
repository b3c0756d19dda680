//! Tensors side by side along an axis. Each is a strided copy into the one result.

use crate::operation::{KnownAnswer, Operands, Operation};
use arrayvec::ArrayVec;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::expression::Expression;
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout, OUTPUT};
use tilemul_core::memory::{LINE, Reader, required};
use tilemul_core::partition::{Part, Partition, WORK_PER_ELEMENT};
use tilemul_core::shape::{MAX_ELEMENTS, Shape, count};
use tilemul_kernel::dispatch::{Plan, Resource};
use tilemul_kernel::profile::Profile;

/// One operation joins this many tensors. More are joined in groups first.
pub const MAX_PIECES: usize = OUTPUT;

/// Each of the result's rows is a row of each input in turn.
#[derive(Hash)]
pub struct Concat {
    rows: usize,
    widths: ArrayVec<usize, MAX_PIECES>,
}

impl Concat {
    /// Checks any number of shapes, and gives the operation for the first `MAX_PIECES`.
    pub fn new(shapes: &mut dyn Iterator<Item = &Shape>, axis: i64) -> Result<(Shape, Self)> {
        let first = shapes.next().ok_or_else(|| error!(InvalidArgument, "concat: tensors must not be empty"))?;
        let (axis, mut length, mut widths) = (first.axis("concat", axis)?, 0usize, ArrayVec::new());
        for (index, shape) in [first].into_iter().chain(shapes).enumerate() {
            if shape.len() != first.len() || (0..first.len()).any(|it| it != axis && shape[it] != first[it]) {
                return Err(error!(
                    ShapeMismatch,
                    "concat: tensors[{index}] must have shape {first} apart from axis {axis}, but has {shape}"
                ));
            }
            length = length.saturating_add(shape[axis]);
            let _ = widths.try_push(count(&shape[axis..]).min(MAX_ELEMENTS));
        }
        let result = Shape::from_sizes("the result", &[&first[..axis], &[length], &first[axis + 1..]].concat())?;
        Ok((result, Self { rows: count(&first[..axis]), widths }))
    }

    fn total(&self) -> usize {
        self.widths.iter().sum()
    }

    fn copy_part(&self, part: &Part, inputs: &[Option<Reader>], result: &mut [f32]) {
        let ([rows, cols, _], [first_row, first_col, _]) = (part.layout.sizes(), part.corner);
        let (total, end_row, mut first, mut spare) = (self.total(), first_row + rows, 0, [0.0; LINE]);
        for (input, &width) in self.widths.iter().enumerate() {
            let (start, end) = (first.max(first_col), (first + width).min(first_col + cols));
            let (skipped, length) = (start - first, end.saturating_sub(start));
            first += width;
            if length == 0 {
                continue;
            }
            // Short rows are decoded many at once.
            let rows_in_line = if length == width { (LINE / width).max(1) } else { 1 };
            for row in (first_row..end_row).step_by(rows_in_line) {
                let (reader, places) = (required(inputs, input), &mut result[row * total + start..]);
                if rows_in_line == 1 {
                    reader.copy(row * width + skipped, 1, &mut places[..length]);
                    continue;
                }
                let line = reader.line(row * width, 1, &mut spare[..rows_in_line.min(end_row - row) * width]);
                for (place, values) in places.chunks_mut(total).zip(line.chunks(width)) {
                    place[..width].copy_from_slice(values);
                }
            }
        }
    }

    fn piece(&self, input: usize, operands: &Operands) -> (Elementwise, Operands) {
        let (width, total) = (self.widths[input], self.total());
        let axes = vec![Axis::new(self.rows, &[width], total), Axis::new(width, &[1], 1), Axis::UNIT];
        let mut layout = Layout::new(axes, &[true]);
        layout.offsets[OUTPUT] = Some(self.widths[..input].iter().sum());
        (
            Elementwise { layout, expression: Expression::COPY },
            Operands { inputs: vec![operands.inputs[input]], ..*operands },
        )
    }
}

impl Operation for Concat {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut plan = Plan::default();
        for input in 0..self.widths.len() {
            let (copy, operands) = self.piece(input, operands);
            for mut dispatch in copy.plan(&operands, gpu).dispatches {
                let reads = dispatch.bindings.iter_mut().filter(|binding| binding.resource == Resource::Input(0));
                reads.for_each(|binding| binding.resource = Resource::Input(input));
                plan.push(dispatch);
            }
        }
        plan
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let mut checks = Vec::new();
        for input in 0..self.widths.len() {
            let (copy, operands) = self.piece(input, operands);
            checks.append(&mut copy.known_answers(&operands, gpu));
        }
        checks
    }

    fn cost(&self) -> u64 {
        (self.rows * self.total()) as u64 * 2 * WORK_PER_ELEMENT
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let axes = vec![Axis::new(self.rows, &[], self.total()), Axis::new(self.total(), &[], 1), Axis::UNIT];
        let grid = Partition::grown(Layout::new(axes, &[]), &[], &|part| part.outputs() <= PART_ELEMENTS);
        CpuParts::unshared(grid, |part, inputs, output| {
            self.copy_part(part, inputs, output.floats());
            Ok(())
        })
    }
}
