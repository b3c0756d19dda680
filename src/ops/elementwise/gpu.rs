//! One dispatch for each part that fits the device's limits.

use super::Elementwise;
use crate::core::layout::{Axis, OPERANDS, OUTPUT};
use crate::core::partition::work;
use crate::kernel::dispatch::{Access, Dispatch, LANES, Plan};
use crate::kernel::profile::Profile;
use crate::kernel::strided::{Extent, Strides};
use crate::kernel::uniform::uniform;
use crate::ops::expression::{MAX_CONSTANTS, MAX_INPUTS};
use crate::ops::known_answer::noises;
use crate::ops::operation::{KnownAnswer, Operands};
use crate::shaders;
use std::rc::Rc;

const INPUT_NAMES: [&str; MAX_INPUTS] = ["x0", "x1", "x2", "x3", "x4"];
/// These take more than one workgroup.
const CHECKED_ELEMENTS: usize = 4 * LANES + 28;

uniform! {
    struct Params {
        extent: Extent,
        x0: Strides,
        x1: Strides,
        x2: Strides,
        x3: Strides,
        x4: Strides,
        y: Strides,
        first_constants: [f32; 4],
        last_constants: [f32; 4],
    }
}

pub fn plan(Elementwise { layout, expression }: &Elementwise, operands: &Operands, gpu: &Profile) -> Plan {
    let (mut plan, [first_constants, last_constants]) = (Plan::default(), expression.constant_quads());
    for part in gpu.limits.parts(layout).iter() {
        let part = operands.strided(part.layout);
        let mut dispatch = Dispatch::new(&shaders::ELEMENTWISE, part.quads().div_ceil(LANES), work(&part.layout));
        expression.link(&mut dispatch.shader, MAX_INPUTS, MAX_CONSTANTS);
        let [x0, x1, x2, x3, x4] =
            std::array::from_fn(|input| part.bind_by_columns(&mut dispatch, INPUT_NAMES[input], input));
        let (y, extent) = (part.bind_by_columns(&mut dispatch, "y", OUTPUT), part.extent());
        dispatch.set_params(&Params { extent, x0, x1, x2, x3, x4, y, first_constants, last_constants });
        plan.push(dispatch);
    }
    plan
}

/// Gives a case for each way in which the parts are aligned.
pub fn known_answers(
    Elementwise { layout, expression }: &Elementwise,
    operands: &Operands,
    gpu: &Profile,
) -> Vec<KnownAnswer> {
    let (mut seen, mut checks) = (Vec::new(), Vec::new());
    for part in gpu.limits.parts(layout).iter() {
        let part = operands.strided(part.layout);
        let offsets: [_; OPERANDS] =
            std::array::from_fn(|it| usize::from(part.access_along_columns(it) != Access::Quads));
        if seen.contains(&offsets) {
            continue;
        }
        seen.push(offsets);
        let with_noise = |noise| {
            let axes = &mut [Axis { size: CHECKED_ELEMENTS, strides: [1; OPERANDS] }].into_iter();
            Rc::new(Elementwise::over(axes, layout.inputs().count(), expression.for_check(noise)))
        };
        let operands = operands.resized(&|operand, _| [offsets[operand], CHECKED_ELEMENTS]);
        let mut check = KnownAnswer::new("elementwise", with_noise(0.0), operands, gpu);
        // Halves give the functions that round something to do.
        check.samples.iter_mut().for_each(|sample| sample.exponent = -1);
        // Calls on arrays only add, which is exact here.
        if cfg!(feature = "tensors") {
            check.neighbours.extend(noises(4e-6).map(|noise| with_noise(noise) as _));
        }
        checks.push(check);
    }
    checks
}
