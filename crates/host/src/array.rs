//! A caller's typed array, copied to and from in ranges.

use crate::message_of;
use std::ops::Range;
use tilemul_core::error::{Error, Result, error};
use tilemul_core::ranges::CopyRanges;
use wasm_bindgen::prelude::*;

// js-sys would let an exception unwind through Rust, or panic on a length that has changed.
#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    type TypedArray;
    #[wasm_bindgen(constructor, catch, js_class = Float32Array)]
    fn with_length(length: usize) -> std::result::Result<TypedArray, JsValue>;
    #[wasm_bindgen(constructor, catch, js_class = Uint8Array)]
    fn bytes_of(length_or_buffer: &JsValue) -> std::result::Result<TypedArray, JsValue>;
    #[wasm_bindgen(method, js_name = set)]
    fn set_bytes(this: &TypedArray, from: &[u8], at: usize);
    #[wasm_bindgen(method, getter)]
    fn length(this: &TypedArray) -> f64;
    #[wasm_bindgen(method)]
    fn subarray(this: &TypedArray, start: usize, end: usize) -> TypedArray;
    #[wasm_bindgen(method)]
    fn set(this: &TypedArray, from: &TypedArray, at: usize);
    #[wasm_bindgen(method, js_name = set)]
    fn set_floats(this: &TypedArray, from: &[f32], at: usize);
    #[wasm_bindgen(method)]
    fn join(this: &TypedArray) -> String;
    #[wasm_bindgen(method)]
    fn fill(this: &TypedArray, value: f32);
    #[wasm_bindgen(method, indexing_setter)]
    fn set_one(this: &TypedArray, at: usize, value: f32);
    #[wasm_bindgen(js_namespace = Float32Array, js_name = "prototype.set.call")]
    fn copy_to_wasm(to: &mut [f32], from: &TypedArray);
    #[wasm_bindgen(js_namespace = Uint8Array, js_name = "prototype.set.call")]
    fn copy_bytes_to_wasm(to: &mut [u8], from: &TypedArray);
}

const PAGE_ELEMENTS: usize = 1024;

/// Copies convert between element types, as `TypedArray.prototype.set` does.
#[derive(Clone)]
pub struct HostArray {
    name: &'static str,
    array: TypedArray,
    len: f64,
}

impl HostArray {
    /// `array` must be a typed array, and `name` is what an error calls it.
    pub fn new(name: &'static str, array: JsValue) -> Self {
        let array: TypedArray = array.unchecked_into();
        Self { name, len: array.length(), array }
    }

    pub fn optional(name: &'static str, array: JsValue) -> Option<Self> {
        (!array.is_undefined()).then(|| Self::new(name, array))
    }

    pub fn allocate(length: usize) -> Result<Self> {
        let refused = |cause| error!(OutOfMemory, "no memory for an array of {length} values: {}", message_of(&cause));
        Ok(Self::new("the result", TypedArray::with_length(length).map_err(refused)?.into()))
    }

    /// Gives a `Uint8Array` of a length, or over a buffer.
    pub fn bytes(of: JsValue) -> Result<Self> {
        let refused = |cause| error!(OutOfMemory, "no memory for the bytes: {}", message_of(&cause));
        Ok(Self::new("the bytes", TypedArray::bytes_of(&of).map_err(refused)?.into()))
    }

    pub fn set_bytes(&self, start: usize, from: &[u8]) {
        self.array.set_bytes(from, start);
    }

    pub fn filled(self, value: f32) -> Self {
        self.array.fill(value);
        self
    }

    /// Gives an element as JavaScript prints it, which spares the module Rust's own code for that.
    pub fn describe(&self, index: usize) -> String {
        self.array.subarray(index, index + 1).join()
    }

    pub fn length(&self) -> u64 {
        self.len as u64
    }

    pub fn as_js(&self) -> &JsValue {
        &self.array
    }

    /// The caller may have transferred or shrunk its buffer since the last await.
    fn intact(&self) -> Result<&TypedArray> {
        if self.array.length() >= self.len { Ok(&self.array) } else { Err(self.changed()) }
    }

    pub(super) fn checked(&self) -> Result<&JsValue> {
        self.intact().map(|_| self.as_js())
    }

    fn changed(&self) -> Error {
        error!(InvalidArgument, "{} must stay intact until the call settles, but was detached or shrunk", self.name)
    }

    pub fn subarray(&self, range: Range<usize>) -> Result<Self> {
        Ok(Self::new(self.name, self.intact()?.subarray(range.start, range.end).into()))
    }

    /// Some runs as one `Float32Array`: a view where that is possible.
    pub fn dense(&self, ranges: &CopyRanges) -> Result<Self> {
        let elements = ranges.elements();
        if let Some((place, start)) = ranges.within(0..elements).next()
            && place.len() == elements
            && self.array.is_instance_of::<js_sys::Float32Array>()
        {
            return self.subarray(start..start + elements);
        }
        let dense = Self::allocate(elements)?;
        self.gather_to(ranges, 0..elements, &dense)?;
        Ok(dense)
    }

    /// Copies from an array of the library's own, which cannot have changed.
    pub fn get(&self, start: usize, to: &mut [f32]) {
        copy_to_wasm(to, &self.array.subarray(start, start + to.len()));
    }

    /// Copies to an array of the library's own.
    pub fn set(&self, start: usize, from: &[f32]) {
        self.array.set_floats(from, start);
    }

    pub fn gather(&self, ranges: &CopyRanges, dense: &mut [f32]) -> Result {
        self.intact()?;
        ranges.within(0..dense.len()).for_each(|(place, start)| self.get(start, &mut dense[place]));
        Ok(())
    }

    /// Copies from a `Uint8Array`.
    pub fn copy_bytes(&self, to: &mut [u8]) -> Result {
        copy_bytes_to_wasm(to, &self.intact()?.subarray(0, to.len()));
        Ok(())
    }

    pub fn scatter(&self, ranges: &CopyRanges, dense: &[f32]) -> Result {
        let array = self.intact()?;
        ranges.within(0..dense.len()).for_each(|(place, start)| array.set_floats(&dense[place], start));
        Ok(())
    }

    /// Fills `to` with a range of the dense copy, from one JavaScript array straight to the other.
    pub fn gather_to(&self, ranges: &CopyRanges, range: Range<usize>, to: &Self) -> Result {
        let array = self.intact()?;
        let to = to.intact()?;
        ranges
            .within(range)
            .for_each(|(place, start)| to.set(&array.subarray(start, start + place.len()), place.start));
        Ok(())
    }

    pub fn scatter_from(&self, ranges: &CopyRanges, range: Range<usize>, from: &Self) -> Result {
        let array = self.intact()?;
        let from = from.intact()?;
        ranges.within(range).for_each(|(place, start)| array.set(&from.subarray(place.start, place.end), start));
        Ok(())
    }

    /// Writes a zero to each page under a range of the dense copy.
    pub fn touch(&self, ranges: &CopyRanges, range: Range<usize>) -> Result {
        let array = self.intact()?;
        for (place, start) in ranges.within(range) {
            (start..start + place.len()).step_by(PAGE_ELEMENTS).for_each(|at| array.set_one(at, 0.0));
        }
        Ok(())
    }
}
