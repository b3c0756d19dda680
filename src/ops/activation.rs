//! The functions that a product may end with.

use crate::shaders::{self, Module};
use libm::{erfcf, expf, tanhf};

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    None,
    Relu,
    Gelu,
    Silu,
    Sigmoid,
    Tanh,
}

fn sigmoid(x: f32) -> f32 {
    let small = expf(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// −∞ times a closed gate is 0, not NaN.
fn gate(x: f32, opening: f32) -> f32 {
    if opening == 0.0 { 0.0 } else { x * opening }
}

impl Activation {
    /// The file that defines `activate`.
    pub fn module(self) -> &'static Module {
        match self {
            Self::None => &shaders::ACTIVATION_NONE,
            Self::Relu => &shaders::ACTIVATION_RELU,
            Self::Gelu => &shaders::ACTIVATION_GELU,
            Self::Silu => &shaders::ACTIVATION_SILU,
            Self::Sigmoid => &shaders::ACTIVATION_SIGMOID,
            Self::Tanh => &shaders::ACTIVATION_TANH,
        }
    }

    pub fn apply(self, x: f32) -> f32 {
        match self {
            Self::Relu if x < 0.0 => 0.0,
            Self::None | Self::Relu => x,
            Self::Gelu => gate(x, 0.5 * erfcf(-x * std::f32::consts::FRAC_1_SQRT_2)),
            Self::Silu => gate(x, sigmoid(x)),
            Self::Sigmoid => sigmoid(x),
            Self::Tanh => tanhf(x),
        }
    }
}
