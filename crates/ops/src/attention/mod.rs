//! softmax(scale · Q Kᵀ + mask) V, a tile of scores at a time. The heads that share a key head are further rows
//! of its queries, so a cache is read once for all of them.

pub mod cpu;
mod gpu;

use crate::operation::{KnownAnswer, Operands, Operation};
use std::rc::Rc;
use tilemul_arithmetic::parts::{CpuParts, Threads};
use tilemul_core::error::{Result, error};
use tilemul_core::key::Scalar;
use tilemul_core::layout::{Axis, OUTPUT};
use tilemul_core::shape::{List, Shape, broadcast, stride};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::profile::Profile;

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;
const MASK: usize = 3;
const RESULT: usize = OUTPUT;

/// This limits one token's queries or results, so that its partial sums always fit a scratch buffer.
const MAX_WIDTH: usize = 1 << 18;
/// Sentences, which is what most first calls are given, have no more positions than this.
const MOST_SHORT_POSITIONS: usize = 256;

#[derive(Clone, Hash)]
pub struct Attention {
    /// These are the leading axes, largest last and at least one. Then key heads, the heads that share one, tokens and
    /// positions.
    axes: Vec<Axis>,
    size: usize,
    value_size: usize,
    scale: Scalar,
    causal: bool,
    /// Whether the positions are so many that a faster shader is worth its longer compilation.
    is_long: bool,
    is_plain: bool,
}

impl Attention {
    pub fn new(shapes: [&Shape; 3], mask: Option<&Shape>, scale: Option<f32>, causal: bool) -> Result<(Shape, Self)> {
        let [queries, keys, values] = shapes;
        let mismatch = |why: &str| {
            error!(ShapeMismatch, "attention: {why}, but the queries are {queries}, keys {keys} and values {values}")
        };
        let [
            Some((query_batch, &[tokens, heads, size])),
            Some((key_batch, &[positions, key_heads, key_size])),
            Some((value_batch, &[value_positions, value_heads, value_size])),
        ] = shapes.map(|shape| shape.split_last_chunk())
        else {
            return Err(mismatch("each must be [..., tokens, heads, size]"));
        };
        for (holds, why) in [
            (size == key_size && size > 0, "keys must have the queries' last axis, of 1 or more"),
            (
                positions == value_positions && key_heads == value_heads,
                "values must have the keys' positions and heads",
            ),
            (heads.is_multiple_of(key_heads), "the queries' heads must be a multiple of the keys'"),
            (!causal || tokens <= positions, "with causal, the tokens must be among the positions"),
        ] {
            if !holds {
                return Err(mismatch(why));
            }
        }
        let batch = broadcast(query_batch, key_batch).and_then(|batch| broadcast(&batch, value_batch));
        let batch = batch.ok_or_else(|| mismatch("the leading axes must broadcast"))?;
        let scores = [&batch[..], &[heads, tokens, positions]].concat();
        if let Some(mask) = mask.filter(|mask| broadcast(mask, &scores).as_deref() != Some(&scores)) {
            return Err(error!(ShapeMismatch, "attention: mask must broadcast to {}, but is {mask}", List(&scores)));
        }
        if heads.saturating_mul(size.max(value_size)) > MAX_WIDTH {
            return Err(error!(
                TooLarge,
                "attention: {heads} heads of {} are over the limit of 2^18 ({MAX_WIDTH}) values",
                size.max(value_size)
            ));
        }
        let result = Shape::from_sizes("the result", &[&batch[..], &[tokens, heads, value_size]].concat())?;

        let (rank, first, group) = (result.len(), batch.len(), heads / key_heads.max(1));
        let along = |axis| [queries, keys, values, &result].map(|shape| stride(shape, rank, axis));
        let of_mask = |axis| mask.map_or(0, |mask| stride(mask, rank, axis));
        let mut axes = vec![Axis::UNIT];
        for (axis, &size) in batch.iter().enumerate() {
            let [query, key, value, result] = along(axis);
            axes.insert(
                axes.partition_point(|other| other.size <= size),
                Axis::new(size, &[query, key, value, of_mask(axis)], result),
            );
        }
        let [query_row, key_row, value_row, result_row] = along(first);
        axes.extend([
            Axis::new(key_heads, &[group * size, size, value_size, group * of_mask(first)], group * value_size),
            Axis::new(group, &[size, 0, 0, of_mask(first)], value_size),
            Axis::new(tokens, &[query_row, 0, 0, of_mask(first + 1)], result_row),
            Axis::new(positions, &[0, key_row, value_row, of_mask(first + 2)], 0),
        ]);
        let scale = Scalar(scale.unwrap_or_else(|| (size as f32).sqrt().recip()));
        Ok((
            result,
            Self { axes, size, value_size, scale, causal, is_long: positions > MOST_SHORT_POSITIONS, is_plain: false },
        ))
    }

    /// Gives the key heads, the heads that share one, the tokens and the positions.
    fn inner(&self) -> [Axis; 4] {
        let at = self.axes.len() - 4;
        [self.axes[at], self.axes[at + 1], self.axes[at + 2], self.axes[at + 3]]
    }

    fn visible(&self, token: usize) -> usize {
        let [_, _, tokens, positions] = self.inner();
        positions.size - if self.causal { tokens.size - 1 - token } else { 0 }
    }
}

impl Operation for Attention {
    fn plan(&self, operands: &Operands, gpu: &Profile) -> Plan {
        gpu::plan(self, operands, gpu)
    }

    fn known_answers(&self, operands: &Operands, gpu: &Profile) -> Vec<KnownAnswer> {
        gpu::known_answers(self, operands, gpu)
    }

    fn plain(&self) -> Option<Rc<dyn Operation>> {
        gpu::is_tiled(self).then(|| Rc::new(Self { is_plain: true, ..self.clone() }) as _)
    }

    fn cost(&self) -> u64 {
        cpu::cost(&cpu::layout(self))
    }

    fn cpu_parts(&self, threads: Threads) -> CpuParts<'_> {
        cpu::parts(self, threads)
    }
}
