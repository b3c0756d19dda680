//! A stretch of work on the main thread. `src/js/host/slices.ts` shares that thread among all calls.

use crate::{event_loop::now, runtime::runtime};
use wasm_bindgen_futures::JsFuture;

pub struct TimeSlice(f64);

impl TimeSlice {
    /// First lets the page run, if the library has had the thread for long enough. The future must not be dropped
    /// while it waits, since the calls behind it wait for it to pass the turn on.
    pub async fn start() -> Self {
        if let Some(turn) = runtime().wait_for_slice() {
            let _ = JsFuture::from(turn).await;
            runtime().pass_on();
        }
        Self::at_once()
    }

    pub fn at_once() -> Self {
        Self(now())
    }
}

impl Drop for TimeSlice {
    fn drop(&mut self) {
        runtime().end_slice(self.0);
    }
}
