//! One export for each operation on tensors. Those that take `out` return 0 if it is given.
#![expect(clippy::too_many_arguments, reason = "an object of options would cost an allocation on each call")]

use crate::handles::{Handle, get, hold, optional};
use crate::sizes::{integers, signed};
use std::rc::Rc;
use tilemul_arithmetic::activation::Activation;
use tilemul_arithmetic::expression::Function;
use tilemul_arithmetic::product::{Gemm, Precision, Product};
use tilemul_bindings::convert::Exported;
use tilemul_core::dtype::Dtype;
use tilemul_core::shape::Shape;
use tilemul_ops::attention::Attention;
use tilemul_ops::lookup::Lookup;
use tilemul_ops::lu::Lu;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::norms::{LAYER_NORM, NORMALIZE, RMS_NORM};
use tilemul_ops::reduce::Reduction;
use tilemul_ops::rope::Rope;
use tilemul_ops::softmax::{LOG_SOFTMAX, SOFTMAX};
use tilemul_tensors::{Tensor, Term};
use wasm_bindgen::prelude::*;

fn shape_of(tensor: &Option<Rc<Tensor>>) -> Option<&Shape> {
    tensor.as_ref().map(|tensor| &tensor.shape)
}

#[wasm_bindgen]
pub fn matmul(
    a: Handle,
    b: Handle,
    bias: Handle,
    out: Handle,
    transpose_a: bool,
    transpose_b: bool,
    alpha: f32,
    beta: f32,
    activation: Activation,
    precision: Precision,
) -> Exported<Handle> {
    let a = get(a);
    let b = get(b);
    let bias = optional(bias);
    let gemm = Gemm { transpose_a, transpose_b, alpha, beta, activation, precision };
    let (shape, mut product) = Product::new(&a.shape, &b.shape, shape_of(&bias), gemm)?;
    product.block_lengths = [&a, &b].map(|operand| operand.dtype().format().coded_block());
    let inputs = [Some(&*a), Some(&*b), bias.as_deref()];
    a.apply_into(Rc::new(Matmul::from(product)), &inputs, shape, optional(out).as_deref())?.map_or(Ok(0), hold)
}

/// The function's second and third arguments, if it has those, are each a tensor or else the number that follows.
#[wasm_bindgen]
pub fn elementwise(
    function: Function,
    x: Handle,
    out: Handle,
    second: Handle,
    second_number: f32,
    third: Handle,
    third_number: f32,
) -> Exported<Handle> {
    let second = optional(second);
    let third = optional(third);
    let others = [
        second.as_deref().map_or(Term::Number(second_number), Term::Tensor),
        third.as_deref().map_or(Term::Number(third_number), Term::Tensor),
    ];
    get(x).elementwise(function, others, optional(out).as_deref())?.map_or(Ok(0), hold)
}

#[wasm_bindgen]
pub fn crop(x: Handle, starts: &[f64], ends: &[f64], steps: &[f64]) -> Exported<Handle> {
    hold(get(x).crop(&signed(starts), &signed(ends), &signed(steps))?)
}

#[wasm_bindgen]
pub fn concat(tensors: &[Handle], axis: f64) -> Exported<Handle> {
    let tensors: Vec<_> = tensors.iter().map(|&tensor| get(tensor)).collect();
    hold(Tensor::concat(&tensors.iter().map(|tensor| &**tensor).collect::<Vec<_>>(), axis as i64)?)
}

#[wasm_bindgen]
pub fn transpose(x: Handle, axes: Option<Vec<f64>>) -> Exported<Handle> {
    hold(get(x).transpose(axes.as_deref().map(integers).as_deref())?)
}

#[wasm_bindgen]
pub fn softmax(x: Handle, axis: Option<f64>, is_log: bool) -> Exported<Handle> {
    let formula = if is_log { &LOG_SOFTMAX } else { &SOFTMAX };
    let along_last = &|x: &Tensor| x.map(Rc::new(formula.along(&x.shape, &[], 0.0)?), &[Some(x)]);
    hold(get(x).along_axis(formula.name, axis.map(|axis| axis as i64), along_last)?)
}

#[wasm_bindgen]
pub fn normalize(x: Handle, axis: Option<f64>) -> Exported<Handle> {
    let along_last = &|x: &Tensor| x.map(Rc::new(NORMALIZE.along(&x.shape, &[], 0.0)?), &[Some(x)]);
    hold(get(x).along_axis("normalize", axis.map(|axis| axis as i64), along_last)?)
}

#[wasm_bindgen(js_name = layerNorm)]
pub fn layer_norm(x: Handle, weight: Handle, bias: Handle, epsilon: f32) -> Exported<Handle> {
    let x = get(x);
    let weight = optional(weight);
    let bias = optional(bias);
    let norm = LAYER_NORM.along(&x.shape, &[shape_of(&weight), shape_of(&bias)], epsilon)?;
    hold(x.map(Rc::new(norm), &[Some(&x), weight.as_deref(), bias.as_deref()])?)
}

#[wasm_bindgen(js_name = rmsNorm)]
pub fn rms_norm(x: Handle, weight: Handle, epsilon: f32) -> Exported<Handle> {
    let x = get(x);
    let weight = optional(weight);
    hold(x.map(Rc::new(RMS_NORM.along(&x.shape, &[shape_of(&weight)], epsilon)?), &[Some(&x), weight.as_deref()])?)
}

#[wasm_bindgen]
pub fn reduce(reduction: Reduction, x: Handle, axes: Option<Vec<f64>>, keep_dims: bool) -> Exported<Handle> {
    hold(get(x).reduce(reduction, axes.as_deref().map(signed).as_deref(), keep_dims)?)
}

#[wasm_bindgen]
pub fn variance(x: Handle, axes: Option<Vec<f64>>, keep_dims: bool, ddof: f64) -> Exported<Handle> {
    hold(get(x).variance(axes.as_deref().map(signed).as_deref(), keep_dims, ddof)?)
}

#[wasm_bindgen]
pub fn gather(table: Handle, indices: Handle, axis: f64, are_integers: bool, keeps_dtype: bool) -> Exported<Handle> {
    hold(get(table).gather(&get(indices), axis as i64, are_integers, keeps_dtype)?)
}

#[wasm_bindgen(js_name = oneHot)]
pub fn one_hot(indices: Handle, depth: f64) -> Exported<Handle> {
    let indices = get(indices);
    let (shape, lookup) = Lookup::one_hot(&indices.shape, depth as u64)?;
    hold(indices.apply(Rc::new(lookup), &[Some(&indices), None], shape, Dtype::F32)?)
}

#[wasm_bindgen]
pub fn rope(x: Handle, cos: Handle, sin: Handle, interleaved: bool) -> Exported<Handle> {
    let [x, cos, sin] = [x, cos, sin].map(get);
    let rope = Rope::new(&x.shape, &cos.shape, &sin.shape, interleaved)?;
    hold(x.map(Rc::new(rope), &[Some(&x), Some(&cos), Some(&sin)])?)
}

#[wasm_bindgen]
pub fn attention(
    queries: Handle,
    keys: Handle,
    values: Handle,
    mask: Handle,
    scale: Option<f32>,
    causal: bool,
) -> Exported<Handle> {
    let [queries, keys, values] = [queries, keys, values].map(get);
    let mask = optional(mask);
    let (shape, attention) =
        Attention::new([&queries.shape, &keys.shape, &values.shape], shape_of(&mask), scale, causal)?;
    // Four inputs of two planes each would be more bindings than WebGPU promises.
    let decoded = [queries.decoded()?, mask.as_deref().map(Tensor::decoded).transpose()?.flatten()];
    let inputs =
        [decoded[0].as_ref().or(Some(&queries)), Some(&keys), Some(&values), decoded[1].as_ref().or(mask.as_deref())];
    hold(queries.apply(Rc::new(attention), &inputs, shape, Dtype::F32)?)
}

#[wasm_bindgen]
pub fn lu(system: Handle, is_factored: bool, is_definite: bool) -> Exported<Handle> {
    let system = get(system);
    hold(system.map(
        Rc::new(Lu::new(&system.shape, is_factored, is_definite, &system.backend().limits())?),
        &[Some(&system)],
    )?)
}
