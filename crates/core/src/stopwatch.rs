//! Times a call that may be far shorter than a tick of the clock, by repeating it from one tick to another.

/// Enough to make the error of one call at each end small.
const TICKS: usize = 4;
/// This is long enough for any clock that pages commonly have.
const ENOUGH_MILLISECONDS: f64 = 8.0;
/// A clock that stands still for this many calls is taken for stopped.
const MAX_CALLS: usize = 5000;

pub struct Stopwatch {
    /// These are the clock's reading when the count began, and when it last moved.
    start: f64,
    latest: f64,
    ticks: usize,
    calls: usize,
}

#[derive(Debug, PartialEq)]
pub enum Lap {
    Again,
    /// Each call took this many milliseconds.
    Done(f64),
    Stopped,
}

impl Stopwatch {
    pub fn start(now: f64) -> Self {
        Self { start: now, latest: now, ticks: 0, calls: 0 }
    }

    /// The caller takes a lap after each call.
    pub fn lap(&mut self, now: f64) -> Lap {
        self.calls += 1;
        if now <= self.latest {
            return if self.calls < MAX_CALLS { Lap::Again } else { Lap::Stopped };
        }
        let is_long = self.ticks > 0 || self.calls == 1;
        if self.ticks == TICKS || (is_long && now - self.start >= ENOUGH_MILLISECONDS) {
            return Lap::Done((now - self.start) / self.calls as f64);
        }
        // The first tick came at an unknown time after the start, so the count begins there.
        if self.ticks == 0 {
            (self.start, self.calls) = (now, 0);
        }
        (self.latest, self.ticks) = (now, self.ticks + 1);
        Lap::Again
    }
}
