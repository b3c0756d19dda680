//! Size arithmetic with the 32-bit `usize` that users get. This build traps on an overflow.

use tilemul_arithmetic::product::arrays::ArrayProduct;
use tilemul_arithmetic::product::{C, Gemm, Precision};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::error::Code;
use tilemul_core::shape::{MAX_ELEMENTS, Shape};
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_ops::operation::{Operands, Operation};
use tilemul_ops::softmax::SOFTMAX;
use tilemul_ops::topk::TopK;
use wasm_bindgen_test::wasm_bindgen_test;

fn roomy() -> Profile {
    let mut gpu = Profile { tensor_cores: true, ..Profile::new(Kind::Computer) };
    (gpu.limits.max_buffer_bytes, gpu.limits.max_binding_bytes, gpu.limits.submit_work) = (1 << 40, 1 << 40, 1 << 42);
    gpu
}

fn floats(count: usize) -> Operand {
    Operand::whole(Dtype::F32, count)
}

/// Even over the powers of two up to 2^`bits`.
fn size(random: &mut fastrand::Rng, bits: u32) -> u64 {
    random.u64(..).checked_shr(64 - random.u32(..=bits)).unwrap_or(0)
}

#[wasm_bindgen_test]
fn a_product_is_planned_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..20_000 {
        let [batch, m, k, n] = [(); 4].map(|()| size(&mut random, if case % 2 == 0 { 64 } else { 30 }));
        let gemm = Gemm { precision: [Precision::Highest, Precision::High][case / 2 % 2], ..Gemm::default() };
        // An operand that would be too large as a batch is taken to be shared.
        let sizes =
            [[1, m, k], [1, k, n], [batch, m, n]].map(|sizes| sizes.iter().map(|&size| size as f64).product::<f64>());
        let too_large = sizes.iter().any(|&count| count > MAX_ELEMENTS as f64);
        match (ArrayProduct { batch, m, k, n, gemm }).product(None, None, Some(1)) {
            Ok(product) => {
                assert!(!too_large && product.layout.outputs() as u64 == batch * m * n);
                let operand = |index| floats(product.layout.elements(index));
                let plan = tilemul_ops::matmul::Matmul::from(product.clone())
                    .plan(&Operands::new((0..C).map(|index| Some(operand(index))).collect(), operand(C)), &roomy());
                assert_eq!(plan.dispatches.is_empty(), product.layout.outputs() == 0);
            }
            Err(error) => assert_eq!(error.code, Code::TooLarge),
        }
    }
}

#[wasm_bindgen_test]
fn the_longest_and_the_most_rows_are_planned() {
    for bits in 0..=29 {
        let (shape, gpu) = (Shape::new("x", &[1 << bits, 1 << (29 - bits)]).unwrap(), roomy());
        let operands = Operands::new(vec![Some(floats(MAX_ELEMENTS))], floats(MAX_ELEMENTS));
        assert!(!SOFTMAX.along(&shape, &[], 0.0).unwrap().plan(&operands, &gpu).dispatches.is_empty());
        for k in [1, shape[1] as u64] {
            let pieces = TopK::pieces(&shape, k, &gpu.limits).unwrap();
            assert!(pieces.iter().all(|piece| !piece.plan(&operands, &gpu).dispatches.is_empty()));
        }
    }
}
