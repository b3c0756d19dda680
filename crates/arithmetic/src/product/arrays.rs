//! The rules for flat arrays, whose shapes come from the call's options.

use super::rule::{Gemm, batched};
use crate::product::Product;
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{MAX_ELEMENTS, Shape};

#[derive(Clone, Copy, Debug)]
pub struct ArrayProduct {
    pub batch: u64,
    pub m: u64,
    pub k: u64,
    pub n: u64,
    pub gemm: Gemm,
}

impl ArrayProduct {
    /// Takes the arrays' lengths. Without one for `a` or `b`, it holds a whole batch, if one could.
    pub fn product(&self, a: Option<u64>, b: Option<u64>, bias: Option<u64>) -> Result<Product> {
        let Self { batch, m, k, n, gemm } = *self;
        // Limits come before lengths: no array could have been long enough.
        Shape::new("the result", &[batch, m, n][usize::from(batch == 1)..])?;
        let a_matrix = Shape::new("a", &if gemm.transpose_a { [k, m] } else { [m, k] })?;
        let b_matrix = Shape::new("b", &if gemm.transpose_b { [n, k] } else { [k, n] })?;
        let a = self.operand("a", &format!("m × k = {m} × {k}"), a_matrix, a)?;
        let b = self.operand("b", &format!("k × n = {k} × {n}"), b_matrix, b)?;
        let bias = bias.map(|length| self.bias(length)).transpose()?;
        Ok(batched(&a, &b, bias.as_ref(), gemm, &[batch as usize])?.1)
    }

    fn operand(&self, name: &str, formula: &str, matrix: Shape, length: Option<u64>) -> Result<Shape> {
        let (batch, one) = (self.batch, matrix.count() as u64);
        let all = batch * one;
        match length {
            Some(length) if length == one => Ok(matrix),
            None if all > MAX_ELEMENTS as u64 => Ok(matrix),
            Some(length) if length != all => {
                let or_all = if batch == 1 { String::new() } else { format!(", or {all} for a batch of {batch}") };
                Err(error!(
                    ShapeMismatch,
                    "matmul: {name} must have {one} values ({formula}){or_all}, but has {length}"
                ))
            }
            _ => Shape::new(name, &[batch, matrix[0] as u64, matrix[1] as u64]),
        }
    }

    fn bias(&self, length: u64) -> Result<Shape> {
        let sizes = [self.batch, self.m, self.n];
        let lengths = [1, self.n, self.m * self.n, self.batch.saturating_mul(self.m * self.n)];
        let [_, row, matrix, all] = lengths;
        let rank = lengths.iter().position(|&allowed| allowed == length).ok_or_else(|| {
            let allowed = format!("1, n ({row}), m·n ({matrix}) or batch·m·n ({all})");
            error!(ShapeMismatch, "matmul: bias must have {allowed} values, but has {length}")
        })?;
        Shape::new("bias", &sizes[3 - rank..])
    }
}
