//! Measures a device as a whole: its speed, which sizes the submits, and for `tune` its cores and every tile.

use super::pacer::wait;
use super::probe::{Bench, PROBE_MILLISECONDS, Probe};
use super::race::{contest, race};
use std::rc::Rc;
use tilemul_core::error::Result;
use tilemul_kernel::tiles;
use tilemul_ops::operation::{Operands, Tunable};

/// Makes a plain operation of these m, k and n, whose speed stands for the device's.
pub type Benchmark = fn([u64; 3]) -> Result<Rc<dyn Tunable>>;

fn probe(bench: Bench<'_>, benchmark: Benchmark, sizes: [u64; 3]) -> Result<Probe<'_>> {
    let operation = benchmark(sizes)?;
    Ok(Probe::new(bench, &*operation, &Operands::packed(operation.layout())))
}

/// It starts with work that is brief on any GPU.
pub async fn measure_speed(bench: Bench<'_>, benchmark: Benchmark) -> Result {
    for side in [256, 1024] {
        let (probe, tile) =
            (probe(bench, benchmark, [side; 3])?, tiles::quickest(&bench.launcher.submitter.profile.get()));
        let mut entrant = probe.entrant(tile).await?;
        wait(&entrant.ready, bench.checkpoint).await??;
        // The first run also pays for the buffers.
        entrant.time().await?;
        if entrant.time().await? > 0.25 {
            break;
        }
    }
    Ok(())
}

/// Counts the cores, and times every tile on work that fills them. Each step has a bench, for its progress.
pub async fn measure_tiles([counting, racing]: [Bench<'_>; 2], benchmark: Benchmark) -> Result {
    let profile = &racing.launcher.submitter.profile;
    let most_work = profile.get().tuning.speed.unwrap_or(0.0) * PROBE_MILLISECONDS;
    let side = 1 << ((most_work as u64).max(1).ilog2() / 3).clamp(8, 12);
    let mut full = probe(counting, benchmark, [side; 3])?;
    let candidates: Vec<_> = tiles::candidates(&profile.get()).collect();
    // They compile while the cores are counted.
    for &tile in &candidates {
        full.entrant(tile).await?;
    }
    // A failure that is not this tile's alone comes again in the race.
    let known = profile.get().cores();
    let cores = count_cores(&full, benchmark).await.unwrap_or(known);
    let earlier = profile.edit().tuning.cores.replace(cores);
    full.bench = racing;
    race(&full, &candidates).await.map(drop).inspect_err(|_| profile.edit().tuning.cores = earlier)
}

/// Finds how many times as fast a full device is as one workgroup, to the nearest power of two.
async fn count_cores(full: &Probe<'_>, benchmark: Benchmark) -> Result<usize> {
    let [m, n, _] = tiles::MIDDLING.group().map(|size| size as u64);
    let alone = probe(full.bench, benchmark, [m, 4096, n])?;
    let mut entrants = [alone.entrant(tiles::MIDDLING).await?, full.entrant(tiles::MIDDLING).await?];
    for entrant in &entrants {
        wait(&entrant.ready, full.bench.checkpoint).await??;
    }
    let (contest, _) = contest(&mut entrants).await?;
    let cores = contest.score(0) / contest.score(1) * tiles::utilisation(tiles::MIDDLING);
    Ok(1 << ((cores * std::f64::consts::SQRT_2) as usize).clamp(1, 1024).ilog2())
}
