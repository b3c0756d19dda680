//! Chooses which tiles to time for an operation, and times them against one another.

use super::pacer::wait;
use super::probe::{Bench, Entrant, Probe};
use std::rc::Rc;
use tilemul_core::error::{Result, error};
use tilemul_core::partition::work;
use tilemul_kernel::contest::Contest;
use tilemul_kernel::profile::Profile;
use tilemul_kernel::tile::Tile;
use tilemul_kernel::tiles;
use tilemul_ops::operation::{Operands, Tunable};

/// Less work than this is over before any GPU has got going, so the favourite wins untimed.
const LEAST_TIMED_WORK: u64 = 1 << 20;
/// A shorter run is mostly launch, and says little about its tile.
const LEAST_TELLING_MILLISECONDS: f64 = 0.05;
/// Each heat admits so many tiles, whose estimates may be so many times the favourite's. The second heat is for
/// those that the first has made look good.
const HEATS: [(usize, f64); 2] = [(5, 1.4), (3, 1.1)];

/// An operation that runs on a default tile for want of a winner.
pub struct Request {
    pub key: u32,
    pub operation: Rc<dyn Tunable>,
    pub operands: Operands,
    pub work: u64,
}

pub fn ranked(operation: &dyn Tunable, operands: &Operands, gpu: &Profile) -> Vec<(Tile, f64)> {
    tiles::ranked(gpu, &|tile, factor| operation.estimate(tile, factor, operands, gpu))
}

/// Gives the finished contest, and the shortest time of a run.
pub async fn contest(entrants: &mut [Entrant<'_>]) -> Result<(Contest, f64)> {
    let (mut contest, mut shortest) = (Contest::new(entrants.len()), f64::INFINITY);
    loop {
        let mut times = Vec::new();
        for index in contest.next_round() {
            if entrants[index].repeats == 1 && index > 0 && std::ptr::eq(entrants[index].probe, entrants[0].probe) {
                entrants[index].repeats = entrants[0].repeats.div_ceil(2);
            }
            let time = entrants[index].time().await?;
            shortest = shortest.min(time);
            times.push((index, time / entrants[index].probe.operation.layout().multiply_adds() as f64));
        }
        if times.is_empty() {
            return Ok((contest, shortest));
        }
        contest.record(&times);
    }
}

pub async fn race(probe: &Probe<'_>, tiles: &[Tile]) -> Result<Tile> {
    let mut entrants = Vec::new();
    for &tile in tiles {
        entrants.push(probe.entrant(tile).await?);
    }
    for entrant in &entrants {
        let _ = wait(&entrant.ready, probe.bench.checkpoint).await?;
    }
    entrants.retain(|entrant| entrant.ready.has_succeeded());
    if entrants.is_empty() {
        return Err(error!(GpuError, "none of the kernels works on this GPU"));
    }
    // A busy page blurs the times, so only a race on an idle GPU speaks for other operations.
    let was_idle = probe.bench.pacer.has_gpu_to_itself();
    let (contest, shortest) = contest(&mut entrants).await?;
    if was_idle && entrants.len() > 1 && shortest > LEAST_TELLING_MILLISECONDS {
        let mut profile = probe.bench.launcher.submitter.profile.edit();
        let estimate = |tile| probe.operation.estimate(tile, 1.0, &probe.operands, &profile);
        let ratios = entrants.iter().enumerate().map(|(index, it)| (it.tile, contest.score(index) / estimate(it.tile)));
        let ratios: Vec<_> = ratios.collect();
        profile.tuning.learn_factors(&ratios);
    }
    Ok(entrants[contest.winner()].tile)
}

/// Makes a tile the winner, once every variant that the operation needs of it has compiled and passed.
async fn switch_to(bench: Bench<'_>, tile: Tile, request: &Request) -> Result {
    let (_, ready) = bench.make_ready(&*request.operation, &request.operands, tile).await?;
    wait(&ready, bench.checkpoint).await??;
    bench.launcher.submitter.profile.edit().tuning.set_winner(request.key, tile);
    Ok(())
}

/// Returns whether the heats are still to come.
async fn find_winner(bench: Bench<'_>, request: &Request, default: Tile) -> Result<bool> {
    let profile = &bench.launcher.submitter.profile;
    let favourites = ranked(&*request.operation, &request.operands, &profile.get());
    if work(request.operation.layout()) < LEAST_TIMED_WORK {
        return switch_to(bench, favourites.first().map_or(default, |&(tile, _)| tile), request).await.map(|()| false);
    }
    bench.pacer.admit(1.0, bench.checkpoint).await?;
    let leader = profile.get().winner(request.key);
    let (probe, mut winner) = (Probe::new(bench, &*request.operation, &request.operands), leader.unwrap_or(default));
    // While the user works, a whole heat takes long, so the likeliest winner first meets the default alone.
    let likeliest = favourites.iter().map(|&(tile, _)| tile).find(|&tile| Profile::fits_everywhere(tile));
    if let Some(tile) = likeliest.filter(|_| leader.is_none() && !bench.pacer.has_gpu_to_itself()) {
        winner = if tile == default { tile } else { race(&probe, &[tile, default]).await? };
        switch_to(bench, winner, request).await?;
        // A model has other products waiting, which gain more from this step than this one does from its heats.
        return Ok(true);
    }
    let mut tried = vec![winner];
    for (heat, (most, margin)) in HEATS.into_iter().enumerate() {
        let (ranked, mut entrants) = (ranked(&*probe.operation, &probe.operands, &profile.get()), Vec::new());
        for (rank, &(tile, time)) in ranked.iter().enumerate() {
            let is_unknown = tiles::suits_other_gpus(tile) && profile.get().tuning.factor(tile).is_none();
            let is_promising = rank < most && time <= ranked[0].1 * margin;
            if (is_promising || is_unknown) && !tried.contains(&tile) {
                entrants.push(tile);
            }
        }
        // The losers of a heat beside the user's work get a second chance.
        tried.extend(entrants.iter().filter(|_| bench.pacer.has_gpu_to_itself()));
        if !entrants.is_empty() {
            let leads = heat > 0 || ranked[0].0 == winner;
            entrants.insert(if leads { 0 } else { entrants.len() }, winner);
            winner = race(&probe, &entrants).await?;
            switch_to(bench, winner, request).await?;
        }
    }
    Ok(false)
}

/// Leaves a winner for the request. If anything fails, that is the default. Returns whether the winner is only
/// provisional, so that the request should come again.
pub async fn settle(bench: Bench<'_>, request: &Request) -> bool {
    let profile = &bench.launcher.submitter.profile;
    let default = request.operation.default_tile(&request.operands, &profile.get());
    let is_provisional = find_winner(bench, request, default).await.unwrap_or(false);
    let has_winner = || profile.get().winner(request.key).is_some();
    if !has_winner() && switch_to(bench, default, request).await.is_err() && (bench.checkpoint)().is_ok() {
        profile.edit().tuning.set_winner(request.key, default);
    }
    is_provisional
}
