//! Times a few small calls on one backend, for the router.

use crate::call::{Backend, Call, Work};
use crate::convert::promise;
use js_sys::{Float64Array, Promise};
use std::rc::Rc;
use tilemul_arithmetic::product::{Gemm, arrays::ArrayProduct};
use tilemul_core::error::{Result, error};
use tilemul_core::stopwatch::{Lap, Stopwatch};
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{HostArray, now};

const MAX_ROUNDS: usize = 5;
const BUDGET_MILLISECONDS: f64 = 40.0;

/// Takes m, k, n and the repeats.
pub fn probe([m, k, n, _]: [u64; 4]) -> Result<Work> {
    Ok(Work::Product(ArrayProduct { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?))
}

fn call_of(sizes @ [m, k, n, repeats]: [u64; 4]) -> Result<Call> {
    let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
    let arrays =
        ArrayCall { tunes: false, repeats, ..ArrayCall::new(vec![Some(a?.filled(1.0)), Some(b?.filled(1.0))]) };
    Ok(Call::new(probe(sizes)?, arrays))
}

/// The result is a new array, as in most calls: the GPU hides the cost of its memory and the CPU does not.
async fn run(backend: &dyn Backend, call: &Call) -> Result {
    let out = HostArray::allocate(call.length())?;
    backend
        .stream(&call.work, &call.arrays, &Attempt { out: &out.into(), workers: None, checkpoint: &|_| Ok(()) })
        .await
}

async fn time(backend: &dyn Backend, call: &Call) -> Result<f64> {
    let mut stopwatch = Stopwatch::start(now());
    loop {
        run(backend, call).await?;
        match stopwatch.lap(now()) {
            Lap::Again => {}
            Lap::Done(time) => return Ok(time),
            Lap::Stopped => return Err(error!(Unavailable, "the clock has stopped")),
        }
    }
}

/// Resolves to the milliseconds of each product.
pub fn time_probes(backend: Rc<dyn Backend>, probes: [[u64; 4]; 3]) -> Promise {
    promise(Box::pin(async move {
        let mut calls = Vec::new();
        for sizes in probes {
            let call = call_of(sizes)?;
            // This run pays for the self-checks and the buffers.
            run(&*backend, &call).await?;
            calls.push(call);
        }
        // Cold code, a sleeping GPU and other work only ever add time.
        let mut best = [f64::INFINITY; 3];
        let deadline = now() + BUDGET_MILLISECONDS;
        for round in 0..MAX_ROUNDS {
            for (call, best) in calls.iter().zip(&mut best) {
                *best = best.min(time(&*backend, call).await?);
            }
            if round > 0 && now() > deadline {
                break;
            }
        }
        Ok(Float64Array::from(&best[..]).into())
    }))
}
