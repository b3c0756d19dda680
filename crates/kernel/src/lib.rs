//! What a GPU plan is made of. It is all plain data, so native tests can check any size on any device.

mod access;
pub mod barrier_probe;
pub mod contest;
pub mod dispatch;
pub mod method;
pub mod profile;
mod saved;
pub mod shader;
pub mod shaders;
pub mod strided;
pub mod tile;
pub mod tiles;
pub mod tuning;
pub mod uniform;
mod wgsl;
