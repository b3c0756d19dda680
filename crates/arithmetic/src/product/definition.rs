//! A validated product, and the views of it that both backends take.

use crate::{activation::Activation, expression::Expression};
use std::rc::Rc;
use tilemul_core::key::Scalar;
use tilemul_core::layout::{Layout, OUTPUT};
use tilemul_core::partition::Part;

/// These are the operands. `A` and `B` each have stride 1 along k or along their outer axis.
pub const A: usize = 0;
pub const B: usize = 1;
pub const BIAS: usize = 2;
pub const TAIL: usize = 3;
pub const C: usize = OUTPUT;

/// An epilogue's tail has at most this many constants.
pub const TAIL_CONSTANTS: usize = 4;
/// The GEMV kernels take up to this many rows or columns.
pub const GEMV_ROWS: usize = 4;

#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Highest,
    High,
    Medium,
    Low,
}

/// What is summed over k.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Product,
    /// (a − b)², for distances. Its expansion into products would cancel for points far from the origin.
    SquaredDifference,
}

/// c = tail(activation(alpha · sums + beta · bias))
#[derive(Clone, Debug, Hash)]
pub struct Epilogue {
    /// Whether c holds the sums over the earlier part of k.
    pub accumulate: bool,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub activation: Activation,
    /// These are element-wise steps that the planner has fused in. Their second input, if any, is the operand `TAIL`.
    pub tail: Option<Rc<Expression>>,
}

impl Epilogue {
    pub const NONE: Self =
        Self { accumulate: false, alpha: Scalar(1.0), beta: Scalar(0.0), activation: Activation::None, tail: None };

    pub fn tail(&self) -> Option<&Expression> {
        self.tail.as_deref().filter(|_| tilemul_core::HAS_TENSORS)
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Product {
    pub layout: Layout,
    pub epilogue: Epilogue,
    pub term: Term,
    pub precision: Precision,
    /// A block of the dtypes of `A` and `B` holds this many values.
    pub block_lengths: [usize; 2],
}

impl Product {
    pub fn part(&self, part: Part) -> Self {
        let accumulate = self.epilogue.accumulate || !part.first;
        let epilogue = Epilogue { accumulate, ..if part.last { self.epilogue.clone() } else { Epilogue::NONE } };
        Self { layout: part.layout, epilogue, ..*self }
    }
}

/// Gives the same product stated as Cᵀ = Bᵀ · Aᵀ, so that a kernel for few rows serves few columns too.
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

/// Gives a GEMV with its few lines as the rows, and whether that took transposing.
pub fn with_few_rows(layout: &Layout) -> (Layout, bool) {
    let [m, n, _] = layout.sizes();
    if n < m { (transposed(layout), true) } else { (layout.clone(), false) }
}

/// Whether the large operand of a product with few rows is read as dot products.
pub fn is_dot(few_rows: &Layout) -> bool {
    let [_, n, k] = few_rows.mnk();
    k.strides[B] == 1 && (n.strides[B] != 1 || n.size == 1)
}
