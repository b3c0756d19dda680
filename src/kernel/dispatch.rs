//! Kernel launches as plain data.

use super::method::Method;
use super::shader::Shader;
use super::uniform::{PARAMS_BYTES, Uniform};
use crate::core::dtype::{Operand, PLANE_ALIGNMENT};
use crate::shaders::{self, Module};
use std::ops::Range;

/// Invocations in the workgroup of every kernel but the tiled ones; compatibility mode allows no more.
pub const LANES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Input(usize),
    Output,
    Scratch(usize),
    /// One word, for the bits of a value that the operation cannot take.
    Refusal,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub resource: Resource,
    pub bytes: Range<usize>,
}

/// A tensor that a plan reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub resource: Resource,
    pub operand: Operand,
    /// A storage of up to this size is bound whole, so that a view which moves along it keeps its bind group.
    pub whole_bytes: usize,
}

/// Whether a kernel takes an operand element by element, or four adjacent ones from a multiple of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Elements,
    Quads,
    /// Of a block format, as `shaders/access/read_runs.wgsl` gives them.
    Runs,
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub shader: Shader,
    /// Numbered from 1, after the parameters.
    pub bindings: Vec<Binding>,
    pub params: [u8; PARAMS_BYTES],
    #[cfg(not(target_arch = "wasm32"))]
    pub fields: super::uniform::Fields,
    pub groups: usize,
    /// In multiply-adds, for the watchdog.
    pub work: u64,
    /// For a product kernel, which must pass a check before its results count.
    pub method: Option<Method>,
    /// A scratch buffer that must be zero first.
    pub clear: Option<usize>,
}

impl Dispatch {
    pub fn new(kernel: &'static Module, groups: usize, work: u64) -> Self {
        Self {
            shader: Shader::new(kernel),
            bindings: Vec::new(),
            params: [0; PARAMS_BYTES],
            #[cfg(not(target_arch = "wasm32"))]
            fields: Vec::new(),
            groups,
            work,
            method: None,
            clear: None,
        }
    }

    pub fn set_params<Params: Uniform>(&mut self, params: &Params) {
        self.params[..size_of::<Params>()].copy_from_slice(bytemuck::bytes_of(params));
        #[cfg(not(target_arch = "wasm32"))]
        Params::describe("params", 0, &mut self.fields);
    }

    fn push_binding(&mut self, resource: Resource, bytes: Range<usize>) {
        let end = bytes.end.max(bytes.start + 1).next_multiple_of(16);
        self.bindings.push(Binding { resource, bytes: bytes.start..end });
    }

    /// For a buffer that the kernel declares itself, at `NAME_binding`.
    pub fn bind(&mut self, name: &'static str, resource: Resource, bytes: usize) {
        self.bind_part(name, resource, 0..bytes);
    }

    /// Likewise for part of a buffer. Returns where the part starts in the binding.
    pub fn bind_part(&mut self, name: &'static str, resource: Resource, bytes: Range<usize>) -> u32 {
        self.shader.number_binding(name, self.bindings.len() + 1);
        self.push_binding(resource, bytes.start - bytes.start % PLANE_ALIGNMENT..bytes.end);
        (bytes.start % PLANE_ALIGNMENT) as u32
    }

    fn bind_elements(&mut self, name: &'static str, argument: Argument, elements: Range<usize>) -> u32 {
        let Operand { dtype, offset, capacity } = argument.operand;
        let first = if elements.is_empty() { 0 } else { offset + elements.start };
        let (format, end) = (dtype.format(), first + elements.len());
        let is_whole = format.storage_bytes(capacity) <= argument.whole_bytes;
        let (start, end) = if is_whole { (0, capacity) } else { (format.aligned_start(first), end) };
        self.shader.number_binding(name, self.bindings.len() + 1);
        for plane in 0..format.planes.len() {
            self.push_binding(argument.resource, format.bytes_in(plane, capacity, start..end));
        }
        (first - start) as u32
    }

    /// Gives the kernel `NAME_element` and `NAME_quad` over some elements of an input, and returns the index of
    /// the first. `NAME_given` tells it whether there is one.
    pub fn read(&mut self, name: &'static str, input: Option<Argument>, elements: Range<usize>, access: Access) -> u32 {
        let Some(input) = input else {
            self.shader.link(&shaders::ACCESS_ABSENT, name);
            return 0;
        };
        let format = input.operand.dtype.format();
        let reader = match access {
            Access::Elements => format.reader,
            Access::Quads => format.quad_reader,
            Access::Runs => &shaders::ACCESS_READ_RUNS,
        };
        self.shader.link(reader, name);
        if let Some(codes) = format.codes() {
            self.shader.link(codes.module, name);
        }
        self.bind_elements(name, input, elements)
    }

    /// Likewise gives the kernel `NAME_store`.
    pub fn write(&mut self, name: &'static str, output: Argument, elements: Range<usize>, access: Access) -> u32 {
        let format = output.operand.dtype.format();
        self.shader.link(format.quad_writer.filter(|_| access == Access::Quads).unwrap_or(format.writer), name);
        if format.range.is_some() {
            self.bind("refused", Resource::Refusal, 4);
        }
        self.bind_elements(name, output, elements)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub dispatches: Vec<Dispatch>,
    /// The bytes of each scratch buffer. Dispatches run in turn, so they share these.
    pub scratch: Vec<usize>,
    /// The key of a product that runs on a default kernel for want of a winner.
    pub untuned: Option<u32>,
}

impl Plan {
    pub fn push(&mut self, dispatch: Dispatch) {
        for binding in &dispatch.bindings {
            if let Resource::Scratch(index) = binding.resource {
                self.scratch.resize(self.scratch.len().max(index + 1), 0);
                self.scratch[index] = self.scratch[index].max(binding.bytes.end);
            }
        }
        self.dispatches.push(dispatch);
    }
}

/// Folds a line of workgroups over the three axes of a grid, with few to spare.
pub fn grid(groups: usize, max_per_axis: u32) -> [u32; 3] {
    let (groups, max) = (groups as u64, u64::from(max_per_axis));
    let z = groups.div_ceil(max * max).max(1);
    let y = groups.div_ceil(z * max).max(1);
    [groups.div_ceil(y * z), y, z].map(|size| size as u32)
}
