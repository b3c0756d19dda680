//! Random problems and devices, from a fixed seed.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tilemul::core::shape::Shape;
use tilemul::plan::choice::{Choice, Method};
use tilemul::plan::device::{Class, DeviceInfo};
use tilemul::problem::{self, A, Activation, ArrayMatmul, B, BIAS, C, Dtype, Elementwise, Gemm, Precision, Problem};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn shape(sizes: &[usize]) -> Shape {
    Shape::from_sizes("a test's shape", sizes).unwrap()
}

pub fn product(m: u64, k: u64, n: u64) -> Problem {
    ArrayMatmul { batch: 1, m, k, n, gemm: Gemm::default() }.problem(None, None, None).unwrap()
}

/// Even over the powers of two up to 2^`bits`.
pub fn size(bits: u32) -> impl Strategy<Value = usize> {
    (0..=bits).prop_flat_map(|bits| 1..=1usize << bits)
}

fn gemm() -> impl Strategy<Value = Gemm> {
    let precision = prop::sample::select(&[Precision::Highest, Precision::High, Precision::Medium][..]);
    (any::<[bool; 2]>(), prop::sample::select(&Activation::ALL[..]), precision).prop_map(
        |([transpose_a, transpose_b], activation, precision)| Gemm {
            transpose_a,
            transpose_b,
            activation,
            precision,
            ..Gemm::default()
        },
    )
}

/// Products, broadcasts and transposes of tensors, with m, n and k up to 2^`bits`.
pub fn problem(bits: u32) -> impl Strategy<Value = Problem> {
    let batch = prop::collection::vec((1..4usize, any::<[bool; 3]>()), 0..7);
    let placement = prop::array::uniform4((0..200usize, prop::bool::weighted(0.2)));
    (0..4, batch, [size(bits), size(bits), size(bits)], gemm(), placement).prop_filter_map(
        "too large",
        |(kind, batch, [m, n, k], gemm, placement)| {
            let operand = |index: usize, matrix: [usize; 2]| {
                let leading = batch.iter().map(|(size, repeats)| if repeats[index] { 1 } else { *size });
                Shape::from_sizes("", &leading.chain(matrix).collect::<Vec<_>>()).ok()
            };
            let a = operand(A, if gemm.transpose_a { [k, m] } else { [m, k] })?;
            let b = operand(B, if gemm.transpose_b { [n, k] } else { [k, n] })?;
            let made = match kind {
                0 => problem::elementwise(Elementwise::Add, &operand(A, [m, n])?, Some(&operand(B, [1, n])?), 0.0),
                1 => problem::transpose(&a, None),
                _ => problem::matmul(&a, &b, (kind == 2).then(|| shape(&[n])).as_ref(), gemm),
            };
            let mut problem = made.ok()?.1;
            for (index, (offset, is_f16)) in placement.into_iter().enumerate() {
                let Some(operand) = &mut problem.operands[index] else { continue };
                operand.offset = if offset < 100 { 0 } else { offset };
                if is_f16 && ([A, B, BIAS].contains(&index) || (index == C && kind == 1)) {
                    operand.dtype = Dtype::F16;
                }
            }
            Some(problem)
        },
    )
}

/// With a binding limit of at least 2^`least_bits` bytes.
pub fn device(least_bits: u32) -> impl Strategy<Value = DeviceInfo> {
    let class = prop::sample::select(&[Class::Emulated, Class::Small, Class::Medium, Class::Large][..]);
    let method = prop::sample::select(Method::all().collect::<Vec<_>>());
    let forced =
        prop::option::weighted(0.3, (method, 1..40usize).prop_map(|(method, splits)| Choice { method, splits }));
    let groups = prop_oneof![Just(65535), (1u32 << (least_bits / 3))..2000];
    (class, least_bits..=31, 0..3u32, 0..64u64, groups, any::<bool>(), forced).prop_map(
        |(class, bits, roomier, odd, max_groups_per_axis, tensor_cores, forced)| DeviceInfo {
            class,
            max_buffer_bytes: 1 << (bits + roomier),
            max_binding_bytes: (1 << bits) - 4 * odd,
            max_groups_per_axis,
            tensor_cores,
            forced,
        },
    )
}
