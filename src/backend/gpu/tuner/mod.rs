//! Finds the fastest tile for each product in use, in the background.

mod explicit;
mod probe;
mod race;
mod saved;

use super::Gpu;
use crate::core::blocks::work;
use crate::core::error::{Result, error};
use crate::host::{Completion, spawn, unreferenced_sleep};
use crate::kernel::dispatch::Plan;
use crate::kernel::profile::Kind;
use crate::ops::matmul::Matmul;
use crate::ops::operation::{Operands, Operation};
use std::cell::{Cell, RefCell};
use std::{any::Any, rc::Rc};

/// Lets the call that prompted the tuner finish first.
const DELAY_MILLISECONDS: f64 = 50.0;
/// Older requests are dropped, and come again if their product does.
const MAX_REQUESTS: usize = 16;
/// A software GPU compiles for seconds on the page's own cores, so there a product must first have cost that much.
const EMULATED_LEAST_WORK: u64 = 1 << 30;

struct Request {
    key: u32,
    product: Matmul,
    operands: Operands,
    /// Of all its calls so far.
    work: u64,
}

#[derive(Default)]
pub struct Tuner {
    /// Newest last.
    requests: RefCell<Vec<Request>>,
    wants_speed: Cell<bool>,
    /// Pending while the background task runs.
    background: RefCell<Option<Completion>>,
    /// Pending until the last in line has had its turn. Two timings at once would spoil each other.
    last_turn: RefCell<Option<Completion>>,
    /// For tests that count the calls to WebGPU.
    pub paused: Cell<bool>,
}

struct Turn(Completion);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.settle(Ok(()));
    }
}

impl Gpu {
    /// Takes note of what a plan lacked.
    pub fn observe(self: &Rc<Self>, plan: &Plan, operation: &dyn Operation, operands: &Operands) {
        let (tuner, profile) = (&self.tuner, self.profile.borrow());
        let least_work = self.least_tuned_work();
        let mut is_due = profile.tuning.speed.is_none()
            && plan.dispatches.iter().any(|dispatch| dispatch.work > least_work.max(profile.limits.submit_work / 4));
        tuner.wants_speed.set(tuner.wants_speed.get() || is_due);
        if let (Some(key), Some(product)) = (plan.untuned, (operation as &dyn Any).downcast_ref::<Matmul>()) {
            let mut requests = tuner.requests.borrow_mut();
            let known = requests.iter().rposition(|request| request.key == key).map(|index| requests.remove(index));
            let mut request =
                known.unwrap_or_else(|| Request { key, product: product.clone(), operands: operands.clone(), work: 0 });
            request.work = request.work.saturating_add(work(&product.layout));
            is_due |= request.work > least_work;
            if requests.len() == MAX_REQUESTS {
                requests.remove(0);
            }
            requests.push(request);
        }
        if is_due && !tuner.paused.get() && !self.tuner_idle().is_pending() {
            let (gpu, background) = (self.clone(), Completion::default());
            tuner.background.replace(Some(background.clone()));
            spawn(Box::pin(async move {
                unreferenced_sleep(DELAY_MILLISECONDS).await;
                while gpu.tune_unasked().await {}
                background.settle(Ok(()));
            }));
        }
    }

    /// Ends when nothing is left to learn.
    pub fn tuner_idle(&self) -> Completion {
        self.tuner.background.borrow().clone().unwrap_or_else(|| Completion::settled(Ok(())))
    }

    fn least_tuned_work(&self) -> u64 {
        if self.profile.borrow().kind == Kind::Emulated { EMULATED_LEAST_WORK } else { 0 }
    }

    async fn take_turn(&self) -> Turn {
        let turn = Turn(Completion::default());
        if let Some(earlier) = self.tuner.last_turn.replace(Some(turn.0.clone())) {
            let _ = earlier.wait().await;
        }
        turn
    }

    fn may_tune(&self) -> Result {
        if self.is_closed.get() { Err(error!(Disposed, "the context has been disposed of")) } else { self.alive() }
    }

    fn next_request(&self, least_work: u64) -> Option<Request> {
        let (mut requests, profile) = (self.tuner.requests.borrow_mut(), self.profile.borrow());
        requests.retain(|request| profile.tuning.winner(request.key).is_none_or(|tile| !profile.fits(tile)));
        requests.iter().rposition(|request| request.work > least_work).map(|index| requests.remove(index))
    }

    /// Takes one step, and returns whether there was one. A failure costs the step and no more.
    async fn tune_unasked(self: &Rc<Self>) -> bool {
        let _turn = self.take_turn().await;
        let may_go_on = &|| self.may_tune();
        if may_go_on().is_err() || self.tuner.paused.get() {
            return false;
        }
        if self.tuner.wants_speed.take() {
            let _ = self.measure_speed(may_go_on).await;
        } else if let Some(request) = self.next_request(self.least_tuned_work()) {
            self.settle(&request, may_go_on).await;
        } else {
            return false;
        }
        true
    }
}
