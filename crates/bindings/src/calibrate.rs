//! Times a few small calls on both backends, for the router.

use crate::stream::stream;
use tilemul_arithmetic::product::{Gemm, arrays::ArrayProduct};
use tilemul_core::error::{Result, error};
use tilemul_core::stopwatch::{Lap, Stopwatch};
use tilemul_gpu::Gpu;
use tilemul_host::array_call::{ArrayCall, Attempt};
use tilemul_host::{HostArray, now};
use tilemul_ops::matmul::Matmul;
use tilemul_rules::routing::{CPU_PROBES, GPU_PROBES, Router};

const MAX_ROUNDS: usize = 5;
const BUDGET_MILLISECONDS: f64 = 80.0;

/// A product, its arrays, and the GPU if it is to run there.
struct Probe<'a>(Matmul, ArrayCall, Option<&'a Gpu>);

/// The result is a new array, as in most calls: the GPU hides the cost of its memory and the CPU does not.
async fn run(Probe(product, call, gpu): &Probe<'_>) -> Result {
    let out = HostArray::allocate(product.layout.outputs())?;
    stream(*gpu, product, call, &Attempt { out: &out.into(), workers: None, checkpoint: &|_| Ok(()) }).await
}

async fn time(probe: &Probe<'_>) -> Result<f64> {
    let mut stopwatch = Stopwatch::start(now());
    loop {
        run(probe).await?;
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
        let product = ArrayProduct { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
        let mut call = ArrayCall::new(vec![Some(a?.filled(1.0)), Some(b?.filled(1.0))]);
        call.tunes = false;
        probes.push(Probe(product.into(), call, (probes.len() >= CPU_PROBES.len()).then_some(gpu)));
    }

    // This round compiles, on both backends.
    for probe in &probes {
        run(probe).await?;
    }

    // Cold code, a sleeping GPU and other work only ever add time.
    let mut best = [[f64::INFINITY; 3]; 2];
    let deadline = now() + BUDGET_MILLISECONDS;
    for round in 0..MAX_ROUNDS {
        for (probe, best) in probes.iter().zip(best.as_flattened_mut()) {
            *best = best.min(time(probe).await?);
        }
        if round > 0 && now() > deadline {
            break;
        }
    }
    gpu.empty_pool();
    Ok(Router::fit(best[0], best[1]))
}
