//! Which completions each range of a storage rests on, so that a failure reaches the reads that depend on it
//! and no others.

use crate::host::Completion;
use std::ops::Range;

/// Past these, completions are joined, which keeps a long chain of queued operations linear in time.
const MAX_CAUSES: usize = 8;
const MAX_ENTRIES: usize = 64;

#[derive(Default)]
pub struct History(Vec<(Range<usize>, Completion)>);

impl History {
    pub fn collect(&self, elements: &Range<usize>, causes: &mut Vec<Completion>) {
        for (range, completion) in &self.0 {
            let overlaps = range.start.max(elements.start) < range.end.min(elements.end);
            if overlaps && !completion.has_succeeded() && !causes.iter().any(|known| known.is(completion)) {
                causes.push(completion.clone());
            }
        }
    }

    pub fn overwrite(&mut self, elements: Range<usize>, mut causes: Vec<Completion>) {
        if self.0.is_empty() && causes.is_empty() {
            return;
        }
        for (range, completion) in std::mem::take(&mut self.0) {
            for rest in [range.start..range.end.min(elements.start), range.start.max(elements.end)..range.end] {
                if !rest.is_empty() && !completion.has_succeeded() {
                    self.0.push((rest, completion.clone()));
                }
            }
        }
        if self.0.len() > MAX_ENTRIES {
            self.join_pending();
        }
        if let Some(failed) = causes.iter().find(|completion| completion.has_failed()) {
            causes = vec![failed.clone()];
        } else if causes.len() > MAX_CAUSES {
            causes = vec![Completion::all(causes)];
        }
        self.0.extend(causes.into_iter().map(|completion| (elements.clone(), completion)));
    }

    /// Only neighbours are joined, so that no row that was left alone comes to depend on a write.
    fn join_pending(&mut self) {
        self.0.dedup_by(|(next, next_completion), (range, completion)| {
            let joins =
                (next.start == range.end || next == range) && completion.is_pending() && next_completion.is_pending();
            if joins {
                range.end = next.end;
                if !completion.is(next_completion) {
                    *completion = Completion::all(vec![completion.clone(), next_completion.clone()]);
                }
            }
            joins
        });
    }
}
