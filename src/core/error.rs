//! The one error type, which JavaScript sees as `TilemulError`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidArgument,
    ShapeMismatch,
    TooLarge,
    OutOfMemory,
    Unavailable,
    DeviceLost,
    GpuError,
    Disposed,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidArgument => "INVALID_ARGUMENT",
            Self::ShapeMismatch => "SHAPE_MISMATCH",
            Self::TooLarge => "TOO_LARGE",
            Self::OutOfMemory => "OUT_OF_MEMORY",
            Self::Unavailable => "UNAVAILABLE",
            Self::DeviceLost => "DEVICE_LOST",
            Self::GpuError => "GPU_ERROR",
            Self::Disposed => "DISPOSED",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

/// `error!(TooLarge, "{name} has …")` formats an [`Error`].
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::core::error::Error { code: $crate::core::error::Code::$code, message: format!($($message)+) }
    };
}
pub(crate) use error;

/// Ends work that nobody wants any more. Whoever stopped it has a reason of their own to give.
pub fn stopped() -> Error {
    error!(InvalidArgument, "the call was stopped")
}
