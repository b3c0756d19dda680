//! An operation with its operands, which runs at once or block by block.

use super::threads::{Store, run_blocks};
use super::words::{Words, words};
use crate::backend::interface::{View, refusal};
use crate::core::blocks::{Block, Blocks, CPU_BLOCK_WORK};
use crate::core::dtype::Operand;
use crate::core::error::{Result, stopped};
use crate::core::memory::{LINE, Reader, Writer};
use crate::core::ranges::CopyRanges;
use crate::host::{Completion, HostArray, Worker, Workers};
use crate::ops::matmul::cpu::blocks::{cut, is_shareable};
use crate::ops::matmul::{Matmul, is_gemv};
use crate::ops::operation::Operation;
use std::{any::Any, rc::Rc};

type Held = (Operand, Rc<Words>);

pub struct Run {
    operation: Rc<dyn Operation>,
    inputs: Vec<Option<Held>>,
    output: Held,
}

impl Run {
    pub fn new(operation: Rc<dyn Operation>, inputs: &[Option<View>], output: View) -> Self {
        let hold = |view: View| (view.operand, words(view.buffer).clone());
        Self { operation, inputs: inputs.iter().map(|input| input.map(hold)).collect(), output: hold(output) }
    }

    /// The operation, if it is a product that should not hold up the page.
    pub fn large_product(&self) -> Option<&Matmul> {
        let product = (&*self.operation as &dyn Any).downcast_ref::<Matmul>();
        product.filter(|Matmul { layout, .. }| is_shareable(layout) || layout.multiply_adds() > CPU_BLOCK_WORK / 2)
    }

    /// The outer error is the call's, and the inner one is for whoever reads the result.
    pub fn at_once(&self) -> Result<Result> {
        self.compute(&*self.operation)
    }

    fn compute(&self, operation: &dyn Operation) -> Result<Result> {
        let mut held = Vec::with_capacity(self.inputs.len());
        let mut result = self.output.1.values()?.borrow_mut();
        for input in &self.inputs {
            held.push(if let Some((operand, words)) = input {
                Some((*operand, words.values()?.borrow()))
            } else {
                None
            });
        }
        let readers: Vec<_> =
            held.iter().map(|input| input.as_ref().map(|(operand, words)| Reader::new(*operand, words))).collect();
        let mut writer = Writer::new(self.output.0, &mut result);
        operation.compute(&readers, &mut writer)?;
        Ok(writer.refused.map_or(Ok(()), |value| Err(refusal(operation, self.output.0.dtype, value))))
    }

    /// Stops if `done` is settled meanwhile.
    pub async fn in_blocks(&self, product: &Matmul, workers: Option<&Workers>, done: &Completion) -> Result {
        let (blocks, product) = if is_gemv(&product.layout) {
            (Blocks::whole(&product.layout, false).paced(4 * CPU_BLOCK_WORK), product.clone())
        } else {
            cut(product, workers.map_or(1, Workers::threads))
        };
        run_blocks(&blocks, &product, workers, &mut InPlace { run: self, product: &product, done }).await
    }
}

struct InPlace<'a> {
    run: &'a Run,
    product: &'a Matmul,
    done: &'a Completion,
}

impl Store for InPlace<'_> {
    fn gather(&self, _: &Worker, input: usize, ranges: &CopyRanges, to: &HostArray) -> Result {
        let Some((operand, words)) = &self.run.inputs[input] else { return Ok(()) };
        let (words, mut spare) = (words.values()?.borrow(), [0.0; LINE]);
        let reader = Reader::new(*operand, &words);
        for (place, start) in ranges.within(0..ranges.elements()) {
            for done in (0..place.len()).step_by(LINE) {
                to.set(place.start + done, reader.line(start + done, 1, &mut spare[..LINE.min(place.len() - done)]));
            }
        }
        Ok(())
    }

    fn scatter(&self, _: &Worker, ranges: &CopyRanges, from: &HostArray) -> Result {
        let (operand, words) = &self.run.output;
        let result = &mut words.values()?.borrow_mut()[operand.offset..];
        ranges
            .within(0..ranges.elements())
            .for_each(|(place, start)| from.get(place.start, &mut result[start..][..place.len()]));
        Ok(())
    }

    fn compute(&mut self, block: Block) -> Result {
        self.run.compute(&self.product.block(block))?
    }

    fn checkpoint(&self, _: f64) -> Result {
        if self.done.is_pending() { Ok(()) } else { Err(stopped()) }
    }
}
