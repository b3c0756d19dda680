//! The exports that `src/js` calls. It has checked types already, so sizes are non-negative integers. No export
//! is `async`, since that would hold its borrows until it ends.

mod call;
mod convert;
mod engine;
mod operations;
mod tensor;
mod tuning;
mod worker;
