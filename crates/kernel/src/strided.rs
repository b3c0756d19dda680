//! Binds the operands of a [`Layout`], for kernels that import `shaders/common/matrix.wgsl`.

use crate::access::Accessors;
use crate::dispatch::{Access, Argument, Dispatch};
use crate::uniform::{Padding, uniform};
use tilemul_core::layout::{Layout, OPERANDS, OUTPUT};

/// Kernels address this many batch axes. Further ones are walked part by part.
pub const BATCH_AXES: usize = 4;

/// These are axes, counted back from the last.
pub const M: usize = 3;
pub const N: usize = 2;
pub const K: usize = 1;

uniform! {
    pub struct Extent { m: u32, n: u32, batches: u32, zero: u32, batch: [u32; BATCH_AXES] }
}

uniform! {
    pub struct Strides { offset: u32, row: u32, col: u32, padding: [Padding; 1], batch: [u32; BATCH_AXES] }
}

/// A layout, and the tensors that its operands are.
pub struct Strided {
    pub layout: Layout,
    pub arguments: [Option<Argument>; OPERANDS],
}

impl Strided {
    pub fn extent(&self) -> Extent {
        let [m, n, _] = self.layout.sizes();
        let mut batch = [1; BATCH_AXES];
        for (size, axis) in batch.iter_mut().rev().zip(self.layout.batch().iter().rev()) {
            *size = axis.size as u32;
        }
        Extent { m: m as u32, n: n as u32, batches: self.layout.batches() as u32, batch, ..Extent::default() }
    }

    /// Gives the result's quads, with each row padded to whole ones.
    pub fn quads(&self) -> usize {
        quads(&self.layout)
    }

    fn argument(&self, operand: usize) -> Option<Argument> {
        self.layout.offsets[operand].and(self.arguments[operand])
    }

    /// Chooses quads, if every one that starts at a multiple of 4 along `axis` is one aligned load.
    pub fn access_along(&self, operand: usize, axis: usize) -> Access {
        let offset = self.argument(operand).map_or(0, |argument| argument.operand.offset) + self.layout.offset(operand);
        let aligned = self.layout.axes.iter().rev().zip(1..).all(|(other, back)| match other.strides[operand] {
            stride if back == axis => stride == 1,
            stride => other.size == 1 || stride.is_multiple_of(4),
        });
        if aligned && offset.is_multiple_of(4) { Access::Quads } else { Access::Elements }
    }

    /// Chooses quads along n, if the result is written that way. Otherwise a kernel may spread a quad's columns apart,
    /// and so cannot take its inputs in quads along n either.
    pub fn access_along_columns(&self, operand: usize) -> Access {
        let writes_quads =
            self.argument(OUTPUT).is_some_and(|output| Accessors::of(output.operand.dtype).quad_writer.is_some())
                && self.layout.sizes()[1].is_multiple_of(4)
                && self.access_along(OUTPUT, N) == Access::Quads;
        if writes_quads { self.access_along(operand, N) } else { Access::Elements }
    }

    /// `axes` are the operand's rows and columns.
    pub fn bind(
        &self,
        dispatch: &mut Dispatch,
        name: &'static str,
        operand: usize,
        axes: [usize; 2],
        access: Access,
    ) -> Strides {
        let start = self.layout.offset(operand);
        let elements = start..start + self.layout.span(operand);
        let offset = match self.argument(operand) {
            Some(output) if operand == OUTPUT => dispatch.write(name, output, elements, access),
            input => dispatch.read(name, input, elements, access),
        };
        let [row, col] = axes.map(|back| self.layout.axes[self.layout.axes.len() - back].strides[operand] as u32);
        let mut strides = Strides { offset, row, col, ..Strides::default() };
        for (stride, axis) in strides.batch.iter_mut().rev().zip(self.layout.batch().iter().rev()) {
            *stride = axis.strides[operand] as u32;
        }
        strides
    }

    /// Binds the result, or an input that is indexed like it.
    pub fn bind_by_columns(&self, dispatch: &mut Dispatch, name: &'static str, operand: usize) -> Strides {
        self.bind(dispatch, name, operand, [M, N], self.access_along_columns(operand))
    }
}

pub fn quads(layout: &Layout) -> usize {
    let [m, n, _] = layout.sizes();
    layout.batches() * m * n.div_ceil(4)
}
