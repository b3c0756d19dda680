//! Whether some work succeeded: known later, and then for good.

use crate::spawn;
use std::cell::{OnceCell, RefCell};
use std::task::{Poll, Waker};
use std::{future::poll_fn, pin::Pin, rc::Rc};
use tilemul_core::error::Result;
use tilemul_rules::flight::Event;

#[derive(Default)]
struct State {
    outcome: OnceCell<Result>,
    waiting: RefCell<Vec<Waker>>,
    /// These are the completions that wait for this one, each with those that it waits for next, last first.
    followers: RefCell<Vec<(Completion, Vec<Completion>)>>,
}

/// A chain of followers that never settles may be too long to drop by recursion.
impl Drop for State {
    fn drop(&mut self) {
        let followers = self.followers.get_mut();
        while let Some((follower, rest)) = followers.pop() {
            let orphans = rest.into_iter().chain([follower]).filter_map(|it| Rc::into_inner(it.0));
            orphans.for_each(|state| followers.append(&mut state.followers.take()));
        }
    }
}

/// A completion is pending by default.
#[derive(Clone, Default)]
pub struct Completion(Rc<State>);

impl Completion {
    pub fn settled(outcome: Result) -> Self {
        let completion = Self::default();
        completion.settle(outcome);
        completion
    }

    pub fn of(work: Pin<Box<dyn Future<Output = Result>>>) -> Self {
        let completion = Self::default();
        let handle = completion.clone();
        spawn(Box::pin(async move { handle.settle(work.await) }));
        completion
    }

    /// Gives the first failure in the list, once those before it have succeeded. It needs no task, so a loop that never
    /// yields leaves none behind.
    pub fn all(mut completions: Vec<Self>) -> Self {
        completions.retain(|completion| !completion.has_succeeded());
        if completions.len() == 1 {
            return completions.remove(0);
        }
        let all = Self::default();
        completions.reverse();
        all.wait_for(completions).into_iter().for_each(|outcome| all.settle(outcome));
        all
    }

    /// Gives the outcome of some completions, last first, or else follows the first that is pending.
    fn wait_for(&self, mut rest: Vec<Self>) -> Option<Result> {
        while let Some(next) = rest.pop() {
            if next.is_pending() {
                next.0.followers.borrow_mut().push((self.clone(), rest));
                return None;
            }
            if next.has_failed() {
                return Some(next.so_far());
            }
        }
        Some(Ok(()))
    }

    /// The first outcome stands.
    pub fn settle(&self, outcome: Result) {
        // A list stands in for recursion, since a chain of followers may be as long as a queue.
        let mut due = Vec::new();
        let mut next = Some((self.clone(), outcome));
        while let Some((completion, outcome)) = next {
            let _ = completion.0.outcome.set(outcome);
            completion.0.waiting.take().into_iter().for_each(Waker::wake);
            for (follower, mut rest) in completion.0.followers.take() {
                rest.push(completion.clone());
                due.extend(follower.wait_for(rest).map(|outcome| (follower, outcome)));
            }
            next = due.pop();
        }
    }

    /// Takes the outcome of another.
    pub fn follow(&self, other: Self) {
        self.wait_for(vec![other]).into_iter().for_each(|outcome| self.settle(outcome));
    }

    pub fn is_pending(&self) -> bool {
        self.0.outcome.get().is_none()
    }

    pub fn has_succeeded(&self) -> bool {
        self.0.outcome.get().is_some_and(Result::is_ok)
    }

    /// Gives an error only if one is known by now.
    pub fn so_far(&self) -> Result {
        self.0.outcome.get().cloned().unwrap_or(Ok(()))
    }

    pub fn has_failed(&self) -> bool {
        self.0.outcome.get().is_some_and(Result::is_err)
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn wait(&self) -> impl Future<Output = Result> {
        poll_fn(|context| match self.0.outcome.get() {
            Some(outcome) => Poll::Ready(outcome.clone()),
            None => {
                self.0.waiting.borrow_mut().push(context.waker().clone());
                Poll::Pending
            }
        })
    }
}

impl Event for Completion {
    fn is_pending(&self) -> bool {
        Completion::is_pending(self)
    }
}
