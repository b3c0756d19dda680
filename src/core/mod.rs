//! What everything else is stated in. Nothing here knows of a device or of JavaScript.

pub mod error;
pub mod shape;
