//! One kernel launch as plain data, and the binding of a problem's operands to it.

use super::blocks;
use super::device::{BATCH_AXES, BINDING_ALIGNMENT};
use super::shader::{Access, Kernel, Shader};
use crate::problem::{A, Activation, B, BIAS, C, Dtype, Op, Problem};
use std::ops::Range;

/// Invocations in the workgroup of every kernel but the tiled one; compatibility mode allows no more.
pub const LANES: usize = 128;
/// Slots 0 to 3 are the operands'. A slot's binding number is one higher, after the parameters.
pub const EXTRA_SLOT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Operand(usize),
    Scratch(usize),
    /// One word, set when a value does not fit f16.
    OverflowFlag,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub source: Source,
    pub bytes: Range<usize>,
}

/// The twin of `Strides` in `shaders/params.wgsl`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strides {
    pub offset: usize,
    pub row: usize,
    pub col: usize,
    pub batch: [usize; BATCH_AXES],
}

/// The twin of `Params` in `shaders/params.wgsl`.
#[derive(Clone, Debug, Default)]
pub struct Params {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub groups: usize,
    pub batch: [usize; BATCH_AXES],
    pub operands: [Strides; 4],
    pub alpha: f32,
    pub beta: f32,
    pub accumulate: bool,
    pub splits: usize,
    pub split_length: usize,
    pub split_stride: usize,
}

impl Params {
    pub fn write_words(&self, words: &mut Vec<u32>) {
        let mut write = |values: &[usize]| words.extend(values.iter().map(|&value| value as u32));
        write(&[self.m, self.n, self.k, self.groups]);
        write(&self.batch);
        for strides in &self.operands {
            write(&[strides.offset, strides.row, strides.col, 0]);
            write(&strides.batch);
        }
        write(&[self.alpha.to_bits() as usize, self.beta.to_bits() as usize, self.accumulate.into()]);
        write(&[self.splits, self.split_length, self.split_stride, self.batch.iter().product()]);
    }
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub shader: Shader,
    pub params: Params,
    pub bindings: [Option<Binding>; 5],
    /// A scratch buffer that must be zero first.
    pub clear: Option<usize>,
    /// In multiply-adds, for the watchdog.
    pub work: u64,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub dispatches: Vec<Dispatch>,
    /// The bytes of each scratch buffer. Blocks run in turn, so they share these.
    pub scratch: [usize; 3],
}

impl Plan {
    pub fn bind_scratch(&mut self, dispatch: &mut Dispatch, slot: usize, scratch: usize, bytes: usize) {
        dispatch.bind(slot, Source::Scratch(scratch), 0..bytes);
        self.scratch[scratch] = self.scratch[scratch].max(bytes);
    }
}

/// The result's quads, with each row padded to whole ones.
pub fn quads(problem: &Problem) -> usize {
    let [m, n, _] = problem.mnk();
    problem.batches() * m.size * n.size.div_ceil(4)
}

/// Folds a line of workgroups over the three axes of a grid, with few to spare.
pub fn grid(groups: usize, max_per_axis: u32) -> [u32; 3] {
    let (groups, max) = (groups as u64, u64::from(max_per_axis));
    let z = groups.div_ceil(max * max).max(1);
    let y = groups.div_ceil(z * max).max(1);
    [groups.div_ceil(y * z), y, z].map(|size| size as u32)
}

/// Whether every quad that starts at a multiple of 4 along `axis` is one aligned load.
fn has_aligned_quads(problem: &Problem, operand: usize, axis: usize) -> bool {
    problem.offset(operand).is_multiple_of(4)
        && problem.axes.iter().enumerate().all(|(number, other)| match other.strides[operand] {
            stride if number == axis => stride == 1,
            stride => other.size == 1 || stride.is_multiple_of(4),
        })
}

/// The axis n, if the result is written in aligned quads. Otherwise a kernel may spread a quad's columns
/// apart, and so cannot read its inputs in quads along n either.
pub fn adjacent_columns(problem: &Problem) -> Option<usize> {
    let n = problem.axes.len() - 2;
    let is_f32 = problem.operands[C].is_some_and(|result| result.dtype == Dtype::F32);
    (is_f32 && problem.axes[n].size.is_multiple_of(4) && has_aligned_quads(problem, C, n)).then_some(n)
}

impl Dispatch {
    pub fn new(kernel: Kernel, problem: &Problem, groups: usize) -> Self {
        let [m, n, k] = problem.mnk();
        let mut params = Params {
            m: m.size,
            n: n.size,
            k: k.size,
            groups,
            batch: [1; BATCH_AXES],
            splits: 1,
            split_length: k.size,
            ..Params::default()
        };
        let [a_axes, b_axes] = if let Op::Matmul(..) = problem.op { [(m, k), (k, n)] } else { [(m, n); 2] };
        for (operand, (row, col)) in [a_axes, b_axes, (m, n), (m, n)].into_iter().enumerate() {
            let strides = &mut params.operands[operand];
            (strides.row, strides.col) = (row.strides[operand], col.strides[operand]);
            for (slot, axis) in (0..BATCH_AXES).rev().zip(problem.batch().iter().rev()) {
                params.batch[slot] = axis.size;
                strides.batch[slot] = axis.strides[operand];
            }
        }
        if let Op::Elementwise(_, scalar) = problem.op {
            params.alpha = scalar;
        }
        let shader = Shader { kernel, access: [None; 4], fused: None };
        Self { shader, params, bindings: Default::default(), clear: None, work: blocks::work(problem) }
    }

    pub fn bind(&mut self, slot: usize, source: Source, bytes: Range<usize>) {
        self.bindings[slot] =
            Some(Binding { source, bytes: bytes.start..bytes.end.max(bytes.start + 1).next_multiple_of(16) });
    }

    /// For an input that the shader names but never reads. Any readable binding will do.
    pub fn bind_unused(&mut self, operand: usize) {
        self.bindings[operand] = self.bindings[A].clone();
        self.shader.access[operand] = Some(Access { dtype: Dtype::F32, quads: false });
    }

    fn bind_operand(&mut self, problem: &Problem, operand: usize, quads: bool) {
        let Some(own) = problem.operands[operand] else { return self.bind_unused(operand) };
        let (size, span) = (own.dtype.bytes(), problem.span(operand));
        let offset = if span == 0 { 0 } else { own.offset };
        let start = offset * size / BINDING_ALIGNMENT * BINDING_ALIGNMENT;
        self.bind(operand, Source::Operand(operand), start..(offset + span) * size);
        self.params.operands[operand].offset = offset - start / size;
        self.shader.access[operand] = Some(Access { dtype: own.dtype, quads });
    }

    /// Binds an input that the kernel reads in quads along `axis`, or else element by element.
    pub fn read(&mut self, problem: &Problem, operand: usize, axis: Option<usize>) {
        self.bind_operand(problem, operand, axis.is_some_and(|axis| has_aligned_quads(problem, operand, axis)));
    }

    /// Binds the result, which the kernel writes in quads along n.
    pub fn write(&mut self, problem: &Problem) {
        self.bind_operand(problem, C, adjacent_columns(problem).is_some());
    }

    /// Binds the result, which the kernel writes element by element.
    pub fn write_elements(&mut self, problem: &Problem) {
        self.bind_operand(problem, C, false);
    }

    /// Binds the result and the bias of a product, and sets its epilogue.
    pub fn finish(&mut self, problem: &Problem) {
        self.write(problem);
        self.read(problem, BIAS, adjacent_columns(problem));
        if let Op::Matmul(epilogue, _) = problem.op {
            (self.params.alpha, self.params.beta) = (epilogue.alpha, epilogue.beta);
            self.params.accumulate = epilogue.accumulate;
            let plain = !epilogue.accumulate && epilogue.beta == 0.0 && epilogue.activation == Activation::None;
            self.shader.fused = (!plain).then_some(epilogue.activation);
        }
    }

    /// For a dispatch made from [`Problem::transposed`]: its `A` is the caller's `B`.
    pub fn swap_sources(&mut self) {
        for binding in self.bindings.iter_mut().flatten() {
            if let Source::Operand(operand @ (A | B)) = &mut binding.source {
                *operand = A + B - *operand;
            }
        }
    }
}
