//! Times a few small calls on both backends, for the router.

use super::{ArrayCall, Destination};
use crate::backend::gpu::Gpu;
use crate::core::error::Result;
use crate::host::{HostArray, now};
use crate::kernel::method::{Choice, Method};
use crate::kernel::profile::Profile;
use crate::ops::matmul::{Gemm, arrays::ArrayMatmul, choice::SMALL_SQUARE_TILE};
use crate::runtime::routing::{CPU_PROBES, Costs, GPU_PROBES, Router};
use std::rc::Rc;

/// The first round compiles, on both backends, and does not count.
const ROUNDS: usize = 10;
const BUDGET_MILLISECONDS: f64 = 100.0;

pub async fn calibrate(gpu: &Rc<Gpu>) -> Result<Router> {
    // One tile for every probe, so that one shader is compiled.
    let profile =
        Profile { forced: Some(Choice { method: Method::Tiled(SMALL_SQUARE_TILE), splits: 1 }), ..gpu.profile.get() };
    let mut probes = Vec::new();
    for [m, k, n] in CPU_PROBES.into_iter().chain(GPU_PROBES) {
        let product = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
        probes.push(ArrayCall {
            operation: Box::new(product),
            inputs: [Some(a?.filled(1.0)), Some(b?.filled(1.0)), None],
        });
    }

    // Sorted, for each probe.
    let mut times: [Vec<f64>; 6] = Default::default();
    let mut deadline = f64::INFINITY;
    for round in 0..ROUNDS {
        for (probe, (call, times)) in probes.iter().zip(&mut times).enumerate() {
            // A new result, as most calls have: the GPU hides the cost of its memory and the CPU does not.
            let start = now();
            let to =
                Destination { out: &HostArray::allocate(call.operation.layout().outputs())?, checkpoint: &|_| Ok(()) };
            if probe < CPU_PROBES.len() {
                call.run_on_cpu(&to).await
            } else {
                call.run_on_gpu(gpu, &profile, &to).await
            }?;
            let time = now() - start;
            if round > 0 {
                times.insert(times.partition_point(|&other| other < time), time);
            }
        }
        if round == 0 {
            deadline = now() + BUDGET_MILLISECONDS;
        } else if now() > deadline {
            break;
        }
    }
    gpu.empty_pool();
    // The early rounds run code that is not yet optimised, so the typical time lies below the median.
    let typical = |first: usize| [0, 1, 2].map(|probe| &times[first + probe]).map(|times| times[times.len() / 4]);
    let (cpu, gpu) = (Costs::fit(CPU_PROBES, typical(0)), Costs::fit(GPU_PROBES, typical(CPU_PROBES.len())));
    Ok(Router { cpu, gpu })
}
