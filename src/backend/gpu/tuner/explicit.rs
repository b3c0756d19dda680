//! `tune`: measures the device as a whole, so that a shape starts on a good tile before it has been timed.

use super::probe::{Checkpoint, PROBE_MILLISECONDS, Probe};
use super::race::contest;
use crate::backend::gpu::Gpu;
use crate::core::error::Result;
use crate::host::now;
use crate::ops::matmul::tiles;
use std::rc::Rc;

/// Past this, products that are still waiting are left to the background.
const BUDGET_MILLISECONDS: f64 = 2000.0;

impl Gpu {
    /// `checkpoint` is told the fraction done. An error stops it.
    pub async fn tune(self: &Rc<Self>, checkpoint: &dyn Fn(f64) -> Result) -> Result {
        let deadline = now() + BUDGET_MILLISECONDS;
        let _turn = self.take_turn().await;
        let at = |done| move || self.may_tune().and_then(|()| checkpoint(done));
        self.measure_speed(&at(0.0)).await?;

        let most = self.profile.borrow().tuning.speed.unwrap_or(0.0) * PROBE_MILLISECONDS;
        let side = 1 << ((most as u64).max(1).ilog2() / 3).clamp(8, 12);
        let full = Probe::plain(self, [side; 3])?;
        let candidates: Vec<_> = tiles::candidates(&self.profile.borrow()).collect();
        // They compile while the cores are counted.
        candidates.iter().for_each(|&tile| drop(full.entrant(tile)));
        let known = self.profile.borrow().cores();
        // A failure that is not this tile's alone comes again in the race.
        let cores = self.count_cores(&full, &at(0.1)).await.unwrap_or(known);
        let earlier = self.profile.borrow_mut().tuning.cores.replace(cores);
        if let Err(error) = self.race(&full, &candidates, &at(0.4)).await {
            self.profile.borrow_mut().tuning.cores = earlier;
            return Err(error);
        }

        while now() < deadline
            && let Some(request) = self.next_request(0)
        {
            self.settle(&request, &at(0.8)).await;
        }
        at(0.9)()
    }

    /// How many times as fast a full device is as one workgroup, to the nearest power of two.
    async fn count_cores(self: &Rc<Self>, full: &Probe, may_go_on: Checkpoint<'_>) -> Result<usize> {
        let [m, n, _] = tiles::MIDDLING.group().map(|size| size as u64);
        let alone = Probe::plain(self, [m, 4096, n])?;
        let mut entrants = [alone.entrant(tiles::MIDDLING), full.entrant(tiles::MIDDLING)];
        for entrant in &entrants {
            entrant.ready.wait().await?;
        }
        let (contest, _) = contest(&mut entrants, may_go_on).await?;
        let cores = contest.score(0) / contest.score(1) * tiles::utilisation(tiles::MIDDLING);
        Ok(1 << ((cores * std::f64::consts::SQRT_2) as usize).clamp(1, 1024).ilog2())
    }
}
