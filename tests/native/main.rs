//! The pure parts: shape rules, blocking, plans and shaders.
#![cfg(not(target_arch = "wasm32"))]

mod blocks;
mod generate;
mod plans;
mod problems;
mod ranking;
mod route;
mod shaders;
