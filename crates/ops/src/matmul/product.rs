//! A product, with how a GPU is to run it.

use std::ops::Deref;
use tilemul_arithmetic::product::Product;
use tilemul_kernel::{method::Method, tile::Tile};

/// The kernel for block formats takes up to this many rows.
pub const BLOCK_GEMV_ROWS: usize = 16;

/// The families of kernels. Within one, all add in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Simple,
    Tiled,
    /// `team` invocations share each sum.
    Gemv {
        team: usize,
        transposed: bool,
        dot: bool,
    },
    Mma,
    /// This serves a few rows, with weights in a block format. It is `transposed` if the weights are `A`.
    BlockGemv {
        team: usize,
        transposed: bool,
    },
    /// Many rows, rounded to 8 bits, and such weights.
    Integer {
        transposed: bool,
    },
}

impl Order {
    /// `tile` is for a tiled order.
    pub fn method(self, tile: Tile) -> Method {
        match self {
            Self::Simple => Method::Simple,
            Self::Tiled => Method::Tiled(tile),
            Self::Gemv { team, .. } => Method::Gemv { team },
            Self::Mma => Method::Mma,
            Self::BlockGemv { team, .. } => Method::BlockGemv { team },
            Self::Integer { .. } => Method::Integer,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    pub order: Order,
    /// A part's k is cut into parts of this length, to fill the device.
    pub split_length: usize,
}

impl Schedule {
    pub fn whole(order: Order) -> Self {
        Self { order, split_length: usize::MAX }
    }

    pub fn splits(self, depth: usize) -> usize {
        depth.div_ceil(self.split_length).max(1)
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Matmul {
    pub product: Product,
    /// A part of a larger product keeps that product's schedule, so that the cut does not change the bits.
    pub schedule: Option<Schedule>,
    /// The tuner sets this to override the device's choice.
    pub tile: Option<Tile>,
}

impl From<Product> for Matmul {
    fn from(product: Product) -> Self {
        Self { product, schedule: None, tile: None }
    }
}

impl Deref for Matmul {
    type Target = Product;

    fn deref(&self) -> &Product {
        &self.product
    }
}
