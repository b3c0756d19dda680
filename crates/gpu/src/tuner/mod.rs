//! Finds the fastest tile for each kind of operation in use, in the background.

mod background;
mod device_speed;
mod pacer;
mod probe;
mod race;

pub use background::Tuner;
pub use device_speed::Benchmark;
