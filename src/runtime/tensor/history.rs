//! Which completions each range of a storage rests on, so that a failure reaches the reads that depend on it
//! and no others.

use crate::host::Completion;
use std::ops::Range;

/// Past this, completions are joined, which keeps a long chain of queued operations linear in time.
const MAX_CAUSES: usize = 8;

#[derive(Clone)]
struct Entry {
    elements: Range<usize>,
    causes: Vec<Completion>,
}

#[derive(Default)]
pub struct History {
    /// In order, and apart.
    entries: Vec<Entry>,
    /// The number of entries at which those that have succeeded are next cleared out.
    sweep_at: usize,
    /// Many entries as one, so that a table that is used after each new row is not gone through each time.
    summary: Option<Entry>,
}

fn join(causes: &mut Vec<Completion>) {
    if let Some(failed) = causes.iter().find(|cause| cause.has_failed()) {
        *causes = vec![failed.clone()];
    } else if causes.len() > MAX_CAUSES {
        *causes = vec![Completion::all(std::mem::take(causes))];
    }
}

fn add(to: &mut Vec<Completion>, causes: &[Completion]) {
    for cause in causes {
        if !cause.has_succeeded() && !to.iter().rev().take(MAX_CAUSES).any(|known| known.is(cause)) {
            to.push(cause.clone());
        }
    }
}

impl History {
    fn overlapping(&self, elements: &Range<usize>) -> Range<usize> {
        let first = self.entries.partition_point(|entry| entry.elements.end <= elements.start);
        first..if elements.is_empty() {
            first
        } else {
            self.entries.partition_point(|entry| entry.elements.start < elements.end)
        }
    }

    fn add_entries(&self, elements: Range<usize>, to: &mut Vec<Completion>) {
        self.entries[self.overlapping(&elements)].iter().for_each(|entry| add(to, &entry.causes));
    }

    pub fn collect(&mut self, elements: Range<usize>, causes: &mut Vec<Completion>) {
        if self.overlapping(&elements).len() <= MAX_CAUSES {
            return self.add_entries(elements, causes);
        }
        let is_inside =
            |summary: &Entry| elements.start <= summary.elements.start && summary.elements.end <= elements.end;
        let nothing = Entry { elements: elements.start..elements.start, causes: Vec::new() };
        let mut summary = self.summary.take().filter(is_inside).unwrap_or(nothing);
        self.add_entries(elements.start..summary.elements.start, &mut summary.causes);
        self.add_entries(summary.elements.end..elements.end, &mut summary.causes);
        join(&mut summary.causes);
        add(causes, &summary.causes);
        // It ends with the last entry, since the rows beyond may be written next.
        let end = self.entries[self.overlapping(&elements).end - 1].elements.end.min(elements.end);
        self.summary = Some(Entry { elements: elements.start..end, ..summary });
    }

    pub fn overwrite(&mut self, elements: Range<usize>, mut causes: Vec<Completion>) {
        if elements.is_empty() || (self.entries.is_empty() && causes.is_empty()) {
            return;
        }
        self.summary.take_if(|summary| summary.elements.start < elements.end && elements.start < summary.elements.end);
        let mut replaced = self.overlapping(&elements);
        if !replaced.is_empty() {
            let last = &self.entries[replaced.end - 1];
            if last.elements.end > elements.end {
                let rest = Entry { elements: elements.end..last.elements.end, causes: last.causes.clone() };
                self.entries.insert(replaced.end, rest);
            }
            let first = &mut self.entries[replaced.start].elements;
            if first.start < elements.start {
                first.end = elements.start;
                replaced.start += 1;
            }
            self.entries.drain(replaced.clone());
        }
        join(&mut causes);
        if !causes.is_empty() {
            self.entries.insert(replaced.start, Entry { elements, causes });
        }
        if self.entries.len() > self.sweep_at.max(MAX_CAUSES) {
            self.entries.retain(|entry| !entry.causes.iter().all(Completion::has_succeeded));
            self.sweep_at = 2 * self.entries.len();
        }
    }
}
