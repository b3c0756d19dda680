use crate::generate::{coded, device, seeded, strided};
use proptest::prelude::*;
use std::any::Any;
use tilemul::kernel::profile::Profile;
use tilemul::ops::matmul::Matmul;
use tilemul::ops::operation::{Operands, Operation};

fn has_checks(operation: &dyn Operation, operands: &Operands, gpu: &Profile) -> Result<(), TestCaseError> {
    let Some(product) = (operation as &dyn Any).downcast_ref::<Matmul>() else { return Ok(()) };
    if product.layout.total_elements() > 20 * gpu.limits.max_binding_bytes {
        return Ok(());
    }
    let plan = operation.plan(operands, gpu);
    let checks = product.known_answers(plan.dispatches[0].method.unwrap(), operands, gpu);
    let checked: Vec<_> = checks.iter().flat_map(|check| &check.plan.dispatches).collect();
    for dispatch in &plan.dispatches {
        prop_assert!(
            checked.iter().any(|other| other.shader == dispatch.shader),
            "{:?} {:?}",
            product,
            dispatch.shader
        );
    }
    for binding in checked.iter().flat_map(|dispatch| &dispatch.bindings) {
        prop_assert!(binding.bytes.len() as u64 <= gpu.limits.max_binding_bytes, "{:?} {:?}", product, gpu.forced);
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn every_variant_of_a_product_kernel_has_a_check_that_fits((operands, operation) in strided(11), gpu in device(12)) {
        has_checks(&*operation, &operands, &gpu)?;
    }

    #[test]
    fn so_has_every_variant_for_block_formats((operands, operation) in coded(11), gpu in device(17)) {
        has_checks(&*operation, &operands, &gpu)?;
    }
}
