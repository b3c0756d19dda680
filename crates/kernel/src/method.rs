//! The ways to compute a product, by which tests and the benchmark force one.

use crate::tile::Tile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Simple,
    /// This serves a few rows or columns. `team` invocations share each sum.
    Gemv {
        team: usize,
    },
    Tiled(Tile),
    /// This uses tensor cores.
    Mma,
    /// This serves a few rows, with weights in a block format.
    BlockGemv {
        team: usize,
    },
    /// This uses 8-bit dot products.
    Integer,
}

impl Method {
    pub fn name(self) -> String {
        match self {
            Self::Simple => "simple".into(),
            Self::Gemv { team } => format!("thin-{team}"),
            Self::Tiled(tile) => tile.name(),
            Self::Mma => "tensor-cores".into(),
            Self::BlockGemv { team } => format!("blocks-{team}"),
            Self::Integer => "integer".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub method: Method,
    /// k is cut into this many splits, to fill the device.
    pub splits: usize,
}
