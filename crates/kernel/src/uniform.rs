//! The Rust twins of the shaders' `Params`.

/// Every kernel's parameters fit a slot of this size.
pub const PARAMS_BYTES: usize = 256;

/// The path, WGSL type and byte offset of each field, which a native test compares with the shader's.
pub type Fields = Vec<(String, &'static str, usize)>;

pub trait Uniform: bytemuck::Pod {
    fn describe(path: &str, offset: usize, fields: &mut Fields);
}

macro_rules! scalars {
    ($($rust:ty => $wgsl:literal),*) => {$(
        impl Uniform for $rust {
            fn describe(path: &str, offset: usize, fields: &mut Fields) {
                fields.push((path.into(), $wgsl, offset));
            }
        }
    )*};
}
scalars!(u32 => "u32", f32 => "f32", [u32; 4] => "vec4<u32>", [f32; 4] => "vec4<f32>");

/// The words that WGSL's alignment leaves out.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Padding(u32);

impl<const WORDS: usize> Uniform for [Padding; WORDS]
where
    Self: bytemuck::Pod,
{
    fn describe(_: &str, _: usize, _: &mut Fields) {}
}

/// Declares a struct that is copied to the GPU as it is.
#[macro_export]
macro_rules! declare_uniform {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $name { $(pub $field: $type),* }

        const _: () = assert!(size_of::<$name>() <= $crate::uniform::PARAMS_BYTES);

        impl $crate::uniform::Uniform for $name {
            fn describe(path: &str, offset: usize, fields: &mut $crate::uniform::Fields) {$(
                let path_to_field = format!("{path}.{}", stringify!($field));
                <$type>::describe(&path_to_field, offset + std::mem::offset_of!(Self, $field), fields);
            )*}
        }
    };
}
pub use declare_uniform as uniform;
