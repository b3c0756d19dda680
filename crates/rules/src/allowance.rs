//! How much of the GPU the tuner may take. All times are in milliseconds.

/// While the user is at work, the tuner gets this share of the time. A share of the GPU's time on that work would
/// never add up to a race for small operations, whose default tiles are the slowest.
pub const SHARE: f64 = 1.0 / 10.0;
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
    /// Notes that the user has queued more work.
    pub fn earn(&mut self, now: f64) {
        if !self.is_idle(now) {
            self.credit = (self.credit + (now - self.last_used) * SHARE).min(MAX_CREDIT);
        }
        self.last_used = now;
    }

    /// Notes that the user waits for a shader, which the tuner's own shaders would delay.
    pub fn hold(&mut self, now: f64) {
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
