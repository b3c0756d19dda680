//! The data of a [`KnownAnswer`], and the judgement of what a GPU made of it.

use crate::operation::{KnownAnswer, Operands, Operation, Sample};
use half::f16;
use std::rc::Rc;
use tilemul_core::dtype::{Dtype, Format, Operand};
use tilemul_core::error::Result;
use tilemul_core::layout::{OPERANDS, OUTPUT};
use tilemul_core::memory::{Reader, Writer, zeroed};
use tilemul_kernel::profile::Profile;

/// These are the errors allowed in a result of f32, of 16 bits, and of a block format, whose codes may be one apart.
const TOLERANCES: [f32; 3] = [1e-4, 1e-2, 0.5];

fn hash(operand: usize, index: usize) -> u32 {
    let hash = ((index * OPERANDS + operand) as u32 + 1).wrapping_mul(0x9e37_79b1);
    (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 16
}

pub fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((127 + exponent) as u32) << 23)
}

/// Gives a small integer times a power of two. Sums of these are exact in any order and at any precision.
fn value(sample: Sample, hash: u32) -> f32 {
    match sample.index_bias {
        Some(0) => return (hash % 7) as f32,
        Some(bias) => return f32::from_bits(hash % 7 + bias),
        None if sample.is_fine => return (hash as f32 - 32_768.0) * power_of_two(sample.exponent - 13),
        None => {}
    }
    let integer = (hash % 7) as i32 - 3;
    (if sample.is_coarse { integer / 2 * 3 } else { integer }) as f32 * power_of_two(sample.exponent)
}

/// Gives the exponent of a sample in this format at which some of its f16 are subnormal, which a driver may flush to
/// zero.
pub fn subnormal_exponent(format: &Format) -> i32 {
    match format.codes() {
        Some(_) => -15 - scale_exponent(format),
        None if format.name == "f16" => -15,
        None => 0,
    }
}

/// Gives the exponent of the scales that keep a block's values within a few units.
fn scale_exponent(format: &Format) -> i32 {
    if format.block > 32 { -10 } else { -5 }
}

/// Writes arbitrary codes, and scales that suit the sample.
fn fill_blocks(format: &Format, sample: Sample, operand: usize, capacity: usize, bytes: &mut [u8]) {
    bytes.iter_mut().enumerate().for_each(|(at, byte)| *byte = hash(operand, at) as u8);
    let (last, unit) = (format.planes.len() - 1, power_of_two(sample.exponent + scale_exponent(format)));
    let has_mins = format.codes().is_some_and(|codes| codes.has_mins);
    // A block's last plane starts with its f16, of which a format with mins has two.
    for block in bytes[format.bytes_in(last, capacity, 0..capacity)].chunks_mut(format.planes[last]) {
        for half in block.as_chunks_mut().0.iter_mut().take(1 + usize::from(has_mins)) {
            *half = f16::from_f32(if half[1] & 2 == 0 { unit } else { 1.5 * unit }).to_le_bytes();
        }
    }
}

impl Operands {
    /// Gives operands of these dtypes for another case. `extent` gives each one's offset and its count of elements.
    pub fn resized(&self, extent: &dyn Fn(usize, Operand) -> [usize; 2]) -> Self {
        let place = |index, real: Operand| {
            let [offset, count] = extent(index, real);
            Operand { offset, capacity: (offset + count + 3).next_multiple_of(real.dtype.format().block), ..real }
        };
        let inputs = self.inputs.iter().enumerate().map(|(index, input)| input.map(|input| place(index, input)));
        Self::new(inputs.collect(), place(OUTPUT, self.output))
    }
}

impl KnownAnswer {
    pub fn new(name: &'static str, operation: Rc<dyn Operation>, operands: Operands, gpu: &Profile) -> Self {
        let dtype = operands.output.dtype;
        let tolerance = TOLERANCES[usize::from(dtype != Dtype::F32) + usize::from(dtype.format().block > 1)];
        let plan = operation.plan(&operands, gpu);
        Self { name, operation, operands, neighbours: Vec::new(), plan, samples: Default::default(), tolerance }
    }

    /// Gives the words of an operand's storage before the operation runs. They are empty if it was not given.
    pub fn contents(&self, operand: usize) -> Result<Vec<f32>> {
        let Some(Operand { dtype, capacity, .. }) = self.operands.get(operand) else { return Ok(Vec::new()) };
        let (format, sample) = (dtype.format(), self.samples[operand]);
        let (mut words, mut values) = (zeroed(format.storage_bytes(capacity).div_ceil(4))?, zeroed(capacity)?);
        if format.codes().is_some() {
            // Of the indices, only 0 is exact in every block format.
            if sample.index_bias.is_none() {
                fill_blocks(format, sample, operand, capacity, bytemuck::cast_slice_mut(&mut words));
            }
        } else {
            values.iter_mut().enumerate().for_each(|(at, place)| *place = value(sample, hash(operand, at)));
            // Of the indices, a bit holds only 1.
            if dtype == Dtype::Bit && sample.index_bias.is_some() {
                values.fill(1.0);
            }
            Writer::new(Operand::whole(dtype, capacity), &mut words).write(0, &values);
        }
        Ok(words)
    }

    fn computed_by(&self, operation: &dyn Operation) -> Result<Vec<f32>> {
        let mut contents: [Vec<f32>; OUTPUT] = Default::default();
        for (operand, words) in contents.iter_mut().enumerate() {
            *words = self.contents(operand)?;
        }
        let readers: [_; OUTPUT] =
            std::array::from_fn(|input| self.operands.get(input).map(|operand| Reader::new(operand, &contents[input])));
        let mut result = self.contents(OUTPUT)?;
        operation.compute(&readers, &mut Writer::new(self.operands.output, &mut result))?;
        self.decoded(&result)
    }

    fn decoded(&self, result: &[f32]) -> Result<Vec<f32>> {
        let Operand { dtype, capacity, .. } = self.operands.output;
        let mut values = zeroed(capacity)?;
        Reader::new(Operand::whole(dtype, capacity), result).copy(0, 1, &mut values);
        Ok(values)
    }

    /// Takes the whole storage of the result, which must also be unchanged wherever the operation does not write.
    pub fn is_right(&self, result: &[f32]) -> Result<bool> {
        let is_near = |actual: f32, expected: f32| (actual - expected).abs() <= self.tolerance * (1.0 + expected.abs());
        let (result, expected) = (self.decoded(result)?, self.computed_by(&*self.operation)?);
        if self.tolerance == 0.0 {
            return Ok(bytemuck::cast_slice::<_, u32>(&result) == bytemuck::cast_slice::<_, u32>(&expected));
        }
        let mut is_wrong: Vec<_> = result.iter().zip(&expected).map(|(&one, &other)| !is_near(one, other)).collect();
        for neighbour in &self.neighbours {
            let values = self.computed_by(&**neighbour)?;
            is_wrong
                .iter_mut()
                .zip(values.iter().zip(&expected))
                .for_each(|(it, (&one, &other))| *it &= is_near(one, other));
        }
        Ok(!is_wrong.contains(&true))
    }
}

/// Gives the noises for the neighbours of an expression whose values may be out by `error`.
pub fn noises(error: f32) -> [f32; 4] {
    [error, -error, 1.25 * error, -1.25 * error]
}
