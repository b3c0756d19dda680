//! Times a kernel's two versions, once the page has done enough work to care. Wasm cannot ask how many registers
//! it has.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use tilemul_arithmetic::parts::Versions;
use tilemul_core::stopwatch::{Lap, Stopwatch};
use tilemul_host::{TimeSlice, now, spawn, unreferenced_sleep};

/// The versions are timed after this many multiply-adds.
const LEAST_WORK: u64 = 1 << 29;
/// The first rounds run before the engine has optimised the code, and the pauses let it.
const ROUNDS: usize = 4;
const PAUSE_MILLISECONDS: f64 = 1000.0;
/// The second version must win by this much.
const MARGIN: f64 = 0.97;

thread_local! {
    static WORK: Cell<u64> = const { Cell::new(0) };
}

fn time(versions: &Versions, is_second: bool) -> Option<f64> {
    let earlier = versions.uses_second.swap(is_second, Relaxed);
    let mut stopwatch = Stopwatch::start(now());
    let lap =
        std::iter::from_fn(|| (versions.exercise)().ok().map(|()| stopwatch.lap(now()))).find(|lap| *lap != Lap::Again);
    versions.uses_second.store(earlier, Relaxed);
    if let Some(Lap::Done(time)) = lap { Some(time) } else { None }
}

pub fn choose_kernel(versions: &'static Versions, work: u64) {
    let earlier = WORK.replace(WORK.get().saturating_add(work));
    if earlier >= LEAST_WORK || WORK.get() < LEAST_WORK {
        return;
    }
    spawn(Box::pin(async move {
        let mut best = [f64::INFINITY; 2];
        for round in 0..ROUNDS {
            if round < 2 {
                unreferenced_sleep(PAUSE_MILLISECONDS).await;
            }
            for (best, is_second) in best.iter_mut().zip([false, true]) {
                let _slice = TimeSlice::start().await;
                let Some(time) = time(versions, is_second) else { return };
                *best = best.min(time);
            }
        }
        versions.uses_second.store(best[1] < MARGIN * best[0], Relaxed);
    }));
}
