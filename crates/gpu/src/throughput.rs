//! Learns a GPU's speed from the user's own work. Until then a large operation is cut into submits that suit a phone,
//! and the tuner, whose samples wait behind that work, would find the GPU slow.

use crate::shared_profile::SharedProfile;
use std::{cell::Cell, rc::Rc};
use tilemul_host::{Completion, clock_tick, now, spawn};
use tilemul_kernel::profile::Kind;

pub struct Throughput {
    profile: Rc<SharedProfile>,
    /// Whether a batch has been cut short for its work since the last fence.
    pub is_wanted: Cell<bool>,
    /// These are the time of the first submit since the last fence, and the multiply-adds of all since.
    since_fence: Cell<Option<(f64, u64)>>,
}

impl Throughput {
    pub fn new(profile: Rc<SharedProfile>) -> Self {
        Self { profile, is_wanted: Cell::new(false), since_fence: Cell::new(None) }
    }

    pub fn note_submit(&self, work: u64) {
        let (start, earlier) = self.since_fence.get().unwrap_or_else(|| (now(), 0));
        self.since_fence.set(Some((start, earlier.saturating_add(work))));
    }

    /// The work cannot have begun before its submit, so the speed that this finds never errs high.
    pub fn note_fence(&self, fence: &Completion) {
        let is_wanted = self.is_wanted.take() && self.profile.get().kind != Kind::Emulated;
        let Some((start, work)) = self.since_fence.take().filter(|_| is_wanted) else { return };
        let (profile, fence) = (self.profile.clone(), fence.clone());
        spawn(Box::pin(async move {
            let speed = fence.wait().await.map_or(0.0, |()| work as f64 / (now() - start + clock_tick()));
            // Each change of the profile makes every plan anew, so a small gain is let go.
            if speed > 1.5 * profile.get().tuning.speed.unwrap_or(0.0) {
                profile.edit().note_speed(speed);
            }
        }));
    }
}
