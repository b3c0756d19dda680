//! The f64 product: operands are packed into panels that fit the caches, and a tile of sums stays in registers.

use crate::pair::{self, Pair};
use std::cell::RefCell;

/// A tile's sums and one step's operands take all the SIMD registers that V8 has on x86-64.
pub const ROWS: usize = 3;
const PAIRS: usize = 3;
pub const COLS: usize = 2 * PAIRS;
/// A panel of b stays in L1, and a block of each operand in L2. src/js/linalg/product.ts cuts k at multiples of `KC`.
const KC: usize = 256;
const MC: usize = 16 * ROWS;
const NC: usize = 44 * COLS;
const RUNS: usize = 8;

#[derive(Clone, Copy)]
pub struct Strided {
    pub start: *mut f64,
    /// For an input, the second is along k.
    pub strides: [isize; 2],
}

// SAFETY: threads only read the inputs, and each writes its own tile of the result.
unsafe impl Sync for Strided {}

impl Strided {
    pub(crate) fn at(self, line: usize, step: usize) -> Self {
        let offset = line as isize * self.strides[0] + step as isize * self.strides[1];
        Self { start: self.start.wrapping_offset(offset), ..self }
    }
}

type Panels<const WIDTH: usize> = Vec<[f64; WIDTH]>;

thread_local! {
    static PANELS: RefCell<(Panels<ROWS>, Panels<COLS>)> =
        RefCell::new((vec![[0.0; ROWS]; MC / ROWS * KC], vec![[0.0; COLS]; NC / COLS * KC]));
}

/// Writes [panel][step][`WIDTH` lines]. The last panel is filled up with its last line, whose extra sums are dropped.
#[inline(never)]
unsafe fn pack<const WIDTH: usize>(source: Strided, lines: usize, depth: usize, panels: &mut [[f64; WIDTH]]) {
    let whole = if source.strides[0] == 1 { lines / WIDTH } else { 0 };
    // These lines lie side by side, so a few steps at a time are read in long runs.
    for steps in (0..depth).step_by(RUNS).map(|first| first..depth.min(first + RUNS)) {
        for (index, panel) in panels.chunks_mut(depth).take(whole).enumerate() {
            let mut from = source.at(index * WIDTH, steps.start).start;
            for place in &mut panel[steps.clone()] {
                // SAFETY: each line and step is inside the source.
                *place = unsafe { *from.cast() };
                from = from.wrapping_offset(source.strides[1]);
            }
        }
    }
    for (first, panel) in (0..lines).step_by(WIDTH).zip(panels.chunks_mut(depth)).skip(whole) {
        let starts: [_; WIDTH] = std::array::from_fn(|line| source.at((first + line).min(lines - 1), 0).start);
        let offsets = (0..).map(|step| step * source.strides[1]);
        // SAFETY: as above.
        panel.iter_mut().zip(offsets).for_each(|(place, at)| *place = starts.map(|start| unsafe { *start.offset(at) }));
    }
}

type Sums = [[Pair; PAIRS]; ROWS];

#[inline(always)]
fn step(sums: &mut Sums, a: &[f64; ROWS], b: &[f64; COLS]) {
    // SAFETY: the two types have one size.
    let b = unsafe { std::ptr::from_ref(b).cast::<[Pair; PAIRS]>().read_unaligned() };
    for (sums, &a) in sums.iter_mut().zip(a) {
        sums.iter_mut().zip(b).for_each(|(sum, b)| *sum = pair::mul_add(pair::splat(a), b, *sum));
    }
}

// A function of its own tiers up after a few calls; wasm has no on-stack replacement.
#[inline(never)]
unsafe fn multiply_panels(a: &[[f64; ROWS]], b: &[[f64; COLS]], c: Strided, sizes: [usize; 2], scale: f64) {
    let mut sums: Sums = [[pair::splat(0.0); PAIRS]; ROWS];
    a.iter().zip(b).for_each(|(a, b)| step(&mut sums, a, b));
    // SAFETY: the caller vouches for c.
    unsafe { add_sums(sums, c, sizes, scale) }
}

/// Reads the lines of a where they lie. Past its last line, that one is repeated.
#[inline(never)]
unsafe fn multiply_lines(a: Strided, b: &[[f64; COLS]], c: Strided, sizes: [usize; 2], scale: f64) {
    let mut sums: Sums = [[pair::splat(0.0); PAIRS]; ROWS];
    let mut places: [_; ROWS] = std::array::from_fn(|line| a.at(line.min(sizes[0] - 1), 0).start);
    // SAFETY: the caller vouches for a and c.
    unsafe {
        for b in b {
            step(&mut sums, &places.map(|place| *place), b);
            places = places.map(|place| place.wrapping_offset(a.strides[1]));
        }
        add_sums(sums, c, sizes, scale)
    }
}

#[inline(always)]
unsafe fn add_sums(sums: Sums, c: Strided, [rows, cols]: [usize; 2], scale: f64) {
    let sums = sums.map(|row| row.map(|sum| pair::mul(sum, pair::splat(scale))));
    // SAFETY: only the first `rows` × `cols` of c are touched.
    unsafe {
        if rows >= ROWS && cols >= COLS && c.strides[1] == 1 {
            for (row, sums) in sums.into_iter().enumerate() {
                for (index, sum) in sums.into_iter().enumerate() {
                    let place = c.at(row, 0).start.cast::<Pair>().add(index);
                    place.write_unaligned(pair::add(place.read_unaligned(), sum));
                }
            }
            return;
        }
        for (row, sums) in std::mem::transmute::<Sums, [[f64; COLS]; ROWS]>(sums).iter().enumerate().take(rows) {
            sums.iter().enumerate().take(cols).for_each(|(col, sum)| *c.at(row, col).start += sum);
        }
    }
}

/// This is `multiply_add` on one thread.
#[inline(never)]
pub unsafe fn multiply_tile([m, n, k]: [usize; 3], c: Strided, keeps_c: bool, scale: f64, a: Strided, b: Strided) {
    // SAFETY: every block lies within the sizes, for which the caller vouches.
    PANELS.with_borrow_mut(|(packed_a, packed_b)| unsafe {
        if !keeps_c {
            (0..m).for_each(|row| (0..n).for_each(|col| *c.at(row, col).start = 0.0));
        }
        // With one panel of b, each value of a is used once, so packing it would cost more than its sums.
        if (1..=COLS).contains(&n) {
            for first in (0..k).step_by(packed_b.len()) {
                let depth = packed_b.len().min(k - first);
                pack(b.at(0, first), n, depth, packed_b);
                for top in (0..m).step_by(ROWS) {
                    for (b, step) in packed_b[..depth].chunks(KC).zip((first..).step_by(KC)) {
                        multiply_lines(a.at(top, step), b, c.at(top, 0), [m - top, n], scale);
                    }
                }
            }
            return;
        }
        for left in (0..n).step_by(NC) {
            for first in (0..k).step_by(KC) {
                let (cols, depth) = (NC.min(n - left), KC.min(k - first));
                pack(b.at(left, first), cols, depth, packed_b);
                for top in (0..m).step_by(MC) {
                    let rows = MC.min(m - top);
                    pack(a.at(top, first), rows, depth, packed_a);
                    for (col, b) in (0..cols).step_by(COLS).zip(packed_b.chunks(depth)) {
                        for (row, a) in (0..rows).step_by(ROWS).zip(packed_a.chunks(depth)) {
                            multiply_panels(a, b, c.at(top + row, left + col), [rows - row, cols - col], scale);
                        }
                    }
                }
            }
        }
    });
}
