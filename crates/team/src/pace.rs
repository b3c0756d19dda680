//! Notices when sharing loses time, as it does with more threads than free cores. Helpers that poll then take the
//! leader's core, and one that is paused in the middle of a task holds up the rest.

use std::time::{Duration, Instant};

/// Waking a thread takes longer than less work than this, so that pays only while helpers poll.
const LEAST_CROWDED_WORK: u64 = 1 << 23;
/// Not even a fast core does more multiply-adds than this in a microsecond.
const MOST_SPEED: u64 = 16_000;
/// Past gains make up for a loss of up to this long, so that one mishap changes nothing.
const MOST_CREDIT: Duration = Duration::from_millis(4);
/// The team stays crowded for this many times the loss, which bounds the share of time that is lost so.
const PATIENCE: u32 = 16;
const FORGIVENESS: u32 = 4;
const LONGEST_CROWDING: Duration = Duration::from_secs(2);
/// After crowding, the team may lose this much while its helpers wake.
const FIRST_CREDIT: Duration = Duration::from_micros(500);

pub struct Pace {
    credit: Duration,
    /// This is how long the last crowding was to last, less what gains have taken off since. The next adds to it.
    patience: Duration,
    /// Until then no thread polls, and only loops of this much work are shared.
    crowding: Option<(Instant, u64)>,
}

impl Pace {
    pub const NEW: Self = Self { credit: FIRST_CREDIT, patience: Duration::ZERO, crowding: None };

    pub fn is_crowded(&self) -> bool {
        self.crowding.is_some()
    }

    pub fn crowded_for(&self) -> Duration {
        self.crowding.map_or(Duration::ZERO, |(end, _)| end.saturating_duration_since(Instant::now()))
    }

    pub fn allows(&mut self, work: u64) -> bool {
        self.crowding.take_if(|(end, _)| Instant::now() >= *end);
        self.crowding.is_none_or(|(_, least)| work >= least)
    }

    /// Takes how long a shared loop took, and how long one thread would have taken at the best pace that any had.
    pub fn record(&mut self, work: u64, taken: Duration, alone: Duration) {
        let alone = alone.max(Duration::from_micros(work / MOST_SPEED));
        if let Some(credit) = (self.credit + alone).checked_sub(taken) {
            self.credit = credit.min(MOST_CREDIT);
            self.patience = self.patience.saturating_sub(FORGIVENESS * alone.saturating_sub(taken));
            return;
        }
        let patience = LONGEST_CROWDING.min(self.patience + PATIENCE * (taken - alone));
        let least = if self.is_crowded() { 2 * work } else { LEAST_CROWDED_WORK };
        *self = Self { credit: FIRST_CREDIT, patience, crowding: Some((Instant::now() + patience, least)) };
    }
}
