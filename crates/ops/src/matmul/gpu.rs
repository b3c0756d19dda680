//! The dispatches for one part of a product.

use super::epilogue::{self, EpilogueParams};
use super::product::{Order, Schedule};
use super::schedule::gemv_groups;
use super::{integer, mma};
use crate::operation::Operands;
use tilemul_arithmetic::product::{A, B, BIAS, C, Epilogue, GEMV_ROWS, Product, TAIL, Term, transposed};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::layout::{Axis, per_operand};
use tilemul_core::partition::work;
use tilemul_kernel::dispatch::{Access, Argument, Dispatch, LANES, Mode, Plan, Resource};
use tilemul_kernel::strided::{Extent, K, M, N, Strided, Strides};
use tilemul_kernel::tile::{Staging, Tile};
use tilemul_kernel::uniform::uniform;
use tilemul_kernel::{shaders, tiles};

/// One invocation adds up this many splits, and a team more.
pub const FEW_SPLITS: usize = 16;
const PARTIAL_SUMS: Resource = Resource::Scratch(0);
/// These are what `shaders/matmul/panel.wgsl` calls each operand and its constants.
const PANELS: [[&str; 5]; 2] =
    [["a", "a_ALONG_K", "a_LINES", "a_WIDTH", "a_SHARERS"], ["b", "b_ALONG_K", "b_LINES", "b_WIDTH", "b_SHARERS"]];

uniform! {
    struct ProductParams {
        extent: Extent,
        a: Strides,
        b: Strides,
        epilogue: EpilogueParams,
        k: u32,
        groups: u32,
        splits: u32,
        split_length: u32,
        split_stride: u32,
    }
}

uniform! {
    struct ReduceParams { extent: Extent, epilogue: EpilogueParams, splits: u32, quads_in_split: u32 }
}

/// As the kernel takes it: a GEMV has its few lines as the rows, and weights in a block format are `B`.
pub fn oriented(mut product: Strided, order: Order) -> Strided {
    if let Order::Gemv { transposed: true, .. }
    | Order::BlockGemv { transposed: true, .. }
    | Order::Integer { transposed: true } = order
    {
        product.layout = transposed(&product.layout);
        product.arguments.swap(A, B);
    }
    product
}

/// `tile` is for a tiled schedule.
pub fn plan(part: Product, schedule: Schedule, tile: Tile, operands: &Operands, plan: &mut Plan) {
    let product = oriented(operands.strided(part.layout), schedule.order);
    let k = product.layout.sizes()[2];
    let splits = schedule.splits(k);
    // Partial sums are always written in quads.
    let columns = if splits > 1 { product.access_along(B, N) } else { product.access_along_columns(B) };
    let (mut dispatch, [a_access, b_access]) = match schedule.order {
        Order::Simple => {
            (Dispatch::new(&shaders::MATMUL_SIMPLE, product.quads().div_ceil(LANES), 0), [Access::Elements, columns])
        }
        Order::Tiled => tiled(&product, tile, columns),
        Order::Gemv { team, dot, .. } => {
            let (kernel, b_axis) = if dot { (&shaders::MATMUL_GEMV_DOT, K) } else { (&shaders::MATMUL_GEMV_AXPY, N) };
            let mut dispatch = Dispatch::new(kernel, gemv_groups(team, &product.layout), 0);
            dispatch.shader.set("ROWS", if product.layout.sizes()[0] == 1 { 1 } else { GEMV_ROWS });
            dispatch.shader.set("TEAM", team);
            (dispatch, [product.access_along(A, K), product.access_along(B, b_axis)])
        }
        Order::BlockGemv { .. } | Order::Integer { .. } if !tilemul_core::HAS_TENSORS => {
            unreachable!("only tensors have block formats")
        }
        Order::BlockGemv { team, .. } => {
            let m = product.layout.sizes()[0];
            let rows = [1, 4, 8][usize::from(m > 1) + usize::from(m > 4)];
            let mut dispatch =
                Dispatch::new(&shaders::MATMUL_BLOCK_GEMV, gemv_groups(team, &product.layout) * m.div_ceil(rows), 0);
            dispatch.shader.set("ROWS", rows);
            dispatch.shader.set("TEAM", team);
            (dispatch, [product.access_along(A, K), Access::Codes])
        }
        Order::Integer { .. } => return integer::plan(&product, &part.epilogue, plan),
        Order::Mma => return mma::plan(&product, &part.epilogue, part.precision, plan),
    };
    (dispatch.groups, dispatch.work) = (dispatch.groups * splits, work(&product.layout));
    if part.term == Term::SquaredDifference {
        dispatch.shader.set("DISTANCE", 1);
    }
    let method = Some(schedule.order.method(tile));
    dispatch.method = method;

    let a = product.bind(&mut dispatch, "a", A, [M, K], a_access);
    let b = product.bind(&mut dispatch, "b", B, [K, N], b_access);
    let epilogue = match splits {
        1 => epilogue::bind(&part.epilogue, &product, &mut dispatch),
        splits => bind_partial_sums(&product, splits, &mut dispatch),
    };
    dispatch.set_params(&ProductParams {
        extent: product.extent(),
        a,
        b,
        epilogue,
        k: k as u32,
        groups: dispatch.groups as u32,
        splits: splits as u32,
        split_length: schedule.split_length.min(k) as u32,
        split_stride: product.quads() as u32 * 4,
    });
    plan.push(dispatch);
    if splits > 1 {
        plan.push(Dispatch { method, ..reduce(&product, &part.epilogue, splits) });
    }
}

fn tiled(product: &Strided, tile: Tile, columns: Access) -> (Dispatch, [Access; 2]) {
    let ([m, n, k], [own_m, own_n], axes) = (tile.group(), tile.invocation(), product.layout.mnk());
    let kernel = match tile.staging() {
        Staging::Shared { .. } => &shaders::MATMUL_TILED,
        Staging::Registers => &shaders::MATMUL_REGISTERS,
        Staging::Plain => &shaders::MATMUL_PLAIN,
    };
    let mut dispatch = Dispatch::new(kernel, tiles::groups(tile, &product.layout), 0);
    let shader = &mut dispatch.shader;
    for (name, value) in [("TILE_M", m), ("TILE_N", n), ("TILE_K", k), ("THREAD_M", own_m), ("THREAD_N", own_n)] {
        shader.set(name, value);
    }
    if let Staging::Shared { unrolled } = tile.staging() {
        shader.set("UNROLLED_K", unrolled);
        shader.set("ROWS_IN_QUAD", own_m.min(4));
        shader.set("SHALLOW", (axes[2].size < k).into());
    } else if tile.staging() == Staging::Plain {
        return (dispatch, [Access::Elements, columns]);
    } else {
        shader.set("THREAD_QUADS_M", own_m.div_ceil(4));
    }

    // A pair of rows is no aligned quad.
    let mut accesses = [if own_m == 2 { Access::Elements } else { product.access_along(A, M) }, columns];
    for (operand, [name, along_k_name, lines_name, width_name, sharers_name]) in PANELS.into_iter().enumerate() {
        let (along_k, lines) = (axes[operand].strides[operand] != 1, tile.group()[operand]);
        let is_aligned = product.access_along(operand, K) == Access::Quads;
        let in_quads = along_k
            && is_aligned
            && (tile.staging() == Staging::Registers
                || (axes[2].size.is_multiple_of(4) && tile.loads_evenly(lines, 4)));
        if in_quads {
            accesses[operand] = Access::Quads;
        }
        shader.set(along_k_name, along_k.into());
        if tile.staging() != Staging::Registers {
            // Single values along k must come from enough invocations to fill whole sectors.
            let wanted = if along_k && !in_quads { tile.group()[2].min(16) } else { 1 };
            shader.link(&shaders::MATMUL_PANEL, name);
            shader.set(lines_name, lines);
            shader.set(width_name, if in_quads { 4 } else { 1 });
            shader.set(sharers_name, tile.sharers(lines, wanted));
        }
    }
    (dispatch, accesses)
}

/// Each split of k gets its own dense copy of the result, with rows padded to whole quads.
fn bind_partial_sums(product: &Strided, splits: usize, dispatch: &mut Dispatch) -> EpilogueParams {
    let mut layout = product.layout.clone();
    layout.axes.insert(0, Axis { size: splits, ..Axis::UNIT });
    layout.remove(BIAS);
    layout.remove(TAIL);
    layout.offsets[C] = Some(0);
    let mut stride = 1;
    for (axis, back) in layout.axes.iter_mut().rev().zip(1..).skip(K) {
        axis.size = axis.size.next_multiple_of(if back == N { 4 } else { 1 });
        axis.strides[C] = stride;
        stride *= axis.size;
    }
    let output = Argument { resource: PARTIAL_SUMS, operand: Operand::whole(Dtype::F32, stride), whole_bytes: 0 };
    epilogue::bind(&Epilogue::NONE, &Strided { layout, arguments: per_operand(&[], Some(output)) }, dispatch)
}

/// Adds the splits up in a fixed order.
fn reduce(product: &Strided, epilogue: &Epilogue, splits: usize) -> Dispatch {
    let (team, quads) = (if splits > FEW_SPLITS { 16 } else { 1 }, product.quads());
    let mut dispatch = Dispatch::new(&shaders::MATMUL_REDUCE, quads.div_ceil(LANES / team), 0);
    dispatch.shader.set("TEAM", team);
    dispatch.bind("partials", PARTIAL_SUMS, Mode::Read, quads * 16 * splits);
    let epilogue = epilogue::bind(epilogue, product, &mut dispatch);
    let (splits, quads_in_split) = (splits as u32, quads as u32);
    dispatch.set_params(&ReduceParams { extent: product.extent(), epilogue, splits, quads_in_split });
    dispatch
}
