//! Times a stand-in for a product, by the wall clock. Timestamp queries are often missing or coarsened.

use crate::backend::gpu::{Gpu, PooledBuffer, Resources, Usage};
use crate::core::blocks::{Blocks, Budget, work};
use crate::core::dtype::Operand;
use crate::core::error::Result;
use crate::core::layout::OUTPUT;
use crate::core::ranges::packed;
use crate::host::{Completion, clock_tick, now};
use crate::kernel::dispatch::Plan;
use crate::kernel::profile::LEAST_SUBMIT_WORK;
use crate::kernel::tile::Tile;
use crate::ops::matmul::{Gemm, Matmul, Order, Schedule, arrays::ArrayMatmul, schedule};
use crate::ops::operation::Operands;
use std::rc::Rc;

/// A sample lasts this long and this many ticks of the clock. Other work waits behind it.
const SAMPLE_MILLISECONDS: f64 = 4.0;
const SAMPLE_TICKS: f64 = 8.0;
/// A larger product is timed on a part of about this length.
pub const PROBE_MILLISECONDS: f64 = 8.0;
/// Recording more would hold the page up.
const MAX_DISPATCHES: usize = 1024;

/// An error stops the tuning.
pub type Checkpoint<'a> = &'a dyn Fn() -> Result;

pub struct Probe {
    gpu: Rc<Gpu>,
    pub product: Matmul,
    pub schedule: Schedule,
    operands: Operands,
    /// Zeros, for all the inputs and for the result.
    buffers: [PooledBuffer; 2],
}

impl Probe {
    /// Has the product's orientation, dtypes, epilogue and number of splits.
    pub fn of(gpu: &Rc<Gpu>, product: &Matmul, operands: &Operands) -> Self {
        let profile = gpu.profile.borrow().clone();
        let (blocks, whole) = schedule::cut(product, profile.limits.resident_budget(), &profile);
        let most = ((profile.tuning.speed.unwrap_or(0.0) * PROBE_MILLISECONDS) as u64).max(LEAST_SUBMIT_WORK);
        // Leaves room in a binding for an offset.
        let elements = profile.limits.streamed_budget().elements.min(profile.limits.window_bytes() / 4 - 3);
        let budget = Budget { work: most, elements, ..profile.limits.streamed_budget() };
        let layout = packed(Blocks::new(blocks.largest(), &budget).largest());
        let split_length = layout.sizes()[2].div_ceil(whole.splits(blocks.largest().sizes()[2])).next_multiple_of(4);
        let schedule = Schedule { split_length, ..whole };

        let place = |index: usize, operand: Operand| {
            let offset = operand.offset % 4;
            Operand { offset, capacity: offset + layout.elements(index), ..operand }
        };
        let inputs =
            operands.inputs.iter().enumerate().map(|(index, input)| input.map(|input| place(index, input))).collect();
        let operands = Operands::new(inputs, place(OUTPUT, operands.output));
        let largest_input = operands.inputs.iter().flatten().map(|input| input.capacity).max().unwrap_or(0);
        gpu.seal();
        let buffers = [largest_input, operands.output.capacity].map(|elements| {
            let mut buffer = gpu.acquire(Usage::Storage, elements * 4);
            buffer.set_reusable(false);
            gpu.clear(&buffer);
            buffer
        });
        gpu.seal();
        Self {
            gpu: gpu.clone(),
            product: Matmul { layout, schedule: Some(schedule), ..product.clone() },
            schedule,
            operands,
            buffers,
        }
    }

    /// A plain product with k in one part.
    pub fn plain(gpu: &Rc<Gpu>, [m, k, n]: [u64; 3]) -> Result<Self> {
        let mut product = ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None)?;
        product.schedule = Some(Schedule::whole(Order::Tiled));
        Ok(Self::of(gpu, &product, &Operands::packed(&product.layout)))
    }

    pub fn entrant(&self, tile: Tile) -> Entrant<'_> {
        let plan = self.product.plan_with(Some(tile), &self.operands, &self.gpu.profile.borrow());
        Entrant { ready: self.gpu.make_ready(&self.product, &self.operands, tile), probe: self, tile, plan, repeats: 1 }
    }
}

pub struct Entrant<'a> {
    pub probe: &'a Probe,
    pub tile: Tile,
    plan: Plan,
    /// It has compiled and passed its check.
    pub ready: Completion,
    /// Runs in a sample.
    pub repeats: usize,
}

impl Entrant<'_> {
    /// Milliseconds for one run. A sample that proves too short to measure is taken again, longer.
    pub async fn time(&mut self, may_go_on: Checkpoint<'_>) -> Result<f64> {
        let wanted = SAMPLE_MILLISECONDS.max(SAMPLE_TICKS * clock_tick());
        loop {
            may_go_on()?;
            self.repeats = self.repeats.min(self.most_repeats(wanted));
            let (repeats, (elapsed, since_submit)) = (self.repeats, self.sample().await?);
            self.repeats =
                ((repeats as f64 * (wanted / elapsed).min(16.0)) as usize + 1).min(self.most_repeats(wanted));
            if elapsed >= wanted / 2.0 || self.repeats <= repeats {
                // Firefox may tell of both ends at once. A sample that errs high costs a round, and one that errs low the contest.
                let is_suspect = elapsed < wanted.min(since_submit / 2.0) / 2.0;
                return Ok(if is_suspect { since_submit } else { elapsed } / repeats as f64);
            }
        }
    }

    /// A busy page can make a sample look short, so its length is also bounded by the speed, which cannot err high.
    fn most_repeats(&self, milliseconds: f64) -> usize {
        let profile = self.probe.gpu.profile.borrow();
        let budget =
            profile.tuning.speed.map_or(0.0, |speed| speed * 4.0 * milliseconds).min(profile.limits.submit_work as f64);
        let by_work = budget / work(&self.probe.product.layout) as f64;
        (by_work as usize).min(MAX_DISPATCHES / self.plan.dispatches.len()).max(1)
    }

    /// From the end of whatever was queued before to the end of this, which also cancels the browser's latency.
    /// Then the same from the submit.
    async fn sample(&self) -> Result<(f64, f64)> {
        let (gpu, [input, output]) = (&self.probe.gpu, &self.probe.buffers);
        gpu.drain().await;
        let (before, submitted, mut causes) = (gpu.finished(), now(), Vec::new());
        gpu.launch(&self.plan, &Resources { input: &|_| Some(input), output, refusal: None }, &mut causes);
        gpu.repeat_launches(self.repeats);
        let after = gpu.finished();
        gpu.request_audit();
        gpu.flush();
        gpu.hasten(&before).await?;
        let start = now();
        gpu.hasten(&after).await?;
        let end = now();
        gpu.hasten(&Completion::all(causes)).await?;
        let multiply_adds = self.probe.product.layout.multiply_adds() as f64 * self.repeats as f64;
        gpu.profile.borrow_mut().note_speed(multiply_adds / (end - submitted + clock_tick()));
        Ok(((end - start).max(clock_tick() / 2.0), end - submitted))
    }
}

impl Gpu {
    /// Compiles a product's kernels for a tile in the background, and checks them.
    pub(super) fn make_ready(self: &Rc<Self>, product: &Matmul, operands: &Operands, tile: Tile) -> Completion {
        let (gpu, product, operands) = (self.clone(), product.clone(), operands.clone());
        Completion::of(Box::pin(async move {
            let (plan, mut causes) = (product.plan_with(Some(tile), &operands, &gpu.profile.borrow()), Vec::new());
            gpu.compile_plan(&plan).wait().await?;
            gpu.may_tune()?;
            // In a submit of its own, so that a candidate's failure is nobody else's.
            gpu.seal();
            gpu.check_kernels(&plan, &product, &operands, &mut causes);
            gpu.seal();
            Completion::all(causes).wait().await
        }))
    }
}
