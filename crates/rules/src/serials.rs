//! What a copy of the ring of breadcrumbs proves. Each submit writes its serial number to a slot of the ring.

use std::collections::VecDeque;

pub const SLOTS: usize = 256;
pub type Ring = [u32; SLOTS];
/// A check that fails is made again, so that its failure does not spread to earlier work, but not for ever.
const MAX_RETRIES: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serial(pub u32);

impl Serial {
    pub fn slot(self) -> usize {
        self.0 as usize % SLOTS
    }

    pub fn is_in(self, ring: &Ring) -> bool {
        ring[self.slot()] == self.0
    }

    /// The age is negative if this came after the other. Serial numbers wrap.
    fn age_at(self, other: Self) -> i32 {
        other.0.wrapping_sub(self.0) as i32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ran,
    Dropped,
    /// The ring could not be read in time.
    Unknown,
}

/// The submits that have yet to be proved, each with whatever awaits its verdict.
pub struct Serials<Proof> {
    last: Serial,
    last_check: Serial,
    unproven: VecDeque<(Serial, Proof)>,
    failed_checks: usize,
}

impl<Proof> Serials<Proof> {
    pub fn after(last: Serial) -> Self {
        Self { last, last_check: last, unproven: VecDeque::new(), failed_checks: 0 }
    }

    pub fn open(&mut self, proof: Proof) -> Serial {
        self.last.0 = self.last.0.wrapping_add(1);
        self.unproven.push_back((self.last, proof));
        self.last
    }

    /// Notes that the latest submit brings a copy of the ring back.
    pub fn start_check(&mut self) {
        self.last_check = self.last;
    }

    pub fn has_unproven(&self) -> bool {
        !self.unproven.is_empty()
    }

    /// Whether some submit came after the latest check.
    pub fn has_unchecked(&self) -> bool {
        self.last_check != self.last
    }

    /// The ring must be read well before a slot is used again.
    pub fn is_check_due(&self) -> bool {
        self.last_check.age_at(self.last) as usize >= SLOTS / 2
    }

    /// Takes the copy that submit `check` brought back, if it could be read. Returns whether to check again.
    pub fn judge(
        &mut self,
        check: Serial,
        ring: Option<&Ring>,
        can_retry: bool,
        settle: &mut dyn FnMut(&Proof, Verdict),
    ) -> bool {
        // A copy without the check's own serial number is stale, and says nothing of earlier work.
        let current = ring.filter(|ring| check.is_in(ring));
        self.failed_checks = if current.is_some() { 0 } else { self.failed_checks + 1 };
        let (gives_up, last) = (self.failed_checks > MAX_RETRIES || !can_retry, self.last);
        self.unproven.retain(|(serial, proof)| {
            let verdict = match current {
                _ if serial.age_at(check) < 0 => None,
                // One that has left the ring is for an earlier check, which is still under way.
                Some(_) if serial.age_at(check) >= SLOTS as i32 => None,
                Some(ring) => Some(if serial.is_in(ring) { Verdict::Ran } else { Verdict::Dropped }),
                // The check's own read-backs are as stale as its copy of the ring.
                None if *serial == check && ring.is_some() => Some(Verdict::Dropped),
                None => (gives_up || serial.age_at(last) >= SLOTS as i32 - 1).then_some(Verdict::Unknown),
            };
            verdict.inspect(|&verdict| settle(proof, verdict)).is_none()
        });
        if gives_up {
            self.failed_checks = 0;
        }
        current.is_none() && self.unproven.front().is_some_and(|(oldest, _)| oldest.age_at(check) >= 0)
    }
}
