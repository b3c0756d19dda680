//! Random queues for the planner, with views, broadcasts, writes, reads and narrow dtypes.

use crate::generate::shape;
use fastrand::Rng;
use std::rc::Rc;
use tilemul_arithmetic::elementwise::{Argument, Elementwise};
use tilemul_arithmetic::expression::Function;
use tilemul_arithmetic::product::Gemm;
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::shape::Shape;
use tilemul_ops::norms::{LAYER_NORM, RMS_NORM};
use tilemul_ops::operation::{Operands, Operation};
use tilemul_ops::rope::Rope;
use tilemul_ops::softmax::SOFTMAX;
use tilemul_ops::transpose::Transpose;
use tilemul_planner::{Place, Step, Work, fuse};

#[derive(Clone)]
pub struct Tensor {
    pub place: Place,
    pub shape: Shape,
}

/// The steps other than operations are reads.
#[derive(Default)]
pub struct Queue {
    pub steps: Vec<Step<()>>,
    pub storages: Vec<Operand>,
    pub is_temporary: Vec<bool>,
    /// These storages have values before the queue runs.
    pub is_given: Vec<bool>,
    tensors: Vec<Tensor>,
}

impl Queue {
    fn declare(&mut self, shape: Shape, dtype: Dtype, is_given: bool) -> Tensor {
        let operand = Operand::whole(dtype, shape.count());
        let place = Place { storage: self.storages.len(), operand, count: shape.count(), is_lenient: false };
        self.storages.push(operand);
        self.is_given.push(is_given);
        self.is_temporary.push(!is_given);
        self.tensors.push(Tensor { place, shape: shape.clone() });
        Tensor { place, shape }
    }

    pub fn given(&mut self, sizes: &[usize], dtype: Dtype) -> Tensor {
        self.declare(shape(sizes), dtype, true)
    }

    pub fn write(&mut self, operation: impl Operation, inputs: &[Option<&Tensor>], to: &Tensor) {
        let inputs = inputs.iter().map(|input| input.map(|input| input.place)).collect();
        self.steps.push(Step { work: Work::Operation(Rc::new(operation), to.place), inputs });
    }

    pub fn apply(&mut self, (shape, operation): (Shape, impl Operation), inputs: &[Option<&Tensor>]) -> Tensor {
        let result = self.declare(shape, Dtype::F32, false);
        self.write(operation, inputs, &result);
        result
    }

    /// Without `other`, a function's second argument is a number, as any third one is.
    pub fn map(&mut self, function: Function, x: &Tensor, other: Option<&Tensor>) -> Tensor {
        let second = other.map_or(Argument::Number(0.7), |other| Argument::Tensor(&other.shape));
        let (arguments, arity) =
            ([Argument::Tensor(&x.shape), second, Argument::Number(0.9)], function.definition().arity);
        let inputs = &[Some(x), other][..if other.is_some() { arity.min(2) } else { 1 }];
        self.apply(Elementwise::new(function, &arguments[..arity]).unwrap(), inputs)
    }

    pub fn linear(&mut self, x: &Tensor, outputs: usize, bias: Option<&Tensor>) -> Tensor {
        let weights = self.given(&[outputs, x.shape[x.shape.len() - 1]], Dtype::F32);
        let gemm = Gemm { transpose_b: true, ..Gemm::default() };
        let product = crate::generate::matmul(&x.shape, &weights.shape, bias.map(|bias| &bias.shape), gemm).unwrap();
        self.apply(product, &[Some(x), Some(&weights), bias])
    }

    pub fn read(&mut self, tensor: &Tensor) {
        self.steps.push(Step { work: Work::Other(()), inputs: vec![Some(tensor.place)] });
    }

    /// Gives a tensor that broadcasts to a shape: an earlier one, if there is one, or a new one.
    fn partner(&mut self, sizes: &[usize], rng: &mut Rng) -> Tensor {
        let earlier = self.tensors.iter().filter(|tensor| *tensor.shape == *sizes).collect::<Vec<_>>();
        if let Some(tensor) = rng.choice(earlier).filter(|_| rng.bool()) {
            return tensor.clone();
        }
        let narrowed: Vec<_> = sizes.iter().map(|&size| if rng.u8(..4) == 0 { 1 } else { size }).collect();
        self.given(&narrowed[rng.usize(..sizes.len())..], any_dtype(rng))
    }

    fn add_step(&mut self, rng: &mut Rng) {
        let last = self.tensors.len() - 1;
        let x = self.tensors[if rng.u8(..4) > 0 { last } else { rng.usize(..=last) }].clone();
        let (width, count, input) = (x.shape[x.shape.len() - 1], x.shape.count(), &[Some(&x), None, None]);
        match rng.u8(..18) {
            0..6 => {
                let function = *rng.choice(Function::ALL).unwrap();
                let other = (rng.u8(..3) > 0).then(|| self.partner(&x.shape, rng));
                match other.filter(|_| function.definition().arity > 1) {
                    Some(other) if rng.bool() => self.map(function, &other, Some(&x)),
                    other => self.map(function, &x, other.as_ref()),
                };
            }
            6 => {
                let other = self.partner(&x.shape, rng);
                self.map(Function::Add, &x, Some(&other));
            }
            7 | 8 => {
                let outputs = any_size(rng);
                let bias = rng.bool().then(|| self.given(&[outputs], Dtype::F32));
                self.linear(&x, outputs, bias.as_ref());
            }
            9 => _ = self.apply((x.shape.clone(), LAYER_NORM.along(&x.shape, &[None, None], 0.1).unwrap()), input),
            10 => _ = self.apply((x.shape.clone(), RMS_NORM.along(&x.shape, &[None], 0.1).unwrap()), input),
            11 => _ = self.apply((x.shape.clone(), SOFTMAX.along(&x.shape, &[], 0.0).unwrap()), input),
            12 if x.shape.len() > 1 => _ = self.apply(Transpose::new(&x.shape, None).unwrap(), &input[..1]),
            13 if width % 2 == 0 => {
                let (heads, angles) =
                    (shape(&[count / width, 1, width]), self.given(&[count / width, width / 2], Dtype::F32));
                let rope = Rope::new(&heads, &angles.shape, &angles.shape, rng.bool()).unwrap();
                self.apply((heads, rope), &[Some(&x), Some(&angles), Some(&angles)]);
            }
            14 => {
                let rows = rng.choice((1..=count).filter(|rows| count % rows == 0).collect::<Vec<_>>()).unwrap();
                let (skipped, width) = (if rng.u8(..3) == 0 { rng.usize(..rows) } else { 0 }, count / rows);
                self.tensors.push(view(&x, skipped * width, &[rows - skipped, width]));
            }
            15 => {
                let suits = |to: &&Tensor| to.place.count >= count && to.place.storage != x.place.storage;
                let earlier = rng.choice(self.tensors.iter().filter(suits).collect::<Vec<_>>()).cloned();
                let to = earlier.filter(|_| rng.bool()).unwrap_or_else(|| self.given(&[count + 3], any_dtype(rng)));
                let to = view(&to, rng.usize(..=to.place.count - count), &x.shape);
                self.write(Elementwise::copy(count), &input[..1], &to);
            }
            16 => self.read(&x),
            _ => _ = self.given(&[rng.usize(1..3), any_size(rng), any_size(rng)][rng.usize(..2)..], any_dtype(rng)),
        }
    }

    pub fn random(seed: u64) -> Self {
        let (mut queue, rng) = (Self::default(), &mut Rng::with_seed(seed));
        queue.given(&[any_size(rng), any_size(rng)], Dtype::F32);
        (0..25).for_each(|_| queue.add_step(rng));
        queue.is_temporary.iter_mut().for_each(|is_temporary| *is_temporary &= rng.u8(..8) > 0);
        queue
    }

    pub fn planned(mut self) -> Self {
        self.steps = fuse(self.steps, &self.is_temporary);
        self
    }

    pub fn operations(&self) -> impl Iterator<Item = (Rc<dyn Operation>, Operands)> {
        self.steps.iter().filter_map(|step| {
            let (operation, output) = step.operation()?;
            let inputs = step.inputs.iter().map(|input| input.map(|place| place.operand)).collect();
            Some((operation.clone(), Operands::new(inputs, output.operand)))
        })
    }
}

fn any_size(rng: &mut Rng) -> usize {
    rng.choice([1, 2, 3, 4, 6, 8, 12, 33]).unwrap()
}

fn any_dtype(rng: &mut Rng) -> Dtype {
    rng.choice([Dtype::F32, Dtype::F32, Dtype::F16, Dtype::Bf16]).unwrap()
}

fn view(of: &Tensor, start: usize, sizes: &[usize]) -> Tensor {
    let (shape, operand) = (shape(sizes), Operand { offset: of.place.operand.offset + start, ..of.place.operand });
    Tensor { place: Place { operand, count: shape.count(), ..of.place }, shape }
}
