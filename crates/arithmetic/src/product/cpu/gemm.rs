//! The general product: operands are packed into panels that fit the caches, and 3 × 12 sums stay in registers.
//!
//! Nine quads of sums, three of b and three of a are all the SIMD registers that V8 has on x86-64. Larger
//! tiles spill and run at half the speed, which is why this is not the crate matrixmultiply, with its 8 × 8.
//! ARM has twice as many, and so takes two panels of a at once.

use super::pack::{Patch, panel_steps};
use crate::product::{A, B, C, Term};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tilemul_core::error::Result;
use tilemul_core::layout::Layout;
use tilemul_core::memory::{Reader, zeroed};
use tilemul_core::simd::{F32x4, Quad, add, add_squared_difference, load, multiply_add, splat, store};

const ROWS: usize = 3;
const COL_QUADS: usize = 3;
pub const COLS: usize = 4 * COL_QUADS;
/// A panel of b stays in L1, and a block of each operand in L2.
pub const KC: usize = 256;
const MC: usize = 22 * ROWS;
const NC: usize = 44 * COLS;

/// Whether to keep 6 × 12 sums in registers. Both kernels give the same bits.
pub static IS_WIDE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// This is the room for packing, of at most 620 KiB. Clearing a new one is a tenth of a brief part's time.
    static PANELS: Cell<Vec<Quad>> = const { Cell::new(Vec::new()) };
}

type Sums = [[F32x4; COL_QUADS]; ROWS];

/// The zeros are written out, since a build for size would fill an array in memory, and leave it there.
#[inline(always)]
fn no_sums() -> Sums {
    let zero = splat(0.0);
    [[zero, zero, zero], [zero, zero, zero], [zero, zero, zero]]
}

#[inline(always)]
fn step(sums: &mut Sums, a: &Quad, b: &[Quad; COL_QUADS]) {
    step_by(sums, a, b, multiply_add);
}

#[inline(always)]
fn step_by(sums: &mut Sums, a: &Quad, b: &[Quad; COL_QUADS], add_term: impl Fn(F32x4, F32x4, F32x4) -> F32x4) {
    let b = [load(&b[0]), load(&b[1]), load(&b[2])];
    let [[s0, s1, s2], [s3, s4, s5], [s6, s7, s8]] = *sums;
    let first = splat(a[0]);
    sums[0] = [add_term(first, b[0], s0), add_term(first, b[1], s1), add_term(first, b[2], s2)];
    let second = splat(a[1]);
    sums[1] = [add_term(second, b[0], s3), add_term(second, b[1], s4), add_term(second, b[2], s5)];
    let third = splat(a[2]);
    sums[2] = [add_term(third, b[0], s6), add_term(third, b[1], s7), add_term(third, b[2], s8)];
}

/// Adds to the first `rows` × `cols` of `c`.
#[inline(always)]
fn add_sums(sums: Sums, c: &mut [f32], pitch: usize, rows: usize, cols: usize) {
    if rows < ROWS || cols < COLS {
        let [[a, b, d], [e, f, g], [h, i, j]] = sums;
        return add_edge(&[[a, b, d], [e, f, g], [h, i, j]], c, pitch, rows, cols);
    }
    let mut row = |at: usize, sums: [F32x4; COL_QUADS]| {
        let quads = c[at..at + COLS].as_chunks_mut().0;
        let mut add_quad = |index: usize| {
            let sum = add(load(&quads[index]), sums[index]);
            store(&mut quads[index], sum)
        };
        add_quad(0);
        add_quad(1);
        add_quad(2);
    };
    row(0, sums[0]);
    row(pitch, sums[1]);
    row(2 * pitch, sums[2]);
}

#[inline(never)]
fn add_edge(sums: &Sums, c: &mut [f32], pitch: usize, rows: usize, cols: usize) {
    for (row, sums) in sums.iter().enumerate().take(rows) {
        let sums: &[f32] = bytemuck::cast_slice(sums);
        c[row * pitch..][..cols.min(COLS)].iter_mut().zip(sums).for_each(|(value, sum)| *value += sum);
    }
}

// A function of its own tiers up after a few calls; wasm has no on-stack replacement.
#[inline(never)]
fn multiply_panels(
    a: &[Quad],
    b: &[[Quad; COL_QUADS]],
    c: &mut [f32],
    pitch: usize,
    [rows, cols, mut depth]: [usize; 3],
) {
    let mut sums = no_sums();
    // Without a branch between two steps, V8 would start the loads of both at once, and spill.
    for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
        step(&mut sums, &a[0], &b[0]);
        if depth == 1 {
            break;
        }
        step(&mut sums, &a[1], &b[1]);
        if depth == 2 {
            break;
        }
        step(&mut sums, &a[2], &b[2]);
        if depth == 3 {
            break;
        }
        step(&mut sums, &a[3], &b[3]);
        depth -= 4;
    }
    add_sums(sums, c, pitch, rows, cols);
}

/// `a` holds two panels.
#[inline(never)]
fn multiply_wide(a: &[Quad], b: &[[Quad; COL_QUADS]], c: &mut [f32], pitch: usize, [rows, cols, depth]: [usize; 3]) {
    let (mut upper, mut lower) = (no_sums(), no_sums());
    for ((first, second), b) in a[..depth].iter().zip(&a[panel_steps(depth)..]).zip(b) {
        step(&mut upper, first, b);
        step(&mut lower, second, b);
    }
    add_sums(upper, c, pitch, ROWS, cols);
    add_sums(lower, &mut c[ROWS * pitch..], pitch, rows - ROWS, cols);
}

#[inline(never)]
fn add_distances(a: &[Quad], b: &[[Quad; COL_QUADS]], c: &mut [f32], pitch: usize, [rows, cols, depth]: [usize; 3]) {
    let mut sums = no_sums();
    for (a, b) in a[..depth].iter().zip(b) {
        step_by(&mut sums, a, b, add_squared_difference);
    }
    add_sums(sums, c, pitch, rows, cols);
}

/// Adds to c.
pub fn accumulate(layout: &Layout, term: Term, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    let [m, n, k] = layout.mnk();
    let most_depth = panel_steps(k.size.min(KC));
    let a_quads = m.size.min(MC).div_ceil(ROWS) * most_depth;
    let (mut panels, quads) = (PANELS.take(), a_quads + n.size.min(NC).div_ceil(COLS) * COL_QUADS * most_depth);
    if panels.len() < quads {
        panels = zeroed(quads)?;
    }
    let (packed_a, packed_b) = panels.split_at_mut(a_quads);
    let mut spare = [0.0; 4 * KC];

    for batch in 0..layout.batches() {
        let origins = layout.origins(batch);
        for col in (0..n.size).step_by(NC) {
            let cols = NC.min(n.size - col);
            for first in (0..k.size).step_by(KC) {
                let depth = KC.min(k.size - first);
                let patch = |source, operand: usize, line_stride, line, lines| {
                    let start = origins[operand] + line * line_stride + first * k.strides[operand];
                    Patch { source, start, line_stride, depth_stride: k.strides[operand], lines, depth }
                };
                patch(b, B, n.strides[B], col, cols).pack(COL_QUADS, 4, packed_b, &mut spare);
                for row in (0..m.size).step_by(MC) {
                    let rows = MC.min(m.size - row);
                    patch(a, A, m.strides[A], row, rows).pack(1, ROWS, packed_a, &mut spare);
                    let corner = origins[C] + row * m.strides[C] + col;
                    macro_kernel(
                        term,
                        packed_a,
                        packed_b.as_chunks().0,
                        &mut c[corner..],
                        m.strides[C],
                        [rows, cols, depth],
                    );
                }
            }
        }
    }
    PANELS.set(panels);
    Ok(())
}

#[inline(never)]
fn macro_kernel(
    term: Term,
    a: &[Quad],
    b: &[[Quad; COL_QUADS]],
    c: &mut [f32],
    pitch: usize,
    [rows, cols, depth]: [usize; 3],
) {
    let (is_wide, steps) = (IS_WIDE.load(Relaxed), panel_steps(depth));
    for col in (0..cols).step_by(COLS) {
        let (b, mut row) = (&b[col / COLS * steps..][..steps], 0);
        while row < rows {
            let (a, c, sizes) =
                (&a[row / ROWS * steps..], &mut c[row * pitch + col..], [rows - row, cols - col, depth]);
            if term == Term::SquaredDifference {
                add_distances(a, b, c, pitch, sizes);
                row += ROWS;
            } else if is_wide && rows - row > ROWS {
                multiply_wide(a, b, c, pitch, sizes);
                row += 2 * ROWS;
            } else {
                multiply_panels(a, b, c, pitch, sizes);
                row += ROWS;
            }
        }
    }
}

/// Runs the kernel that `IS_WIDE` names for some tens of microseconds, so that it can be timed.
pub fn exercise() -> Result {
    const LINES: usize = 12;
    let mut panels: Vec<Quad> = zeroed((LINES + LINES / ROWS) * panel_steps(KC))?;
    let (c, panels) = panels.split_at_mut(LINES * LINES);
    for _ in 0..16 {
        macro_kernel(Term::Product, panels, panels.as_chunks().0, c.as_flattened_mut(), LINES, [LINES, LINES, KC]);
    }
    Ok(())
}
