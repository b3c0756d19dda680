//! The wasm module of `tilemul/linalg`. It has no glue, so that a worker can use it too. Routines and failures cross the
//! boundary by their names, as exports and imports, and take only numbers. `src/js/linalg/instance.ts` is the other side.

#![cfg(target_arch = "wasm32")]

mod allocator;
mod arrays;
mod failures;
mod mixed;
mod routines;
mod systems;
#[cfg(target_os = "wasi")]
mod team;
