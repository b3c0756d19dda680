//! Which thread takes which tile.

use std::ops::Range;

/// Tiles are either all on one pile that every worker draws from, or dealt out to a pile for each thread. The last of
/// those is the calling thread's.
pub struct Tiles {
    piles: Vec<Range<usize>>,
    abandoned: Vec<usize>,
}

impl Tiles {
    pub fn pooled(count: usize) -> Self {
        Self::dealt(count, 1)
    }

    /// The same tiles always go to the same seat. The calling thread also copies for the others, so it gets the fewest.
    pub fn dealt(count: usize, threads: usize) -> Self {
        let start = |seat: usize| seat * (count / threads) + seat.min(count % threads);
        Self { piles: (0..threads).map(|seat| start(seat)..start(seat + 1)).collect(), abandoned: Vec::new() }
    }

    pub fn are_dealt(&self) -> bool {
        self.piles.len() > 1
    }

    pub fn is_empty(&self) -> bool {
        self.abandoned.is_empty() && self.piles.iter().all(Range::is_empty)
    }

    pub fn has_any_for(&self, seat: usize) -> bool {
        if self.are_dealt() { seat + 1 < self.piles.len() && !self.piles[seat].is_empty() } else { !self.is_empty() }
    }

    pub fn take_for(&mut self, seat: usize) -> Option<usize> {
        if self.are_dealt() { self.piles[seat].next() } else { self.take_own() }
    }

    /// Once its own pile is empty, the calling thread takes from the end of the largest.
    pub fn take_own(&mut self) -> Option<usize> {
        let own = self.abandoned.pop().or_else(|| self.piles.last_mut()?.next());
        own.or_else(|| self.piles.iter_mut().max_by_key(|pile| pile.len())?.next_back())
    }

    /// Returns false if the tile has been given back already.
    pub fn give_back(&mut self, tile: usize) -> bool {
        let is_new = !self.abandoned.contains(&tile);
        self.abandoned.extend(is_new.then_some(tile));
        is_new
    }
}
