//! Sizes and positions cross the boundary as f64, since they may be past 32 bits.

use tilemul_core::{dtype::Dtype, error::Result, shape::Shape};

pub fn integers(sizes: &[f64]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}

pub fn signed(positions: &[f64]) -> Vec<i64> {
    positions.iter().map(|&position| position as i64).collect()
}

pub fn shape(sizes: &[f64], dtype: Dtype) -> Result<Shape> {
    Shape::stored("the tensor", &integers(sizes), dtype.format().max_elements())
}
