//! Tensors: views of storage that stays on one backend between operations.
#![cfg(target_arch = "wasm32")]

mod apply;
pub mod backend;
mod bytes;
mod flags;
mod heap;
mod history;
mod queue;
mod read;
mod reduce;
mod search;
mod storage;
mod topk;
mod view;
mod write;

pub use apply::Term;
pub use bytes::encode;
pub use flags::list_flagged;
pub use heap::{Heap, Target};
pub use history::History;
pub use search::Filter;
pub use topk::Best;
pub use view::Tensor;
