use crate::generate::{seeded, shape};
use proptest::prelude::*;
use tilemul::core::error::Code;
use tilemul::core::shape::{MAX_ELEMENTS, Shape, broadcast};
use tilemul::problem::{ArrayMatmul, Gemm, matmul};

fn result_of(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Code> {
    matmul(&shape(a), &shape(b), None, Gemm::default()).map(|(shape, _)| shape.to_vec()).map_err(|error| error.code)
}

#[test]
fn products_have_numpy_shapes() {
    assert_eq!(result_of(&[2, 3], &[3, 4]), Ok(vec![2, 4]));
    assert_eq!(result_of(&[3], &[3]), Ok(vec![]));
    assert_eq!(result_of(&[3], &[5, 3, 4]), Ok(vec![5, 4]));
    assert_eq!(result_of(&[7, 1, 2, 3], &[5, 3, 4]), Ok(vec![7, 5, 2, 4]));
    assert_eq!(result_of(&[0, 3], &[4, 2]), Err(Code::ShapeMismatch));
    assert_eq!(result_of(&[65536, 1], &[1, 65536]), Err(Code::TooLarge));
    assert_eq!(broadcast(&[0, 1], &[3]), Some(vec![0, 3]));
    assert_eq!(broadcast(&[2], &[3]), None);
}

#[test]
fn a_batch_that_shares_b_is_one_taller_product() {
    let (_, problem) = matmul(&shape(&[5, 6, 2, 3]), &shape(&[3, 4]), None, Gemm::default()).unwrap();
    assert_eq!((problem.batches(), problem.mnk().map(|axis| axis.size)), (1, [60, 4, 3]));
}

#[test]
fn the_limit_is_inclusive() {
    assert!(Shape::new("x", &[2, 1 << 28]).is_ok());
    assert_eq!(Shape::new("x", &[(1 << 29) + 1]).unwrap_err().code, Code::TooLarge);
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn sizes_never_wrap(sizes in prop::array::uniform4((any::<u64>(), 0..=64u32)), bias in any::<Option<u16>>()) {
        let [batch, m, k, n] = sizes.map(|(bits, shift)| bits.checked_shr(shift).unwrap_or(0));
        let limit = MAX_ELEMENTS as f64;
        let [f_batch, f_m, f_k, f_n] = [batch, m, k, n].map(|size| size as f64);
        let too_large = [f_m * f_k, f_k * f_n, f_m * f_n].iter().any(|count| count * f_batch > limit);
        match (ArrayMatmul { batch, m, k, n, gemm: Gemm::default() }).problem(None, None, bias.map(u64::from)) {
            Ok(problem) => prop_assert!(!too_large && problem.outputs() as u64 == batch * m * n),
            Err(error) => prop_assert!(error.code == Code::TooLarge || (bias.is_some() && !too_large)),
        }
    }
}
