//! The rules of the pool, the breadcrumbs, the pipelines, the submitter and the tuner's share.

use crate::generate::{seeded, size};
use proptest::prelude::*;
use std::{cell::Cell, rc::Rc};
use tilemul_core::cache::Cache;
use tilemul_rules::allowance::{Allowance, SHARE};
use tilemul_rules::flight::{Event, Flight, Next};
use tilemul_rules::free_list::{FreeList, Lifetime, Slot};
use tilemul_rules::retry::Attempts;
use tilemul_rules::serials::{Ring, SLOTS, Serial, Serials, Verdict};
use tilemul_rules::tiles::Tiles;

const LIFETIMES: [Lifetime; 3] = [Lifetime::Long, Lifetime::Transfer, Lifetime::Temporary];

#[test]
fn a_loop_gets_the_same_buffers_whatever_order_it_frees_them_in() {
    for order in [[1, 2, 3], [3, 1, 2]] {
        let mut free = FreeList::default();
        order.into_iter().for_each(|id| free.put(Slot { usage: 0, capacity: 256, id }, id, 1 << 20));
        assert_eq!([(); 4].map(|()| free.take(0, 16, Lifetime::Long, &|_| true)), [Some(1), Some(2), Some(3), None]);
    }
}

#[test]
fn a_full_pool_drops_the_buffer_that_has_been_free_longest() {
    let mut free = FreeList::default();
    for (id, capacity) in [(3, 256), (1, 256), (2, 256), (4, 1024)] {
        free.put(Slot { usage: 0, capacity, id }, id, 512);
    }
    assert_eq!((free.bytes(), free.take(0, 16, Lifetime::Long, &|&id| id != 1)), (512, Some(2)));
}

/// Opens submits until there are `count`, and gives the ring as it is if all but those `dropped` run.
fn submit(serials: &mut Serials<usize>, count: usize, dropped: &[usize]) -> (Serial, Ring) {
    let (mut ring, mut last) = ([7; SLOTS], Serial(0));
    for index in 0..count {
        last = serials.open(index);
        if !dropped.contains(&index) {
            ring[last.slot()] = last.0;
        }
    }
    serials.start_check();
    (last, ring)
}

fn judge(serials: &mut Serials<usize>, check: Serial, ring: Option<&Ring>) -> (Vec<(usize, Verdict)>, bool) {
    let mut verdicts = Vec::new();
    let checks_again = serials.judge(check, ring, true, &mut |&index, verdict| verdicts.push((index, verdict)));
    (verdicts, checks_again)
}

#[test]
fn a_check_tells_which_submits_ran_even_as_serial_numbers_wrap() {
    let mut serials = Serials::after(Serial(u32::MAX - 1));
    let (check, ring) = submit(&mut serials, 3, &[1]);
    serials.open(9);
    assert_eq!(
        judge(&mut serials, check, Some(&ring)),
        (vec![(0, Verdict::Ran), (1, Verdict::Dropped), (2, Verdict::Ran)], false)
    );
    assert!(serials.has_unproven() && serials.has_unchecked());
}

#[test]
fn a_dropped_check_fails_alone_and_is_made_again_but_not_for_ever() {
    let mut serials = Serials::after(Serial(100));
    let (check, ring) = submit(&mut serials, 2, &[1]);
    assert_eq!(judge(&mut serials, check, Some(&ring)), (vec![(1, Verdict::Dropped)], true));
    assert_eq!(judge(&mut serials, check, None), (vec![], true));
    assert_eq!(judge(&mut serials, check, None), (vec![(0, Verdict::Unknown)], false));
}

#[test]
fn a_check_is_due_well_before_the_ring_is_full() {
    let mut serials = Serials::after(Serial(u32::MAX - 5));
    let opened = (1..=SLOTS).find(|&index| serials.open(index) != Serial(9999) && serials.is_check_due());
    assert_eq!(opened, Some(SLOTS / 2));
}

#[test]
fn a_refused_shader_is_compiled_once_more() {
    let wants = |count, has_failed| Attempts { count, has_failed }.wants_another();
    assert_eq!([wants(0, false), wants(1, false), wants(1, true), wants(2, true)], [true, false, true, false]);
}

#[derive(Clone, Default)]
struct Fence(Rc<Cell<bool>>);

impl Event for Fence {
    fn is_pending(&self) -> bool {
        !self.0.get()
    }
}

/// Submits what may go, and gives those batches and what stopped the rest.
fn release(flight: &mut Flight<u32, Fence>, is_urgent: bool, compiling: u32) -> (Vec<u32>, Option<Fence>) {
    let mut submitted = Vec::new();
    loop {
        match flight.next(is_urgent, |&batch| (batch == compiling).then(Fence::default)) {
            Next::Submit { batch, is_fenced } => {
                submitted.push(batch);
                if is_fenced {
                    flight.add_fence(Fence::default());
                }
            }
            Next::WaitFor(fence) => return (submitted, Some(fence)),
            Next::Nothing => return (submitted, None),
        }
    }
}

#[test]
fn batches_go_in_order_and_wait_for_shaders_and_fences_unless_urgent() {
    let mut flight = Flight::default();
    (1..=100).for_each(|batch| flight.hold(batch));
    assert_eq!(release(&mut flight, false, 3).0, [1, 2]);
    let (submitted, fence) = release(&mut flight, false, 0);
    assert_eq!(submitted, (3..=32).collect::<Vec<_>>());
    fence.unwrap().0.set(true);
    assert_eq!(release(&mut flight, false, 0).0, (33..=40).collect::<Vec<_>>());
    assert_eq!(release(&mut flight, true, 50).0, (41..=100).collect::<Vec<_>>());
    assert!(!flight.is_holding() && flight.submitted() == 100);
}

#[test]
fn a_cache_keeps_what_a_loop_uses_and_forgets_the_rest() {
    let mut cache = Cache::new(8);
    cache.insert(&[0], 0);
    for key in 1..100 {
        cache.insert(&[key], key);
        assert_eq!(cache.get(&[0]), Some(0));
    }
    assert_eq!((cache.get(&[99]), cache.get(&[50])), (Some(99), None));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_buffer_is_large_enough_and_a_lasting_one_wastes_little(sizes in prop::collection::vec((size(29), 0..3usize), 1..60)) {
        let mut free = FreeList::default();
        for (id, (bytes, kind)) in (0..).zip(sizes) {
            let (bytes, lifetime) = (bytes as u64, LIFETIMES[kind]);
            let capacity = free.take(0, bytes, lifetime, &|_| true).unwrap_or(lifetime.capacity(bytes));
            prop_assert!(capacity >= bytes && (lifetime != Lifetime::Long || capacity <= (bytes + bytes / 8).max(16 << 10)));
            free.put(Slot { usage: 0, capacity, id }, capacity, 1 << 28);
            prop_assert!(free.bytes() <= 1 << 28);
        }
    }

    #[test]
    fn the_tuner_keeps_to_its_share_until_the_user_stops(steps in prop::collection::vec((0.01..30.0f64, 1.0..6.0f64), 200)) {
        let (mut allowance, mut now, mut user, mut tuner) = (Allowance::default(), 1000.0, 0.0, 0.0);
        allowance.earn(now);
        // Neither the idle time before nor a wait for a shader earns anything.
        (1..5).for_each(|_| { now += 50.0; allowance.hold(now) });
        prop_assert!(!allowance.admits(0.1, now));
        for (work, cost) in steps {
            (now, user) = (now + work, user + work);
            allowance.earn(now);
            while allowance.admits(cost, now) {
                allowance.spend(cost, now);
                tuner += cost;
            }
            prop_assert!(tuner <= user * SHARE + 1e-6);
        }
        prop_assert!(tuner > 0.5 * user * SHARE && allowance.admits(1e9, now + 200.0));
    }
}

#[test]
fn every_tile_is_taken_once_and_dealt_ones_keep_their_seats() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for (count, threads) in (1..40).flat_map(|count| (1..9).map(move |threads| (count, threads))) {
        let mut homes = vec![None; count];
        for _ in 0..5 {
            let (mut tiles, mut taken) = (Tiles::dealt(count, threads), Vec::new());
            while !tiles.is_empty() {
                let seat = rng.usize(..threads);
                let is_worker = tiles.has_any_for(seat);
                let tile = if is_worker { tiles.take_for(seat) } else { tiles.take_own() }.unwrap();
                assert!(!is_worker || *homes[tile].get_or_insert(seat) == seat);
                if rng.u8(..8) == 0 {
                    assert!(tiles.give_back(tile) && !tiles.give_back(tile));
                } else {
                    taken.push(tile);
                }
            }
            taken.sort();
            assert!(taken.into_iter().eq(0..count));
        }
    }
}
