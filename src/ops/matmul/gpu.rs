//! The dispatches for one block of a product.

use super::epilogue::{self, EpilogueParams};
use super::product::{A, B, BIAS, C, Epilogue, GEMV_ROWS, Matmul, is_dot, with_few_rows};
use super::{choice, mma};
use crate::core::blocks::work;
use crate::core::dtype::{Dtype, Operand};
use crate::core::layout::Axis;
use crate::kernel::dispatch::{Access, Argument, Dispatch, LANES, Plan, Resource};
use crate::kernel::method::{Choice, Method};
use crate::kernel::strided::{Extent, K, M, N, Strided, Strides};
use crate::kernel::uniform::uniform;
use crate::ops::operation::Operands;
use crate::shaders;

const PARTIAL_SUMS: Resource = Resource::Scratch(0);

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
    struct ReduceParams { extent: Extent, epilogue: EpilogueParams, parts: u32, quads_in_part: u32 }
}

pub fn plan(block: Matmul, choice: Choice, operands: &Operands, plan: &mut Plan) {
    let (groups, work) = (choice::groups(choice.method, &block.layout) * choice.splits, work(&block.layout));
    let mut product = operands.strided(block.layout);
    let columns = if choice.splits > 1 { product.access_along(B, N) } else { product.access_along_columns(B) };
    let (mut dispatch, [a_access, b_access]) = match choice.method {
        Method::Simple => (Dispatch::new(&shaders::MATMUL_SIMPLE, groups, work), [Access::Elements, columns]),
        Method::Tiled(tile) => {
            let ([rows, cols, _], [m, n, k], [own_m, own_n]) = (product.layout.mnk(), tile.group(), tile.invocation());
            let mut dispatch = Dispatch::new(&shaders::MATMUL_TILED, groups, work);
            for (name, value) in [
                ("TILE_M", m),
                ("TILE_N", n),
                ("TILE_K", k),
                ("THREAD_M", own_m),
                ("THREAD_N", own_n),
                ("UNROLLED_K", if k > 16 { 4 } else { k }),
                ("A_ALONG_K", (rows.strides[A] != 1).into()),
                ("B_ALONG_K", (cols.strides[B] != 1).into()),
            ] {
                dispatch.shader.set(name, value);
            }
            (dispatch, [product.access_along(A, M), columns])
        }
        Method::Gemv { team } => {
            let transposed;
            (product.layout, transposed) = with_few_rows(&product.layout);
            if transposed {
                product.arguments.swap(A, B);
            }
            let (kernel, b_axis) =
                if is_dot(&product.layout) { (&shaders::MATMUL_GEMV_DOT, K) } else { (&shaders::MATMUL_GEMV_AXPY, N) };
            let mut dispatch = Dispatch::new(kernel, groups, work);
            dispatch.shader.set("ROWS", if product.layout.sizes()[0] == 1 { 1 } else { GEMV_ROWS });
            dispatch.shader.set("TEAM", team);
            (dispatch, [product.access_along(A, K), product.access_along(B, b_axis)])
        }
        Method::Mma => return mma::plan(&product, block.epilogue, block.precision, groups, plan),
    };

    let k = product.layout.sizes()[2];
    let a = product.bind(&mut dispatch, "a", A, [M, K], a_access);
    let b = product.bind(&mut dispatch, "b", B, [K, N], b_access);
    let epilogue = match choice.splits {
        1 => epilogue::bind(block.epilogue, &product, &mut dispatch),
        splits => bind_partial_sums(&product, splits, &mut dispatch),
    };
    dispatch.set_params(&ProductParams {
        extent: product.extent(),
        a,
        b,
        epilogue,
        k: k as u32,
        groups: groups as u32,
        splits: choice.splits as u32,
        split_length: choice.split_length(k) as u32,
        split_stride: product.quads() as u32 * 4,
    });
    plan.push(dispatch);
    if choice.splits > 1 {
        plan.push(reduce(&product, block.epilogue, choice.splits));
    }
}

/// Each part of k gets its own dense copy of the result, with rows padded to whole quads.
fn bind_partial_sums(product: &Strided, splits: usize, dispatch: &mut Dispatch) -> EpilogueParams {
    let mut layout = product.layout.clone();
    layout.axes.insert(0, Axis { size: splits, ..Axis::UNIT });
    layout.remove(BIAS);
    layout.offsets[C] = Some(0);
    let mut stride = 1;
    for (axis, back) in layout.axes.iter_mut().rev().zip(1..).skip(K) {
        axis.size = axis.size.next_multiple_of(if back == N { 4 } else { 1 });
        axis.strides[C] = stride;
        stride *= axis.size;
    }
    let output = Argument { resource: PARTIAL_SUMS, operand: Operand::whole(Dtype::F32, stride) };
    epilogue::bind(Epilogue::NONE, &Strided { layout, arguments: [None, None, None, Some(output)] }, dispatch)
}

/// Adds the parts up in a fixed order.
fn reduce(product: &Strided, epilogue: Epilogue, splits: usize) -> Dispatch {
    let (team, quads) = (if splits > 16 { 16 } else { 1 }, product.quads());
    let mut dispatch = Dispatch::new(&shaders::MATMUL_REDUCE, quads.div_ceil(LANES / team), 0);
    dispatch.shader.set("TEAM", team);
    dispatch.bind("partials", PARTIAL_SUMS, quads * 16 * splits);
    let epilogue = epilogue::bind(epilogue, product, &mut dispatch);
    let (parts, quads_in_part) = (splits as u32, quads as u32);
    dispatch.set_params(&ReduceParams { extent: product.extent(), epilogue, parts, quads_in_part });
    dispatch
}
