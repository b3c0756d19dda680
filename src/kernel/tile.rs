//! The part of a product that one workgroup of `shaders/matmul/tiled.wgsl` computes.

use super::dispatch::LANES;

const DEFAULT_WORKGROUP_BYTES: usize = 16384;

/// Only sizes for which the kernel is right, and fits every device, can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    group: [usize; 3],
    invocation: [usize; 2],
}

impl Tile {
    /// Parts of a split k start on a multiple of this, and so on a whole slice of any tile.
    pub const MAX_DEPTH: usize = 32;

    /// Takes m, n and k of a workgroup, and m and n of an invocation.
    pub const fn new(group: [usize; 3], invocation: [usize; 2]) -> Option<Self> {
        let ([m, n, k], [own_m, own_n]) = (group, invocation);
        if m == 0 || n == 0 || !Self::MAX_DEPTH.is_multiple_of(k) {
            return None;
        }
        let whole_quads = own_m.is_multiple_of(4) && own_n.is_multiple_of(4);
        if !whole_quads || !m.is_multiple_of(own_m) || !n.is_multiple_of(own_n) {
            return None;
        }
        // Every invocation loads as many quads of a slice as the others.
        let lanes = m / own_m * (n / own_n);
        let loads_evenly = (m / 4 * k).is_multiple_of(lanes) && (n / 4 * k).is_multiple_of(lanes);
        let fits = lanes <= LANES && (m + n + 8) * k * 4 <= DEFAULT_WORKGROUP_BYTES;
        if loads_evenly && fits { Some(Self { group, invocation }) } else { None }
    }

    pub fn group(self) -> [usize; 3] {
        self.group
    }

    pub fn invocation(self) -> [usize; 2] {
        self.invocation
    }
}
