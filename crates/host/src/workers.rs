//! The pool of `src/js/workers/pool.ts`.

use crate::HostArray;
use js_sys::Promise;
use tilemul_core::error::Result;
use tilemul_core::ranges::{CopyRanges, Strip};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Pool;
    #[wasm_bindgen(method)]
    fn usable(this: &Pool, threads: usize) -> usize;
    #[wasm_bindgen(method)]
    fn expect(this: &Pool, work: f64, threads: usize);
    /// Whether jobs and replies pass through shared memory, where a reply arrives without a task.
    #[wasm_bindgen(method, getter, js_name = sharesMemory)]
    pub fn shares_memory(this: &Pool) -> bool;
    /// Whether some workers would start sooner if this thread were idle.
    #[wasm_bindgen(method, getter, js_name = isStarting)]
    pub fn is_starting(this: &Pool) -> bool;
    /// Takes the worker in a seat, if it has started and is free. Only a dead one gives up its seat.
    #[wasm_bindgen(method)]
    pub fn take(this: &Pool, seat: usize) -> Option<Worker>;
    #[wasm_bindgen(method, js_name = takeBroadcast)]
    fn take_broadcast(this: &Pool) -> JsValue;
    #[wasm_bindgen(method, js_name = releaseBroadcast)]
    pub fn release_broadcast(this: &Pool);
    #[wasm_bindgen(method)]
    fn change(this: &Pool) -> Promise;

    #[derive(Clone, PartialEq)]
    pub type Worker;
    #[wasm_bindgen(method, getter, js_name = isDead)]
    pub fn is_dead(this: &Worker) -> bool;
    /// Whether no reply is waiting to be received.
    #[wasm_bindgen(method, getter, js_name = isSilent)]
    pub fn is_silent(this: &Worker) -> bool;
    #[wasm_bindgen(method, js_name = buffer)]
    fn raw_buffer(this: &Worker, words: usize) -> JsValue;
    #[wasm_bindgen(method, js_name = copyRuns)]
    fn copy_runs(
        this: &Worker,
        from: &JsValue,
        start: usize,
        stride: usize,
        to: &JsValue,
        at: usize,
        pitch: usize,
        length: usize,
        count: usize,
    );
    /// Has the worker fill a stretch of the next job from the broadcast memory. Gaps must come in order.
    #[wasm_bindgen(method, js_name = leaveGap)]
    pub fn leave_gap(this: &Worker, at: usize, from: usize, words: usize);
    /// The reply holds the first `results` values of the tile.
    #[wasm_bindgen(method)]
    pub fn send(this: &Worker, job: &JsValue, words: usize, results: usize);
    #[wasm_bindgen(method, js_name = receive)]
    fn raw_receive(this: &Worker) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn release(this: &Worker);
}

/// The first so many seats of the pool.
pub struct Workers {
    pub pool: Pool,
    most: usize,
}

impl Workers {
    pub fn new(most: usize) -> Self {
        Self { pool: crate::runtime().pool(), most }
    }

    pub fn threads(&self) -> usize {
        self.pool.usable(self.most)
    }

    /// Tells of some multiply-adds that workers could share. Enough of those start them.
    pub fn expect(&self, work: u64) {
        self.pool.expect(work as f64, self.most);
    }

    pub fn take_broadcast(&self) -> Option<HostArray> {
        HostArray::optional("a broadcast", self.pool.take_broadcast())
    }

    /// Ends when a worker starts, replies or dies, or else after a short while.
    pub async fn next_change(&self) {
        let _ = JsFuture::from(self.pool.change()).await;
    }
}

impl Worker {
    /// Gives an array to fill and send. If there is no memory for one, the worker dies.
    pub fn buffer(&self, words: usize) -> Option<HostArray> {
        HostArray::optional("a job", self.raw_buffer(words))
    }

    /// Fills part of a job with a dense copy of some runs of an array.
    pub fn gather(&self, array: &HostArray, ranges: &CopyRanges, job: &HostArray) -> Result {
        let array = array.checked()?;
        let Strip { length, stride, count } = ranges.strip();
        for (at, start) in ranges.strips() {
            self.copy_runs(array, start, stride, job.as_js(), at, length, length, count);
        }
        Ok(())
    }

    pub fn scatter(&self, reply: &HostArray, ranges: &CopyRanges, array: &HostArray) -> Result {
        let array = array.checked()?;
        let Strip { length, stride, count } = ranges.strip();
        for (at, start) in ranges.strips() {
            self.copy_runs(reply.as_js(), at, length, array, start, stride, length, count);
        }
        Ok(())
    }

    /// Gives the next reply, which lasts until `buffer` is called.
    pub fn receive(&self) -> Option<HostArray> {
        HostArray::optional("a reply", self.raw_receive())
    }
}
