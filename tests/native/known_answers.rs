use crate::generate::{
    along_rows, coded, device, for_indexes, for_models, roomy, seeded, shape, size, strided, topk_operands, transposes,
};
use proptest::prelude::*;
use tilemul_arithmetic::product::{A, B, C, Gemm};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::memory::{Reader, Writer};
use tilemul_kernel::profile::Profile;
use tilemul_ops::operation::{Operands, Operation};
use tilemul_ops::topk::TopK;

pub fn has_checks(operation: &dyn Operation, operands: &Operands, gpu: &Profile) -> Result<(), TestCaseError> {
    let elements = operands.inputs.iter().flatten().chain([&operands.output]).map(|operand| operand.capacity as u64);
    if elements.sum::<u64>() > 20 * gpu.limits.max_binding_bytes {
        return Ok(());
    }
    let checks = operation.known_answers(operands, gpu);
    for shader in operation.plan(operands, gpu).shaders() {
        let check = checks.iter().find(|check| check.plan.shaders().any(|other| other == shader));
        let Some(check) = check else { return Err(TestCaseError::fail(format!("{} lacks one", checks[0].name))) };
        for binding in check.plan.dispatches.iter().flat_map(|dispatch| &dispatch.bindings) {
            prop_assert!(binding.bytes.len() as u64 <= gpu.limits.max_binding_bytes, "{}", check.name);
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn every_variant_of_a_strided_kernel_has_a_check_that_fits((operands, operation) in strided(11), gpu in device(12)) {
        has_checks(&*operation, &operands, &gpu)?;
    }

    #[test]
    fn so_has_every_variant_for_block_formats((operands, operation) in coded(11), gpu in device(17)) {
        has_checks(&*operation, &operands, &gpu)?;
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn so_has_every_variant_for_models((operands, operation) in for_models(10), gpu in device(12)) {
        has_checks(&*operation, &operands, &gpu)?;
    }

    #[test]
    fn so_has_every_variant_for_indexes((operands, operation) in for_indexes(12), gpu in device(13)) {
        has_checks(&*operation, &operands, &gpu)?;
    }

    #[test]
    fn so_has_every_variant_along_rows((operands, operations) in along_rows(4, 15), gpu in device(12)) {
        operations.iter().try_for_each(|operation| has_checks(&**operation, &operands, &gpu))?;
    }

    #[test]
    fn so_has_every_transpose((operands, operation) in transposes(8), gpu in device(12)) {
        has_checks(&*operation, &operands, &gpu)?;
    }

    #[test]
    fn so_has_every_piece_of_topk(length in size(14), k in size(10), gpu in device(12)) {
        for piece in TopK::pieces(&shape(&[2, length]), k.min(length) as u64, &gpu.limits).unwrap().iter().take(3) {
            has_checks(piece, &topk_operands(piece), &gpu)?;
        }
    }
}

/// Runs a check's operation on the CPU, as a GPU should, after `spoil` has had the words of its weights.
fn passes(dtype: Dtype, spoil: impl Fn(&mut [u16])) -> bool {
    let gemm = Gemm { transpose_b: true, ..Gemm::default() };
    let (_, mut product) = crate::generate::matmul(&shape(&[3, 512]), &shape(&[40, 512]), None, gemm).unwrap();
    product.product.block_lengths[B] = dtype.format().block;
    let inputs = vec![Some(Operand::whole(Dtype::F32, 3 * 512)), Some(Operand::whole(dtype, 40 * 512)), None];
    let check = product.known_answers(&Operands::new(inputs, Operand::whole(Dtype::F32, 120)), &roomy()).remove(0);
    let [a, mut b, mut c] = [A, B, C].map(|operand| check.contents(operand).unwrap());
    let (format, weights) = (dtype.format(), check.operands.get(B).unwrap());
    let last_plane = format.bytes_in(format.planes.len() - 1, weights.capacity, 0..weights.capacity);
    spoil(bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut b)[last_plane]));
    let readers = [Some(Reader::new(check.operands.get(A).unwrap(), &a)), Some(Reader::new(weights, &b)), None];
    check.operation.compute(&readers, &mut Writer::new(check.operands.output, &mut c)).unwrap();
    check.is_right(&c).unwrap()
}

#[test]
fn a_known_answer_notices_subnormal_f16_that_are_flushed() {
    for dtype in [Dtype::F16, Dtype::Q8_0, Dtype::Q4_0, Dtype::Q6K] {
        assert!(passes(dtype, |_| {}), "{dtype:?}");
        let flush =
            |halves: &mut [u16]| halves.iter_mut().filter(|half| **half & 0x7c00 == 0).for_each(|half| *half = 0);
        assert!(!passes(dtype, flush), "{dtype:?}");
    }
}
