//! Times the two CPU kernels, once the page has done enough work to care. Wasm cannot ask how many registers it has.

use crate::core::stopwatch::{Lap, Stopwatch};
use crate::host::{TimeSlice, now, spawn, unreferenced_sleep};
use crate::ops::matmul::cpu::{IS_WIDE, exercise};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// In multiply-adds.
const LEAST_WORK: u64 = 1 << 29;
/// The first rounds run before the engine has optimised the code, and the pauses let it.
const ROUNDS: usize = 4;
const PAUSE_MILLISECONDS: f64 = 1000.0;
/// The wide kernel must win by this much.
const MARGIN: f64 = 0.97;

thread_local! {
    static WORK: Cell<u64> = const { Cell::new(0) };
}

fn time(is_wide: bool) -> Option<f64> {
    let (earlier, mut stopwatch) = (IS_WIDE.swap(is_wide, Relaxed), Stopwatch::start(now()));
    let lap = std::iter::from_fn(|| exercise().ok().map(|()| stopwatch.lap(now()))).find(|lap| *lap != Lap::Again);
    IS_WIDE.store(earlier, Relaxed);
    if let Some(Lap::Done(time)) = lap { Some(time) } else { None }
}

pub fn choose_kernel(work: u64) {
    let earlier = WORK.replace(WORK.get().saturating_add(work));
    if earlier >= LEAST_WORK || WORK.get() < LEAST_WORK {
        return;
    }
    spawn(Box::pin(async {
        let mut best = [f64::INFINITY; 2];
        for round in 0..ROUNDS {
            if round < 2 {
                unreferenced_sleep(PAUSE_MILLISECONDS).await;
            }
            for (best, is_wide) in best.iter_mut().zip([false, true]) {
                let _slice = TimeSlice::start().await;
                let Some(time) = time(is_wide) else { return };
                *best = best.min(time);
            }
        }
        IS_WIDE.store(best[1] < MARGIN * best[0], Relaxed);
    }));
}
