//! All that a backend knows of an operation.

use std::{any::Any, rc::Rc};
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::error::Result;
use tilemul_core::key::Keyed;
use tilemul_core::layout::{Layout, OPERANDS, OUTPUT};
use tilemul_core::memory::{Reader, Writer};
use tilemul_core::partition::{Part, Partition};
use tilemul_kernel::dispatch::{Argument, Plan, Resource};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::strided::Strided;
use tilemul_kernel::tile::Tile;

/// Validated work without its data. Inputs come in the order of the shape rule's arguments, with `None` for one
/// that was not given. An operation whose result is empty is never run.
///
/// Deriving `Hash` makes it `Keyed`, by which its plan is found again.
pub trait Operation: Any + Keyed {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan;

    /// Estimates the CPU's time, in the multiply-adds of a product that would take as long.
    fn cost(&self) -> u64;

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_>;

    /// Runs the CPU twin in one go.
    fn compute(&self, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        compute_parts(self.cpu_parts(Threads::ONE), inputs, output)
    }

    /// Gives small cases whose plans have between them every shader variant of this operation's plan. The first that
    /// has a variant is the one that checks it.
    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer>;

    /// Gives the operation on a slow kernel with the same bits, to run while its own compiles.
    fn plain(&self) -> Option<Rc<dyn Operation>> {
        None
    }

    /// An input that is not read passes on neither its values nor its failures.
    fn reads(&self, _input: usize) -> bool {
        true
    }

    /// Says what the operation's values must be, if only the backend can tell whether they are.
    fn requirement(&self) -> Option<String> {
        None
    }

    /// Whether an operand may have more than `MAX_ELEMENTS`, as a table in a narrow dtype can.
    fn takes_tables(&self) -> bool {
        false
    }

    /// Whether the result may be f16 or bf16, as well as f32.
    fn converts(&self) -> bool {
        false
    }

    /// Whether the operation works along rows, and so takes the input `rows::RESIDUAL`.
    fn takes_residual(&self) -> bool {
        false
    }

    /// An operation that a GPU can run part by part can be streamed from arrays.
    fn divisible(&self) -> Option<&dyn Divisible> {
        None
    }

    /// An operation that has candidate kernels lets the tuner find the fastest.
    fn tunable(&self) -> Option<&dyn Tunable> {
        None
    }
}

fn compute_parts(mut parts: CpuParts, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
    parts.grid.iter().try_for_each(|part| parts.kernel.compute(&part, inputs, output))
}

/// An operation that a GPU can run part by part. Whatever must be the same for all parts, such as the order of a sum, is
/// settled in the operation that comes with a partition.
pub trait Divisible: Operation {
    fn layout(&self) -> &Layout;

    /// Cuts the work into the largest parts whose dense copies a GPU takes.
    fn gpu_parts(&self, gpu: &Profile) -> (Partition<'_>, Box<dyn Divisible>);

    fn for_part(&self, part: Part) -> Box<dyn Divisible>;

    fn kernel_name(&self, gpu: &Profile) -> String;
}

/// An operation whose candidates on the GPU are tiles. All give the same bits, so the clock may choose among them.
pub trait Tunable: Divisible {
    /// Estimates the time with a tile, in no particular unit. `factor` is what timing has shown of that tile.
    fn estimate(&self, tile: Tile, factor: f64, operands: &Operands, gpu: &Profile) -> f64;

    fn default_tile(&self, operands: &Operands, gpu: &Profile) -> Tile;

    fn with_tile(&self, tile: Tile) -> Rc<dyn Tunable>;

    /// Gives the operation as it would run at a larger size, if that takes other shaders whatever the tile.
    fn as_if_larger(&self, gpu: &Profile) -> Option<Rc<dyn Tunable>>;

    /// Gives an operation like this one, on dense operands and of at most `most_work` multiply-adds, to time.
    fn stand_in(&self, operands: &Operands, most_work: u64, gpu: &Profile) -> (Rc<dyn Tunable>, Operands);
}

/// A small case of an operation, on which a GPU's kernels must agree with the CPU twin.
pub struct KnownAnswer {
    /// This is what an error calls the kernel, unless that has a method.
    pub name: &'static str,
    pub operation: Rc<dyn Operation>,
    pub operands: Operands,
    /// These are the operation with rounding errors exaggerated. A result that they disagree on is not compared.
    pub neighbours: Vec<Rc<dyn Operation>>,
    pub plan: Plan,
    /// These say how each operand is filled, by its number in a layout. The result's storage is filled too.
    pub samples: [Sample; OPERANDS],
    /// This is the error allowed, relative to one more than the size of a value. With 0, the bits must match.
    pub tolerance: f32,
}

/// How an operand of a [`KnownAnswer`] is filled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// The values are about 2 to the power of this, in size.
    pub exponent: i32,
    /// Only −3, 0 and 3 come through rounding to 8 bits unchanged, so a kernel that rounds is given those.
    pub is_coarse: bool,
    /// The values seldom repeat, so that the largest may be anywhere. Their sums are not exact.
    pub is_fine: bool,
    /// The values are indices from 0 to 6. They are floats, or else integers with this added to their bits.
    pub index_bias: Option<u32>,
}

/// Where an operation's operands lie in their storages.
#[derive(Clone, Debug)]
pub struct Operands {
    pub inputs: Vec<Option<Operand>>,
    pub output: Operand,
    /// A storage of up to this size is bound whole, as [`Argument`] explains.
    pub whole_bytes: usize,
}

impl Operands {
    pub fn new(inputs: Vec<Option<Operand>>, output: Operand) -> Self {
        Self { inputs, output, whole_bytes: 0 }
    }

    /// Describes dense f32 copies of what a layout touches.
    pub fn packed(layout: &Layout) -> Self {
        let floats = |operand| Operand::whole(Dtype::F32, layout.elements(operand));
        Self::new((0..OUTPUT).map(|input| layout.offsets[input].map(|_| floats(input))).collect(), floats(OUTPUT))
    }

    /// Takes an operand's number in a layout.
    pub fn get(&self, operand: usize) -> Option<Operand> {
        if operand == OUTPUT { Some(self.output) } else { *self.inputs.get(operand)? }
    }

    pub fn input(&self, index: usize) -> Option<Argument> {
        Some(Argument { resource: Resource::Input(index), operand: self.get(index)?, whole_bytes: self.whole_bytes })
    }

    pub fn output(&self) -> Argument {
        Argument { resource: Resource::Output, operand: self.output, whole_bytes: self.whole_bytes }
    }

    pub fn strided(&self, layout: Layout) -> Strided {
        let argument = |index| if index == OUTPUT { Some(self.output()) } else { self.input(index) };
        Strided { layout, arguments: std::array::from_fn(argument) }
    }
}
