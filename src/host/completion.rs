//! Whether some work succeeded: known later, and then for good.

use super::spawn;
use crate::core::error::Result;
use std::cell::{OnceCell, RefCell};
use std::task::{Poll, Waker};
use std::{future::poll_fn, pin::Pin, rc::Rc};

#[derive(Default)]
struct State {
    outcome: OnceCell<Result>,
    waiting: RefCell<Vec<Waker>>,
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

    /// Gives the first failure in the list, once those before it have succeeded.
    pub fn all(mut completions: Vec<Self>) -> Self {
        completions.retain(|completion| !completion.has_succeeded());
        if completions.len() <= 1 {
            return completions.pop().unwrap_or_else(|| Self::settled(Ok(())));
        }
        Self::of(Box::pin(async move {
            for completion in completions {
                completion.wait().await?;
            }
            Ok(())
        }))
    }

    /// The first outcome stands.
    pub fn settle(&self, outcome: Result) {
        let _ = self.0.outcome.set(outcome);
        self.0.waiting.take().into_iter().for_each(Waker::wake);
    }

    /// Takes the outcome of another.
    pub fn follow(&self, other: Self) {
        let completion = self.clone();
        spawn(Box::pin(async move { completion.settle(other.wait().await) }));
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
