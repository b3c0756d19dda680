//! Times a stand-in for an operation, by the wall clock. Timestamp queries are often missing or coarsened.

use super::pacer::{Checkpoint, Pacer};
use crate::buffer::Usage;
use crate::launcher::{Launcher, Program, Resources};
use crate::pool::PooledBuffer;
use crate::self_check::verify;
use std::rc::Rc;
use tilemul_core::error::Result;
use tilemul_core::partition::work;
use tilemul_host::{Completion, clock_tick, now};
use tilemul_kernel::profile::LEAST_SUBMIT_WORK;
use tilemul_kernel::tile::Tile;
use tilemul_ops::operation::{Operands, Tunable};
use tilemul_rules::free_list::Lifetime;

/// A sample lasts this long, or half as long while the user's work waits behind it.
const SAMPLE_MILLISECONDS: f64 = 4.0;
/// A sample also lasts this many ticks of the clock.
const SAMPLE_TICKS: f64 = 8.0;
/// A larger operation is timed on a part of about this length.
pub const PROBE_MILLISECONDS: f64 = 8.0;
/// A browser parses a shader on the thread that also takes the user's submits, for about this long.
const COMPILE_MILLISECONDS: f64 = 4.0;
/// Recording more dispatches than this would hold the page up.
const MAX_DISPATCHES: usize = 1024;

/// What every step of tuning works with.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub launcher: &'a Rc<Launcher>,
    pub pacer: &'a Pacer,
    pub checkpoint: Checkpoint<'a>,
}

impl Bench<'_> {
    /// Starts to compile and check an operation's kernels for a tile, once the tuner's share allows.
    pub async fn make_ready(
        self,
        operation: &dyn Tunable,
        operands: &Operands,
        tile: Tile,
    ) -> Result<(Rc<Program>, Completion)> {
        let (launcher, operation, operands) = (self.launcher.clone(), operation.with_tile(tile), operands.clone());
        let plan = || operation.plan(&operands, &launcher.submitter.profile.get());
        if !plan().shaders().all(|shader| launcher.pipelines.is_at_hand(shader)) {
            self.pacer.admit(COMPILE_MILLISECONDS, self.checkpoint).await?;
            self.pacer.spend(COMPILE_MILLISECONDS);
        }
        let program = Rc::new(launcher.compile(plan()));
        let (checked, profile) = (program.clone(), launcher.submitter.profile.get().clone());
        let ready = Completion::of(Box::pin(async move {
            let (submitter, mut causes) = (&launcher.submitter, Vec::new());
            checked.compiled().wait().await?;
            if !submitter.pool.is_closed() {
                // The check has a submit of its own, so that a candidate's failure is nobody else's.
                submitter.seal();
                verify(&launcher, &checked, &|| operation.known_answers(&operands, &profile), &mut causes);
                submitter.seal();
            }
            Completion::all(causes).wait().await
        }));
        Ok((program, ready))
    }
}

pub struct Probe<'a> {
    pub bench: Bench<'a>,
    pub operation: Rc<dyn Tunable>,
    pub operands: Operands,
    /// One buffer of zeros serves for all the inputs, and the other takes the result.
    buffers: [PooledBuffer; 2],
}

impl<'a> Probe<'a> {
    pub fn new(bench: Bench<'a>, operation: &dyn Tunable, operands: &Operands) -> Self {
        let submitter = &bench.launcher.submitter;
        let (operation, operands) = {
            let profile = submitter.profile.get();
            let most_work = ((profile.tuning.speed.unwrap_or(0.0) * PROBE_MILLISECONDS) as u64).max(LEAST_SUBMIT_WORK);
            operation.stand_in(operands, most_work, &profile)
        };
        let largest_input = operands.inputs.iter().flatten().map(|input| input.capacity).max().unwrap_or(0);
        submitter.seal();
        let buffers = [largest_input, operands.output.capacity].map(|elements| {
            // A buffer from the pool would be missed by the user's loop.
            let mut buffer = submitter.pool.acquire_where(Usage::Storage, elements * 4, Lifetime::Long, &|_| false);
            buffer.is_reusable = false;
            buffer
        });
        Self { bench, operation, operands, buffers }
    }

    pub async fn entrant(&self, tile: Tile) -> Result<Entrant<'_>> {
        let (program, ready) = self.bench.make_ready(&*self.operation, &self.operands, tile).await?;
        Ok(Entrant { probe: self, tile, program, ready, repeats: 1 })
    }
}

pub struct Entrant<'a> {
    pub probe: &'a Probe<'a>,
    pub tile: Tile,
    program: Rc<Program>,
    /// This succeeds when the entrant has compiled and passed its check.
    pub ready: Completion,
    /// A sample runs the operation this many times.
    pub repeats: usize,
}

impl Entrant<'_> {
    /// Gives the milliseconds for one run. A sample that proves too short to measure is taken again, longer.
    pub async fn time(&mut self) -> Result<f64> {
        let Bench { pacer, checkpoint, .. } = self.probe.bench;
        let length = if pacer.has_gpu_to_itself() { SAMPLE_MILLISECONDS } else { SAMPLE_MILLISECONDS / 2.0 };
        let wanted = length.max(SAMPLE_TICKS * clock_tick());
        pacer.admit(wanted, checkpoint).await?;
        loop {
            checkpoint()?;
            self.repeats = self.repeats.min(self.most_repeats(wanted));
            let (repeats, (elapsed, since_submit)) = (self.repeats, self.sample().await?);
            pacer.spend(elapsed);
            self.repeats =
                ((repeats as f64 * (wanted / elapsed).min(16.0)) as usize + 1).min(self.most_repeats(wanted));
            if elapsed >= wanted / 2.0 || self.repeats <= repeats {
                // Firefox may tell of both ends at once. A sample that errs high costs a round, but one that errs
                // low costs the contest.
                let is_suspect = elapsed < wanted.min(since_submit / 2.0) / 2.0;
                return Ok(if is_suspect { since_submit } else { elapsed } / repeats as f64);
            }
        }
    }

    /// A busy page can make a sample look short, so its length is also bounded by the speed, which cannot err high.
    fn most_repeats(&self, milliseconds: f64) -> usize {
        let profile = self.probe.bench.launcher.submitter.profile.get();
        let budget =
            profile.tuning.speed.map_or(0.0, |speed| speed * 4.0 * milliseconds).min(profile.limits.submit_work as f64);
        let by_work = budget / work(self.probe.operation.layout()) as f64;
        (by_work as usize).min(MAX_DISPATCHES / self.program.pipelines.len()).max(1)
    }

    /// Gives two times that end with the sample: from the end of whatever was queued before, which cancels the
    /// browser's latency, and from the submit.
    async fn sample(&self) -> Result<(f64, f64)> {
        let (launcher, [input, output]) = (self.probe.bench.launcher, &self.probe.buffers);
        let (submitter, mut causes) = (&launcher.submitter, Vec::new());
        submitter.seal();
        submitter.drain().await;
        submitter.flush();
        let (before, submitted) = (submitter.device.fence(), now());
        launcher.launch(&self.program, &Resources { input: &|_| Some(input), output, error_flag: None }, &mut causes);
        submitter.repeat_launches(self.repeats);
        submitter.flush();
        let after = submitter.device.fence();
        submitter.request_proof();
        submitter.flush();
        submitter.poller.wait(&before).await?;
        let start = now();
        submitter.poller.wait(&after).await?;
        let end = now();
        submitter.poller.wait(&Completion::all(causes)).await?;
        let multiply_adds = self.probe.operation.layout().multiply_adds() as f64 * self.repeats as f64;
        let speed = multiply_adds / (end - submitted + clock_tick());
        if submitter.profile.get().tuning.speed.is_none_or(|known| speed > known) {
            submitter.profile.edit().note_speed(speed);
        }
        Ok(((end - start).max(clock_tick() / 2.0), end - submitted))
    }
}
