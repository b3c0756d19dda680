//! The pure parts: shape rules, partitions, plans, shaders and the rules of the GPU backend.
#![cfg(not(target_arch = "wasm32"))]

mod dtypes;
mod generate;
mod known_answers;
mod lu;
mod partition;
mod parts;
mod planner;
mod plans;
mod queues;
mod ranking;
mod routing;
mod rules;
mod shaders;
mod shapes;
mod tuning;
mod wgsl;
