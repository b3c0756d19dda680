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

#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// If only some values of a write did not fit, these elements of the storage hold them all.
    pub elements: Option<std::ops::Range<usize>>,
}

impl Error {
    pub fn new(code: Code, message: std::fmt::Arguments) -> Self {
        Self { code, message: std::fmt::format(message), elements: None }
    }
}

/// A derived one would escape the message, with Unicode tables that add 5 KB to the download.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.code.name(), self.message)
    }
}

pub type Result<T = ()> = std::result::Result<T, Error>;

/// `error!(TooLarge, "{name} has …")` formats an [`Error`].
#[macro_export]
macro_rules! format_error {
    ($code:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::Code::$code, format_args!($($message)+))
    };
}
pub use format_error as error;

/// Ends work that nobody wants any more. Whoever stopped it has a reason of their own to give.
pub fn stopped() -> Error {
    error!(InvalidArgument, "the call was stopped")
}
