use crate::generate::{product, roomy, seeded, size};
use proptest::prelude::*;
use tilemul_kernel::contest::Contest;
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_kernel::tiles;
use tilemul_ops::matmul::{Order, schedule};
use tilemul_ops::operation::{Divisible, Operands, Operation, Tunable};

#[test]
fn the_schedule_follows_the_shape_and_the_device() {
    let schedule = |[m, k, n]: [u64; 3], kind| {
        let gpu = Profile::new(kind);
        schedule::cut(&product(m, k, n), gpu.limits.resident_budget(), &gpu).1
    };
    assert!(schedule([50, 50_000, 50], Kind::Computer).splits(50_000) > 50);
    assert!(schedule([50, 50_000, 50], Kind::Emulated).splits(10_000) <= 16);
    assert_eq!(schedule([4000; 3], Kind::Computer).splits(4000), 1);
    assert!(matches!(schedule([5000, 300, 2], Kind::Phone).order, Order::Gemv { .. }));
    assert_eq!(schedule([4, 4, 4], Kind::Computer).order, Order::Simple);
}

#[test]
fn the_favourite_follows_the_shape_and_the_measurements() {
    let favourite = |side, gpu: &Profile| {
        let cube = product(side, side, side);
        tiles::ranked(gpu, &|tile, factor| cube.estimate(tile, factor, &Operands::packed(&cube.layout), gpu))[0].0
    };
    let (mut gpu, area) = (roomy(), |[m, n, _]: [usize; 3]| m * n);
    assert!(area(favourite(4000, &gpu).group()) > area(favourite(300, &gpu).group()));
    gpu.tuning.learn_factors(&tiles::TILES.map(|tile| (tile, if tile == tiles::QUICK { 1.0 } else { 20.0 })));
    assert_eq!(favourite(4000, &gpu), tiles::QUICK);
}

/// The k, splits and split length of each launch of a product kernel, without repeats.
fn orders(operation: &dyn Operation, operands: &Operands, gpu: &Profile) -> Vec<Vec<[u8; 4]>> {
    let mut orders: Vec<Vec<_>> = Vec::new();
    for dispatch in operation.plan(operands, gpu).dispatches {
        let fields = dispatch
            .fields
            .iter()
            .filter(|(path, ..)| ["params.k", "params.splits", "params.split_length"].contains(&&**path));
        orders.push(fields.map(|&(_, _, offset)| *dispatch.params[offset..].first_chunk().unwrap()).collect());
    }
    orders.sort();
    orders.dedup();
    orders
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_speed_and_no_factor_changes_how_a_sum_is_split(
        [m, k, n] in [size(12), size(17), size(12)],
        speed in 6.0..11.0f64,
        factors in prop::collection::vec(0.1..10.0f64, tiles::TILES.len()),
    ) {
        prop_assume!(m * k * n < 1 << 35);
        let (product, fresh, mut measured) = (product(m as u64, k as u64, n as u64), roomy(), roomy());
        measured.note_speed(10f64.powf(speed));
        tiles::TILES.into_iter().zip(factors).for_each(|(tile, factor)| measured.tuning.set_factor(tile, factor));
        let operands = Operands::packed(&product.layout);
        prop_assert_eq!(orders(&product, &operands, &fresh), orders(&product, &operands, &measured));
        let streamed = |gpu: &Profile| product.gpu_parts(gpu).0.paced(gpu.limits.streamed_work()).largest().sizes()[2];
        prop_assert_eq!(streamed(&fresh), streamed(&measured));
    }

    /// Samples of about 8 ticks, on a GPU that is five times slower until it wakes, and that is interrupted once.
    #[test]
    fn a_contest_finds_a_fast_kernel_through_noise(
        times in prop::collection::vec(1.0..2.0f64, 2..9),
        (wakes_at, interrupted_at) in (0..20usize, 0..40usize),
        phases in prop::collection::vec(0.0..1.0f64, 45),
    ) {
        let (mut contest, mut sample) = (Contest::new(times.len()), 0);
        while let round @ [_, ..] = &contest.next_round()[..] {
            let mut timed = Vec::new();
            for &entrant in round {
                let slowness = if sample < wakes_at { 5.0 } else if sample == interrupted_at { 3.0 } else { 1.0 };
                timed.push((entrant, times[entrant] * (8.5 * slowness + phases[sample]).floor()));
                sample += 1;
            }
            contest.record(&timed);
        }
        let best = times.iter().copied().fold(f64::INFINITY, f64::min);
        prop_assert!(times[contest.winner()] < 1.2 * best, "{} of {times:?}", contest.winner());
    }
}
