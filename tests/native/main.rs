//! The pure parts: shape rules, blocking, plans and shaders.
#![cfg(not(target_arch = "wasm32"))]

mod blocks;
mod dtypes;
mod generate;
mod known_answers;
mod layers;
mod plans;
mod ranking;
mod routing;
mod shaders;
mod shapes;
mod tuning;
mod wgsl;
