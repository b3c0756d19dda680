//! Whether a call on arrays is faster on the CPU or on the GPU.

use tilemul_arithmetic::product::cpu::partition::is_shareable;
use tilemul_core::layout::Layout;

/// Any CPU does this many in about the time that a GPU takes to answer at all.
const TINY_MULTIPLY_ADDS: u64 = 1 << 22;
/// Even a phone's GPU is ahead from this many, if each element that travels is used this often.
const LARGE_MULTIPLY_ADDS: u64 = 1 << 31;
const LARGE_REUSE: u64 = 64;

/// Near ties go to the CPU, which needs no shader and no buffers for a new shape.
const GPU_MARGIN: f64 = 0.85;
/// A smaller product does not start workers by itself.
const LEAST_THREADED_MULTIPLY_ADDS: u64 = 1 << 27;
/// This is what each further thread adds, since it may share a core or have a small one.
const THREAD_GAIN: f64 = 0.6;
/// Each panel goes to several workers.
const COPIES_FOR_THREADS: f64 = 2.0;

/// Work that belongs on the CPU on every machine, and so need not wait for a device.
pub fn is_always_cpu(layout: &Layout) -> bool {
    layout.multiply_adds() <= TINY_MULTIPLY_ADDS || layout.is_memory_bound()
}

/// Whether work is so likely to belong on the GPU that it should not wait for the backends to be timed.
pub fn is_clearly_large(layout: &Layout) -> bool {
    layout.multiply_adds() >= LARGE_MULTIPLY_ADDS.max(LARGE_REUSE * layout.total_elements())
}

/// What a round trip costs on one backend, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    pub latency: f64,
    pub per_element: f64,
    pub per_multiply_add: f64,
}

/// A product's m, k and n, and how many times it is computed between its transfers.
pub type Probe = [u64; 4];
/// These are a base, one with many more elements, and one with many more multiply-adds.
pub type Probes = [Probe; 3];

/// Each backend has one probe near the size where the two usually draw level, so the model is best there.
pub const CPU_PROBES: Probes = [[32, 32, 32, 1], [16, 1024, 1024, 1], [216, 216, 216, 1]];
/// Without the repeats, two milliseconds more in the last one's transfers would pass for a GPU slower than eight threads.
pub const GPU_PROBES: Probes = [[216, 216, 216, 1], [16, 1024, 1024, 1], [512, 512, 512, 8]];

impl Costs {
    /// Solves for the costs that give these times. Arithmetic is at least `least_share` of the last probe's.
    fn fit(probes: Probes, times: [f64; 3], least_share: f64) -> Self {
        let [base, wide, deep] = [0, 1, 2].map(|index| {
            let [m, k, n, repeats] = probes[index];
            [(m * k + k * n + m * n) as f64, (m * k * n * repeats) as f64, times[index]]
        });
        let [[wide_elements, wide_work, wide_time], [deep_elements, deep_work, deep_time]] =
            [wide, deep].map(|probe| [0, 1, 2].map(|term| probe[term] - base[term]));
        // Noise and coarse timers can make a term negative. No machine beats these floors.
        let per_multiply_add = ((deep_time * wide_elements - wide_time * deep_elements)
            / (deep_work * wide_elements - wide_work * deep_elements))
            .max(least_share * deep[2] / deep[1])
            .max(1e-10);
        let per_element = ((wide_time - wide_work * per_multiply_add) / wide_elements).max(1e-7);
        Self {
            latency: (base[2] - base[0] * per_element - base[1] * per_multiply_add).max(0.0),
            per_element,
            per_multiply_add,
        }
    }

    pub fn estimate(&self, layout: &Layout) -> f64 {
        self.latency
            + layout.total_elements() as f64 * self.per_element
            + layout.multiply_adds() as f64 * self.per_multiply_add
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Router {
    pub cpu: Costs,
    pub gpu: Costs,
}

impl Router {
    /// This stands for a laptop with an integrated GPU, until the backends have been timed.
    pub const TYPICAL: Self = Self {
        cpu: Costs { latency: 0.02, per_element: 6e-7, per_multiply_add: 7e-8 },
        gpu: Costs { latency: 1.5, per_element: 1e-6, per_multiply_add: 7e-9 },
    };

    /// Takes the times of `CPU_PROBES` and of `GPU_PROBES`. Whatever the noise, the CPU's last is mostly arithmetic.
    pub fn fit(cpu: [f64; 3], gpu: [f64; 3]) -> Self {
        Self { cpu: Costs::fit(CPU_PROBES, cpu, 0.5), gpu: Costs::fit(GPU_PROBES, gpu, 0.0) }
    }

    pub fn prefers_gpu(&self, layout: &Layout, threads: usize) -> bool {
        let mut cpu = self.cpu;
        if threads > 1 && is_shareable(layout) && layout.multiply_adds() >= LEAST_THREADED_MULTIPLY_ADDS {
            cpu.per_multiply_add /= 1.0 + (threads - 1) as f64 * THREAD_GAIN;
            cpu.per_element *= COPIES_FOR_THREADS;
        }
        !is_always_cpu(layout) && self.gpu.estimate(layout) < GPU_MARGIN * cpu.estimate(layout)
    }
}
