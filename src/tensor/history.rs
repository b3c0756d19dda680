//! Which verdicts each range of a storage rests on, so that a failure reaches the reads that depend on it
//! and no others.

use crate::host::Verdict;
use std::ops::Range;

/// Past these, verdicts are joined, which keeps a long chain of queued operations linear in time.
const MAX_CAUSES: usize = 8;
const MAX_ENTRIES: usize = 64;

#[derive(Default)]
pub struct History(Vec<(Range<usize>, Verdict)>);

impl History {
    pub fn collect(&self, elements: &Range<usize>, causes: &mut Vec<Verdict>) {
        for (range, verdict) in &self.0 {
            let overlaps = range.start.max(elements.start) < range.end.min(elements.end);
            if overlaps && !verdict.has_succeeded() && !causes.iter().any(|known| known.is(verdict)) {
                causes.push(verdict.clone());
            }
        }
    }

    pub fn overwrite(&mut self, elements: Range<usize>, mut causes: Vec<Verdict>) {
        for (range, verdict) in std::mem::take(&mut self.0) {
            for rest in [range.start..range.end.min(elements.start), range.start.max(elements.end)..range.end] {
                if !rest.is_empty() && !verdict.has_succeeded() {
                    self.0.push((rest, verdict.clone()));
                }
            }
        }
        if self.0.len() > MAX_ENTRIES {
            self.join_pending();
        }
        if let Some(failed) = causes.iter().find(|verdict| verdict.has_failed()) {
            causes = vec![failed.clone()];
        } else if causes.len() > MAX_CAUSES {
            causes = vec![Verdict::all(causes)];
        }
        self.0.extend(causes.into_iter().map(|verdict| (elements.clone(), verdict)));
    }

    /// Only neighbours are joined, so that no row that was left alone comes to depend on a write.
    fn join_pending(&mut self) {
        self.0.dedup_by(|(next, next_verdict), (range, verdict)| {
            let joins = (next.start == range.end || next == range) && verdict.is_pending() && next_verdict.is_pending();
            if joins {
                range.end = next.end;
                if !verdict.is(next_verdict) {
                    *verdict = Verdict::all(vec![verdict.clone(), next_verdict.clone()]);
                }
            }
            joins
        });
    }
}
