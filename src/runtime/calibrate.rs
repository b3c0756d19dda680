//! Times a few small calls on both backends, for the router.

use super::routing::{CPU_PROBES, GPU_PROBES, Router};
use crate::backend::array_call::{ArrayCall, Attempt};
use crate::backend::{cpu::Cpu, gpu::Gpu, interface::ArrayBackend};
use crate::core::error::{Result, error};
use crate::core::stopwatch::{Lap, Stopwatch};
use crate::host::{HostArray, now};
use crate::ops::matmul::{Gemm, arrays::ArrayMatmul};

const MAX_ROUNDS: usize = 5;
const BUDGET_MILLISECONDS: f64 = 80.0;

/// The result is a new array, as in most calls: the GPU hides the cost of its memory and the CPU does not.
async fn run(call: &ArrayCall, backend: &dyn ArrayBackend) -> Result {
    let out = HostArray::allocate(call.operation.layout().outputs())?;
    backend.stream(call, &Attempt { out: &out.into(), workers: None, checkpoint: &|_| Ok(()) }).await
}

async fn time(call: &ArrayCall, backend: &dyn ArrayBackend) -> Result<f64> {
    let mut stopwatch = Stopwatch::start(now());
    loop {
        run(call, backend).await?;
        match stopwatch.lap(now()) {
            Lap::Again => {}
            Lap::Done(time) => return Ok(time),
            Lap::Stopped => return Err(error!(Unavailable, "the clock has stopped")),
        }
    }
}

pub async fn calibrate(gpu: &Gpu) -> Result<Router> {
    gpu.profile.edit().is_routed = true;
    let mut probes = Vec::new();
    for [m, k, n] in CPU_PROBES.into_iter().chain(GPU_PROBES) {
        let product = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
        let mut call = ArrayCall::new(Box::new(product), vec![Some(a?.filled(1.0)), Some(b?.filled(1.0))]);
        call.tunes = false;
        probes.push(call);
    }

    let backend = |probe: usize| if probe < CPU_PROBES.len() { &Cpu as &dyn ArrayBackend } else { gpu };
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
