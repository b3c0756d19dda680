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

/// The first round compiles, on both backends, and the best of the rest counts.
const ROUNDS: usize = 6;
const BUDGET_MILLISECONDS: f64 = 100.0;

pub async fn calibrate(gpu: &Rc<Gpu>) -> Result<Router> {
    // One tile for every probe, so that one shader is compiled.
    let device =
        Device { forced: Some(Choice { method: Method::Tiled(SMALL_SQUARE_TILE), splits: 1 }), ..gpu.traits.get() };
    let mut probes = Vec::new();
    for [m, k, n] in PROBES {
        let problem = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.problem(None, None, None)?;
        let [a, b, out] = [m * k, k * n, m * n].map(|length| HostArray::allocate(length as usize));
        probes.push((Call { problem, inputs: [Some(a?.filled(1.0)), Some(b?.filled(1.0)), None] }, out?));
    }

    let (mut on_cpu, mut on_gpu) = ([f64::INFINITY; 3], [f64::INFINITY; 3]);
    let mut deadline = f64::INFINITY;
    for round in 0..ROUNDS {
        for (index, (call, out)) in probes.iter().enumerate() {
            let to = Destination { out, checkpoint: &|_| Ok(()) };
            let start = now();
            call.run_on_gpu(gpu, &device, &to).await?;
            let middle = now();
            call.run_on_cpu(&to).await?;
            on_gpu[index] = on_gpu[index].min(middle - start);
            on_cpu[index] = on_cpu[index].min(now() - middle);
        }
        if round == 0 {
            deadline = now() + BUDGET_MILLISECONDS;
        } else if now() > deadline {
            break;
        }
    }
    gpu.empty_pool();
    Ok(Router { cpu: Costs::fit(on_cpu), gpu: Costs::fit(on_gpu) })
}
