//! Times a few small calls on both backends, for the router.

use super::{ArrayCall, Attempt};
use crate::backend::gpu::Gpu;
use crate::core::error::{Result, error};
use crate::core::stopwatch::{Lap, Stopwatch};
use crate::host::{HostArray, now};
use crate::ops::matmul::{Gemm, arrays::ArrayMatmul};
use crate::runtime::routing::{CPU_PROBES, GPU_PROBES, Router};
use std::rc::Rc;

const MAX_ROUNDS: usize = 5;
const BUDGET_MILLISECONDS: f64 = 80.0;

/// Into a new result, as most calls are: the GPU hides the cost of its memory and the CPU does not.
async fn run(call: &ArrayCall, gpu: Option<&Rc<Gpu>>) -> Result {
    let out = HostArray::allocate(call.operation.layout().outputs())?;
    call.run(gpu, &Attempt { out: &out.into(), workers: None, checkpoint: &|_| Ok(()) }).await
}

async fn time(call: &ArrayCall, gpu: Option<&Rc<Gpu>>) -> Result<f64> {
    let mut stopwatch = Stopwatch::start(now());
    loop {
        run(call, gpu).await?;
        match stopwatch.lap(now()) {
            Lap::Again => {}
            Lap::Done(time) => return Ok(time),
            Lap::Stopped => return Err(error!(Unavailable, "the clock has stopped")),
        }
    }
}

pub async fn calibrate(gpu: &Rc<Gpu>) -> Result<Router> {
    gpu.profile.borrow_mut().is_routed = true;
    let mut probes = Vec::new();
    for [m, k, n] in CPU_PROBES.into_iter().chain(GPU_PROBES) {
        let product = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
        let mut call = ArrayCall::new(Box::new(product), [Some(a?.filled(1.0)), Some(b?.filled(1.0)), None]);
        call.tunes = false;
        probes.push(call);
    }

    let backend = |probe: usize| (probe >= CPU_PROBES.len()).then_some(gpu);
    // This round compiles, on both backends.
    for (probe, call) in probes.iter().enumerate() {
        run(call, backend(probe)).await?;
    }

    // Cold code, a sleeping GPU and other work only ever add time.
    let (mut best, deadline) = ([[f64::INFINITY; 3]; 2], now() + BUDGET_MILLISECONDS);
    for round in 0..MAX_ROUNDS {
        for (probe, (call, best)) in probes.iter().zip(best.as_flattened_mut()).enumerate() {
            *best = best.min(time(call, backend(probe)).await?);
        }
        if round > 0 && now() > deadline {
            break;
        }
    }
    gpu.empty_pool();
    Ok(Router::fit(best[0], best[1]))
}
