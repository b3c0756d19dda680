use tilemul::core::layout::Layout;
use tilemul::ops::{elementwise::Elementwise, operation::Streamable};
use tilemul::runtime::routing::{CPU_PROBES, Costs, GPU_PROBES, Router, is_always_cpu};

fn product(m: u64, k: u64, n: u64) -> Layout {
    crate::generate::product(m, k, n).layout
}

#[test]
fn fitting_recovers_a_machine_from_its_timings() {
    for (costs, probes) in [(Router::TYPICAL.cpu, CPU_PROBES), (Router::TYPICAL.gpu, GPU_PROBES)] {
        let fitted = Costs::fit(probes, probes.map(|[m, k, n]| costs.estimate(&product(m, k, n))));
        for layout in [product(2000, 2000, 2000), product(9, 5000, 5000), product(200, 200, 200)] {
            assert!((fitted.estimate(&layout) / costs.estimate(&layout) - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn a_timer_too_coarse_to_see_anything_gives_positive_costs() {
    let costs = Costs::fit(GPU_PROBES, [1.0, 0.0, 0.0]);
    assert!(costs.per_element > 0.0 && costs.per_multiply_add > 0.0);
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
    assert!(!Router::TYPICAL.prefers_gpu(&product(200, 200, 200)));
    assert!(Router::TYPICAL.prefers_gpu(&product(1000, 1000, 1000)));
}
