//! Tensors, and streamed calls on arrays.

pub mod arrays;
pub mod tensor;
