//! Strided work without its data. Batches, transposes, broadcasts and bias are all strides.

/// An operation has as many inputs as it needs, up to what a WebGPU shader can bind beside its result. In an array
/// with a place for each operand, the inputs come first and the result is last.
pub const OPERANDS: usize = 8;
pub const OUTPUT: usize = OPERANDS - 1;

/// Gives each operand's value its place. Inputs that the operation lacks get the default.
pub fn per_operand<T: Copy + Default>(inputs: &[T], output: T) -> [T; OPERANDS] {
    let mut all = [T::default(); OPERANDS];
    all[..inputs.len()].copy_from_slice(inputs);
    all[OUTPUT] = output;
    all
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable, Hash)]
#[repr(C)]
pub struct Axis {
    pub size: usize,
    /// These are the operands' steps in elements. A step is 0 if its operand does not vary along this axis.
    pub strides: [usize; OPERANDS],
}

impl Axis {
    pub const UNIT: Self = Self { size: 1, strides: [0; OPERANDS] };

    pub fn new(size: usize, input_strides: &[usize], output_stride: usize) -> Self {
        Self { size, strides: per_operand(input_strides, output_stride) }
    }

    /// Joins this axis and the one inside it, if every operand steps evenly through both.
    pub fn merge(self, inner: Self) -> Option<Self> {
        let merged = Self { size: self.size.saturating_mul(inner.size), ..inner };
        let mut pairs = self.strides.iter().zip(inner.strides);
        pairs.all(|(&outer, stride)| outer == stride.saturating_mul(inner.size)).then_some(merged)
    }
}

/// Drops axes of size 1 and merges neighbours, so that kernels see few, long axes.
pub fn coalesce(axes: &mut dyn Iterator<Item = Axis>) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::new();
    for axis in axes.filter(|axis| axis.size != 1) {
        let joined = merged.last().and_then(|outer| outer.merge(axis));
        if joined.is_some() {
            merged.pop();
        }
        merged.push(joined.unwrap_or(axis));
    }
    merged
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// These are any batch axes, the result's m rows and n columns, and the axis k that is summed over. Where nothing
    /// is summed, k is 1. The output has stride 1 along n.
    pub axes: Vec<Axis>,
    /// This is where each operand that takes part starts, in elements from its first.
    pub offsets: [Option<usize>; OPERANDS],
}

impl Layout {
    /// `inputs` says which of the operation's inputs take part. Every operand starts at its first element.
    pub fn new(axes: Vec<Axis>, inputs: &[bool]) -> Self {
        Self { axes, offsets: per_operand(inputs, true).map(|is_given| is_given.then_some(0)) }
    }

    pub fn operands(&self) -> impl Iterator<Item = usize> {
        (0..OPERANDS).filter(|&operand| self.offsets[operand].is_some())
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.operands().filter(|&operand| operand != OUTPUT)
    }

    pub fn batch(&self) -> &[Axis] {
        &self.axes[..self.axes.len() - 3]
    }

    pub fn mnk(&self) -> [Axis; 3] {
        let k = self.axes.len() - 1;
        [self.axes[k - 2], self.axes[k - 1], self.axes[k]]
    }

    pub fn sizes(&self) -> [usize; 3] {
        let k = self.axes.len() - 1;
        [self.axes[k - 2].size, self.axes[k - 1].size, self.axes[k].size]
    }

    pub fn batches(&self) -> usize {
        self.batch().iter().fold(1, |count, axis| count.saturating_mul(axis.size))
    }

    pub fn outputs(&self) -> usize {
        let [m, n, _] = self.sizes();
        self.batches().saturating_mul(m).saturating_mul(n)
    }

    pub fn multiply_adds(&self) -> u64 {
        self.outputs() as u64 * self.sizes()[2] as u64
    }

    pub fn offset(&self, operand: usize) -> usize {
        self.offsets[operand].unwrap_or(0)
    }

    /// Gives how many distinct elements of an operand the work touches.
    pub fn elements(&self, operand: usize) -> usize {
        let varying = self.axes.iter().filter(|axis| axis.strides[operand] != 0);
        varying.fold(self.offsets[operand].is_some().into(), |count, axis| count.saturating_mul(axis.size))
    }

    pub fn total_elements(&self) -> u64 {
        self.operands().map(|operand| self.elements(operand) as u64).sum()
    }

    /// Whether there is so little arithmetic for each element that moving it costs more than the work.
    pub fn is_memory_bound(&self) -> bool {
        self.multiply_adds() <= 4 * self.total_elements()
    }

    /// Gives the distance from an operand's first element to just past its last.
    pub fn span(&self, operand: usize) -> usize {
        let mut span = usize::from(self.offsets[operand].is_some());
        for axis in &self.axes {
            match (axis.size, axis.strides[operand]) {
                (0, 1..) => return 0,
                // Another axis may yet turn out to be empty.
                (size, stride) => span = span.saturating_add(size.saturating_sub(1).saturating_mul(stride)),
            }
        }
        span
    }

    /// Gives where each operand's matrix number `index` of the batch starts.
    pub fn origins(&self, mut index: usize) -> [usize; OPERANDS] {
        let mut origins = self.offsets.map(|offset| offset.unwrap_or(0));
        for axis in self.batch().iter().rev() {
            for (origin, stride) in origins.iter_mut().zip(axis.strides) {
                *origin += index % axis.size * stride;
            }
            index /= axis.size;
        }
        origins
    }

    pub fn remove(&mut self, operand: usize) {
        self.offsets[operand] = None;
        self.axes.iter_mut().for_each(|axis| axis.strides[operand] = 0);
    }
}
