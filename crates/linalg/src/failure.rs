//! How a routine can fail.

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub row: usize,
    pub col: usize,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    NotSymmetric {
        entry: Entry,
        mirrored: f64,
    },
    NotTriangular(Entry),
    Singular {
        condition: f64,
    },
    /// The pivot of this row was not positive.
    NotPositiveDefinite {
        row: usize,
    },
    /// No method gave a result that passed its check.
    NoConvergence,
    Overflow,
}

impl Failure {
    /// Gives the failure that the transposed matrix would have had.
    pub fn transposed(self) -> Self {
        match self {
            Self::NotSymmetric { entry, mirrored } => {
                Self::NotSymmetric { entry: Entry { value: mirrored, ..entry }, mirrored: entry.value }
            }
            other => other,
        }
    }
}
