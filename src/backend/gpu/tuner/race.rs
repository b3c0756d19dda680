//! Chooses which tiles to time for a product, and times them against one another.

use super::Request;
use super::probe::{Checkpoint, Entrant, Probe};
use crate::backend::gpu::Gpu;
use crate::core::blocks::work;
use crate::core::error::{Result, error};
use crate::kernel::contest::Contest;
use crate::kernel::tile::Tile;
use crate::ops::matmul::{schedule, selection, tiles};
use std::rc::Rc;

/// Less work than this is over before any GPU has got going, so the favourite wins untimed.
const LEAST_TIMED_WORK: u64 = 1 << 20;
/// A shorter run is mostly launch, and says little about its tile.
const LEAST_TELLING_MILLISECONDS: f64 = 0.05;
/// For each heat: how many tiles may enter, and how far behind the favourite's their estimates may be. The second
/// is for those that the first has made look good.
const HEATS: [(usize, f64); 2] = [(5, 1.4), (3, 1.1)];

/// The contest, and the shortest time of a run.
pub async fn contest(entrants: &mut [Entrant<'_>], may_go_on: Checkpoint<'_>) -> Result<(Contest, f64)> {
    let (mut contest, mut shortest) = (Contest::new(entrants.len()), f64::INFINITY);
    loop {
        let mut times = Vec::new();
        for index in contest.next_round() {
            if entrants[index].repeats == 1 && index > 0 && std::ptr::eq(entrants[index].probe, entrants[0].probe) {
                entrants[index].repeats = entrants[0].repeats.div_ceil(2);
            }
            let time = entrants[index].time(may_go_on).await?;
            shortest = shortest.min(time);
            times.push((index, time / entrants[index].probe.product.layout.multiply_adds() as f64));
        }
        if times.is_empty() {
            return Ok((contest, shortest));
        }
        contest.record(&times);
    }
}

impl Gpu {
    /// Sizes the submits, starting with a product that is brief on any GPU.
    pub(super) async fn measure_speed(self: &Rc<Self>, may_go_on: Checkpoint<'_>) -> Result {
        for side in [256, 1024] {
            let probe = Probe::plain(self, [side; 3])?;
            let tile = tiles::quickest(&self.profile.borrow());
            let mut entrant = probe.entrant(tile);
            entrant.ready.wait().await?;
            // The first run also pays for the buffers.
            entrant.time(may_go_on).await?;
            if entrant.time(may_go_on).await? > 0.25 {
                break;
            }
        }
        Ok(())
    }

    /// The fastest of the tiles that compile and pass their check.
    pub(super) async fn race(&self, probe: &Probe, tiles: &[Tile], may_go_on: Checkpoint<'_>) -> Result<Tile> {
        let mut entrants: Vec<_> = tiles.iter().map(|&tile| probe.entrant(tile)).collect();
        for entrant in &entrants {
            let _ = entrant.ready.wait().await;
            may_go_on()?;
        }
        entrants.retain(|entrant| entrant.ready.has_succeeded());
        if entrants.is_empty() {
            return Err(error!(GpuError, "none of the kernels works on this GPU"));
        }
        let (contest, shortest) = contest(&mut entrants, may_go_on).await?;
        if entrants.len() > 1 && shortest > LEAST_TELLING_MILLISECONDS {
            let mut profile = self.profile.borrow_mut();
            let estimate =
                |tile| tiles::estimate(tile, 1.0, &probe.product.layout, probe.schedule.split_length, profile.cores());
            let ratios: Vec<_> = entrants
                .iter()
                .enumerate()
                .map(|(index, entrant)| (entrant.tile, contest.score(index) / estimate(entrant.tile)))
                .collect();
            profile.tuning.learn_factors(&ratios);
        }
        Ok(entrants[contest.winner()].tile)
    }

    async fn find_winner(self: &Rc<Self>, request: &Request, default: Tile, may_go_on: Checkpoint<'_>) -> Result {
        let layout = &request.product.layout;
        if work(layout) < LEAST_TIMED_WORK {
            let favourite =
                tiles::ranked(layout, usize::MAX, &self.profile.borrow()).first().map_or(default, |&(tile, _)| tile);
            return self.switch_to(favourite, request).await;
        }
        if self.profile.borrow().tuning.speed.is_none() {
            self.measure_speed(may_go_on).await?;
        }
        let (probe, mut winner, mut tried) =
            (Probe::of(self, &request.product, &request.operands), default, vec![default]);
        for (heat, (most, margin)) in HEATS.into_iter().enumerate() {
            let mut entrants = Vec::new();
            {
                let profile = self.profile.borrow();
                let ranked = tiles::ranked(&probe.product.layout, probe.schedule.split_length, &profile);
                for (rank, &(tile, time)) in ranked.iter().enumerate() {
                    let is_unknown = tiles::suits_other_gpus(tile) && profile.tuning.factor(tile).is_none();
                    let is_promising = rank < most && time <= ranked[0].1 * margin;
                    if (is_promising || is_unknown) && !tried.contains(&tile) {
                        entrants.push(tile);
                    }
                }
            }
            tried.extend(&entrants);
            if !entrants.is_empty() {
                let favourite = entrants[0];
                if heat == 0 && self.profile.borrow().tuning.factor(favourite).is_some() {
                    // Calls need not wait for the slowest entrant to compile.
                    entrants.iter().for_each(|&tile| drop(probe.entrant(tile)));
                    let _ = self.switch_to(favourite, request).await;
                }
                entrants.insert(if heat == 0 { entrants.len() } else { 0 }, winner);
                winner = self.race(&probe, &entrants, may_go_on).await?;
                self.switch_to(winner, request).await?;
            }
        }
        Ok(())
    }

    /// Once every variant that the product needs of the tile has compiled and passed.
    async fn switch_to(self: &Rc<Self>, tile: Tile, request: &Request) -> Result {
        self.make_ready(&request.product, &request.operands, tile).wait().await?;
        self.profile.borrow_mut().tuning.set_winner(request.key, tile);
        Ok(())
    }

    /// Leaves a winner for the request. If anything fails, that is the default.
    pub(super) async fn settle(self: &Rc<Self>, request: &Request, may_go_on: Checkpoint<'_>) {
        let Request { key, product, .. } = request;
        let default = {
            let profile = self.profile.borrow();
            selection::default(product, schedule::cut(product, profile.limits.resident_budget(), &profile).1, &profile)
        };
        let _ = self.find_winner(request, default, may_go_on).await;
        if may_go_on().is_ok() && selection::settled(*key, &self.profile.borrow()).is_none() {
            self.profile.borrow_mut().tuning.set_winner(*key, default);
        }
    }
}
