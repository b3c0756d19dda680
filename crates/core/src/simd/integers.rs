//! Exact sums over signed bytes, and counts of bits.

use super::{F32x4, add_integers, dot_shorts, splat, sub_shorts, widen_bytes};
use crate::error::Result;
use crate::memory::zeroed;

/// The sums of so many sixteens fit 32 bits.
const STRETCH: usize = 1 << 11;

/// Signed bytes as 16-bit integers, for a query that meets many rows.
pub struct Widened {
    sixteens: Vec<[F32x4; 2]>,
    rest: [u8; 16],
}

impl Widened {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let (whole, last) = bytes.as_chunks();
        let mut widened = Self { sixteens: zeroed(whole.len())?, rest: [0; 16] };
        widened.sixteens.iter_mut().zip(whole).for_each(|(wide, bytes)| *wide = widen_bytes(bytes));
        widened.rest[..last.len()].copy_from_slice(last);
        Ok(widened)
    }

    /// `terms` takes eight of these values and eight of a row's, and gives what they add to each sum.
    #[inline(always)]
    fn sums<const COUNT: usize>(&self, row: &[u8], terms: impl Fn(F32x4, F32x4) -> [F32x4; COUNT]) -> [i64; COUNT] {
        let (whole, last) = row.as_chunks();
        let add = |sums: &mut [F32x4; COUNT], [own_low, own_high]: [F32x4; 2], bytes: &[u8; 16]| {
            let [low, high] = widen_bytes(bytes);
            let [low, high] = [terms(own_low, low), terms(own_high, high)];
            (0..COUNT).for_each(|at| sums[at] = add_integers(sums[at], add_integers(low[at], high[at])));
        };
        let mut totals = [0; COUNT];
        let mut start = 0;
        loop {
            let end = whole.len().min(start + STRETCH);
            let mut sums = [splat(0.0); COUNT];
            for (&own, bytes) in self.sixteens[start..end].iter().zip(&whole[start..end]) {
                add(&mut sums, own, bytes);
            }
            let mut padded = [0; 16];
            if end == whole.len() && !last.is_empty() {
                padded[..last.len()].copy_from_slice(last);
                add(&mut sums, widen_bytes(&self.rest), &padded);
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                let [a, b, c, d]: [i32; 4] = bytemuck::cast(sum);
                *total += i64::from(a + b) + i64::from(c + d);
            }
            if end == whole.len() {
                return totals;
            }
            start = end;
        }
    }
}

#[inline]
pub fn dot(query: &Widened, row: &[u8]) -> i64 {
    query.sums(row, |own, other| [dot_shorts(own, other)])[0]
}

/// Also gives the sum of the row's squares.
#[inline]
pub fn dot_and_squares(query: &Widened, row: &[u8]) -> [i64; 2] {
    query.sums(row, |own, other| [dot_shorts(own, other), dot_shorts(other, other)])
}

#[inline]
pub fn squared_distance(query: &Widened, row: &[u8]) -> i64 {
    query.sums(row, |own, other| [dot_shorts(sub_shorts(own, other), sub_shorts(own, other))])[0]
}

/// Counts, for each of some rows that lie back to back, the bits in which it differs from the query.
#[inline(never)]
pub fn differing_bits(query: &[u8], mut rows: &[u8], counts: &mut [f32]) {
    let (own_chunks, own_rest) = query.as_chunks::<16>();
    for count in counts {
        let row;
        (row, rows) = rows.split_at(query.len());
        let (chunks, rest) = row.as_chunks::<16>();
        let mut sum = 0;
        for (own, other) in own_chunks.iter().zip(chunks) {
            sum += (u128::from_le_bytes(*own) ^ u128::from_le_bytes(*other)).count_ones();
        }
        for (own, other) in own_rest.iter().zip(rest) {
            sum += (own ^ other).count_ones();
        }
        *count = sum as i32 as f32;
    }
}
