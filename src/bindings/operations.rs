//! One export for each operation on tensors.
//!
//! wasm-bindgen cannot pass an optional reference, so an optional tensor comes as any tensor and a `has_` flag.
#![expect(clippy::too_many_arguments, reason = "an object of options would cost an allocation on each call")]

use super::convert::integers;
use super::tensor::Handle;
use crate::core::dtype::Dtype;
use crate::core::error::Result;
use crate::ops::activation::Activation;
use crate::ops::elementwise::{Arithmetic, Elementwise};
use crate::ops::layer_norm::LayerNorm;
use crate::ops::matmul::{Gemm, Matmul, Precision};
use crate::ops::reduce::{Reduce, Reduction};
use crate::ops::{
    attention::Attention, lookup::Lookup, normalize::Normalize, rms_norm::RmsNorm, rope::Rope, softmax::Softmax,
};
use crate::runtime::tensor::Tensor;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

impl Handle {
    pub(super) fn given(&self, given: bool) -> Option<&Tensor> {
        given.then_some(&self.0)
    }
}

#[wasm_bindgen]
impl Handle {
    pub fn matmul(
        &self,
        other: &Self,
        bias: &Self,
        has_bias: bool,
        out: &Self,
        has_out: bool,
        transpose_a: bool,
        transpose_b: bool,
        alpha: f32,
        beta: f32,
        activation: Activation,
        precision: Precision,
    ) -> Result<Option<Self>> {
        let (a, b, bias) = (&self.0, &other.0, bias.given(has_bias));
        let gemm = Gemm { transpose_a, transpose_b, alpha, beta, activation, precision };
        let (shape, mut product) = Matmul::new(&a.shape, &b.shape, bias.map(|bias| &bias.shape), gemm)?;
        product.blocks = [a, b].map(|operand| operand.dtype().format().block);
        Ok(a.apply_into(Rc::new(product), &[Some(a), Some(b), bias], shape, out.given(has_out))?.map(Self))
    }

    /// Without `other`, the second operand is `scalar`.
    pub fn elementwise(
        &self,
        arithmetic: Arithmetic,
        scalar: f32,
        other: &Self,
        has_other: bool,
        out: &Self,
        has_out: bool,
    ) -> Result<Option<Self>> {
        let (a, b) = (&self.0, other.given(has_other));
        let (shape, operation) = Elementwise::new(arithmetic, &a.shape, b.map(|b| &b.shape), scalar)?;
        Ok(a.apply_into(Rc::new(operation), &[Some(a), b], shape, out.given(has_out))?.map(Self))
    }

    pub fn transpose(&self, axes: Option<Vec<f64>>) -> Result<Self> {
        self.0.transpose(axes.as_deref().map(integers).as_deref()).map(Self)
    }

    pub fn softmax(&self, axis: Option<f64>) -> Result<Self> {
        let along_last = &|x: &Tensor| x.map(Rc::new(Softmax::new(&x.shape)?), &[Some(x)]);
        self.0.along_axis("softmax", axis.map(|axis| axis as i64), along_last).map(Self)
    }

    pub fn normalize(&self, axis: Option<f64>) -> Result<Self> {
        let along_last = &|x: &Tensor| x.map(Rc::new(Normalize::new(&x.shape)?), &[Some(x)]);
        self.0.along_axis("normalize", axis.map(|axis| axis as i64), along_last).map(Self)
    }

    #[wasm_bindgen(js_name = layerNorm)]
    pub fn layer_norm(
        &self,
        weight: &Self,
        has_weight: bool,
        bias: &Self,
        has_bias: bool,
        epsilon: f32,
    ) -> Result<Self> {
        let (weight, bias) = (weight.given(has_weight), bias.given(has_bias));
        let norm =
            LayerNorm::new(&self.0.shape, weight.map(|weight| &weight.shape), bias.map(|bias| &bias.shape), epsilon)?;
        self.0.map(Rc::new(norm), &[Some(&self.0), weight, bias]).map(Self)
    }

    #[wasm_bindgen(js_name = rmsNorm)]
    pub fn rms_norm(&self, weight: &Self, has_weight: bool, epsilon: f32) -> Result<Self> {
        let weight = weight.given(has_weight);
        let norm = RmsNorm::new(&self.0.shape, weight.map(|weight| &weight.shape), epsilon)?;
        self.0.map(Rc::new(norm), &[Some(&self.0), weight]).map(Self)
    }

    pub fn activate(&self, activation: Activation) -> Result<Self> {
        self.0.map(Rc::new(Elementwise::activate(self.0.shape.count(), activation)), &[Some(&self.0)]).map(Self)
    }

    pub fn reduce(&self, reduction: Reduction, axis: f64, keep_dims: bool) -> Result<Self> {
        let (shape, reduce) = Reduce::new(reduction, &self.0.shape, axis as i64, keep_dims)?;
        self.0.apply(Rc::new(reduce), &[Some(&self.0)], shape, Dtype::F32).map(Self)
    }

    pub fn gather(&self, indices: &Self, are_integers: bool) -> Result<Self> {
        let (shape, lookup) = Lookup::gather(&self.0.shape, &indices.0.shape, are_integers)?;
        self.0.apply(Rc::new(lookup), &[Some(&indices.0), Some(&self.0)], shape, Dtype::F32).map(Self)
    }

    #[wasm_bindgen(js_name = oneHot)]
    pub fn one_hot(&self, depth: f64) -> Result<Self> {
        let (shape, lookup) = Lookup::one_hot(&self.0.shape, depth as u64)?;
        self.0.apply(Rc::new(lookup), &[Some(&self.0), None], shape, Dtype::F32).map(Self)
    }

    pub fn rope(&self, cos: &Self, sin: &Self, interleaved: bool) -> Result<Self> {
        let rope = Rope::new(&self.0.shape, &cos.0.shape, &sin.0.shape, interleaved)?;
        self.0.map(Rc::new(rope), &[Some(&self.0), Some(&cos.0), Some(&sin.0)]).map(Self)
    }

    pub fn attention(
        &self,
        keys: &Self,
        values: &Self,
        mask: &Self,
        has_mask: bool,
        scale: Option<f32>,
        causal: bool,
    ) -> Result<Self> {
        let (queries, keys, values, mask) = (&self.0, &keys.0, &values.0, mask.given(has_mask));
        let (shape, attention) =
            Attention::new([&queries.shape, &keys.shape, &values.shape], mask.map(|mask| &mask.shape), scale, causal)?;
        // Four inputs of two planes each would be more bindings than WebGPU promises.
        let decoded = [queries.decoded()?, mask.map(Tensor::decoded).transpose()?.flatten()];
        let inputs = [decoded[0].as_ref().or(Some(queries)), Some(keys), Some(values), decoded[1].as_ref().or(mask)];
        queries.apply(Rc::new(attention), &inputs, shape, Dtype::F32).map(Self)
    }
}
