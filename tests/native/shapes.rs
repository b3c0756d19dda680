use crate::generate::shape;
use tilemul_arithmetic::product::Gemm;
use tilemul_core::error::Code;
use tilemul_core::shape::{Shape, broadcast};
use tilemul_ops::matmul::Matmul;

fn result_of(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Code> {
    crate::generate::matmul(&shape(a), &shape(b), None, Gemm::default())
        .map(|(shape, _)| shape.to_vec())
        .map_err(|error| error.code)
}

#[test]
fn products_have_numpy_shapes() {
    assert_eq!(result_of(&[2, 3], &[3, 4]), Ok(vec![2, 4]));
    assert_eq!(result_of(&[3], &[3]), Ok(vec![]));
    assert_eq!(result_of(&[3], &[5, 3, 4]), Ok(vec![5, 4]));
    assert_eq!(result_of(&[7, 1, 2, 3], &[5, 3, 4]), Ok(vec![7, 5, 2, 4]));
    assert_eq!(result_of(&[0, 3], &[4, 2]), Err(Code::ShapeMismatch));
    assert_eq!(result_of(&[65536, 1], &[1, 65536]), Err(Code::TooLarge));
    assert_eq!(broadcast(&[0, 1], &[3]).as_deref(), Some(&[0, 3][..]));
    assert_eq!(broadcast(&[2], &[3]), None);
}

#[test]
fn a_batch_that_shares_b_is_one_taller_product() {
    let (_, Matmul { product: tilemul_arithmetic::product::Product { layout, .. }, .. }) =
        crate::generate::matmul(&shape(&[5, 6, 2, 3]), &shape(&[3, 4]), None, Gemm::default()).unwrap();
    assert_eq!((layout.batches(), layout.sizes()), (1, [60, 4, 3]));
}

#[test]
fn the_limit_is_inclusive() {
    assert!(Shape::new("x", &[2, 1 << 28]).is_ok());
    assert_eq!(Shape::new("x", &[(1 << 29) + 1]).unwrap_err().code, Code::TooLarge);
}
