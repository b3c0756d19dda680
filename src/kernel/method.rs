//! The ways to compute a product, by which tests and the benchmark force one.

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
    /// For a few rows, and weights in a block format.
    Runs {
        team: usize,
    },
    /// With 8-bit dot products.
    Integer,
}

impl Method {
    pub fn name(self) -> String {
        match self {
            Self::Simple => "simple".into(),
            Self::Gemv { team } => format!("thin-{team}"),
            Self::Tiled(tile) => tile.name(),
            Self::Mma => "tensor-cores".into(),
            Self::Runs { team } => format!("blocks-{team}"),
            Self::Integer => "integer".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub method: Method,
    /// The parts that k is cut into, to fill the device.
    pub splits: usize,
}
