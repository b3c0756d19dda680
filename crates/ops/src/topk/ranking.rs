//! The order of `topk`: largest first, NaN last, and of equal values the lower index first.

use std::{cmp::Reverse, collections::BinaryHeap};
use tilemul_core::error::Result;
use tilemul_core::memory::reserved;

const NAN_KEY: u32 = 1;
const ZERO_KEY: u32 = 1 << 31;

/// A key and an index.
pub type Entry = [u32; 2];

/// This entry stands for no value, and ranks below any.
pub const PADDING: Entry = [0, u32::MAX];

/// Gives an integer in the order of the floats. `shaders/topk/entry.wgsl` makes the same.
pub fn key_of(value: f32) -> u32 {
    let size = value.abs().to_bits();
    match value {
        _ if value.is_nan() => NAN_KEY,
        ..0.0 => ZERO_KEY - size,
        _ => ZERO_KEY + size,
    }
}

pub fn value_of(key: u32) -> f32 {
    match key {
        NAN_KEY => f32::NAN,
        ZERO_KEY.. => f32::from_bits(key - ZERO_KEY),
        _ => -f32::from_bits(ZERO_KEY - key),
    }
}

/// A ranking keeps the best `k` of what one row offers.
pub struct Ranking {
    k: usize,
    kept: BinaryHeap<Reverse<u64>>,
}

impl Ranking {
    pub fn new(k: usize) -> Result<Self> {
        Ok(Self { k, kept: reserved(k)?.into() })
    }

    #[inline]
    pub fn offer(&mut self, [key, index]: Entry) {
        let entry = u64::from(key) << 32 | u64::from(!index);
        if self.kept.len() < self.k {
            self.kept.push(Reverse(entry));
        } else if let Some(mut worst) = self.kept.peek_mut()
            && entry > worst.0
        {
            worst.0 = entry;
        }
    }

    /// Gives a value that a later one must be over to be kept, once there is such a value.
    #[inline]
    pub fn bar(&self) -> Option<f32> {
        let key = (self.kept.peek().filter(|_| self.kept.len() == self.k)?.0 >> 32) as u32;
        (key > NAN_KEY).then(|| value_of(key))
    }

    /// Removes the worst entries, and leaves them best first. Taking all leaves it empty for the next row.
    pub fn take_worst(&mut self, entries: &mut [Entry]) {
        for (place, Reverse(entry)) in entries.iter_mut().rev().zip(std::iter::from_fn(|| self.kept.pop())) {
            *place = [(entry >> 32) as u32, !(entry as u32)];
        }
    }
}
