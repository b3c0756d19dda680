//! How much of the GPU the tuner may take. All times are in milliseconds.

/// While the user's work runs, the tuner gets this much for each millisecond of that work.
pub const SHARE: f64 = 1.0 / 8.0;
/// The GPU counts as idle once the user has queued nothing for this long.
const IDLE: f64 = 100.0;
/// Without a cap, a long run of work would earn one long burst.
const MAX_CREDIT: f64 = 8.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    credit: f64,
    last_used: f64,
}

impl Allowance {
    /// Notes that the user is at work, and has queued this much more.
    pub fn earn(&mut self, user_time: f64, now: f64) {
        self.credit = (self.credit + user_time * SHARE).min(MAX_CREDIT);
        self.last_used = now;
    }

    pub fn is_idle(&self, now: f64) -> bool {
        now - self.last_used >= IDLE
    }

    /// Whether the tuner may start a step that should take `cost`.
    pub fn admits(&self, cost: f64, now: f64) -> bool {
        self.is_idle(now) || self.credit >= cost.min(MAX_CREDIT)
    }

    /// Time that the user did not want is free.
    pub fn spend(&mut self, time: f64, now: f64) {
        self.credit = if self.is_idle(now) { 0.0 } else { self.credit - time };
    }
}
