//! Plans a queue of operations. By the time that a queue is sent, a scope has disposed of its temporaries, so it is
//! known which results nobody can ask for. Those need not be stored at all, or only until their last reader.
//!
//! The plan depends on the queue alone, and never changes a bit of any result.

mod fuse;
mod lifetimes;
mod step;

pub use fuse::fuse;
pub use lifetimes::last_uses;
pub use step::{Place, Step, Work};
