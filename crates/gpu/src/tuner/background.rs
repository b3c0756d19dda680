//! Decides what is tuned, and when.

use super::device_speed::{Benchmark, measure_speed, measure_tiles};
use super::pacer::{Checkpoint, Pacer, wait};
use super::probe::Bench;
use super::race::{Request, settle};
use crate::launcher::Launcher;
use crate::shared_profile::SharedProfile;
use crate::substitutes::Substitutes;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tilemul_core::error::{Result, stopped};
use tilemul_host::{Completion, Pending, now, spawn, unreferenced_sleep};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::Kind;
use tilemul_kernel::tiles;
use tilemul_ops::operation::{Operands, Operation};

const POLL_MILLISECONDS: f64 = 50.0;
/// Past this, `tune` leaves the requests that are still waiting to the background.
const EXPLICIT_MILLISECONDS: f64 = 2000.0;
/// Older requests are dropped, and come again if their operation does.
const MAX_REQUESTS: usize = 16;
/// A software GPU compiles for seconds on the page's own cores, so there an operation must first have cost that much.
const EMULATED_LEAST_WORK: u64 = 1 << 30;
/// A provisional winner is nearly as fast as the final one, so a busy program is spared the heats for this long.
const HEATS_DELAY_MILLISECONDS: f64 = 1000.0;

pub struct Tuner {
    launcher: Rc<Launcher>,
    profile: Rc<SharedProfile>,
    substitutes: Rc<Substitutes>,
    benchmark: Benchmark,
    pacer: Pacer,
    /// The newest request is last.
    requests: RefCell<Vec<Request>>,
    /// These have a provisional winner, and wait until every request has one.
    provisional: RefCell<Vec<Request>>,
    heats_are_due: Cell<f64>,
    has_measured_speed: Cell<bool>,
    /// This is pending while the background task runs.
    background: RefCell<Completion>,
    /// This is pending until the last in line has had its turn. Two timings at once would spoil each other.
    last_turn: RefCell<Completion>,
}

/// The right to time something. It passes on when this is dropped and all earlier turns have ended.
struct Turn {
    earlier: Completion,
    own: Completion,
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.own.follow(self.earlier.clone());
    }
}

impl Tuner {
    pub fn new(launcher: Rc<Launcher>, substitutes: Rc<Substitutes>, benchmark: Benchmark) -> Rc<Self> {
        let [background, last_turn] = [(); 2].map(|()| RefCell::new(Completion::settled(Ok(()))));
        Rc::new(Self {
            profile: launcher.submitter.profile.clone(),
            pacer: Pacer::new(launcher.submitter.clone()),
            launcher,
            substitutes,
            benchmark,
            requests: RefCell::default(),
            provisional: RefCell::default(),
            heats_are_due: Cell::new(0.0),
            has_measured_speed: Cell::new(false),
            background,
            last_turn,
        })
    }

    /// Takes note of the user's work, and of what its plan lacked.
    pub fn observe(self: &Rc<Self>, plan: &Plan, operation: &dyn Operation, operands: &Operands) {
        self.pacer.note_user_work();
        let Some((key, tunable)) = plan.untuned.zip(operation.tunable()) else { return };
        let mut requests = self.requests.borrow_mut();
        let known = requests.iter().rposition(|request| request.key == key).map(|index| requests.remove(index));
        // The request needs a copy of the operation, whose tile each race sets anew.
        let new = || Request { key, operation: tunable.with_tile(tiles::QUICK), operands: operands.clone(), work: 0 };
        let mut request = known.unwrap_or_else(new);
        request.work = request.work.saturating_add(plan.work());
        let is_due = request.work > self.least_tuned_work();
        if requests.len() == MAX_REQUESTS {
            requests.remove(0);
        }
        requests.push(request);
        if is_due && !self.profile.get().is_paused && !self.background.borrow().is_pending() {
            let (tuner, background) = (self.clone(), Completion::default());
            self.background.replace(background.clone());
            spawn(Box::pin(async move {
                tuner.substitutes.lull().await;
                while tuner.take_step().await {
                    while tuner.has_only_early_heats() {
                        unreferenced_sleep(POLL_MILLISECONDS).await;
                    }
                }
                background.settle(Ok(()));
            }));
        }
    }

    /// Ends when nothing is left to learn.
    pub fn idle(&self) -> Completion {
        self.background.borrow().clone()
    }

    fn least_tuned_work(&self) -> u64 {
        if self.profile.get().kind == Kind::Emulated { EMULATED_LEAST_WORK } else { 0 }
    }

    async fn take_turn(&self, checkpoint: Checkpoint<'_>) -> Result<Turn> {
        let own = Completion::default();
        let turn = Turn { earlier: self.last_turn.replace(own.clone()), own };
        wait(&turn.earlier, checkpoint).await?.map(|()| turn)
    }

    /// Takes the request that has cost the user most.
    fn next_request(&self, least_work: u64) -> Option<Request> {
        let (mut requests, profile) = (self.requests.borrow_mut(), self.profile.get());
        requests.retain(|request| profile.winner(request.key).is_none());
        let dearest = (0..requests.len()).max_by_key(|&index| requests[index].work);
        let due = dearest.filter(|&index| requests[index].work > least_work).map(|index| requests.remove(index));
        due.or_else(|| self.provisional.borrow_mut().pop())
    }

    fn has_only_early_heats(&self) -> bool {
        let has_winner = |request: &Request| self.profile.get().winner(request.key).is_some();
        now() < self.heats_are_due.get()
            && !self.pacer.has_gpu_to_itself()
            && self.requests.borrow().iter().all(has_winner)
    }

    fn bench<'a>(&'a self, checkpoint: Checkpoint<'a>) -> Bench<'a> {
        Bench { launcher: &self.launcher, pacer: &self.pacer, checkpoint }
    }

    /// Returns whether there was a step to take. A failure costs the step and no more.
    async fn take_step(&self) -> bool {
        let checkpoint = || if self.profile.get().is_paused { Err(stopped()) } else { self.pacer.may_go_on() };
        let Ok(_turn) = self.take_turn(&checkpoint).await else { return false };
        let Some(request) = self.next_request(self.least_tuned_work()) else { return false };
        // A profile from `tune` has the speed already.
        if !self.has_measured_speed.get() && self.profile.get().tuning.cores.is_none() {
            self.has_measured_speed.set(measure_speed(self.bench(&checkpoint), self.benchmark).await.is_ok());
        }
        if settle(self.bench(&checkpoint), &request).await {
            self.provisional.borrow_mut().push(request);
            self.heats_are_due.set(now() + HEATS_DELAY_MILLISECONDS);
        }
        true
    }

    /// Measures the device now, so that a shape starts on a good tile before it has been timed. `progress` is told
    /// the fraction done, and an error from it stops the work.
    /// The future is boxed, since an `async fn` would be compiled again in the crate that calls it.
    pub fn tune<'a>(&'a self, progress: &'a dyn Fn(f64) -> Result) -> Pending<'a> {
        Box::pin(async {
            self.pacer.explicit_calls.update(|calls| calls + 1);
            let outcome = self.tune_in_turn(progress).await;
            self.pacer.explicit_calls.update(|calls| calls - 1);
            outcome
        })
    }

    async fn tune_in_turn(&self, progress: &dyn Fn(f64) -> Result) -> Result {
        let deadline = now() + EXPLICIT_MILLISECONDS;
        let at = |done| move || self.pacer.may_go_on().and_then(|()| progress(done));
        let _turn = self.take_turn(&at(0.0)).await?;
        measure_speed(self.bench(&at(0.0)), self.benchmark).await?;
        measure_tiles([self.bench(&at(0.1)), self.bench(&at(0.4))], self.benchmark).await?;
        while now() < deadline
            && let Some(request) = self.next_request(0)
        {
            settle(self.bench(&at(0.8)), &request).await;
        }
        at(0.9)()
    }
}
