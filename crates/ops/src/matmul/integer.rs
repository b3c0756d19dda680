//! Products of weights in a block format and rows that are first rounded to 8 bits, by `dot4I8Packed`.

use super::epilogue::{self, EpilogueParams};
use super::product::BLOCK_GEMV_ROWS;
use tilemul_arithmetic::product::{A, B, Epilogue};
use tilemul_core::dtype::codes::GROUP;
use tilemul_core::layout::Layout;
use tilemul_core::partition::work;
use tilemul_kernel::dispatch::{Access, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shaders;
use tilemul_kernel::strided::{Extent, K, M, N, Strided, Strides};
use tilemul_kernel::uniform::uniform;

pub const TILE: usize = 64;
/// Each group of the rows needs these bytes for its codes and their remainders, and for its scales and sum.
const SCRATCH: [(&str, usize); 2] = [("rounded", 2 * GROUP), ("factors", 16)];

uniform! {
    struct RoundParams { extent: Extent, a: Strides, groups_in_row: u32 }
}

uniform! {
    struct IntegerParams { extent: Extent, b: Strides, epilogue: EpilogueParams, groups_in_row: u32, workgroups: u32 }
}

pub fn can_run(part: &Layout, rows: usize, gpu: &Profile) -> bool {
    let values = part.batches() as u64 * rows as u64 * part.sizes()[2] as u64;
    gpu.integer_dot
        && 2 * values <= gpu.limits.scratch_bytes() as u64
        && values / GROUP as u64 <= gpu.limits.max_groups() as u64
}

fn workgroups(layout: &Layout) -> usize {
    let [m, n, _] = layout.sizes();
    layout.batches() * m.div_ceil(TILE) * n.div_ceil(TILE)
}

/// It does not split k, so it needs tiles for most of the cores.
pub fn pays(part: &Layout, gpu: &Profile) -> bool {
    let [m, n, _] = part.sizes();
    m.min(n) > 2 * BLOCK_GEMV_ROWS && 2 * workgroups(part) >= gpu.cores() && !gpu.is_broken(Method::Integer)
}

/// The weights are `B`.
pub fn plan(product: &Strided, epilogue: &Epilogue, plan: &mut Plan) {
    let (layout, extent) = (&product.layout, product.extent());
    let groups_in_row = layout.sizes()[2] / GROUP;
    let groups = layout.batches() * layout.sizes()[0] * groups_in_row;
    let mut round = Dispatch::new(&shaders::MATMUL_ROUND, groups.div_ceil(LANES), 0);
    let mut multiply = Dispatch::new(&shaders::MATMUL_INTEGER, workgroups(layout), work(layout));
    for (dispatch, mode) in [(&mut round, Mode::Write), (&mut multiply, Mode::Read)] {
        dispatch.method = Some(Method::Integer);
        for (index, (name, bytes)) in SCRATCH.into_iter().enumerate() {
            dispatch.bind(name, Resource::Scratch(index), mode, groups * bytes);
        }
    }
    let (a, groups_in_row) =
        (product.bind(&mut round, "a", A, [M, K], product.access_along(A, K)), groups_in_row as u32);
    round.set_params(&RoundParams { extent, a, groups_in_row });
    let b = product.bind(&mut multiply, "b", B, [K, N], Access::Codes);
    let epilogue = epilogue::bind(epilogue, product, &mut multiply);
    multiply.set_params(&IntegerParams { extent, b, epilogue, groups_in_row, workgroups: multiply.groups as u32 });
    plan.push(round);
    plan.push(multiply);
}
