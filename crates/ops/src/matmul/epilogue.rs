//! The GPU's side of [`Epilogue`].

use crate::expression::link;
use tilemul_arithmetic::expression::{Expression, Function, Value};
use tilemul_arithmetic::product::{BIAS, C, Epilogue, TAIL, TAIL_CONSTANTS};
use tilemul_kernel::dispatch::Dispatch;
use tilemul_kernel::strided::{Strided, Strides};
use tilemul_kernel::uniform::{Padding, uniform};

uniform! {
    pub struct EpilogueParams {
        bias: Strides,
        tail: Strides,
        c: Strides,
        constants: [f32; TAIL_CONSTANTS],
        alpha: f32,
        beta: f32,
        padding: [Padding; 2],
    }
}

/// Binds the result and the inputs that are indexed like it.
pub fn bind(epilogue: &Epilogue, product: &Strided, dispatch: &mut Dispatch) -> EpilogueParams {
    let mut steps = Function::of(epilogue.activation).map_or(Expression::COPY, |it| Expression::of(it, &[None]));
    if let Some(tail) = epilogue.tail() {
        let activated = if steps.steps.is_empty() { Value::Input(0) } else { Value::Step(0) };
        steps.append(tail, &|input| if input == 0 { activated } else { Value::Input(1) });
        dispatch.shader.set("HAS_TAIL", 1);
    }
    link(&steps, &mut dispatch.shader, 2, TAIL_CONSTANTS);
    dispatch.shader.set("ACCUMULATE", epilogue.accumulate.into());
    EpilogueParams {
        bias: product.bind_by_columns(dispatch, "bias", BIAS),
        tail: product.bind_by_columns(dispatch, "tail", TAIL),
        c: product.bind_by_columns(dispatch, "c", C),
        constants: steps.constant_quads()[0],
        alpha: epilogue.alpha.0,
        beta: epilogue.beta.0,
        ..EpilogueParams::default()
    }
}
