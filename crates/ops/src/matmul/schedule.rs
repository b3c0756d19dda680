//! The order in which a product's terms are added, which decides its bits. It follows from the shape and from what
//! the device reports. No timing comes into it, save the count of cores that an explicit `tune` leaves.

use super::product::{BLOCK_GEMV_ROWS, Matmul, Order, Schedule};
use super::{integer, mma};
use std::cell::Cell;
use tilemul_arithmetic::product::{A, B, GEMV_ROWS, Precision, is_dot, is_gemv, with_few_rows};
use tilemul_core::layout::Layout;
use tilemul_core::partition::{Budget, Partition};
use tilemul_kernel::dispatch::LANES;
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_kernel::tiles;

/// This many invocations share a sum in the GEMV kernels, for a shallow, a middling and a deep k.
const TEAMS: [usize; 3] = [2, 16, 64];
/// This many share a sum for block formats, where each takes 32 steps of k at a time.
const BLOCK_GEMV_TEAMS: [usize; 2] = [8, 32];
/// Up to this k, writing the result is most of the work and tiles gain nothing.
const SHALLOW: usize = 8;
/// Below this, a split saves the GPU a microsecond or two, and its second dispatch costs the page ten.
const LEAST_SPLIT_DEPTH: usize = 512;
const MAX_SPLITS: usize = 1024;
/// Splits of k are whole slices of most tiles.
const SPLIT_UNIT: usize = 32;
/// In the units of `tiles::estimate`, these cost the launch that adds the splits up, and each sum that it reads.
const REDUCE_TIME: f64 = 1e6;
const PARTIAL_SUM_TIME: f64 = 64.0;

pub fn methods(gpu: &Profile) -> impl Iterator<Item = Method> {
    let gemv = TEAMS.map(|team| Method::Gemv { team });
    let block_gemv = BLOCK_GEMV_TEAMS.map(|team| Method::BlockGemv { team });
    [Method::Simple, Method::Mma, Method::Integer]
        .into_iter()
        .chain(gemv)
        .chain(block_gemv)
        .chain(tiles::working(gpu).map(Method::Tiled))
}

pub fn gemv_groups(team: usize, few_rows: &Layout) -> usize {
    few_rows.batches() * few_rows.sizes()[1].div_ceil(LANES / team * 4)
}

/// Gives the parts that the device's limits ask for, and one schedule for all of them. Cutting them further along any
/// axis but k changes no bits.
pub fn cut<'a>(product: &'a Matmul, budget: Budget, gpu: &Profile) -> (Partition<'a>, Schedule) {
    if let Some(schedule) = product.schedule {
        return (Partition::new(&product.layout, &budget), schedule);
    }
    // One tile of this depth fits the first submit.
    let [m, n, _] = product.layout.sizes();
    let depth = (gpu.kind.first_submit_work() / (m.min(64) * n.min(64)).max(128) as u64) as usize;
    let budget = mma::limit(product, gpu, Budget { depth, ..budget });
    let parts = Partition::new(&product.layout, &budget);
    let schedule = choose(parts.largest(), product, gpu);
    (parts, schedule)
}

/// If an operand is in a block format with whole blocks along k: whether that is `A`, and the other's lines.
fn weights(part: &Layout, product: &Matmul) -> Option<(bool, usize)> {
    let axes = part.mnk();
    let suits = |operand: usize| {
        let length = product.block_lengths[operand];
        length > 1 && axes[2].strides[operand] == 1 && axes[2].size.is_multiple_of(length)
    };
    [B, A].into_iter().find(|&operand| suits(operand)).map(|operand| (operand == A, axes[1 - operand].size))
}

fn choose(part: &Layout, product: &Matmul, gpu: &Profile) -> Schedule {
    let [m, n, k] = part.sizes();
    let whole = Schedule::whole;
    let gemv = |team| {
        let (few_rows, transposed) = with_few_rows(part);
        Order::Gemv { team, transposed, dot: is_dot(&few_rows) }
    };
    let split = |order, splits| Schedule { order, split_length: split_length(splits, part, gpu) };
    let can_mma = mma::can_run(part, product, gpu);
    let is_simple = (k <= SHALLOW || (k <= 64 && m.saturating_mul(n) <= 256)) && !gpu.is_broken(Method::Simple);
    let (team, gemv_splits) =
        if is_gemv(part) && k > 0 && part.outputs() > 0 { gemv_splits(&with_few_rows(part).0, gpu) } else { (0, 0) };
    let (transposed, rows) = weights(part, product).unwrap_or_default();
    let has_few_rows = (1..=BLOCK_GEMV_ROWS).contains(&rows);
    let can_round = rows > 0 && product.precision == Precision::Low && integer::can_run(part, rows, gpu);
    // Small teams leave most cores idle unless the weights have many lines.
    let lines = part.batches().saturating_mul(if transposed { m } else { n });
    let is_sparse = k > 32 * BLOCK_GEMV_TEAMS[0] && lines < gpu.cores() * LANES / BLOCK_GEMV_TEAMS[0] * 4;
    let block_team = BLOCK_GEMV_TEAMS[usize::from(k >= 1024 || is_sparse)];
    match gpu.forced.map(|forced| (forced.method, forced.splits)) {
        _ if k == 0 || part.outputs() == 0 => whole(Order::Simple),
        Some((Method::Simple, _)) => whole(Order::Simple),
        Some((Method::Tiled(_), splits)) => split(Order::Tiled, splits),
        Some((Method::Gemv { team }, splits)) if is_gemv(part) => split(gemv(team), splits),
        Some((Method::Mma, _)) if can_mma => whole(Order::Mma),
        Some((Method::BlockGemv { team }, _)) if has_few_rows => whole(Order::BlockGemv { team, transposed }),
        Some((Method::Integer, _)) if can_round => whole(Order::Integer { transposed }),
        _ if has_few_rows && !gpu.is_broken(Method::BlockGemv { team: block_team }) => {
            whole(Order::BlockGemv { team: block_team, transposed })
        }
        _ if is_simple => whole(Order::Simple),
        _ if is_gemv(part) && !gpu.is_broken(Method::Gemv { team }) => split(gemv(team), gemv_splits),
        _ if can_mma && mma::pays(part, product.precision) && !gpu.is_broken(Method::Mma) => whole(Order::Mma),
        _ if can_round && gpu.kind != Kind::Emulated && integer::pays(part, gpu) => {
            whole(Order::Integer { transposed })
        }
        _ if tiles::working(gpu).next().is_none() => whole(Order::Simple),
        _ if k < LEAST_SPLIT_DEPTH => whole(Order::Tiled),
        _ => split(Order::Tiled, tiled_splits(part, gpu)),
    }
}

/// There are never more splits than the scratch buffer and the grid allow.
fn split_length(splits: usize, part: &Layout, gpu: &Profile) -> usize {
    let [m, n, k] = part.sizes();
    // Whichever way round it is computed. No kernel has more workgroups than quads.
    let quads = part.batches() as u64 * (m * n.div_ceil(4)).max(n * m.div_ceil(4)) as u64;
    let groups = part.batches() as u64 * (m.div_ceil(GEMV_ROWS) * n.div_ceil(GEMV_ROWS)) as u64;
    let room = (gpu.limits.scratch_bytes() as u64 / (16 * quads)).min(gpu.limits.max_groups() as u64 / groups);
    k.div_ceil(splits.min(room as usize).clamp(1, MAX_SPLITS)).next_multiple_of(SPLIT_UNIT)
}

/// Gives the team and the splits. These kernels run at memory speed once enough loads are in flight.
fn gemv_splits(few_rows: &Layout, gpu: &Profile) -> (usize, usize) {
    let [_, n, k] = few_rows.sizes();
    let deep = if is_dot(few_rows) { k >= 2048 } else { k >= 256 && n <= 16 };
    let team = TEAMS[if k < 48 { 0 } else { 1 + usize::from(deep) }];
    let to_fill = (gpu.cores() * 8) / gemv_groups(team, few_rows);
    let worth_a_pass = k / (team * 16);
    (team, if worth_a_pass < 4 { 1 } else { to_fill.min(worth_a_pass) })
}

/// The estimates take longer than all the rest of a plan, and a model asks about the same few shapes again and again.
fn tiled_splits(part: &Layout, gpu: &Profile) -> usize {
    thread_local! {
        static KNOWN: [Cell<([usize; 5], usize)>; 31] = const { [const { Cell::new(([0; 5], 1)) }; 31] };
    }
    let [m, n, k] = part.sizes();
    let key = [m, n, k, part.batches(), gpu.cores()];
    KNOWN.with(|known| {
        let place =
            &known[key.iter().fold(0usize, |hash, &part| hash.wrapping_mul(7).wrapping_add(part)) % known.len()];
        if place.get().0 != key {
            place.set((key, best_splits(part, gpu)));
        }
        place.get().1
    })
}

fn best_splits(part: &Layout, gpu: &Profile) -> usize {
    let (depth, cores) = (part.sizes()[2], gpu.cores());
    let mut best = (f64::INFINITY, 1);
    for tile in
        tiles::TILES.into_iter().filter(|&tile| Profile::fits_everywhere(tile) && !tiles::suits_other_gpus(tile))
    {
        let most = (8 * cores).div_ceil(tiles::groups(tile, part)).min(depth / 64);
        let mut splits = 1;
        while splits <= most {
            let length = depth.div_ceil(splits).next_multiple_of(SPLIT_UNIT);
            let partial_sums = splits as f64 * part.outputs() as f64 / cores as f64;
            let reduce = if splits > 1 { REDUCE_TIME + partial_sums * PARTIAL_SUM_TIME } else { 0.0 };
            let time = tiles::estimate(tile, tiles::step_time(tile), part, length, cores) + reduce;
            if time < best.0 {
                best = (time, splits);
            }
            splits = if splits < 4 { splits + 1 } else { splits + (1 << splits.ilog2()) / 4 };
        }
    }
    best.1
}
