//! Times a few small calls on both backends, for the router.

use super::{Call, Destination};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::host::{HostArray, now};
use crate::plan::choice::{Choice, Method, SMALL_SQUARE_TILE};
use crate::plan::device::Device;
use crate::plan::route::{Costs, PROBES, Router};
use crate::problem::{ArrayMatmul, Gemm};
use std::rc::Rc;

/// The first round compiles, on both backends, and the median of the rest counts.
const ROUNDS: usize = 8;
const BUDGET_MILLISECONDS: f64 = 100.0;

pub async fn calibrate(gpu: &Rc<Gpu>) -> Result<Router> {
    // One tile for every probe, so that one shader is compiled.
    let device =
        Device { forced: Some(Choice { method: Method::Tiled(SMALL_SQUARE_TILE), splits: 1 }), ..gpu.traits.get() };
    let mut probes = Vec::new();
    for [m, k, n] in PROBES {
        let problem = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.problem(None, None, None)?;
        let [a, b] = [m * k, k * n].map(|length| HostArray::allocate(length as usize));
        probes.push(Call { problem, inputs: [Some(a?.filled(1.0)), Some(b?.filled(1.0)), None] });
    }

    // By backend and probe, in order.
    let mut times: [[Vec<f64>; 3]; 2] = Default::default();
    let mut deadline = f64::INFINITY;
    for round in 0..ROUNDS {
        for (probe, call) in probes.iter().enumerate() {
            for (times, on_gpu) in times.iter_mut().zip([false, true]) {
                // A new result, as most calls have: the GPU hides the cost of its memory and the CPU does not.
                let start = now();
                let to = Destination { out: &HostArray::allocate(call.problem.outputs())?, checkpoint: &|_| Ok(()) };
                if on_gpu { call.run_on_gpu(gpu, &device, &to).await } else { call.run_on_cpu(&to).await }?;
                let (time, times) = (now() - start, &mut times[probe]);
                if round > 0 {
                    times.insert(times.partition_point(|&other| other < time), time);
                }
            }
        }
        if round == 0 {
            deadline = now() + BUDGET_MILLISECONDS;
        } else if now() > deadline {
            break;
        }
    }
    gpu.empty_pool();
    let [cpu, gpu] = times.map(|probes| Costs::fit(probes.map(|times| times[(times.len() - 1) / 2])));
    Ok(Router { cpu, gpu })
}
