//! A formula that is applied element by element. The GPU compiles it, and the CPU interprets it a line at a time.
//! Both round after every step, so a fused chain gives the bits that its steps would give one by one.

mod function;
mod math;

pub use function::{Function, MAX_ARITY};

use crate::job::Words;
use tilemul_core::key::Scalar;
use tilemul_core::simd::Quad;

/// This many inputs and constants fit the parameters of `shaders/elementwise.wgsl`.
pub const MAX_INPUTS: usize = 5;
pub const MAX_CONSTANTS: usize = 8;
/// A longer formula would be slow to compile, and would gain little.
pub const MAX_STEPS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Input(usize),
    /// Constants are parameters of the shader, so that a new value compiles nothing.
    Constant(usize),
    Step(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub function: Function,
    /// Those past the function's arity repeat the first.
    pub arguments: [Value; MAX_ARITY],
}

/// Its value is that of its last step. With no steps, it is its first input.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Expression {
    pub steps: Vec<Step>,
    pub constants: Vec<Scalar>,
    /// A self-check has the CPU disturb each step by about this much, to learn which results are too sensitive to
    /// compare. It is 0 everywhere else.
    pub noise: Scalar,
}

impl Expression {
    pub const COPY: Self = Self { steps: Vec::new(), constants: Vec::new(), noise: Scalar(0.0) };

    /// Applies a function to some arguments, of which each is the next input or else a constant.
    pub fn of(function: Function, constants: &[Option<f32>]) -> Self {
        let (mut expression, mut arguments, mut inputs) = (Self::COPY, [Value::Input(0); MAX_ARITY], 0..);
        for (argument, constant) in arguments.iter_mut().zip(constants) {
            *argument = match *constant {
                None => Value::Input(inputs.next().unwrap_or(0)),
                Some(constant) => {
                    expression.constants.push(Scalar(constant));
                    Value::Constant(expression.constants.len() - 1)
                }
            };
        }
        expression.steps.push(Step { function, arguments });
        expression
    }

    fn result(&self) -> Value {
        self.steps.len().checked_sub(1).map_or(Value::Input(0), Value::Step)
    }

    /// Adds another expression's steps, and gives its value. `input` says what stands for each of its inputs.
    pub fn append(&mut self, other: &Self, input: &dyn Fn(usize) -> Value) -> Value {
        let (steps, constants) = (self.steps.len(), self.constants.len());
        let moved = |value| match value {
            Value::Input(index) => input(index),
            Value::Constant(index) => Value::Constant(constants + index),
            Value::Step(index) => Value::Step(steps + index),
        };
        self.steps.extend(other.steps.iter().map(|step| Step { arguments: step.arguments.map(moved), ..*step }));
        self.constants.extend(&other.constants);
        moved(other.result())
    }

    /// Describes the expression to a worker.
    pub fn write(&self, words: &mut Vec<u32>) {
        words.extend([self.steps.len() as u32, self.constants.len() as u32]);
        for Step { function, arguments } in &self.steps {
            words.push(*function as u32);
            words.extend(arguments.map(|argument| match argument {
                Value::Input(index) => 3 * index as u32,
                Value::Constant(index) => 3 * index as u32 + 1,
                Value::Step(index) => 3 * index as u32 + 2,
            }));
        }
        words.extend(self.constants.iter().map(|constant| constant.0.to_bits()));
    }

    pub fn read(words: &mut Words) -> Self {
        let (steps, constants) = (words.size(), words.size());
        let value = |code: usize| [Value::Input(code / 3), Value::Constant(code / 3), Value::Step(code / 3)][code % 3];
        let step = |_| Step {
            function: Function::ALL[words.size()],
            arguments: [(); MAX_ARITY].map(|()| value(words.size())),
        };
        let steps = (0..steps).map(step).collect();
        Self { steps, constants: (0..constants).map(|_| Scalar(words.float())).collect(), ..Self::COPY }
    }

    /// Gives the CPU's time for each element, in multiply-adds.
    pub fn cost(&self) -> u64 {
        self.steps.iter().map(|step| step.function.cost()).sum()
    }

    pub fn constant_quads(&self) -> [[f32; 4]; MAX_CONSTANTS / 4] {
        let mut quads = [[0.0; 4]; MAX_CONSTANTS / 4];
        quads.as_flattened_mut().iter_mut().zip(&self.constants).for_each(|(place, constant)| *place = constant.0);
        quads
    }

    /// Gives the floats of scratch that `evaluate` needs for each element of a line.
    pub fn scratch_lines(&self) -> usize {
        self.constants.len() + self.steps.len().saturating_sub(1)
    }

    /// Computes a line, of the same length as the inputs' lines. The expression must have a step.
    pub fn evaluate(&self, inputs: &[&[f32]], scratch: &mut [f32], result: &mut [f32]) {
        let (length, first_step) = (result.len(), self.constants.len());
        for (line, constant) in scratch.chunks_mut(length).zip(&self.constants) {
            line.fill(constant.0);
        }
        let mut doubtful = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let (done, rest) = scratch.split_at_mut((first_step + index) * length);
            let line = |value| match value {
                Value::Input(index) => inputs[index],
                Value::Constant(index) => &done[index * length..][..length],
                Value::Step(index) => &done[(first_step + index) * length..][..length],
            };
            let (is_last, [a, b, c]) = (index + 1 == self.steps.len(), step.arguments);
            let (arguments, out) =
                ([line(a), line(b), line(c)], if is_last { &mut *result } else { &mut rest[..length] });
            apply(step.function, out, arguments);
            if self.is_noisy() {
                doubtful.extend((0..length).filter(|&at| self.is_near_jump(step, arguments[0][at], arguments[1][at])));
                if !step.function.is_discrete() {
                    self.disturb(index + 1, out);
                }
                if is_last {
                    doubtful.iter().for_each(|&at| out[at] = f32::NAN);
                }
            }
        }
    }

    fn is_noisy(&self) -> bool {
        self.noise.0 != 0.0
    }

    /// Whether a GPU's rounding could put a step on the other side of a jump. Only arguments that no noise has touched
    /// lie exactly on one, and those are the same on any device.
    fn is_near_jump(&self, step: &Step, a: f32, b: f32) -> bool {
        let distance = step.function.distance_to_jump(a, b).abs();
        distance > 0.0 && distance < (64.0 * self.noise.0.abs()).min(0.05) * (1.0 + a.abs())
    }

    /// Each step gets a noise of its own size and sign, so that two do not cancel.
    pub fn disturb(&self, step: usize, line: &mut [f32]) {
        if self.is_noisy() {
            let hash = (self.noise.0.to_bits() ^ step as u32).wrapping_mul(0x9e37_79b1) >> 24;
            let noise =
                self.noise.0 * (1.0 + (hash / 2) as f32 / 128.0) * if hash.is_multiple_of(2) { 1.0 } else { -1.0 };
            line.iter_mut().for_each(|value| *value += noise * (value.abs() + 0.25));
        }
    }

    /// Gives the expression as a self-check runs it. The constants are tame ones, which needs no other shader.
    pub fn for_check(&self, noise: f32) -> Self {
        let constants = (0..self.constants.len()).map(|index| Scalar(0.75 + 0.125 * index as f32)).collect();
        Self { steps: self.steps.clone(), constants, noise: Scalar(noise) }
    }
}

fn apply(function: Function, out: &mut [f32], arguments: [&[f32]; MAX_ARITY]) {
    let (apply, (quads, rest)) = (function.definition().apply, out.as_chunks_mut());
    apply(quads, [arguments[0].as_chunks().0, arguments[1].as_chunks().0, arguments[2].as_chunks().0]);
    if !rest.is_empty() {
        let (mut padded, mut last) = ([[Quad::default()]; MAX_ARITY], [Quad::default()]);
        for ([quad], line) in padded.iter_mut().zip(arguments) {
            quad[..rest.len()].copy_from_slice(line.as_chunks::<4>().1);
        }
        apply(&mut last, [&padded[0], &padded[1], &padded[2]]);
        rest.copy_from_slice(&last[0][..rest.len()]);
    }
}
