//! Products on tensor cores: both operands are measured, scaled and packed as f16, then multiplied.

use super::epilogue::{self, EpilogueParams};
use super::product::Matmul;
use tilemul_arithmetic::product::{A, B, Epilogue, Precision, transposed};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::layout::{Axis, Layout, per_operand};
use tilemul_core::partition::{Budget, work};
use tilemul_kernel::dispatch::{Argument, Dispatch, Mode, Plan, Resource};
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, K, M, Strided, Strides};
use tilemul_kernel::uniform::uniform;

pub const TILE: usize = 128;
/// These are the lines, and the steps of 16 along k, that a workgroup of `mma_pack.wgsl` takes.
const PACK_LINES: usize = 64;
const PACK_STEPS: usize = 8;
/// This is the scratch buffer after those of the two packed operands.
const MAGNITUDES: usize = 2;
/// A near cube of this many multiply-adds fits the scratch buffers once packed.
const MAX_WORK: u64 = 1 << 36;

uniform! {
    struct PackParams { extent: Extent, a: Strides, k: u32, groups: u32, padded_lines: u32, steps: u32, first_magnitude: u32 }
}

uniform! {
    struct MmaParams { extent: Extent, epilogue: EpilogueParams, k: u32, groups: u32 }
}

/// Gives how many f16 stand for one value: none at full precision.
fn terms(precision: Precision) -> usize {
    match precision {
        Precision::Highest => 0,
        Precision::High => 2,
        Precision::Medium | Precision::Low => 1,
    }
}

/// Tensor cores truncate as they add, so their error grows with k itself and not with its root. Longer
/// sums are finished in f32.
fn max_depth(precision: Precision) -> usize {
    16384 / terms(precision).pow(2).max(1)
}

/// Narrows a budget to parts that tensor cores can take, if they would be used.
pub fn limit(product: &Matmul, gpu: &Profile, budget: Budget) -> Budget {
    let wanted = terms(product.precision) > 0 && (pays(&product.layout, product.precision) || gpu.forced.is_some());
    if !gpu.tensor_cores || !wanted {
        return budget;
    }
    Budget { depth: budget.depth.min(max_depth(product.precision)), work: MAX_WORK, ..budget }
}

fn padded_lines(layout: &Layout, operand: usize) -> u64 {
    layout.batches() as u64 * layout.sizes()[operand].next_multiple_of(TILE) as u64
}

fn steps(layout: &Layout) -> usize {
    layout.sizes()[2].div_ceil(32) * 2
}

fn packed_bytes(layout: &Layout, operand: usize, precision: Precision) -> u64 {
    padded_lines(layout, operand).saturating_mul(steps(layout) as u64 * 32 * terms(precision) as u64)
}

pub fn can_run(part: &Layout, product: &Matmul, gpu: &Profile) -> bool {
    let fits = |operand| {
        let bytes = packed_bytes(part, operand, product.precision);
        bytes > 0 && bytes <= gpu.limits.scratch_bytes() as u64 && bytes / 4096 <= gpu.limits.max_groups() as u64
    };
    gpu.tensor_cores && fits(A) && fits(B) && part.sizes()[2] <= max_depth(product.precision)
}

/// Whether the product is large enough to earn back the packing, and to fill the cores without split-k.
pub fn pays(layout: &Layout, precision: Precision) -> bool {
    let [m, n, k] = layout.sizes();
    let least = 256 * terms(precision);
    m.min(n).min(k) >= least && layout.outputs() >= least * 4096
}

pub fn plan(product: &Strided, epilogue: &Epilogue, precision: Precision, plan: &mut Plan) {
    let layout = &product.layout;
    let (k, steps) = (layout.sizes()[2] as u32, steps(layout));
    let a_lines = padded_lines(layout, A) as usize;
    let magnitude_bytes = (a_lines + padded_lines(layout, B) as usize) * 4;
    let groups = a_lines / TILE * layout.sizes()[B].div_ceil(TILE);
    let mut multiply = Dispatch::new(&shaders::MATMUL_MMA, groups, work(layout));

    for (operand, name, lines) in [(A, "fragments_a", layout.clone()), (B, "fragments_b", transposed(layout))] {
        let lines = Strided { layout: lines, arguments: per_operand(&[product.arguments[operand]], None) };
        let bytes = packed_bytes(layout, operand, precision) as usize;
        for terms in [0, terms(precision)] {
            let groups = padded_lines(layout, operand) as usize / PACK_LINES * steps.div_ceil(PACK_STEPS);
            let mut pack = Dispatch::new(&shaders::MATMUL_MMA_PACK, groups, 0);
            pack.shader.set("TERMS", terms);
            let a = lines.bind(&mut pack, "a", A, [M, K], lines.access_along(A, K));
            pack.bind("fragments", Resource::Scratch(operand), Mode::Write, bytes);
            pack.bind("magnitudes", Resource::Scratch(MAGNITUDES), Mode::Write, magnitude_bytes);
            pack.set_params(&PackParams {
                extent: lines.extent(),
                a,
                k,
                groups: groups as u32,
                padded_lines: layout.sizes()[operand].next_multiple_of(TILE) as u32,
                steps: steps as u32,
                first_magnitude: (operand * a_lines) as u32,
            });
            pack.clear = (operand == A && terms == 0).then_some(MAGNITUDES);
            plan.push(Dispatch { method: Some(Method::Mma), ..pack });
        }
        multiply.bind(name, Resource::Scratch(operand), Mode::Read, bytes);
    }
    multiply.shader.set("TERMS", terms(precision));
    multiply.bind("magnitudes", Resource::Scratch(MAGNITUDES), Mode::Read, magnitude_bytes);
    let epilogue = epilogue::bind(epilogue, product, &mut multiply);
    multiply.set_params(&MmaParams { extent: product.extent(), epilogue, k, groups: groups as u32 });
    plan.push(Dispatch { method: Some(Method::Mma), ..multiply });
}

/// Gives a dispatch that is only compiled, to learn whether the browser knows the draft syntax.
pub fn sample() -> Dispatch {
    let mut sample = Dispatch::new(&shaders::MATMUL_MMA, 0, 0);
    for name in ["fragments_a", "fragments_b", "magnitudes"] {
        sample.bind(name, Resource::Output, Mode::Read, 0);
    }
    let output = Argument { resource: Resource::Output, operand: Operand::whole(Dtype::F32, 0), whole_bytes: 0 };
    let layout = Layout::new(vec![Axis::UNIT; 3], &[]);
    epilogue::bind(&Epilogue::NONE, &Strided { layout, arguments: per_operand(&[], Some(output)) }, &mut sample);
    sample
}
