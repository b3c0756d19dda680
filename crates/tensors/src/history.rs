//! Which completions each range of a storage rests on, so that a failure reaches the reads that depend on it
//! and no others.

use std::{collections::BTreeMap, ops::Range};
use tilemul_core::error::{Error, Result};
use tilemul_host::Completion;

/// Past this, completions are joined, which keeps a long chain of queued operations linear in time.
const MAX_CAUSES: usize = 8;

#[derive(Clone)]
struct Entry {
    elements: Range<usize>,
    causes: Vec<Completion>,
    /// This is a write whose values might not fit the dtype. Its error says which elements it has spoilt.
    conversion: Option<Completion>,
}

#[derive(Default)]
pub struct History {
    /// The entries do not overlap, and are kept by their ends. Most storages have just one, which is kept apart.
    entries: BTreeMap<usize, Entry>,
    only: Option<Entry>,
    /// This is the number of entries at which those that have succeeded are next cleared out.
    sweep_at: usize,
    /// Many entries as one, so that a table that is used after each new row is not gone through each time.
    summary: Option<Entry>,
    /// An error counts in rows of this many elements.
    pub row_length: usize,
}

/// A conversion, for some of the elements that it wrote.
pub struct Conversion {
    outcome: Completion,
    elements: Range<usize>,
    row_length: usize,
}

impl Conversion {
    fn judge(&self, outcome: Result, is_used: &dyn Fn(Range<usize>) -> bool) -> Result {
        let Err(error) = outcome else { return Ok(()) };
        let spoilt = overlap(error.elements.as_ref().unwrap_or(&self.elements), &self.elements);
        if spoilt.is_empty() || !is_used(spoilt) {
            return Ok(());
        }
        let Some(Range { start, end }) = error.elements else { return Err(error) };
        Err(match [start, end - 1].map(|element| element / self.row_length.max(1)) {
            [row, last] if row == last => Error::new(error.code, format_args!("{}, in row {row}", error.message)),
            [first, last] => Error::new(error.code, format_args!("{}, in rows {first} to {last}", error.message)),
        })
    }

    /// Fails if the conversion has spoilt some of its elements that `is_used`.
    pub async fn check(&self, is_used: &dyn Fn(Range<usize>) -> bool) -> Result {
        self.judge(self.outcome.wait().await, is_used)
    }

    fn into_cause(self) -> Completion {
        if self.outcome.is_pending() {
            return Completion::of(Box::pin(async move { self.check(&|_| true).await }));
        }
        Completion::settled(self.judge(self.outcome.so_far(), &|_| true))
    }
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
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
    fn overlapping(&self, elements: Range<usize>) -> impl Iterator<Item = &Entry> {
        let later = self.entries.range(elements.start + 1..).map(|(_, entry)| entry);
        self.only.iter().chain(later).take_while(move |entry| !overlap(&entry.elements, &elements).is_empty())
    }

    /// Gives the conversions that some elements rest on, unless those are known to have succeeded.
    pub fn conversions(&self, elements: Range<usize>) -> impl Iterator<Item = Conversion> {
        self.overlapping(elements.clone()).filter_map(move |entry| {
            let outcome = entry.conversion.clone().filter(|outcome| !outcome.has_succeeded())?;
            Some(Conversion { outcome, elements: overlap(&entry.elements, &elements), row_length: self.row_length })
        })
    }

    /// Adds what some elements rest on, apart from conversions.
    pub fn collect_others(&self, elements: Range<usize>, causes: &mut Vec<Completion>) {
        self.overlapping(elements).for_each(|entry| add(causes, &entry.causes));
    }

    fn add_entries(&self, elements: Range<usize>, causes: &mut Vec<Completion>) {
        self.collect_others(elements.clone(), causes);
        self.conversions(elements).for_each(|conversion| add(causes, &[conversion.into_cause()]));
    }

    pub fn collect(&mut self, elements: Range<usize>, causes: &mut Vec<Completion>) {
        if self.entries.is_empty() || self.overlapping(elements.clone()).nth(MAX_CAUSES).is_none() {
            return self.add_entries(elements, causes);
        }
        let is_inside = |summary: &Entry| overlap(&summary.elements, &elements) == summary.elements;
        let nothing = Entry { elements: elements.start..elements.start, causes: Vec::new(), conversion: None };
        let mut summary = self.summary.take().filter(is_inside).unwrap_or(nothing);
        self.add_entries(elements.start..summary.elements.start, &mut summary.causes);
        self.add_entries(summary.elements.end..elements.end, &mut summary.causes);
        join(&mut summary.causes);
        add(causes, &summary.causes);
        // It ends with the last entry, since the rows beyond may be written next.
        let last = self.overlapping(summary.elements.end..elements.end).last();
        let end = last.map_or(summary.elements.end, |last| last.elements.end.min(elements.end));
        self.summary = Some(Entry { elements: elements.start..end, ..summary });
    }

    fn insert(&mut self, entry: Entry) {
        if entry.elements.is_empty() || (entry.causes.is_empty() && entry.conversion.is_none()) {
            return;
        }
        if self.entries.is_empty() && self.only.is_none() {
            self.only = Some(entry);
            return;
        }
        for entry in self.only.take().into_iter().chain([entry]) {
            self.entries.insert(entry.elements.end, entry);
        }
    }

    pub fn overwrite(&mut self, elements: Range<usize>, mut causes: Vec<Completion>, conversion: Option<Completion>) {
        self.summary.take_if(|summary| !overlap(&summary.elements, &elements).is_empty());
        loop {
            let Some(end) = self.overlapping(elements.clone()).next().map(|entry| entry.elements.end) else { break };
            let Some(old) = self.only.take().or_else(|| self.entries.remove(&end)) else { break };
            for rest in [old.elements.start..elements.start, elements.end..end].into_iter().filter(|it| !it.is_empty())
            {
                self.insert(Entry { elements: rest, ..old.clone() });
            }
        }
        join(&mut causes);
        self.insert(Entry { elements, causes, conversion });
        if self.entries.len() > self.sweep_at.max(MAX_CAUSES) {
            for (_, entry) in std::mem::take(&mut self.entries) {
                if !entry.causes.iter().chain(&entry.conversion).all(Completion::has_succeeded) {
                    self.insert(entry);
                }
            }
            self.sweep_at = 2 * self.entries.len();
        }
    }
}
