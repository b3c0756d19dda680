//! Arithmetic and copies, element by element through any strides.

use super::activation::Activation;
use super::operation::{Operands, Operation, Streamable, required};
use crate::core::blocks::{Block, Blocks, Budget, work};
use crate::core::error::{Result, error};
use crate::core::layout::{Axis, Layout, OUTPUT, coalesce};
use crate::core::memory::{LINE, Reader, Writer};
use crate::core::shape::{List, Shape, broadcast, stride};
use crate::core::simd;
use crate::kernel::dispatch::{Dispatch, LANES, Plan};
use crate::kernel::profile::Profile;
use crate::kernel::strided::{Extent, Strides};
use crate::kernel::uniform::uniform;
use crate::shaders::{self, Module};

const A: usize = 0;
const B: usize = 1;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

impl Arithmetic {
    fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::Div => "div",
        }
    }

    fn kernel(self) -> &'static Module {
        match self {
            Self::Add => &shaders::ELEMENTWISE_ADD,
            Self::Sub => &shaders::ELEMENTWISE_SUB,
            Self::Mul => &shaders::ELEMENTWISE_MUL,
            Self::Div => &shaders::ELEMENTWISE_DIV,
        }
    }

    #[allow(clippy::redundant_closure, reason = "wasm's intrinsics do not implement `Fn`")]
    fn apply(self, out: &mut [f32], a: &[f32], b: &[f32]) {
        match self {
            Self::Add => simd::combine(out, a, b, |a, b| simd::add(a, b)),
            Self::Sub => simd::combine(out, a, b, |a, b| simd::sub(a, b)),
            Self::Mul => simd::combine(out, a, b, |a, b| simd::mul(a, b)),
            Self::Div => simd::combine(out, a, b, |a, b| simd::div(a, b)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Function {
    /// It converts when the dtypes differ.
    Copy,
    Activate(Activation),
    Arithmetic(Arithmetic),
}

#[derive(Clone, Debug)]
pub struct Elementwise {
    layout: Layout,
    function: Function,
    /// Stands in for `b` when that is not given.
    scalar: f32,
}

/// `inputs` gives the strides of `A` and `B` on each axis of the result.
fn layout(result: &[usize], has_b: bool, inputs: &dyn Fn(usize) -> [usize; 2]) -> Layout {
    let mut axes = coalesce(&mut result.iter().enumerate().map(|(index, &size)| {
        let [a, b] = inputs(index);
        Axis { size, strides: [a, b, 0, stride(result, result.len(), index)] }
    }));
    while axes.len() < 2 {
        axes.insert(0, Axis::UNIT);
    }
    axes.push(Axis::UNIT);
    Layout { axes, offsets: [Some(0), has_b.then_some(0), None, Some(0)] }
}

impl Elementwise {
    /// Broadcasts as NumPy does.
    pub fn new(arithmetic: Arithmetic, a: &Shape, b: Option<&Shape>, scalar: f32) -> Result<(Shape, Self)> {
        let other: &[usize] = b.map_or(&[], |b| b);
        let sizes = broadcast(a, other).ok_or_else(|| {
            let name = arithmetic.name();
            error!(ShapeMismatch, "{name}: {a} and {} do not broadcast: sizes must be equal or 1", List(other))
        })?;
        let result = Shape::from_sizes("the result", &sizes)?;
        let inputs = |axis| [stride(a, sizes.len(), axis), stride(other, sizes.len(), axis)];
        Ok((
            result,
            Self { layout: layout(&sizes, b.is_some(), &inputs), function: Function::Arithmetic(arithmetic), scalar },
        ))
    }

    /// Takes the lengths of two flat arrays, which do not broadcast.
    pub fn add_arrays(a: u64, b: u64) -> Result<Self> {
        let shape = Shape::new("a", &[a])?;
        if a != b {
            return Err(error!(ShapeMismatch, "add: b must have as many values as a ({a}), but has {b}"));
        }
        Ok(Self::new(Arithmetic::Add, &shape, Some(&shape), 0.0)?.1)
    }

    /// `stride` gives the source's on each axis of the result.
    pub fn strided_copy(result: &[usize], stride: &dyn Fn(usize) -> usize) -> Self {
        Self { layout: layout(result, false, &|axis| [stride(axis), 0]), function: Function::Copy, scalar: 0.0 }
    }

    pub fn copy(count: usize) -> Self {
        Self::strided_copy(&[count], &|_| 1)
    }

    pub fn activate(count: usize, activation: Activation) -> Self {
        Self { function: Function::Activate(activation), ..Self::copy(count) }
    }
}

uniform! {
    struct Params { extent: Extent, a: Strides, b: Strides, c: Strides, scalar: f32 }
}

impl Operation for Elementwise {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut plan = Plan::default();
        let kernel = match self.function {
            Function::Copy => &shaders::ELEMENTWISE_COPY,
            Function::Activate(_) => &shaders::ELEMENTWISE_ACTIVATE,
            Function::Arithmetic(arithmetic) => arithmetic.kernel(),
        };
        for block in Blocks::new(&self.layout, &gpu.limits.resident_budget()).paced(gpu.limits.submit_work).iter() {
            let block = operands.strided(block.layout);
            let mut dispatch = Dispatch::new(kernel, block.quads().div_ceil(LANES), work(&block.layout));
            if let Function::Activate(activation) = self.function {
                dispatch.shader.link(activation.module(), "");
            }
            let a = block.bind_by_columns(&mut dispatch, "a", A);
            let b = block.bind_by_columns(&mut dispatch, "b", B);
            let c = block.bind_by_columns(&mut dispatch, "c", OUTPUT);
            dispatch.set_params(&Params { extent: block.extent(), a, b, c, scalar: self.scalar });
            plan.push(dispatch);
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let [m, n, _] = self.layout.mnk();
        let (a, b) = (required(inputs, A), inputs.get(B).and_then(Option::as_ref));
        let (mut spare_a, mut spare_b) = ([0.0; LINE], [self.scalar; LINE]);
        for batch in 0..self.layout.batches() {
            let origins = self.layout.origins(batch);
            for row in 0..m.size {
                for col in (0..n.size).step_by(LINE) {
                    let count = LINE.min(n.size - col);
                    let at = |operand: usize| origins[operand] + row * m.strides[operand] + col * n.strides[operand];
                    let left = a.line(at(A), n.strides[A], &mut spare_a[..count]);
                    let right = match b {
                        Some(b) => b.line(at(B), n.strides[B], &mut spare_b[..count]),
                        None => &spare_b[..count],
                    };
                    match self.function {
                        Function::Copy => output.write(at(OUTPUT), left),
                        Function::Activate(activation) => {
                            output.write(at(OUTPUT), left);
                            activation.apply(&mut output.floats()[at(OUTPUT)..][..count]);
                        }
                        Function::Arithmetic(arithmetic) => {
                            arithmetic.apply(&mut output.floats()[at(OUTPUT)..][..count], left, right)
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Streamable for Elementwise {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn streamed(&self, gpu: &Profile) -> (Blocks<'_>, Box<dyn Streamable>) {
        (Blocks::new(&self.layout, &gpu.limits.streamed_budget()), Box::new(self.clone()))
    }

    fn streamed_on_cpu(&self, _: usize) -> (Blocks<'_>, Box<dyn Streamable>) {
        (Blocks::new(&self.layout, &Budget::cpu(&self.layout)), Box::new(self.clone()))
    }

    fn for_block(&self, block: Block) -> Box<dyn Streamable> {
        Box::new(Self { layout: block.layout, ..*self })
    }

    fn kernel_name(&self, _: Option<&Profile>) -> String {
        "elementwise".into()
    }
}
