//! Solves a square system in f32 by LU with partial pivoting. `tilemul/linalg` refines its solutions in f64.
//!
//! A system is one tensor of [size + 1 + width, size]: the matrix or its factors, then a row of the rows that each was
//! swapped with, and then the right-hand sides as a row-major [size, width]. The result is the same with the factors
//! and the solutions.

use crate::operation::{KnownAnswer, Operands, Operation};
use std::{ops::Range, rc::Rc};
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{Axis, Layout};
use tilemul_core::{memory::required, partition::Partition, shape::Shape};
use tilemul_kernel::dispatch::{Dispatch, Mode, Plan, Resource};
use tilemul_kernel::profile::{Limits, Profile};
use tilemul_kernel::{shaders, uniform::uniform};

const BLOCK: usize = 32;

#[derive(Clone, Copy, Hash)]
pub struct Lu {
    size: usize,
    width: usize,
    is_factored: bool,
    /// A definite matrix needs no swaps.
    is_definite: bool,
}

uniform! {
    struct Params {
        offset: u32, size: u32, corner: u32,
        target_start: u32, target_pitch: u32, target_width: u32,
        top: u32, bottom: u32,
        is_upper: u32, is_definite: u32,
    }
}

impl Lu {
    /// The system must be f32, and fit one binding.
    pub fn new(system: &Shape, is_factored: bool, is_definite: bool, limits: &Limits) -> Result<Self> {
        match **system {
            _ if system.count() > limits.window_bytes() / 4 => Err(error!(TooLarge, "lu: {system} fits no binding")),
            [rows, size] if size.is_multiple_of(BLOCK) && rows > size + 1 && (rows - size) % 4 == 1 => {
                Ok(Self { size, width: rows - size - 1, is_factored, is_definite })
            }
            _ => Err(error!(ShapeMismatch, "lu: {system} is not a system of whole blocks and quads")),
        }
    }

    fn count(self) -> usize {
        (self.size + 1 + self.width) * self.size
    }

    fn solve(self, system: &mut [f32]) {
        let Self { size, width, .. } = self;
        let (a, rest) = system.split_at_mut(size * size);
        let (pivots, x) = rest.split_at_mut(size);
        let column = |a: &[f32], col: usize| -> Vec<f32> { a[col..].iter().step_by(size).copied().collect() };
        for step in (0..size).filter(|_| !self.is_factored) {
            let values = column(a, step);
            let last = if self.is_definite { step } else { size - 1 };
            let best =
                (step..=last).fold(step, |best, row| if values[row].abs() > values[best].abs() { row } else { best });
            pivots[step] = best as f32;
            // A swap leaves the columns of earlier blocks alone.
            (step / BLOCK * BLOCK..size).for_each(|col| a.swap(step * size + col, best * size + col));
            if self.is_definite {
                a[step * size + step] = values[step].max(0.0);
            }
            eliminate(&column(a, step), step, step + 1..size, a, step + 1..size);
        }
        for block in (0..size).step_by(BLOCK).map(|corner| corner..corner + BLOCK) {
            for row in block.clone() {
                let other = (pivots[row] as usize).min(size - 1);
                (0..width).for_each(|col| x.swap(row * width + col, other * width + col));
            }
            block.for_each(|step| eliminate(&column(a, step), step, step + 1..size, x, 0..width));
        }
        for step in (0..size).rev() {
            let mut multipliers = column(a, step);
            multipliers[step] = 1.0;
            eliminate(&multipliers, step, 0..step, x, 0..width);
        }
    }
}

/// Divides a row of the target by its pivot, and takes multiples of it off other rows.
fn eliminate(multipliers: &[f32], step: usize, rows: Range<usize>, target: &mut [f32], cols: Range<usize>) {
    let pitch = target.len() / multipliers.len();
    for col in cols {
        target[step * pitch + col] /= multipliers[step];
        rows.clone().for_each(|row| target[row * pitch + col] -= multipliers[row] * target[step * pitch + col]);
    }
}

impl Operation for Lu {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        let Self { size, width, .. } = *self;
        let mut plan = Elementwise::copy(self.count()).plan(operands, gpu);
        let mut push = |kernel, groups, work: usize, params: Params| {
            let mut dispatch = Dispatch::new(kernel, groups, work as u64);
            let bytes = operands.output.bytes_in(0, 0..self.count());
            let offset = dispatch.bind_range("values", Resource::Output, Mode::Write, bytes) / 16;
            dispatch.set_params(&Params { offset, size: size as u32, is_definite: self.is_definite.into(), ..params });
            plan.push(dispatch);
        };
        let corners = (0..size).step_by(BLOCK);
        let factoring = corners.clone().filter(|_| !self.is_factored).map(|corner| (corner, true, false));
        let forward = corners.clone().map(|corner| (corner, false, false));
        for (corner, is_factoring, is_upper) in
            factoring.chain(forward).chain(corners.rev().map(|it| (it, false, true)))
        {
            let next = corner + BLOCK;
            let target = if is_factoring { [next, size, size - next] } else { [size * (size + 1), width, width] };
            let [target_start, target_pitch, target_width] = target.map(|values| values as u32 / 4);
            let params = Params {
                corner: corner as u32,
                target_start,
                target_pitch,
                target_width,
                is_upper: is_upper.into(),
                ..Params::default()
            };
            let cols = target[2];
            if is_factoring {
                push(&shaders::LU_PANEL, 1, BLOCK * BLOCK * (size - corner), params);
            }
            if cols == 0 {
                continue;
            }
            push(&shaders::LU_TRIANGLE, cols.div_ceil(16), BLOCK * BLOCK * cols, params);
            let rows = if is_upper { 0..corner } else { next..size };
            let most_blocks = (gpu.limits.submit_work / (BLOCK * BLOCK * cols) as u64).clamp(1, size as u64) as usize;
            for top in rows.clone().step_by(most_blocks * BLOCK) {
                let height = (rows.end - top).min(most_blocks * BLOCK);
                let params = Params { top: top as u32, bottom: (top + height) as u32, ..params };
                push(&shaders::LU_UPDATE, height / BLOCK * cols.div_ceil(128), height * BLOCK * cols, params);
            }
        }
        plan
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        let case = Self { size: 2 * BLOCK, width: 4, is_factored: false, is_definite: false };
        let mut check = KnownAnswer::new("lu", Rc::new(case), operands.resized(&|_, _| [0, case.count()]), gpu);
        // Equal candidates for a pivot would leave the choice open. Rounding grows with the condition number.
        check.samples[0].is_fine = true;
        check.tolerance = 1e-2;
        vec![check]
    }

    fn cost(&self) -> u64 {
        self.count() as u64 * self.size as u64
    }

    fn cpu_parts(&self, _: Threads) -> CpuParts<'_> {
        let whole = Partition::grown(Layout::new(vec![Axis::UNIT; 3], &[true]), &[], &|_| true);
        CpuParts::unshared(whole, |_, inputs, output| {
            let system = &mut output.floats()[..self.count()];
            required(inputs, 0).copy(0, 1, system);
            self.solve(system);
            Ok(())
        })
    }
}
