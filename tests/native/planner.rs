use crate::generate::{roomy, shape};
use crate::queues::{Queue, Tensor};
use fastrand::Rng;
use tilemul_arithmetic::elementwise::Elementwise;
use tilemul_arithmetic::expression::Function;
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::memory::{Reader, Writer};
use tilemul_ops::norms::LAYER_NORM;
use tilemul_ops::rope::Rope;
use tilemul_planner::last_uses;

/// Runs a queue on the CPU, and gives the bits of each read and of each storage that is kept. A temporary's memory is
/// taken away after its last use.
fn run(queue: &Queue) -> Vec<Vec<u32>> {
    let (rng, mut results) = (&mut Rng::with_seed(1), Vec::new());
    let mut memory: Vec<Vec<f32>> = (queue.storages.iter().zip(&queue.is_given))
        .map(|(&operand, &is_given)| {
            let mut words = vec![1e30; operand.dtype.format().storage_bytes(operand.capacity).div_ceil(4)];
            let values: Vec<_> = (0..operand.capacity).map(|_| rng.f32() * 4.0 - 2.0).filter(|_| is_given).collect();
            Writer::new(operand, &mut words).write(0, &values);
            words
        })
        .collect();
    let bits = |operand: Operand, count: usize, words: &[f32]| {
        let mut values = vec![0.0; count];
        Reader::new(operand, words).copy(0, 1, &mut values);
        values.iter().map(|value| if value.is_nan() { u32::MAX } else { value.to_bits() }).collect()
    };
    let last_uses = last_uses(&queue.steps, memory.len());
    for (index, step) in queue.steps.iter().enumerate() {
        if let Some((operation, output)) = step.operation() {
            let mut words = std::mem::take(&mut memory[output.storage]);
            let readers: Vec<_> = step
                .inputs
                .iter()
                .map(|it| it.map(|place| Reader::new(place.operand, &memory[place.storage])))
                .collect();
            operation.compute(&readers, &mut Writer::new(output.operand, &mut words)).unwrap();
            memory[output.storage] = words;
        } else {
            results.extend(step.inputs[0].map(|place| bits(place.operand, place.count, &memory[place.storage])));
        }
        let is_done = |&storage: &usize| queue.is_temporary[storage] && last_uses[storage] == Some(index);
        step.storages().filter(is_done).for_each(|storage| memory[storage].clear());
    }
    let kept = queue.storages.iter().zip(&memory).zip(&queue.is_temporary).filter(|(_, is_temporary)| !**is_temporary);
    results.extend(kept.map(|((&operand, words), _)| bits(operand, operand.capacity, words)));
    results
}

#[test]
fn planning_changes_no_bit() {
    let (mut before, mut after) = (0, 0);
    for seed in 0..4000 {
        let queue = Queue::random(seed);
        let expected = run(&queue);
        let planned = Queue::random(seed).planned();
        assert!(run(&planned) == expected, "queue {seed}");
        (before, after) = (before + queue.steps.len(), after + planned.steps.len());
    }
    assert!(after < before * 9 / 10, "only {before} steps to {after}");
}

#[test]
fn fused_kernels_are_valid_and_checked() {
    let (gpu, mut seen) = (roomy(), Vec::new());
    for (operation, operands) in
        (0..150).flat_map(|seed| Queue::random(seed).planned().operations().collect::<Vec<_>>())
    {
        crate::plans::check_limits(&*operation, &operands, &gpu);
        crate::known_answers::has_checks(&*operation, &operands, &gpu).unwrap();
        for dispatch in operation.plan(&operands, &gpu).dispatches {
            if !seen.contains(&dispatch.shader) {
                assert!(dispatch.bindings.len() <= 8);
                crate::wgsl::check(&dispatch);
                seen.push(dispatch.shader);
            }
        }
    }
}

/// Counts the operations that are left of a program, whose result is read.
fn operations(program: impl Fn(&mut Queue, &Tensor) -> Tensor) -> usize {
    let mut queue = Queue::default();
    let x = queue.given(&[5, 1, 8], Dtype::F32);
    let result = program(&mut queue, &x);
    queue.read(&result);
    queue.planned().operations().count()
}

#[test]
fn a_chain_is_one_operation() {
    let count = operations(|queue, x| {
        let row = queue.given(&[8], Dtype::F16);
        let steps =
            [(Function::Sub, Some(&row)), (Function::Mul, Some(x)), (Function::Div, None), (Function::Tanh, None)];
        steps.into_iter().fold(x.clone(), |y, (function, other)| queue.map(function, &y, other))
    });
    assert_eq!(count, 1);
}

#[test]
fn a_gated_layer_with_a_residual_is_its_three_products() {
    let count = operations(|queue, x| {
        let gate = queue.linear(x, 16, None);
        let (gate, up) = (queue.map(Function::Silu, &gate, None), queue.linear(x, 16, None));
        let gated = queue.map(Function::Mul, &gate, Some(&up));
        let down = queue.linear(&gated, 8, None);
        queue.map(Function::Add, x, Some(&down))
    });
    assert_eq!(count, 3);
}

#[test]
fn a_norm_adds_its_residual_and_rope_writes_to_its_cache() {
    let count = operations(|queue, x| {
        let sum = queue.map(Function::Add, x, Some(x));
        let norm = LAYER_NORM.along(&x.shape, &[None, None], 0.1).unwrap();
        let (normed, angles) =
            (queue.apply((x.shape.clone(), norm), &[Some(&sum), None, None]), queue.given(&[5, 4], Dtype::F32));
        let rope = Rope::new(&x.shape, &angles.shape, &angles.shape, false).unwrap();
        let turned = queue.apply((shape(&[5, 1, 8]), rope), &[Some(&normed), Some(&angles), Some(&angles)]);
        let cache = queue.given(&[5, 1, 8], Dtype::F16);
        queue.write(Elementwise::copy(40), &[Some(&turned)], &cache);
        cache
    });
    assert_eq!(count, 2);
}
