//! The GPU's side of [`Epilogue`].

use super::product::{BIAS, C, Epilogue};
use crate::kernel::dispatch::Dispatch;
use crate::kernel::strided::{Strided, Strides};
use crate::kernel::uniform::{Padding, uniform};

uniform! {
    /// `Epilogue` in `shaders/matmul/epilogue.wgsl`.
    pub struct EpilogueParams { bias: Strides, c: Strides, alpha: f32, beta: f32, padding: [Padding; 2] }
}

/// Binds the result and the bias.
pub fn bind(epilogue: Epilogue, product: &Strided, dispatch: &mut Dispatch) -> EpilogueParams {
    dispatch.shader.set("ACCUMULATE", epilogue.accumulate.into());
    dispatch.shader.link(epilogue.activation.module(), "");
    let bias = product.bind_by_columns(dispatch, "bias", BIAS);
    let c = product.bind_by_columns(dispatch, "c", C);
    EpilogueParams { bias, c, alpha: epilogue.alpha, beta: epilogue.beta, ..EpilogueParams::default() }
}
