//! Where tensors live and operations run.

pub mod cpu;
pub mod gpu;
mod interface;

pub use interface::{Backend, Buffer, Fill, Pending, Read, View, operands};
