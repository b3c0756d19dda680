//! Cuts the work on a matrix among the threads of a team. With no team, each of these is one plain call.

use crate::matrix::Matrix;
use crate::vector::add_scaled;
use faer::MatMut;
use tilemul_team::{cuts, for_each, threads};

/// Reading or writing a value of a large matrix takes about as long as this many multiply-adds.
pub const WORK_OF_VALUE: u64 = 4;
/// A product takes other paths when it is narrower than this, and packing then costs as much as its sums.
pub const LEAST_COLS: usize = 24;
/// A sum that threads share has this many parts, however many threads there are.
pub const PARTS: usize = 8;

pub fn work_of(sizes: [usize; 3]) -> u64 {
    sizes.iter().map(|&size| size as u64).product()
}

/// Gives the work of one pass over some values.
pub fn pass(values: usize) -> u64 {
    WORK_OF_VALUE * values as u64
}

/// Cuts a matrix at some columns, and gives each block with the number of its first.
pub fn blocks(a: MatMut<f64>, ends: impl IntoIterator<Item = usize>) -> impl Iterator<Item = (usize, MatMut<f64>)> {
    ends.into_iter().scan((0, Some(a)), |(start, rest), end| {
        let (block, later) = rest.take()?.split_at_col_mut(end - *start);
        *rest = Some(later);
        Some((std::mem::replace(start, end), block))
    })
}

/// Runs a task on blocks of columns. With too few columns for the threads, the task is left to share its own products.
#[inline]
pub fn by_blocks(work: u64, a: MatMut<f64>, task: &(dyn Fn(usize, MatMut<f64>) + Sync)) {
    let threads = threads(work);
    if threads == 1 || 2 * a.ncols() < threads * LEAST_COLS {
        return task(0, a);
    }
    let ends = cuts(a.ncols(), threads, LEAST_COLS);
    for_each(work, blocks(a, ends), &|(first, block)| task(first, block));
}

/// Runs a task on stretches of a list that are whole numbers of `unit` long. It also gets the number of the first unit.
#[inline]
pub fn by_stretches<T: Send>(work: u64, values: &mut [T], unit: usize, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
    let threads = threads(work);
    if threads == 1 || values.is_empty() {
        return task(0, values);
    }
    let units = (values.len() / unit).div_ceil(threads);
    for_each(work, values.chunks_mut(units * unit).enumerate(), &|(index, stretch)| task(index * units, stretch));
}

/// Gives a function's value for each number under `count`. A thread that is alone needs no list of them.
#[inline(always)]
pub fn listed(work: u64, count: usize, value: impl Fn(usize) -> f64 + Sync) -> impl Iterator<Item = f64> {
    let shared = (threads(work) > 1).then(|| shared_list(work, count, &value));
    (0..count).map(move |at| shared.as_ref().map_or_else(|| value(at), |list| list[at]))
}

fn shared_list(work: u64, count: usize, value: &(dyn Fn(usize) -> f64 + Sync)) -> Vec<f64> {
    let mut list = vec![0.0; count];
    by_stretches(work, &mut list, 1, &|first, own| own.iter_mut().zip(first..).for_each(|(it, at)| *it = value(at)));
    list
}

/// Adds up a matrix for each of the `PARTS`, in their order.
#[inline(never)]
pub fn summed(work: u64, part: &(dyn Fn(usize) -> Matrix + Sync)) -> Matrix {
    let mut parts: [Matrix; PARTS] = Default::default();
    for_each(work, parts.iter_mut().enumerate(), &|(index, own)| *own = part(index));
    let [mut sum, others @ ..] = parts;
    others.iter().for_each(|other| add_scaled(&mut sum.values, 1.0, &other.values));
    sum
}

/// Gives the greatest of a function's values on stretches of a list, none of which is negative.
#[inline]
pub fn greatest(values: &[f64], of_stretch: fn(&[f64]) -> f64) -> f64 {
    let work = pass(values.len());
    let threads = threads(work);
    if threads == 1 {
        return of_stretch(values);
    }
    let stretches: Vec<_> = values.chunks(values.len().div_ceil(threads)).collect();
    shared_list(work, stretches.len(), &|index| of_stretch(stretches[index])).into_iter().fold(0.0, f64::max)
}
