//! The files of `shaders/`, as `build.rs` leaves them.

#[derive(Debug)]
pub struct Module {
    /// These come from the file's `// import` lines.
    pub imports: &'static [&'static Module],
    pub text: &'static str,
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
