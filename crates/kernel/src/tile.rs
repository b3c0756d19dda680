//! The part of a product that one workgroup computes.

/// How a workgroup comes by its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Staging {
    /// Operands go through workgroup memory, and this many steps of k are written out in the shader.
    Shared { unrolled: usize },
    /// Each invocation reads its own operands.
    Registers,
    /// Each invocation reads its own operands, for one quad of sums and one step of k at a time.
    Plain,
}

/// Only sizes for which the kernels are right can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    group: [usize; 3],
    invocation: [usize; 2],
    staging: Staging,
}

impl Tile {
    /// Takes m, n and k of a workgroup, and m and n of an invocation.
    pub const fn new(group: [usize; 3], invocation: [usize; 2], staging: Staging) -> Option<Self> {
        let (tile, [m, n, k], [own_m, own_n]) = (Self { group, invocation, staging }, group, invocation);
        let few_rows = own_m == if matches!(staging, Staging::Registers) { 2 } else { 1 };
        let whole_quads = (own_m.is_multiple_of(4) || few_rows) && m.is_multiple_of(4) && own_n.is_multiple_of(4);
        if m * n * k == 0 || !whole_quads || !m.is_multiple_of(own_m) || !n.is_multiple_of(own_n) {
            return None;
        }
        let is_valid = match staging {
            Staging::Shared { unrolled } => {
                k.is_multiple_of(unrolled) && tile.loads_evenly(m, 1) && tile.loads_evenly(n, 1)
            }
            Staging::Registers => k == 4,
            Staging::Plain => k == 1 && own_m == 1 && own_n == 4,
        };
        if is_valid { Some(tile) } else { None }
    }

    /// Whether the invocations can share out a slice of so many lines, when each load takes `width` steps of k.
    pub const fn loads_evenly(self, lines: usize, width: usize) -> bool {
        let (lanes, quads) = (self.lanes(), lines / 4);
        lanes.is_multiple_of(quads) && self.group[2].is_multiple_of(lanes / quads * width)
    }

    /// Gives the invocations that share each quad of lines as they load it: `wanted` or more, if a slice allows.
    pub fn sharers(self, lines: usize, wanted: usize) -> usize {
        let least = self.lanes() / (lines / 4);
        let divides = self.lanes().is_multiple_of(wanted) && self.group[2].is_multiple_of(wanted);
        if divides && wanted.is_multiple_of(least) { wanted } else { least }
    }

    pub const fn lanes(self) -> usize {
        self.group[0] / self.invocation[0] * (self.group[1] / self.invocation[1])
    }

    /// Gives an upper bound, which includes the padding of `shaders/matmul/panel.wgsl`.
    pub fn workgroup_bytes(self) -> usize {
        let [m, n, k] = self.group;
        let panel = |lines: usize| 16 * k * (lines / 4 + (2 * lines / self.lanes()).max(1));
        if let Staging::Shared { .. } = self.staging { panel(m) + panel(n) } else { 0 }
    }

    pub fn group(self) -> [usize; 3] {
        self.group
    }

    pub fn invocation(self) -> [usize; 2] {
        self.invocation
    }

    pub fn staging(self) -> Staging {
        self.staging
    }

    pub fn name(self) -> String {
        let ([m, n, k], [own_m, own_n]) = (self.group, self.invocation);
        let kind = match self.staging {
            Staging::Shared { unrolled } if unrolled < k => "-rolled",
            Staging::Shared { .. } => "",
            Staging::Registers => "-registers",
            Staging::Plain => "-plain",
        };
        format!("tiled-{m}x{n}x{k}-{own_m}x{own_n}{kind}")
    }
}
