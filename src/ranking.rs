//! The order of `topk`: largest first, NaN last, and of equal values the lower index first.

use std::{cmp::Reverse, collections::BinaryHeap};

const NAN_KEY: u32 = 1;
const ZERO_KEY: u32 = 1 << 31;

/// An integer in the order of the floats. `shaders/topk_entry.wgsl` makes the same.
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

/// The winners of successive rows.
#[derive(Default)]
pub struct Winners {
    pub values: Vec<f32>,
    pub indices: Vec<u32>,
}

impl Winners {
    pub fn push(&mut self, key: u32, index: u32) {
        self.values.push(value_of(key));
        self.indices.push(index);
    }
}

/// Keeps the best `k` of what one row offers.
pub struct Ranking {
    k: usize,
    kept: BinaryHeap<Reverse<u64>>,
}

impl Ranking {
    pub fn new(k: usize) -> Self {
        Self { k, kept: BinaryHeap::new() }
    }

    #[inline]
    pub fn offer(&mut self, key: u32, index: u32) {
        let entry = u64::from(key) << 32 | u64::from(!index);
        if self.kept.len() < self.k {
            self.kept.push(Reverse(entry));
        } else if let Some(mut worst) = self.kept.peek_mut()
            && entry > worst.0
        {
            worst.0 = entry;
        }
    }

    /// Ends the row, leaving the ranking empty for the next.
    pub fn finish_row(&mut self, winners: &mut Winners) {
        let start = winners.values.len();
        while let Some(Reverse(entry)) = self.kept.pop() {
            winners.push((entry >> 32) as u32, !(entry as u32));
        }
        winners.values[start..].reverse();
        winners.indices[start..].reverse();
    }
}
