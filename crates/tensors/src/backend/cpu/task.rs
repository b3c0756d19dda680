//! An operation with its operands, which runs at once or part by part.

use super::kept::{Input, Kept};
use super::words::{Words, words};
use crate::backend::interface::{View, invalid_value};
use std::cell::RefCell;
use std::hash::Hash;
use std::{ops::Range, rc::Rc};
use tilemul_arithmetic::job::Source;
use tilemul_arithmetic::parts::{CpuParts, Kernel, MAX_ELEMENTS, Sharing, Threads};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::error::{Result, stopped};
use tilemul_core::key::Key;
use tilemul_core::memory::{Reader, Writer, zeroed};
use tilemul_core::partition::Part;
use tilemul_core::ranges::CopyRanges;
use tilemul_cpu::store::{Seat, Store};
use tilemul_cpu::threads::{POLLED, run_parts, threads_of};
use tilemul_host::{Completion, HostArray, Worker, Workers};
use tilemul_ops::operation::Operation;

type Held = (Operand, Rc<Words>);
/// These are the first value that an operation could not take, and the elements that hold all such.
type Misfits = (Option<f32>, Option<Range<usize>>);

thread_local! {
    /// All contexts share the workers, and so the numbers of their copies and the bound on those.
    static KEPT: Rc<Kept> = Rc::default();
}

/// A context's share of the workers.
pub struct Team {
    pub workers: Option<Workers>,
    kept: Rc<Kept>,
    /// Short runs are joined here, since each copy to or from a worker's array is a call into JavaScript.
    staging: RefCell<Vec<f32>>,
}

impl Team {
    pub fn new(workers: Option<Workers>) -> Self {
        Self { workers, kept: KEPT.with(Rc::clone), staging: RefCell::default() }
    }
}

pub struct Task {
    operation: Rc<dyn Operation>,
    inputs: Vec<Option<Held>>,
    output: Held,
    pub cost: u64,
}

impl Task {
    pub fn new(operation: Rc<dyn Operation>, inputs: &[Option<View>], output: View) -> Self {
        let hold = |view: View| (view.operand, words(view.buffer).clone());
        let inputs = inputs.iter().map(|input| input.map(hold)).collect();
        Self { cost: operation.cost(), operation, inputs, output: hold(output) }
    }

    /// A worker's results are f32.
    fn threads(&self, team: &Team) -> Threads {
        let workers = team.workers.as_ref().filter(|_| self.output.0.dtype == Dtype::F32);
        Threads { may_keep: true, ..threads_of(workers) }
    }

    /// Whether workers may be able to help. The first test spares a small operation the calls into JavaScript.
    pub fn may_share(&self, team: &Team) -> bool {
        self.cost >= POLLED.least_shared && self.threads(team).useful(self.cost) > 1
    }

    pub fn is_shared(&self, team: &Team) -> bool {
        self.may_share(team) && self.operation.cpu_parts(self.threads(team)).sharing != Sharing::None
    }

    /// Whether a tensor or another step holds the result.
    pub fn is_result_held(&self) -> bool {
        Rc::strong_count(&self.output.1) > 1
    }

    /// The outer error is the call's, and the inner one is for whoever reads the result.
    pub fn at_once(&self) -> Result<Result> {
        let mut misfits = Misfits::default();
        self.with_operands(&mut misfits, &mut |inputs, output| self.operation.compute(inputs, output))?;
        Ok(self.verdict(misfits))
    }

    fn with_operands(
        &self,
        misfits: &mut Misfits,
        compute: &mut dyn FnMut(&[Option<Reader>], &mut Writer) -> Result,
    ) -> Result {
        let mut held = Vec::with_capacity(self.inputs.len());
        let mut result = self.output.1.to_write()?;
        for input in &self.inputs {
            held.push(if let Some((operand, words)) = input { Some((*operand, words.to_read()?)) } else { None });
        }
        let readers: Vec<_> =
            held.iter().map(|input| input.as_ref().map(|(operand, words)| Reader::new(*operand, words))).collect();
        let mut writer = Writer::new(self.output.0, &mut result);
        (writer.invalid, writer.misfits) = misfits.clone();
        compute(&readers, &mut writer)?;
        *misfits = (writer.invalid, writer.misfits);
        Ok(())
    }

    fn verdict(&self, (invalid, elements): Misfits) -> Result {
        invalid.map_or(Ok(()), |value| Err(invalid_value(&*self.operation, self.output.0.dtype, value, elements)))
    }

    fn kept_input(&self, parts: &CpuParts, team: &Team) -> Option<(usize, Rc<Input>)> {
        let (Sharing::Kept { input, threads }, Some(workers)) = (parts.sharing, &team.workers) else { return None };
        let ((operand, words), layout) = (self.inputs[input].as_ref()?, parts.grid.largest());
        let (contents, ranges, mut key) = (words.contents(), CopyRanges::of(layout, input), Key::default());
        let whole = CopyRanges::of(parts.grid.layout(), input);
        (Rc::as_ptr(&contents) as usize, operand, threads, whole, &ranges, parts.grid.stretches()).hash(&mut key);
        let source = Source { dtype: operand.dtype.of_copy(&ranges), ..Source::FLOATS };
        let sent_parts = parts.grid.count() - parts.grid.count() / threads;
        let words = source.words(ranges.elements()).saturating_mul(sent_parts);
        Some((input, team.kept.find(&key.0, &contents, words, workers.threads() - 1)?))
    }

    /// Stops if `done` is settled meanwhile.
    pub async fn in_parts(&self, team: &Team, done: &Completion) -> Result {
        let threads = self.threads(team);
        let mut parts = self.operation.cpu_parts(threads);
        let kept = self.kept_input(&parts, team);
        if kept.is_none() && matches!(parts.sharing, Sharing::Kept { .. }) {
            parts = self.operation.cpu_parts(Threads { may_keep: false, ..threads });
        }
        // Nothing may fail between noting a copy as kept and sending it.
        self.inputs.iter().flatten().try_for_each(|(_, words)| words.to_read().map(drop))?;
        if parts.sharing != Sharing::None && team.staging.borrow().is_empty() {
            team.staging.replace(zeroed(MAX_ELEMENTS)?);
        }
        let mut store = InPlace { task: self, team, kept, misfits: Misfits::default(), done };
        run_parts(parts, self.cost, team.workers.as_ref(), &mut store).await?;
        self.verdict(store.misfits)
    }
}

struct InPlace<'a> {
    task: &'a Task,
    team: &'a Team,
    kept: Option<(usize, Rc<Input>)>,
    misfits: Misfits,
    done: &'a Completion,
}

impl Store for InPlace<'_> {
    fn source(&self, seat: &Seat, part: usize, input: usize, ranges: &CopyRanges) -> Option<Source> {
        let dtype = self.task.inputs.get(input)?.as_ref()?.0.dtype.of_copy(ranges);
        Some(match &self.kept {
            Some((number, kept)) if *number == input => self.team.kept.source(kept, seat, part, dtype),
            _ => Source { dtype, ..Source::FLOATS },
        })
    }

    fn take_forgotten(&self, seat: &Seat) -> Vec<u32> {
        self.team.kept.take_forgotten(seat)
    }

    fn gather(&self, _: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result {
        let Some((operand, words)) = &self.task.inputs[input] else { return Ok(()) };
        let words = words.to_read()?;
        if let (Dtype::F32, Some(run)) = (operand.dtype, ranges.as_one()) {
            to.set(0, &words[operand.offset..][run]);
        } else {
            let copy = &mut self.team.staging.borrow_mut()[..to.length() as usize];
            Reader::new(*operand, &words).gather(ranges, copy);
            to.set(0, copy);
        }
        Ok(())
    }

    fn scatter(&self, _: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result {
        let (operand, words) = &self.task.output;
        let mut words = words.to_write()?;
        if let Some(run) = ranges.as_one() {
            from.get(0, &mut words[operand.offset..][run]);
        } else {
            let copy = &mut self.team.staging.borrow_mut()[..ranges.elements()];
            from.get(0, copy);
            Writer::new(*operand, &mut words).scatter(ranges, copy);
        }
        Ok(())
    }

    fn compute(&mut self, kernel: &mut dyn Kernel, part: Part) -> Result {
        self.task.with_operands(&mut self.misfits, &mut |inputs, output| kernel.compute(&part, inputs, output))
    }

    fn clear(&self) -> Result<bool> {
        self.task.output.1.clear_some()
    }

    fn checkpoint(&self, _: f64) -> Result {
        if self.done.is_pending() { Ok(()) } else { Err(stopped()) }
    }
}
