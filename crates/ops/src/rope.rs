//! Rotary position embedding: turns each pair of a head's values by an angle that depends on the token.

use crate::operation::{KnownAnswer, Operands, Operation};
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, PART_ELEMENTS, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout, OUTPUT, coalesce};
use tilemul_core::memory::{Reader, Writer, required, zeroed};
use tilemul_core::partition::{Partition, work};
use tilemul_core::shape::{List, Shape, broadcast, stride};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Plan};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, M, N, Strides};
use tilemul_kernel::uniform::uniform;

const X: usize = 0;
const COS: usize = 1;
const SIN: usize = 2;
/// With this limit, a head always fits one binding.
const MAX_SIZE: usize = 1 << 20;

/// m is the heads, n the pairs of one, and k the two values of a pair.
#[derive(Hash)]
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
            if !shape.ends_with(&angles[angles.len() - 2..]) || broadcast(shape, &angles).as_deref() != Some(&angles) {
                let wanted = List(&angles);
                return Err(error!(
                    ShapeMismatch,
                    "rope: {name} must have shape {wanted}, or broadcast to it before the tokens, but has {shape}"
                ));
            }
        }
        let mut axes = coalesce(&mut tokens.iter().enumerate().map(|(axis, &size)| {
            let own = stride(x, x.len(), axis);
            Axis::new(size, &[own, stride(cos, angles.len(), axis), stride(sin, angles.len(), axis)], own)
        }));
        let (step, gap) = if interleaved { (2, 1) } else { (1, size / 2) };
        axes.push(Axis::new(heads, &[size, 0, 0], size));
        axes.push(Axis::new(size / 2, &[step, 1, 1], step));
        axes.push(Axis::new(2, &[gap, 0, 0], gap));
        Ok(Self(Layout::new(axes, &[true; 3])))
    }
}

uniform! {
    struct Params { extent: Extent, x: Strides, cos: Strides, sin: Strides, y: Strides, gap: u32 }
}

impl Operation for Rope {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let mut plan = Plan::default();
        for part in gpu.limits.parts(&self.0).iter() {
            let part = operands.strided(part.layout);
            let mut dispatch = Dispatch::new(&shaders::ROPE, part.layout.outputs().div_ceil(LANES), work(&part.layout));
            let mut bind = |name, operand| part.bind(&mut dispatch, name, operand, [M, N], Access::Elements);
            let (x, cos, sin, y) = (bind("x", X), bind("cos", COS), bind("sin", SIN), bind("y", OUTPUT));
            dispatch.set_params(&Params {
                extent: part.extent(),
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

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let [x, angles] = [&[5, 3, 18][..], &[5, 9]].map(|sizes| Shape::from_sizes("", sizes).expect("it is small"));
        let rope = Self::new(&x, &angles, &angles, false).expect("the shapes fit");
        vec![KnownAnswer::new("rope", Rc::new(rope), operands.resized(&|_, _| [0, x.count()]), gpu)]
    }

    fn cost(&self) -> u64 {
        work(&self.0)
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let [_, pairs, pair] = self.0.sizes();
        let grid = Partition::grown(self.0.clone(), &[pairs, pair], &|part| part.elements(OUTPUT) <= PART_ELEMENTS);
        CpuParts::unshared(grid, |part, inputs, output| compute(&part.layout, inputs, output))
    }

    fn converts(&self) -> bool {
        true
    }
}

/// Takes whole heads.
fn compute(layout: &Layout, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
    let [heads, pairs, pair] = layout.mnk();
    let (mut memory, size) = (zeroed(4 * pairs.size)?, 2 * pairs.size);
    let (head, angles) = memory.split_at_mut(size);
    let (cos, sin) = angles.split_at_mut(pairs.size);
    for token in 0..layout.batches() {
        let origins = layout.origins(token);
        required(inputs, COS).copy(origins[COS], 1, cos);
        required(inputs, SIN).copy(origins[SIN], 1, sin);
        for start in (0..heads.size * size).step_by(size) {
            required(inputs, X).copy(origins[X] + start, 1, head);
            for (index, (cos, sin)) in cos.iter().zip(&*sin).enumerate() {
                let (first, second) = (index * pairs.strides[X], index * pairs.strides[X] + pair.strides[X]);
                (head[first], head[second]) =
                    (head[first] * cos - head[second] * sin, head[second] * cos + head[first] * sin);
            }
            output.write(origins[OUTPUT] + start, head);
        }
    }
    Ok(())
}
