//! The CPU's parts: they are brief at any size, and give the same bits however they are cut and wherever they run.

use crate::generate::{along_rows, coded, for_indexes, for_models, seeded, strided};
use fastrand::Rng;
use proptest::prelude::*;
use tilemul_arithmetic::job::{self, MAX_JOB_WORDS, Source};
use tilemul_arithmetic::parts::{JobCost, Kernel, Sharing, Threads};
use tilemul_arithmetic::worker::Worker;
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::layout::OUTPUT;
use tilemul_core::memory::{Reader, Writer};
use tilemul_core::partition::Part;
use tilemul_core::ranges::CopyRanges;
use tilemul_ops::operation::{Operands, Operation};

fn threads() -> impl Strategy<Value = Threads> {
    (2..=16usize, 0..20u32, any::<bool>()).prop_map(|(count, bits, may_keep)| Threads {
        count,
        job_cost: JobCost { busy: 1 << bits, least_shared: 0 },
        may_keep,
        is_copied: false,
    })
}

/// Any bytes will do for codes, and bytes under 64 make small scales.
fn storage(operand: Operand, rng: &mut Rng) -> Vec<f32> {
    let mut words = vec![0.0; operand.dtype.format().storage_bytes(operand.capacity).div_ceil(4)];
    if operand.dtype.format().block > 1 {
        bytemuck::cast_slice_mut(&mut words).fill_with(|| rng.u8(..48));
    } else {
        let values: Vec<_> = (0..operand.capacity).map(|_| rng.f32() * 2.0 - 1.0).collect();
        Writer::new(Operand { offset: 0, ..operand }, &mut words).write(0, &values);
    }
    words
}

fn job(part: &Part, kernel: &dyn Kernel, operands: &Operands, inputs: &[Option<Reader>]) -> Vec<f32> {
    let (mut part, mut sources, mut copies) = (part.clone(), [Source::FLOATS; OUTPUT], Vec::new());
    for input in part.layout.clone().inputs() {
        let (Some(operand), Some(Some(reader))) = (operands.get(input), inputs.get(input)) else {
            part.layout.remove(input);
            continue;
        };
        let ranges = CopyRanges::of(&part.layout, input);
        sources[input].dtype = operand.dtype.of_copy(&ranges);
        let mut copy = vec![0.0; sources[input].words(ranges.elements())];
        reader.gather(&ranges, &mut copy);
        copies.append(&mut copy);
    }
    [bytemuck::cast_slice(&job::header(&part, &sources, &[], kernel)), &copies[..]].concat()
}

/// Leaves out cases that are too slow, and those that no worker would get.
fn check_bits(operation: &dyn Operation, operands: &Operands, threads: Threads) -> Result<(), TestCaseError> {
    prop_assume!(operation.cost() < 1 << 27 && operands.output.dtype == Dtype::F32);
    let (mut parts, rng) = (operation.cpu_parts(threads), &mut Rng::with_seed(1));
    prop_assume!(parts.sharing != Sharing::None);
    let held: Vec<_> = operands.inputs.iter().map(|input| input.map(|it| (it, storage(it, rng)))).collect();
    let inputs: Vec<_> =
        held.iter().map(|it| it.as_ref().map(|(operand, words)| Reader::new(*operand, words))).collect();
    let [mut whole, mut here, mut there] = [(); 3].map(|()| vec![7.0; operands.output.capacity]);
    operation.compute(&inputs, &mut Writer::new(operands.output, &mut whole)).unwrap();
    let mut worker = Worker::default();
    for part in parts.grid.iter() {
        parts.kernel.compute(&part, &inputs, &mut Writer::new(operands.output, &mut here)).unwrap();
        let results =
            worker.run(&job(&part, &*parts.kernel, operands, &inputs), tilemul_ops::shared::read_kernel).unwrap();
        Writer::new(operands.output, &mut there).scatter(&CopyRanges::of(&part.layout, OUTPUT), results);
    }
    let bits = |values: &[f32]| values.iter().map(|it| if it.is_nan() { 1 } else { it.to_bits() }).collect::<Vec<_>>();
    prop_assert!(bits(&whole) == bits(&here), "in parts: {:?}", parts.grid.largest());
    prop_assert!(bits(&whole) == bits(&there), "on a worker: {:?}", parts.grid.largest());
    Ok(())
}

fn check_sizes(operation: &dyn Operation, threads: Threads) -> Result<(), TestCaseError> {
    let parts = operation.cpu_parts(threads);
    let (count, largest) = (parts.grid.count() as u64, parts.grid.largest());
    prop_assert!(operation.cost() / count <= 1 << 27, "too long: {largest:?}");
    prop_assert!(count <= 64 || operation.cost() / count >= 1 << 15, "too many: {count} of {largest:?}");
    prop_assert!(parts.sharing == Sharing::None || largest.total_elements() + 4096 < MAX_JOB_WORDS as u64);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { max_global_rejects: 100_000, ..seeded(120) })]

    #[test]
    fn products_and_functions_keep_their_bits((operands, operation) in strided(10), threads in threads()) {
        check_bits(&*operation, &operands, threads)?;
    }

    #[test]
    fn products_of_block_formats_keep_their_bits((operands, operation) in coded(11), threads in threads()) {
        check_bits(&*operation, &operands, threads)?;
    }

    #[test]
    fn attention_and_gelu_keep_their_bits((operands, operation) in for_models(11), threads in threads()) {
        check_bits(&*operation, &operands, threads)?;
    }

    #[test]
    fn scores_of_integers_keep_their_bits((operands, operation) in for_indexes(12), threads in threads()) {
        check_bits(&*operation, &operands, threads)?;
    }

    #[test]
    fn softmax_keeps_its_bits((operands, operations) in along_rows(9, 10), threads in threads()) {
        for operation in &operations[..2] {
            check_bits(&**operation, &Operands::new(operands.inputs[..1].into(), operands.output), threads)?;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_local_rejects: 1_000_000, ..seeded(2000) })]

    #[test]
    fn parts_are_neither_long_nor_tiny(
        (_, product) in strided(24),
        (_, weights) in coded(22),
        (_, other) in for_models(24),
        (_, index) in for_indexes(22),
        (_, rows) in along_rows(24, 28),
        threads in threads(),
    ) {
        for threads in [Threads::ONE, Threads { job_cost: JobCost { busy: 1 << 16, least_shared: 1 << 19 }, ..threads }] {
            for operation in [&*product as &dyn Operation, &*weights, &*other, &*index, &*rows[0], &*rows[4]] {
                if operation.cost() < 1 << 42 {
                    check_sizes(operation, threads)?;
                }
            }
        }
    }
}
