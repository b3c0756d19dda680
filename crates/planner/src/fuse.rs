//! Finds the steps that can take in the step which made one of their inputs. The earlier step then runs as part of
//! the later one, and its result is never stored.

use crate::step::{Place, Step, Work};
use std::{any::Any, rc::Rc};
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::expression::{Function, Value};
use tilemul_arithmetic::product::TAIL;
use tilemul_core::dtype::Dtype;
use tilemul_ops::fusion;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::operation::Operation;
use tilemul_ops::rows::RESIDUAL;

/// WebGPU promises a shader this many storage buffers.
const MAX_BINDINGS: usize = 8;

/// An operation with its inputs.
type Applied<'a> = (&'a Rc<dyn Operation>, &'a [Option<Place>]);
type Fused = (Rc<dyn Operation>, Vec<Option<Place>>);
/// A rule takes the producer, the consumer, the storage between them, and the consumer's result.
type Rule = fn(Applied, Applied, usize, Place) -> Option<Fused>;

fn downcast<T: Operation>(operation: &Rc<dyn Operation>) -> Option<&T> {
    (&**operation as &dyn Any).downcast_ref()
}

/// Gives an element-wise consumer with its inputs, where `None` stands for the storage, if it reads that in order.
fn reading_in_order<'a>(
    (consumer, inputs): Applied<'a>,
    storage: usize,
) -> Option<(&'a Elementwise, Vec<Option<Place>>)> {
    let consumer: &Elementwise = downcast(consumer)?;
    let is_other = |place: &Place| place.storage != storage;
    let suits = |(index, place): (usize, &Place)| {
        is_other(place) || (consumer.reads_in_order(index) && consumer.layout.outputs() == place.count)
    };
    inputs
        .iter()
        .flatten()
        .enumerate()
        .all(suits)
        .then(|| (consumer, inputs.iter().map(|it| it.filter(is_other)).collect()))
}

/// A chain of element-wise operations becomes one expression.
fn chain((producer, inputs): Applied, consumer: Applied, storage: usize, _: Place) -> Option<Fused> {
    let (producer, (consumer, consumer_inputs)) = (downcast(producer)?, reading_in_order(consumer, storage)?);
    let (fused, inputs) = fusion::chain((producer, inputs), (consumer, &consumer_inputs))?;
    Some((Rc::new(fused), inputs))
}

/// An operation along rows adds a residual as it reads.
fn residual((producer, terms): Applied, (consumer, inputs): Applied, storage: usize, _: Place) -> Option<Fused> {
    let is_rows = |index: usize| inputs.get(index).copied().flatten().is_some_and(|place| place.storage == storage);
    if !consumer.takes_residual() || inputs.len() > RESIDUAL || !is_rows(0) || (1..RESIDUAL).any(is_rows) {
        return None;
    }
    let sum: &Elementwise = downcast(producer)?;
    let ([step], &[first, second]) = (&sum.expression.steps[..], terms) else { return None };
    let is_plain_sum = step.function == Function::Add && step.arguments[..2] == [Value::Input(0), Value::Input(1)];
    (is_plain_sum && sum.reads_in_order(0) && sum.reads_in_order(1)).then(|| {
        let mut inputs = inputs.to_vec();
        inputs.resize(RESIDUAL + 1, None);
        (inputs[0], inputs[RESIDUAL]) = (first, second);
        (consumer.clone(), inputs)
    })
}

/// An element-wise operation becomes the tail of a product's epilogue.
fn epilogue((producer, inputs): Applied, consumer: Applied, storage: usize, output: Place) -> Option<Fused> {
    let product: &Matmul = downcast(producer).filter(|_| output.operand.dtype == Dtype::F32)?;
    let (consumer, consumer_inputs) = reading_in_order(consumer, storage)?;
    let (fused, other) = fusion::epilogue(product, consumer, &consumer_inputs)?;
    let mut inputs = inputs.to_vec();
    inputs.resize(TAIL + 1, None);
    inputs[TAIL] = other;
    Some((Rc::new(Matmul::from(fused)), inputs))
}

/// An operation whose result is only copied, as by `write`, puts it there itself.
fn write_through((producer, inputs): Applied, consumer: Applied, storage: usize, output: Place) -> Option<Fused> {
    let is_copy = downcast::<Elementwise>(consumer.0)?.expression.steps.is_empty();
    let can_write = output.operand.dtype == Dtype::F32 || producer.converts();
    (is_copy && can_write && reading_in_order(consumer, storage).is_some()).then(|| (producer.clone(), inputs.to_vec()))
}

struct Queue<'a, Action> {
    /// A step that has been taken in leaves a gap.
    steps: Vec<Option<Step<Action>>>,
    is_temporary: &'a [bool],
    /// These count how often each storage is an input, and how often it is a result.
    reads: Vec<usize>,
    writes: Vec<usize>,
    /// This is the latest step so far to write each storage.
    last_writer: Vec<Option<usize>>,
}

impl<Action> Queue<'_, Action> {
    /// Gives the step that made an input, if nothing else needs its result and it can wait until the consumer's turn.
    fn producer(&self, consumer: &Step<Action>, storage: usize) -> Option<(usize, &Step<Action>)> {
        let index = self.last_writer[storage].filter(|_| self.is_temporary[storage] && self.writes[storage] == 1)?;
        let producer = self.steps[index].as_ref()?;
        let (made, (_, output)) = (producer.operation()?.1, consumer.operation()?);
        let own_reads = consumer.inputs.iter().filter(|&&input| input == Some(made)).count();
        // A narrower dtype would have rounded the values.
        let is_private = own_reads == self.reads[storage] && made.operand.dtype == Dtype::F32;
        let is_unchanged = |read: usize| self.last_writer[read] < Some(index) && read != output.storage;
        (is_private && producer.storages_read().all(is_unchanged)).then_some((index, producer))
    }

    /// Gives the number of a step that this one can take in, and what the two become.
    fn find(&self, consumer: &Step<Action>, rules: &[Rule]) -> Option<(usize, Fused)> {
        // A kernel proves itself on arbitrary values, and an integer cannot show which of its results were NaN.
        let (operation, output) = consumer.operation().filter(|(_, output)| !output.operand.dtype.is_integer())?;
        let mut latest: Option<(usize, Fused)> = None;
        for storage in consumer.storages_read() {
            // The latest producer is moved least, so that its own inputs live no longer than they must.
            let is_later = |(index, _): &(usize, _)| latest.as_ref().is_none_or(|(other, _)| index > other);
            let Some((index, producer)) = self.producer(consumer, storage).filter(is_later) else { continue };
            let made = (producer.operation()?.0, &producer.inputs[..]);
            let fused = rules.iter().find_map(|rule| rule(made, (operation, &consumer.inputs), storage, output));
            // The result takes one binding, and a scratch buffer or an error flag may take another.
            let planes = |inputs: &[Option<Place>]| {
                inputs.iter().flatten().map(|it| it.operand.dtype.format().planes.len()).sum::<usize>()
            };
            latest =
                fused.filter(|(_, inputs)| planes(inputs) + 2 <= MAX_BINDINGS).map(|fused| (index, fused)).or(latest);
        }
        latest
    }

    fn apply(&mut self, rules: &[Rule]) {
        self.last_writer.fill(None);
        for index in 0..self.steps.len() {
            let Some(mut step) = self.steps[index].take() else { continue };
            while let Some((earlier, (operation, inputs))) = self.find(&step, rules)
                && let (Some(producer), Work::Operation(_, output)) = (self.steps[earlier].take(), &step.work)
            {
                producer.storages_read().chain(step.storages_read()).for_each(|storage| self.reads[storage] -= 1);
                step = Step { work: Work::Operation(operation, *output), inputs };
                step.storages_read().for_each(|storage| self.reads[storage] += 1);
            }
            if let Some((_, output)) = step.operation() {
                self.last_writer[output.storage] = Some(index);
            }
            self.steps[index] = Some(step);
        }
    }
}

/// `is_temporary` says of each storage whether it began in this queue, and no tensor holds it any more.
pub fn fuse<Action>(steps: Vec<Step<Action>>, is_temporary: &[bool]) -> Vec<Step<Action>> {
    if steps.len() < 2 || !is_temporary.contains(&true) {
        return steps;
    }
    let (mut reads, mut writes) = (vec![0; is_temporary.len()], vec![0; is_temporary.len()]);
    for step in &steps {
        step.storages_read().for_each(|storage| reads[storage] += 1);
        step.operation().inspect(|(_, output)| writes[output.storage] += 1);
    }
    let (steps, last_writer) = (steps.into_iter().map(Some).collect(), vec![None; is_temporary.len()]);
    let mut queue = Queue { steps, is_temporary, reads, writes, last_writer };
    // A norm has the first claim on a sum, since a product's kernel is far slower to compile.
    queue.apply(&[chain, residual]);
    queue.apply(&[epilogue, write_through]);
    queue.steps.into_iter().flatten().collect()
}
