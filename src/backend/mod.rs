//! Where work runs.

pub mod gpu;
