//! The ways to compute a product.

use super::tile::Tile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Simple,
    /// For a few rows or columns. `team` invocations share each sum.
    Gemv {
        team: usize,
    },
    Tiled(Tile),
    /// On tensor cores.
    Mma,
}

impl Method {
    pub fn name(self) -> String {
        match self {
            Self::Simple => "simple".into(),
            Self::Gemv { team } => format!("thin-{team}"),
            Self::Tiled(tile) => format!("tiled-{}x{}", tile.group()[0], tile.group()[1]),
            Self::Mma => "tensor-cores".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub method: Method,
    /// The parts that k is cut into, to fill the device.
    pub splits: usize,
}

impl Choice {
    pub fn split_length(self, depth: usize) -> usize {
        depth.div_ceil(self.splits).next_multiple_of(Tile::MAX_DEPTH)
    }
}
