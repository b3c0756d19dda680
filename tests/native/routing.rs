use crate::generate::seeded;
use proptest::prelude::*;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_core::layout::Layout;
use tilemul_core::stopwatch::{Lap, Stopwatch};
use tilemul_ops::operation::Divisible;
use tilemul_rules::routing::{CPU_PROBES, Costs, GPU_PROBES, Probes, Router, is_always_cpu, is_clearly_large};

fn product(m: u64, k: u64, n: u64) -> Layout {
    crate::generate::product(m, k, n).product.layout
}

fn times(costs: Costs, probes: Probes, time: &mut dyn FnMut(f64) -> f64) -> [f64; 3] {
    probes.map(|[m, k, n, repeats]| {
        time(Costs { per_multiply_add: costs.per_multiply_add * repeats as f64, ..costs }.estimate(&product(m, k, n)))
    })
}

#[test]
fn fitting_recovers_a_machine_from_its_timings() {
    let Router { cpu, gpu } = Router::TYPICAL;
    let fitted = Router::fit(times(cpu, CPU_PROBES, &mut |time| time), times(gpu, GPU_PROBES, &mut |time| time));
    for (fitted, costs) in [(fitted.cpu, cpu), (fitted.gpu, gpu)] {
        for layout in [product(2000, 2000, 2000), product(9, 5000, 5000), product(200, 200, 200)] {
            assert!((fitted.estimate(&layout) / costs.estimate(&layout) - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn a_stopped_clock_ends_the_timing() {
    let mut stopwatch = Stopwatch::start(7.0);
    assert_eq!((0..100_000).map(|_| stopwatch.lap(7.0)).find(|lap| *lap != Lap::Again), Some(Lap::Stopped));
}

proptest! {
    #![proptest_config(seeded(5000))]

    /// CPUs of 2 to 130 GFLOP/s, GPUs of 1 to 60,000, and calls that vary by a tenth.
    #[test]
    fn a_clock_of_whole_milliseconds_never_sends_a_large_product_to_the_slower_backend(
        (cpu_rate, gpu_rate) in (6.0..7.8f64, 5.7..10.5f64),
        (latency, per_element) in (0.3..5.0f64, 3e-7..2e-6f64),
        mut clock in 0.0..1.0f64,
        jitter in prop::collection::vec(1.0..1.1f64, 50),
    ) {
        let cpu = Costs { latency: 0.01, per_element: per_element / 2.0, per_multiply_add: 10f64.powf(-cpu_rate) };
        let gpu = Costs { latency, per_element, per_multiply_add: 10f64.powf(-gpu_rate) };
        let mut jitter = jitter.iter().cycle();
        let mut sample = |call: f64| {
            let mut stopwatch = Stopwatch::start(clock.floor());
            loop {
                clock += call * jitter.next().unwrap();
                if let Lap::Done(time) = stopwatch.lap(clock.floor()) {
                    return time;
                }
            }
        };
        // `time_probes` takes the best of two rounds or more.
        let time = &mut |call| sample(call).min(sample(call));
        let router = Router::fit(times(cpu, CPU_PROBES, time), times(gpu, GPU_PROBES, time));
        for layout in [product(4096, 4096, 4096), product(1024, 1024, 1024), product(512, 4096, 3000)] {
            let gain = cpu.estimate(&layout) / gpu.estimate(&layout);
            // Nearer than this, the noise of the calls themselves decides.
            if !(0.6..2.0).contains(&gain) {
                prop_assert_eq!(router.prefers_gpu(&layout, 1), gain > 1.0, "the GPU is {} times as fast", gain);
            }
        }
    }
}

#[test]
fn only_large_products_leave_the_cpu() {
    assert!(
        [
            product(100, 100, 100),
            product(1, 9000, 9000),
            Elementwise::add_arrays(1 << 28, 1 << 28).unwrap().layout().clone()
        ]
        .iter()
        .all(is_always_cpu)
    );
    assert!(!Router::TYPICAL.prefers_gpu(&product(200, 200, 200), 1));
    assert!(Router::TYPICAL.prefers_gpu(&product(1000, 1000, 1000), 1));
}

#[test]
fn threads_keep_a_product_from_a_slow_gpu() {
    let Router { cpu, gpu } = Router::TYPICAL;
    let router = Router { cpu, gpu: Costs { per_multiply_add: cpu.per_multiply_add / 3.0, ..gpu } };
    assert_eq!([1, 8].map(|threads| router.prefers_gpu(&product(2000, 2000, 2000), threads)), [true, false]);
}

#[test]
fn a_slow_download_in_a_probe_keeps_no_large_product_from_a_fast_gpu() {
    let Router { cpu, gpu } = Router::TYPICAL;
    let [base, wide, deep] = times(Costs { per_multiply_add: 1e-9, ..gpu }, GPU_PROBES, &mut |time| time);
    let router = Router::fit(times(cpu, CPU_PROBES, &mut |time| time), [base, wide, deep + 8.0]);
    assert!([1024, 2048, 4096].iter().all(|&size| router.prefers_gpu(&product(size, size, size), 8)));
}

#[test]
fn the_obvious_calls_go_where_a_typical_machine_would_send_them() {
    for [m, k, n] in [[2048, 2048, 2048], [100, 8000, 8000], [1024, 1024, 1024], [8, 20_000, 20_000]] {
        let layout = product(m, k, n);
        assert_eq!(is_clearly_large(&layout), m == 2048 || m == 100);
        assert!(!is_clearly_large(&layout) || Router::TYPICAL.prefers_gpu(&layout, 4));
    }
}
