//! When a shader is compiled.

/// What is known of a shader's latest compilation.
#[derive(Clone, Copy, Debug)]
pub struct Attempts {
    pub count: usize,
    pub has_failed: bool,
}

impl Attempts {
    /// A shader that the driver refused is compiled once more, since the cause may have passed.
    const MOST: usize = 2;

    pub const NONE: Self = Self { count: 0, has_failed: false };

    pub fn wants_another(self) -> bool {
        self.count == 0 || (self.has_failed && !self.is_final())
    }

    /// Whether a failure of the latest attempt stands for good.
    pub fn is_final(self) -> bool {
        self.count >= Self::MOST
    }
}
