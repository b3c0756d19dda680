//! Long operations, and whatever touches their tensors after them, wait here and run in order while the page goes on.

use super::task::{Task, Team};
use super::words::Words;
use std::cell::{Cell, RefCell};
use std::{collections::VecDeque, ops::Range, rc::Rc, rc::Weak};
use tilemul_core::error::{Result, stopped};
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{Completion, HostArray, TimeSlice, Workers, spawn};

/// A loop that never lets the queue run is made to wait for it after this many steps.
const MAX_STEPS: usize = 1 << 14;

/// An operation that costs more than this many multiply-adds would hold up the page.
pub const BRIEF_COST: u64 = 1 << 25;
/// A read copies this many words between two chances for the page.
pub const READ_WORDS: usize = 1 << 19;

pub enum Step {
    Compute(Task),
    Clear(Rc<Words>),
    /// The array is gone once nobody waits for it.
    Read(Rc<Words>, Range<usize>, Weak<HostArray>),
}

/// Copies up to `most` words of a read, from the `done`th on.
fn read(from: &Words, range: &Range<usize>, to: &Weak<HostArray>, done: usize, most: usize) -> Result {
    let (values, count) = (from.to_read()?, most.min(range.len() - done));
    let place = CopyRanges::contiguous(done, count);
    to.upgrade().map_or(Ok(()), |to| to.scatter(&place, &values[range.start + done..][..count]))
}

impl Step {
    fn at_once(&self) -> Result {
        match self {
            Self::Compute(task) => task.at_once()?,
            Self::Clear(words) => words.to_read().map(drop),
            Self::Read(from, range, to) => read(from, range, to, 0, usize::MAX),
        }
    }

    /// Stops if `done` is settled meanwhile.
    async fn giving_way(&self, team: &Team, done: &Completion) -> Result {
        let mut words_read = 0;
        loop {
            let slice = TimeSlice::start().await;
            match self {
                _ if !done.is_pending() => return Ok(()),
                Self::Compute(task) if task.cost > BRIEF_COST || task.may_share(team) => {
                    drop(slice);
                    return task.in_parts(team, done).await;
                }
                Self::Clear(words) if words.clear_some()? => {}
                Self::Read(from, range, to) if words_read < range.len() => {
                    read(from, range, to, words_read, READ_WORDS)?;
                    words_read += READ_WORDS;
                }
                Self::Read(..) => return Ok(()),
                _ => return self.at_once(),
            }
        }
    }

    fn is_wanted(&self) -> bool {
        match self {
            Self::Compute(task) => task.is_result_held(),
            Self::Clear(words) => Rc::strong_count(words) > 1,
            Self::Read(.., to) => to.strong_count() > 0,
        }
    }
}

pub struct Queue {
    pub team: Team,
    /// A step stays at the front while it runs.
    steps: RefCell<VecDeque<(Rc<Step>, Completion)>>,
    is_running: Cell<bool>,
    /// Whether a read has been given up, so that steps may be left that only it needed.
    pub has_garbage: Cell<bool>,
}

impl Queue {
    pub fn new(workers: Option<Workers>) -> Rc<Self> {
        Rc::new(Self {
            team: Team::new(workers),
            steps: RefCell::default(),
            is_running: Cell::new(false),
            has_garbage: Cell::new(false),
        })
    }

    pub fn push(self: &Rc<Self>, step: Step) -> Completion {
        if self.steps.borrow().len() >= MAX_STEPS {
            self.finish();
        }
        let done = Completion::default();
        self.steps.borrow_mut().push_back((Rc::new(step), done.clone()));
        if !self.is_running.replace(true) {
            spawn(Box::pin(self.clone().work_through()));
        }
        done
    }

    /// Gives the completion of the last step, unless the queue is empty.
    pub fn last(&self) -> Option<Completion> {
        self.steps.borrow().back().map(|(_, done)| done.clone())
    }

    /// Drops the steps whose results nobody can see, from the last, since each may be all that holds an earlier one's.
    fn sweep(&self) {
        let (mut kept, mut dropped) = (VecDeque::new(), Vec::<Completion>::new());
        for (step, done) in self.steps.take().into_iter().rev() {
            if step.is_wanted() {
                // A `sync` may be waiting for a dropped step, and for all before it.
                dropped.drain(..).for_each(|later| later.follow(done.clone()));
                kept.push_front((step, done));
            } else {
                dropped.push(done);
            }
        }
        dropped.iter().for_each(|done| done.settle(Ok(())));
        self.steps.replace(kept);
    }

    async fn work_through(self: Rc<Self>) {
        loop {
            if self.has_garbage.take() {
                self.sweep();
            }
            let Some((step, done)) = self.steps.borrow().front().cloned() else { break };
            let outcome = step.giving_way(&self.team, &done).await;
            if done.is_pending() {
                self.steps.borrow_mut().pop_front();
                done.settle(outcome);
            }
        }
        self.is_running.set(false);
    }

    /// Runs everything before it returns, to free the memory that it holds. An operation under way starts again.
    pub fn finish(&self) {
        for (step, done) in self.steps.take() {
            done.settle(step.at_once());
        }
    }

    pub fn abandon(&self) {
        for (_, done) in self.steps.take() {
            done.settle(Err(stopped()));
        }
    }
}
