//! What everything else is stated in. Nothing here knows of a device or of JavaScript.

pub mod cache;
pub mod dtype;
pub mod error;
pub mod key;
pub mod layout;
pub mod memory;
pub mod partition;
pub mod ranges;
pub mod shape;
pub mod simd;
pub mod stopwatch;
