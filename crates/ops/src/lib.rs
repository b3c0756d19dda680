//! One folder or file for each operation: its shape rule, its GPU plan and its CPU twin.

pub mod attention;
pub mod block_copy;
pub mod concat;
pub mod crop;
pub mod distances;
mod elementwise;
mod expression;
pub mod fusion;
pub mod known_answer;
pub mod lookup;
pub mod lu;
pub mod matmul;
pub mod norms;
pub mod operation;
pub mod reduce;
pub mod rope;
pub mod rows;
pub mod scores;
pub mod search;
pub mod shared;
pub mod softmax;
pub mod topk;
pub mod transpose;
