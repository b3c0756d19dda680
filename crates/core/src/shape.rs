//! Shapes whose size is known to be within the library's limit, and NumPy's broadcasting.

use crate::error::{Result, error};
use arrayvec::ArrayVec;
use std::{fmt, ops::Deref};

/// This limit on what an operation takes keeps every element index and byte count inside 32 bits.
pub const MAX_ELEMENTS: usize = 1 << 29;
/// A table of bits reaches this many elements, which also fit 32 bits, before it reaches 2 GiB.
pub const MAX_STORED: usize = 4_000_000_000;
pub const MAX_RANK: usize = 8;

pub type Sizes = ArrayVec<usize, MAX_RANK>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(Sizes);

impl Shape {
    /// `name` is what an error calls the thing with this shape.
    pub fn new(name: &str, sizes: &[u64]) -> Result<Self> {
        Self::stored(name, sizes, MAX_ELEMENTS)
    }

    /// Gives the shape of a table, which in a narrow dtype may hold `most` elements.
    pub fn stored(name: &str, sizes: &[u64], most: usize) -> Result<Self> {
        if sizes.len() > MAX_RANK {
            return Err(error!(InvalidArgument, "{name} must have at most {MAX_RANK} axes, but has {}", sizes.len()));
        }
        let count = sizes.iter().fold(1u64, |count, &size| count.saturating_mul(size));
        if sizes.iter().chain([&count]).any(|&size| size > most as u64) {
            let shape = List(sizes);
            let why = match most {
                MAX_ELEMENTS => "2^29",
                MAX_STORED => "4e9",
                _ => "2 GiB",
            };
            return Err(error!(TooLarge, "{name} of shape {shape} is over the limit of {why} ({most} elements)"));
        }
        Ok(Self(sizes.iter().map(|&size| size as usize).collect()))
    }

    pub fn from_sizes(name: &str, sizes: &[usize]) -> Result<Self> {
        let is_small = sizes.iter().fold(count(sizes), |most, &size| most.max(size)) <= MAX_ELEMENTS;
        match Sizes::try_from(sizes) {
            Ok(sizes) if is_small => Ok(Self(sizes)),
            _ => Self::new(name, &sizes.iter().map(|&size| size as u64).collect::<Vec<_>>()),
        }
    }

    pub fn with_rows(&self, rows: usize) -> Self {
        let mut sizes = self.0.clone();
        sizes[0] = rows.min(sizes[0]);
        Self(sizes)
    }

    pub fn count(&self) -> usize {
        count(self)
    }

    /// A negative axis counts from the end. `method` is who asks.
    pub fn axis(&self, method: &str, axis: i64) -> Result<usize> {
        let rank = self.len() as i64;
        if rank == 0 {
            return Err(error!(ShapeMismatch, "{method}: the tensor must have at least 1 axis, but has shape []"));
        }
        if !(-rank..rank).contains(&axis) {
            let last = rank - 1;
            return Err(error!(
                InvalidArgument,
                "{method}: axis must be from -{rank} to {last} for shape {self}, but is {axis}"
            ));
        }
        Ok(axis.rem_euclid(rank) as usize)
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        List(self).fmt(f)
    }
}

/// Prints as `[2, 3]`.
pub struct List<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (index, size) in self.0.iter().enumerate() {
            write!(f, "{}{size}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str("]")
    }
}

/// The count saturates, since the other axes of an empty shape may multiply past any integer.
pub fn count(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// Gives the size of `sizes` on an axis of a shape of higher or equal `rank`, aligned at the end.
fn aligned(sizes: &[usize], rank: usize, axis: usize) -> usize {
    (axis + sizes.len()).checked_sub(rank).map_or(1, |own| sizes[own])
}

pub fn broadcast(one: &[usize], other: &[usize]) -> Option<Sizes> {
    let rank = one.len().max(other.len());
    (0..rank)
        .map(|axis| match (aligned(one, rank, axis), aligned(other, rank, axis)) {
            (1, size) | (size, 1) => Some(size),
            (size, same) => (size == same).then_some(size),
        })
        .collect()
}

/// The row-major stride of `sizes` on an axis of the shape it is broadcast to: 0 where it repeats.
pub fn stride(sizes: &[usize], rank: usize, axis: usize) -> usize {
    if aligned(sizes, rank, axis) == 1 { 0 } else { count(&sizes[axis + sizes.len() + 1 - rank..]) }
}
