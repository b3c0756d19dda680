//! How an element-wise operation takes in the operation that made one of its inputs. Each rule keeps the bits.

use std::rc::Rc;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::expression::{Expression, MAX_CONSTANTS, MAX_INPUTS, MAX_STEPS, Value};
use tilemul_arithmetic::product::{Product, TAIL, TAIL_CONSTANTS};
use tilemul_core::layout::{Axis, OPERANDS, OUTPUT};

/// A longer tail would be written out for each quad that an invocation holds.
const MAX_TAIL_STEPS: usize = 6;

/// Cuts the axes of two walks over the same elements until they are alike, and gives the pairs from the inside out.
/// That is not possible for every two shapes.
fn refine(one: &[Axis], other: &[Axis]) -> Option<Vec<[Axis; 2]>> {
    let mut walks = [one, other].map(|axes| axes.iter().rev().copied().filter(|axis| axis.size != 1));
    let (mut pairs, mut open) = (Vec::new(), [walks[0].next(), walks[1].next()]);
    while let [Some(one), Some(other)] = open {
        let size = one.size.min(other.size);
        pairs.push([one, other].map(|axis| Axis { size, ..axis }));
        for ((axis, open), walk) in [one, other].into_iter().zip(&mut open).zip(&mut walks) {
            if !axis.size.is_multiple_of(size) {
                return None;
            }
            let rest = Axis { size: axis.size / size, strides: axis.strides.map(|stride| stride * size) };
            *open = if rest.size == 1 { walk.next() } else { Some(rest) };
        }
    }
    Some(pairs)
}

/// Joins `producer` to `consumer`, whose inputs that are `None` are its result, read in order. Gives the joined
/// operation with its inputs, of which none comes twice.
pub fn chain<Input: Copy + PartialEq>(
    (producer, producer_inputs): (&Elementwise, &[Option<Input>]),
    (consumer, consumer_inputs): (&Elementwise, &[Option<Input>]),
) -> Option<(Elementwise, Vec<Option<Input>>)> {
    let pairs = refine(&producer.layout.axes, &consumer.layout.axes)?;
    // Each of the joined inputs is known by which operation had it, and by its number there.
    let (mut inputs, mut origins) = (Vec::new(), Vec::<(usize, usize)>::new());
    let mut numbers = [[0; OPERANDS]; 2];
    for (side, given) in [producer_inputs, consumer_inputs].into_iter().enumerate() {
        for (index, input) in given.iter().enumerate().filter(|(_, input)| input.is_some()) {
            let walks_alike = |&(other_side, other): &(usize, usize)| {
                pairs.iter().all(|pair| pair[side].strides[index] == pair[other_side].strides[other])
            };
            let known = inputs.iter().zip(&origins).position(|(known, origin)| known == input && walks_alike(origin));
            numbers[side][index] = known.unwrap_or_else(|| {
                inputs.push(*input);
                origins.push((side, index));
                inputs.len() - 1
            });
        }
    }

    let mut expression = Expression::COPY;
    let made = expression.append(&producer.expression, &|index| Value::Input(numbers[0][index]));
    let taken = |index: usize| consumer_inputs[index].map_or(made, |_| Value::Input(numbers[1][index]));
    expression.append(&consumer.expression, &taken);
    if inputs.len() > MAX_INPUTS || expression.constants.len() > MAX_CONSTANTS || expression.steps.len() > MAX_STEPS {
        return None;
    }
    let axes = &mut pairs.iter().rev().map(|pair| {
        let mut axis = Axis::new(pair[1].size, &[], pair[1].strides[OUTPUT]);
        axis.strides.iter_mut().zip(&origins).for_each(|(stride, &(side, index))| *stride = pair[side].strides[index]);
        axis
    });
    Some((Elementwise::over(axes, inputs.len(), expression), inputs))
}

/// Makes `consumer` the tail of a product's epilogue. Its inputs that are `None` are the product's result, read in
/// order, and it may have one other. Gives the product with that input.
pub fn epilogue<Input: Copy>(
    product: &Product,
    consumer: &Elementwise,
    inputs: &[Option<Input>],
) -> Option<(Product, Option<Input>)> {
    let (steps, constants) = (consumer.expression.steps.len(), consumer.expression.constants.len());
    let fits = inputs.iter().flatten().count() <= 1 && steps <= MAX_TAIL_STEPS && constants <= TAIL_CONSTANTS;
    let is_long = consumer.expression.steps.iter().any(|step| step.function.is_long());
    if !fits || is_long || steps == 0 || product.epilogue.tail.is_some() {
        return None;
    }
    let (mut fused, other) = (product.clone(), inputs.iter().position(Option::is_some));
    if let Some(other) = other {
        // The product's axes cannot be cut, but the consumer's can.
        let result_axes = fused.layout.axes.len() - 1;
        let mut pairs = refine(&product.layout.axes[..result_axes], &consumer.layout.axes)?.into_iter();
        for axis in fused.layout.axes[..result_axes].iter_mut().rev().filter(|axis| axis.size != 1) {
            axis.strides[TAIL] = pairs.next().filter(|[own, _]| own.size == axis.size)?[1].strides[other];
        }
        fused.layout.offsets[TAIL] = Some(0);
    }
    let mut tail = Expression::COPY;
    tail.append(&consumer.expression, &|index| Value::Input(inputs[index].is_some().into()));
    fused.epilogue.tail = Some(Rc::new(tail));
    Some((fused, other.and_then(|other| inputs[other])))
}
