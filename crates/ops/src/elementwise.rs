//! The GPU's side of an element-wise operation: one dispatch for each part that fits the device's limits.

use crate::expression::link;
use crate::known_answer::noises;
use crate::operation::{Divisible, KnownAnswer, Operands, Operation};
use std::rc::Rc;
use tilemul_arithmetic::elementwise::{Elementwise, cpu};
use tilemul_arithmetic::expression::{MAX_CONSTANTS, MAX_INPUTS};
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::Result;
use tilemul_core::layout::{Axis, Layout, OPERANDS, OUTPUT};
use tilemul_core::memory::{Reader, Writer};
use tilemul_core::partition::{Part, Partition, work};
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Plan};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, Strides};
use tilemul_kernel::uniform::uniform;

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

fn plan(Elementwise { layout, expression }: &Elementwise, operands: &Operands, gpu: &Profile) -> Plan {
    let mut plan = Plan::default();
    let [first_constants, last_constants] = expression.constant_quads();
    for part in gpu.limits.parts(layout).iter() {
        let part = operands.strided(part.layout);
        let mut dispatch = Dispatch::new(&shaders::ELEMENTWISE, part.quads().div_ceil(LANES), work(&part.layout));
        link(expression, &mut dispatch.shader, MAX_INPUTS, MAX_CONSTANTS);
        let [x0, x1, x2, x3, x4] =
            std::array::from_fn(|input| part.bind_by_columns(&mut dispatch, INPUT_NAMES[input], input));
        let y = part.bind_by_columns(&mut dispatch, "y", OUTPUT);
        let extent = part.extent();
        dispatch.set_params(&Params { extent, x0, x1, x2, x3, x4, y, first_constants, last_constants });
        plan.push(dispatch);
    }
    plan
}

/// Gives a case for each way in which the parts are aligned.
fn known_answers(
    Elementwise { layout, expression }: &Elementwise,
    operands: &Operands,
    gpu: &Profile,
) -> Vec<KnownAnswer> {
    let mut seen = Vec::new();
    let mut checks = Vec::new();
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
        check.neighbours.extend(noises(4e-6).map(|noise| with_noise(noise) as _));
        checks.push(check);
    }
    checks
}

impl Operation for Elementwise {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        plan(self, operands, gpu)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        known_answers(self, operands, gpu)
    }

    fn cost(&self) -> u64 {
        cpu::cost(&self.layout, &self.expression)
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        cpu::parts(self, threads)
    }

    /// This spares a small operation the search for a partition.
    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        cpu::compute(&self.layout, &self.expression, inputs, output)
    }

    fn divisible(&self) -> Option<&dyn Divisible> {
        Some(self)
    }

    fn converts(&self) -> bool {
        true
    }
}

impl Divisible for Elementwise {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn gpu_parts(&self, gpu: &Profile) -> (Partition<'_>, Box<dyn Divisible>) {
        (Partition::new(&self.layout, &gpu.limits.streamed_budget()), Box::new(self.clone()))
    }

    fn for_part(&self, part: Part) -> Box<dyn Divisible> {
        Box::new(Self { layout: part.layout, expression: self.expression.clone() })
    }

    fn kernel_name(&self, _: &Profile) -> String {
        "elementwise".into()
    }
}
