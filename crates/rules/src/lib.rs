//! The decisions of the GPU backend, apart from any device, so that native tests can check them.

pub mod allowance;
pub mod flight;
pub mod free_list;
pub mod retry;
pub mod routing;
pub mod serials;
pub mod tiles;
