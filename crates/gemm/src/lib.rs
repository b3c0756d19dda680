//! Stands in for the crate `gemm`, through `[patch]` in the top Cargo.toml, so that faer's factorisations run on our
//! kernel. That crate's own kernel for wasm has no fused multiply-add, and needs more registers than V8 has on x86-64.
//! Without the patch everything still works, but more slowly.

pub mod pair;

mod kernel;
mod tiles;

pub use kernel::Strided;
use std::any::Any;
pub use tiles::multiply_add;

pub enum Parallelism {
    None,
}

pub fn get_threading_threshold() -> usize {
    usize::MAX
}

/// Sets dst to alpha · dst + beta · lhs · rhs, where dst is m × n. Without `reads_dst`, alpha is 0.
///
/// # Safety
///
/// Each pointer must be valid at every place that its sizes and strides reach, and dst must overlap neither input.
#[expect(clippy::too_many_arguments, reason = "the signature is that of the crate gemm")]
pub unsafe fn gemm<T: Any>(
    m: usize,
    n: usize,
    k: usize,
    dst: *mut T,
    dst_col_stride: isize,
    dst_row_stride: isize,
    reads_dst: bool,
    lhs: *const T,
    lhs_col_stride: isize,
    lhs_row_stride: isize,
    rhs: *const T,
    rhs_col_stride: isize,
    rhs_row_stride: isize,
    alpha: T,
    beta: T,
    _conjugates_dst: bool,
    _conjugates_lhs: bool,
    _conjugates_rhs: bool,
    _: Parallelism,
) {
    let [alpha, beta] =
        [&alpha, &beta].map(|value| *(value as &dyn Any).downcast_ref::<f64>().expect("only f64 is used"));
    assert!(!reads_dst || alpha == 1.0, "faer only replaces dst or adds to it");
    let a = Strided { start: lhs.cast_mut().cast(), strides: [lhs_row_stride, lhs_col_stride] };
    let b = Strided { start: rhs.cast_mut().cast(), strides: [rhs_col_stride, rhs_row_stride] };
    let c = Strided { start: dst.cast(), strides: [dst_row_stride, dst_col_stride] };
    // SAFETY: the caller vouches for the pointers.
    unsafe { multiply_add([m, n, k], c, reads_dst, beta, a, b) }
}
