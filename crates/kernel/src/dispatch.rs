//! Kernel launches as plain data.

use crate::access::Accessors;
use crate::method::Method;
use crate::shader::Shader;
use crate::shaders::{self, Module};
use crate::uniform::{PARAMS_BYTES, Uniform};
use std::ops::Range;
use tilemul_core::dtype::{Operand, PLANE_ALIGNMENT};

/// Every kernel but the tiled ones has this many invocations in a workgroup. Compatibility mode allows no more.
pub const LANES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Input(usize),
    Output,
    Scratch(usize),
    /// This is one word, which a kernel sets to the bits of a value that the operation cannot take.
    ErrorFlag,
}

/// How a kernel declares a storage buffer: `read` or `read_write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub resource: Resource,
    pub mode: Mode,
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
    /// The kernel takes the codes of a block format, as `shaders/access/read_codes.wgsl` gives them.
    Codes,
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub shader: Shader,
    /// These are numbered from 1, after the parameters.
    pub bindings: Vec<Binding>,
    pub params: [u8; PARAMS_BYTES],
    #[cfg(not(target_arch = "wasm32"))]
    pub fields: super::uniform::Fields,
    pub groups: usize,
    /// The cost in multiply-adds, by which submits are kept too short for a watchdog.
    pub work: u64,
    /// A kernel that has a method can be replaced by another, if this device gets it wrong.
    pub method: Option<Method>,
    /// This is a scratch buffer that must be zero first.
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

    fn push_binding(&mut self, resource: Resource, mode: Mode, bytes: Range<usize>) {
        let end = bytes.end.max(bytes.start + 1).next_multiple_of(16);
        self.bindings.push(Binding { resource, mode, bytes: bytes.start..end });
    }

    /// Binds a buffer that the kernel declares itself, at `NAME_binding`.
    pub fn bind(&mut self, name: &'static str, resource: Resource, mode: Mode, bytes: usize) {
        self.bind_range(name, resource, mode, 0..bytes);
    }

    /// Binds a range of such a buffer, and returns where the range starts in the binding.
    pub fn bind_range(&mut self, name: &'static str, resource: Resource, mode: Mode, bytes: Range<usize>) -> u32 {
        self.shader.number_binding(name, self.bindings.len() + 1);
        self.push_binding(resource, mode, bytes.start - bytes.start % PLANE_ALIGNMENT..bytes.end);
        (bytes.start % PLANE_ALIGNMENT) as u32
    }

    /// Gives the kernel `report_invalid`, if it imports `shaders/common/error_flag.wgsl`.
    pub fn bind_error_flag(&mut self) {
        self.bind("error_flag", Resource::ErrorFlag, Mode::Write, 12);
    }

    fn bind_elements(&mut self, name: &'static str, argument: Argument, mode: Mode, elements: Range<usize>) -> u32 {
        let Operand { dtype, offset, capacity } = argument.operand;
        let first = if elements.is_empty() { 0 } else { offset + elements.start };
        let (format, end) = (dtype.format(), first + elements.len());
        let is_whole = format.storage_bytes(capacity) <= argument.whole_bytes;
        let (start, end) = if is_whole { (0, capacity) } else { (format.aligned_start(first), end) };
        self.shader.number_binding(name, self.bindings.len() + 1);
        for plane in 0..format.planes.len() {
            self.push_binding(argument.resource, mode, format.bytes_in(plane, capacity, start..end));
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
        let Accessors { reader, quad_reader, codes, .. } = Accessors::of(input.operand.dtype);
        let reader = match (access, codes) {
            (Access::Elements, _) => reader,
            (Access::Codes, Some([_, of_codes])) => of_codes,
            _ => quad_reader,
        };
        self.shader.link(reader, name);
        if let Some([unpack, _]) = codes {
            self.shader.link(unpack, name);
        }
        self.bind_elements(name, input, Mode::Read, elements)
    }

    /// Gives the kernel `NAME_store` over some elements of a result, and returns the index of the first.
    pub fn write(&mut self, name: &'static str, output: Argument, elements: Range<usize>, access: Access) -> u32 {
        let Accessors { writer, quad_writer, .. } = Accessors::of(output.operand.dtype);
        self.shader.link(quad_writer.filter(|_| access == Access::Quads).unwrap_or(writer), name);
        if output.operand.dtype.format().range.is_some() {
            self.bind_error_flag();
        }
        self.bind_elements(name, output, Mode::Write, elements)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub dispatches: Vec<Dispatch>,
    /// These are the bytes of each scratch buffer. Dispatches run in turn, so they share these.
    pub scratch: Vec<usize>,
    /// This is the key of a product that runs on a default kernel for want of a winner.
    pub untuned: Option<u32>,
}

impl Plan {
    /// Gives the cost of all the dispatches, in multiply-adds.
    pub fn work(&self) -> u64 {
        self.dispatches.iter().map(|dispatch| dispatch.work).sum()
    }

    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.dispatches.iter().map(|dispatch| &dispatch.shader)
    }

    pub fn has_error_flag(&self) -> bool {
        self.dispatches.iter().flat_map(|dispatch| &dispatch.bindings).any(|it| it.resource == Resource::ErrorFlag)
    }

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
