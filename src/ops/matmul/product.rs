//! A validated product, and the views of it that both backends take.

use crate::core::blocks::Block;
use crate::core::layout::{Layout, OUTPUT};
use crate::kernel::{method::Method, tile::Tile};
use crate::ops::activation::Activation;

/// The operands. `A` and `B` each have stride 1 along k or along their outer axis.
pub const A: usize = 0;
pub const B: usize = 1;
pub const BIAS: usize = 2;
pub const C: usize = OUTPUT;

/// And the kernel for block formats this many.
pub const RUN_ROWS: usize = 16;
/// The GEMV kernels take up to this many rows or columns.
pub const GEMV_ROWS: usize = 4;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Highest,
    High,
    Medium,
    Low,
}

/// What is summed over k.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Product,
    /// (a − b)², for distances. Its expansion into products would cancel for points far from the origin.
    SquaredDifference,
}

/// c = activation(alpha · sums + beta · bias)
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epilogue {
    /// c holds the sums over the earlier part of k.
    pub accumulate: bool,
    pub alpha: f32,
    pub beta: f32,
    pub activation: Activation,
}

impl Epilogue {
    pub const NONE: Self = Self { accumulate: false, alpha: 1.0, beta: 0.0, activation: Activation::None };
}

/// The families of kernels. Within one, all add in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// A few rows, and weights in a block format. `transposed` if the weights are `A`.
    Runs {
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
            Self::Runs { team, .. } => Method::Runs { team },
            Self::Integer { .. } => Method::Integer,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub order: Order,
    /// A block's k is cut into parts of this length, to fill the device.
    pub split_length: usize,
}

impl Schedule {
    /// With k in one part.
    pub fn whole(order: Order) -> Self {
        Self { order, split_length: usize::MAX }
    }

    pub fn splits(self, depth: usize) -> usize {
        depth.div_ceil(self.split_length).max(1)
    }
}

#[derive(Clone, Debug)]
pub struct Matmul {
    pub layout: Layout,
    pub epilogue: Epilogue,
    pub term: Term,
    pub precision: Precision,
    /// The values in a block of the dtypes of `A` and `B`.
    pub blocks: [usize; 2],
    /// For a block of a larger product, that product's.
    pub schedule: Option<Schedule>,
}

impl Matmul {
    pub fn block(&self, block: Block) -> Self {
        let accumulate = self.epilogue.accumulate || !block.first;
        let epilogue = Epilogue { accumulate, ..if block.last { self.epilogue } else { Epilogue::NONE } };
        Self { layout: block.layout, epilogue, ..*self }
    }
}

/// The same product stated as Cᵀ = Bᵀ · Aᵀ, so that a kernel for few rows serves few columns too.
pub fn transposed(layout: &Layout) -> Layout {
    let mut transposed = layout.clone();
    transposed.axes.swap(layout.axes.len() - 3, layout.axes.len() - 2);
    transposed.axes.iter_mut().for_each(|axis| axis.strides.swap(A, B));
    transposed.offsets.swap(A, B);
    transposed
}

pub fn is_gemv(layout: &Layout) -> bool {
    let [m, n, _] = layout.sizes();
    m.min(n) <= GEMV_ROWS
}

pub fn gemv_name(layout: &Layout) -> &'static str {
    let [m, n, _] = layout.sizes();
    if n < m { "matrix-vector" } else { "vector-matrix" }
}

/// A GEMV with its few lines as the rows, and whether that took transposing.
pub fn with_few_rows(layout: &Layout) -> (Layout, bool) {
    let [m, n, _] = layout.sizes();
    if n < m { (transposed(layout), true) } else { (layout.clone(), false) }
}

/// Whether the large operand of a product with few rows is read as dot products.
pub fn is_dot(few_rows: &Layout) -> bool {
    let [_, n, k] = few_rows.mnk();
    k.strides[B] == 1 && (n.strides[B] != 1 || n.size == 1)
}
