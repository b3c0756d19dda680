//! Rotary position embedding: turns each pair of a head's values by an angle that depends on the token.

use super::operation::{Operands, Operation, required};
use crate::core::blocks::{Blocks, work};
use crate::core::error::{Result, error};
use crate::core::layout::{Axis, Layout, OUTPUT, coalesce};
use crate::core::memory::{Reader, Writer, zeroed};
use crate::core::shape::{List, Shape, broadcast, stride};
use crate::kernel::dispatch::{Access, Dispatch, LANES, Plan};
use crate::kernel::strided::{Extent, M, N, Strides};
use crate::kernel::{profile::Profile, uniform::uniform};
use crate::shaders;

const X: usize = 0;
const COS: usize = 1;
const SIN: usize = 2;
/// So that a head always fits one binding.
const MAX_SIZE: usize = 1 << 20;

/// m is the heads, n the pairs of one, and k the two values of a pair.
pub struct Rope(Layout);

impl Rope {
    pub fn new(x: &Shape, cos: &Shape, sin: &Shape, interleaved: bool) -> Result<Self> {
        let Some((tokens, &[heads, size])) =
            x.split_last_chunk().filter(|(tokens, [_, size])| !tokens.is_empty() && size % 2 == 0)
        else {
            return Err(error!(
                ShapeMismatch,
                "rope: the tensor must be [..., tokens, heads, size] with an even size, but has shape {x}"
            ));
        };
        if size > MAX_SIZE {
            return Err(error!(TooLarge, "rope: the last axis of {x} is over the limit of 2^20 ({MAX_SIZE})"));
        }
        let angles = [tokens, &[size / 2]].concat();
        for (name, shape) in [("cos", cos), ("sin", sin)] {
            // Only the axes before the tokens may repeat: one angle for all the tokens would be a slip.
            if !shape.ends_with(&angles[angles.len() - 2..]) || broadcast(shape, &angles).as_ref() != Some(&angles) {
                let wanted = List(&angles);
                return Err(error!(
                    ShapeMismatch,
                    "rope: {name} must have shape {wanted}, or broadcast to it before the tokens, but has {shape}"
                ));
            }
        }
        let mut axes = coalesce(&mut tokens.iter().enumerate().map(|(axis, &size)| {
            let own = stride(x, x.len(), axis);
            Axis { size, strides: [own, stride(cos, angles.len(), axis), stride(sin, angles.len(), axis), own] }
        }));
        let (step, gap) = if interleaved { (2, 1) } else { (1, size / 2) };
        axes.push(Axis { size: heads, strides: [size, 0, 0, size] });
        axes.push(Axis { size: size / 2, strides: [step, 1, 1, step] });
        axes.push(Axis { size: 2, strides: [gap, 0, 0, gap] });
        Ok(Self(Layout { axes, offsets: [Some(0); 4] }))
    }
}

uniform! {
    struct Params { extent: Extent, x: Strides, cos: Strides, sin: Strides, y: Strides, gap: u32 }
}

impl Operation for Rope {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut plan = Plan::default();
        for block in Blocks::new(&self.0, &gpu.limits.resident_budget()).paced(gpu.limits.submit_work).iter() {
            let block = operands.strided(block.layout);
            let mut dispatch =
                Dispatch::new(&shaders::ROPE, block.layout.outputs().div_ceil(LANES), work(&block.layout));
            let mut bind = |name, operand| block.bind(&mut dispatch, name, operand, [M, N], Access::Elements);
            let (x, cos, sin, y) = (bind("x", X), bind("cos", COS), bind("sin", SIN), bind("y", OUTPUT));
            dispatch.set_params(&Params {
                extent: block.extent(),
                x,
                cos,
                sin,
                y,
                gap: self.0.mnk()[2].strides[X] as u32,
            });
            plan.push(dispatch);
        }
        plan
    }

    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        let [heads, pairs, pair] = self.0.mnk();
        let (mut angles, size) = (zeroed(2 * pairs.size)?, 2 * pairs.size);
        let (cos, sin) = angles.split_at_mut(pairs.size);
        for token in 0..self.0.batches() {
            let origins = self.0.origins(token);
            let values = &mut output.floats()[origins[OUTPUT]..][..heads.size * size];
            required(inputs, X).copy(origins[X], 1, values);
            required(inputs, COS).copy(origins[COS], 1, cos);
            required(inputs, SIN).copy(origins[SIN], 1, sin);
            for head in values.chunks_mut(size) {
                for (index, (cos, sin)) in cos.iter().zip(&*sin).enumerate() {
                    let (first, second) = (index * pairs.strides[X], index * pairs.strides[X] + pair.strides[X]);
                    (head[first], head[second]) =
                        (head[first] * cos - head[second] * sin, head[second] * cos + head[first] * sin);
                }
            }
        }
        Ok(())
    }
}
