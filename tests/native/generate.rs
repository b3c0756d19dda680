//! Random operations and devices, from a fixed seed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::{fmt, rc::Rc};
use tilemul_arithmetic::activation::Activation::{self, Gelu, Relu, Sigmoid, Silu, Tanh};
use tilemul_arithmetic::elementwise::{Argument, Elementwise};
use tilemul_arithmetic::expression::Function;
use tilemul_arithmetic::product::arrays::ArrayProduct;
use tilemul_arithmetic::product::{A, B, Gemm, Precision};
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_core::layout::OUTPUT;
use tilemul_core::shape::Shape;
use tilemul_kernel::method::Choice;
use tilemul_kernel::profile::{Kind, Limits, Profile};
use tilemul_ops::attention::Attention;
use tilemul_ops::block_copy::BlockCopy;
use tilemul_ops::concat::Concat;
use tilemul_ops::crop::Crop;
use tilemul_ops::distances::Distances;
use tilemul_ops::lookup::Lookup;
use tilemul_ops::matmul::Matmul;
use tilemul_ops::matmul::schedule::methods;
use tilemul_ops::norms::{LAYER_NORM, NORMALIZE, RMS_NORM};
use tilemul_ops::operation::{Divisible, Operands, Operation};
use tilemul_ops::reduce::{Reduce, Reduction};
use tilemul_ops::rope::Rope;
use tilemul_ops::scores::Scores;
use tilemul_ops::search::Metric;
use tilemul_ops::softmax::{LOG_SOFTMAX, SOFTMAX};
use tilemul_ops::topk::TopK;
use tilemul_ops::transpose::Transpose;

pub const ACTIVATIONS: [Activation; 6] = [Activation::None, Relu, Gelu, Silu, Sigmoid, Tanh];

/// With the limits of a large card.
pub fn roomy() -> Profile {
    Profile { max_invocations: 1024, max_workgroup_bytes: 48 << 10, ..Profile::new(Kind::Computer) }
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn shape(sizes: &[usize]) -> Shape {
    Shape::from_sizes("a test's shape", sizes).unwrap()
}

pub fn product(m: u64, k: u64, n: u64) -> Matmul {
    ArrayProduct { batch: 1, m, k, n, gemm: Gemm::default() }.product(None, None, None).unwrap().into()
}

pub fn matmul(a: &Shape, b: &Shape, bias: Option<&Shape>, gemm: Gemm) -> tilemul_core::error::Result<(Shape, Matmul)> {
    tilemul_arithmetic::product::Product::new(a, b, bias, gemm).map(|(shape, product)| (shape, product.into()))
}

/// Even over the powers of two up to 2^`bits`.
pub fn size(bits: u32) -> impl Strategy<Value = usize> {
    (0..=bits).prop_flat_map(|bits| 1..=1usize << bits)
}

pub struct Opaque<T: ?Sized>(pub Rc<T>);

impl<T: ?Sized> fmt::Debug for Opaque<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an operation")
    }
}

impl<T: ?Sized> std::ops::Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

fn gemm() -> impl Strategy<Value = Gemm> {
    let precision = select(&[Precision::Highest, Precision::High, Precision::Medium]);
    (any::<[bool; 2]>(), select(&ACTIVATIONS), precision).prop_map(
        |([transpose_a, transpose_b], activation, precision)| Gemm {
            transpose_a,
            transpose_b,
            activation,
            precision,
            ..Gemm::default()
        },
    )
}

/// An offset and a dtype for each of some operands.
fn placements() -> impl Strategy<Value = [(usize, Dtype); 4]> {
    let dtype = prop_oneof![4 => Just(Dtype::F32), 1 => select(&[Dtype::F16, Dtype::Bf16, Dtype::I8])];
    prop::array::uniform4((prop_oneof![Just(0), 100..200usize], dtype))
}

fn place((offset, dtype): (usize, Dtype), count: usize) -> Operand {
    Operand { dtype, offset, capacity: offset + count }
}

/// Products, broadcasts and copies of tensors, with m, n and k up to 2^`bits`.
pub fn strided(bits: u32) -> impl Strategy<Value = (Operands, Opaque<dyn Divisible>)> {
    let batch = prop::collection::vec((1..4usize, any::<[bool; 2]>()), 0..7);
    (0..4, batch, [size(bits), size(bits), size(bits)], gemm(), select(Function::ALL), placements()).prop_filter_map(
        "too large",
        |(kind, batch, [m, n, k], gemm, function, mut placements)| {
            let operand = |index: usize, matrix: [usize; 2]| {
                let leading = batch.iter().map(|(size, repeats)| if repeats[index] { 1 } else { *size });
                Shape::from_sizes("", &leading.chain(matrix).collect::<Vec<_>>()).ok()
            };
            let a = operand(A, if gemm.transpose_a { [k, m] } else { [m, k] })?;
            let b = operand(B, if gemm.transpose_b { [n, k] } else { [k, n] })?;
            let operation: Rc<dyn Divisible> = match kind {
                0 => {
                    let shapes = [operand(A, [m, n])?, operand(B, [1, n])?];
                    let arguments = [Argument::Tensor(&shapes[0]), Argument::Tensor(&shapes[1]), Argument::Number(0.5)];
                    Rc::new(Elementwise::new(function, &arguments[..function.definition().arity]).ok()?.1)
                }
                1 => Rc::new(Elementwise::strided_copy(&[m, n], &|axis| [1, m][axis])),
                _ => Rc::new(matmul(&a, &b, (kind == 2).then(|| shape(&[n])).as_ref(), gemm).ok()?.1),
            };
            if kind != 1 {
                placements[3].1 = Dtype::F32;
            }
            let layout = operation.layout();
            let operand =
                |index: usize| layout.offsets[index].map(|_| place(placements[index.min(3)], layout.span(index)));
            Some((Operands::new((0..OUTPUT).map(operand).collect(), operand(OUTPUT)?), Opaque(operation)))
        },
    )
}

/// The operations that map rows to rows, with or without their optional inputs.
pub fn along_rows(count_bits: u32, length_bits: u32) -> impl Strategy<Value = (Operands, Vec<Opaque<dyn Operation>>)> {
    (size(count_bits), size(length_bits), placements(), any::<[bool; 2]>()).prop_filter_map(
        "too large",
        |(count, length, placements, given)| {
            let x = Shape::from_sizes("", &[count, length]).ok()?;
            let operations: Vec<Rc<dyn Operation>> = vec![
                Rc::new(SOFTMAX.along(&x, &[], 0.0).unwrap()),
                Rc::new(LOG_SOFTMAX.along(&x, &[], 0.0).unwrap()),
                Rc::new(NORMALIZE.along(&x, &[], 0.0).unwrap()),
                Rc::new(RMS_NORM.along(&x, &[None], 1e-5).unwrap()),
                Rc::new(LAYER_NORM.along(&x, &[None, None], 1e-5).unwrap()),
            ];
            let optional = |index: usize| given[index - 1].then(|| place(placements[index], length));
            let inputs = vec![Some(place(placements[0], x.count())), optional(1), optional(2)];
            Some((
                Operands::new(inputs, Operand::whole(Dtype::F32, x.count())),
                operations.into_iter().map(Opaque).collect(),
            ))
        },
    )
}

pub fn transposes(bits: u32) -> impl Strategy<Value = (Operands, Opaque<dyn Operation>)> {
    let order = Just(vec![0, 1, 2]).prop_shuffle();
    ([size(bits), size(2), size(bits)], order, placements()).prop_filter_map(
        "too large",
        |(sizes, order, placements)| {
            let shape = Shape::from_sizes("", &sizes).ok()?;
            let (input, operation) =
                (place(placements[0], shape.count()), Transpose::new(&shape, Some(&order)).unwrap().1);
            let operands = Operands::new(vec![Some(input)], Operand::whole(input.dtype, shape.count()));
            Some((operands, Opaque::<dyn Operation>(Rc::new(operation))))
        },
    )
}

/// Reductions, lookups, copies, distances, rope and attention, with sizes up to 2^`bits`.
pub fn for_models(bits: u32) -> impl Strategy<Value = (Operands, Opaque<dyn Operation>)> {
    let reduction =
        select(&[Reduction::Sum, Reduction::Max, Reduction::Argmin, Reduction::Length, Reduction::MeanSquare]);
    let sizes = [size(2), size(bits), size(bits), size(3), size(2), size(7)];
    (0..10usize, reduction, sizes, any::<[bool; 2]>(), placements()).prop_filter_map(
        "too large",
        |(kind, reduction, [batch, rows, cols, heads, group, width], flags, placements)| {
            let of = |sizes: &[usize]| Shape::from_sizes("", sizes).ok();
            let (shapes, result, operation): (_, _, Rc<dyn Operation>) = match kind {
                0 | 1 => {
                    let x = of(&[batch, rows, cols])?;
                    let (result, reduce) = Reduce::new(reduction, &x, kind + 1..kind + 2).ok()?;
                    (vec![Some(x)], result, Rc::new(reduce))
                }
                2 => {
                    let (table, indices) = (of(&[heads, rows, width])?, of(&[cols])?);
                    let (result, lookup) = if flags[0] {
                        Lookup::gather(&table, &indices, 1, flags[1], Dtype::F32)
                    } else {
                        Lookup::one_hot(&indices, width as u64)
                    }
                    .ok()?;
                    (vec![Some(indices), flags[0].then_some(table)], result, Rc::new(lookup))
                }
                3 => {
                    let (x, angles) = (of(&[batch, rows, heads, 2 * width])?, of(&[rows, width])?);
                    let rope = Rope::new(&x, &angles, &angles, flags[0]).ok()?;
                    (vec![Some(x.clone()), Some(angles.clone()), Some(angles)], x, Rc::new(rope))
                }
                4 => {
                    let x = of(&[rows, cols])?;
                    (
                        vec![Some(x.clone())],
                        x.clone(),
                        Rc::new(Elementwise::new(Function::Gelu, &[Argument::Tensor(&x)]).ok()?.1),
                    )
                }
                5 => {
                    let pieces = [of(&[rows, cols])?, of(&[rows, batch - 1])?, of(&[rows, width])?];
                    let (result, concat) = Concat::new(&mut pieces.iter(), 1).ok()?;
                    (pieces.map(Some).into(), result, Rc::new(concat))
                }
                6 => {
                    let (x, steps) = (of(&[batch, rows, cols])?, [1, group as i64, heads as i64]);
                    let (result, crop) = Crop::new(&x, &[0, rows as i64 / 3, cols as i64 / 2], &[], &steps).ok()?;
                    (vec![Some(of(&[crop.source.len()])?)], result, Rc::new(crop.copy))
                }
                7 => {
                    let scores = of(&[rows, cols])?;
                    let inputs = vec![Some(of(&[rows, width])?), Some(of(&[cols, width])?), Some(scores.clone())];
                    (inputs, scores, Rc::new(Distances::new(rows, cols, width)))
                }
                _ => {
                    let (q, cache) = (of(&[batch, rows, heads * group, width])?, of(&[batch, cols, heads, width])?);
                    let mask = if flags[0] { Some(of(&[heads * group, rows, cols])?) } else { None };
                    let (result, attention) =
                        Attention::new([&q, &cache, &cache], mask.as_ref(), None, flags[1] && rows <= cols).ok()?;
                    (vec![Some(q), Some(cache.clone()), Some(cache), mask], result, Rc::new(attention))
                }
            };
            let inputs = shapes
                .iter()
                .zip(placements)
                .map(|(shape, at)| shape.as_ref().map(|shape| place(at, shape.count())))
                .collect();
            Some((Operands::new(inputs, Operand::whole(Dtype::F32, result.count())), Opaque(operation)))
        },
    )
}

pub const CODED: [Dtype; 8] =
    [Dtype::Q8_0, Dtype::Q5_0, Dtype::Q5_1, Dtype::Q4_0, Dtype::Q4_1, Dtype::Q4K, Dtype::Q5K, Dtype::Q6K];

/// Products with weights in a block format on either side, and copies of such weights.
pub fn coded(bits: u32) -> impl Strategy<Value = (Operands, Opaque<dyn Operation>)> {
    let sizes = [size(2), size(bits), size(bits), size(bits - 5)];
    (0..6usize, select(&CODED), sizes, gemm(), placements()).prop_filter_map(
        "too large",
        |(kind, dtype, [batch, m, n, blocks], gemm, placements)| {
            let (block, rounded_bits) = (dtype.format().block, dtype.format().codes()?.rounded_bits);
            let k = (blocks * 32).next_multiple_of(block);
            let (x, weights) = (Shape::from_sizes("", &[batch, m, k]).ok()?, Shape::from_sizes("", &[n, k]).ok()?);
            let held = place((placements[1].0 * block, dtype), weights.count());
            if kind >= 4 {
                let copy = BlockCopy { count: weights.count(), rounded_bits: rounded_bits.filter(|_| kind == 4) };
                let input = if copy.rounded_bits.is_some() { place(placements[0], copy.count) } else { held };
                return Some((Operands::new(vec![Some(input)], held), Opaque::<dyn Operation>(Rc::new(copy))));
            }
            let mut sides = [(place(placements[0], x.count()), x), (held, weights)];
            sides.rotate_left(kind % 2);
            let precision = if kind < 2 { gemm.precision } else { Precision::Low };
            let gemm = Gemm { transpose_a: false, transpose_b: true, precision, ..gemm };
            let (result, mut product) = matmul(&sides[A].1, &sides[B].1, None, gemm).ok()?;
            product.product.block_lengths = sides.each_ref().map(|(operand, _)| operand.dtype.format().block);
            let inputs = vec![Some(sides[A].0), Some(sides[B].0), None];
            Some((
                Operands::new(inputs, Operand::whole(Dtype::F32, result.count())),
                Opaque::<dyn Operation>(Rc::new(product)),
            ))
        },
    )
}

/// Scores of integers, rows that keep their dtype, and copies and products of bits.
pub fn for_indexes(bits: u32) -> impl Strategy<Value = (Operands, Opaque<dyn Operation>)> {
    let metric = select(&[Metric::Dot, Metric::Cosine, Metric::L2]);
    let sizes = [size(bits / 2), size(bits), size(bits - 2), size(2)];
    (0..8usize, select(&Dtype::ALL[1..]), metric, sizes, any::<[bool; 2]>(), 0..3usize).prop_filter_map(
        "too large",
        |(kind, any_dtype, metric, [count, rows, blocks, layers], flags, skipped)| {
            let dtype = match kind {
                4 | 5 => any_dtype,
                _ if flags[0] || kind > 5 => Dtype::Bit,
                _ => Dtype::I8,
            };
            let size = blocks * dtype.format().block * if flags[1] && kind < 4 { 16 } else { 1 };
            let of = |sizes: &[usize]| Shape::from_sizes("", sizes).ok();
            let table = of(&[rows, size])?;
            let held = |lines: usize| place((skipped * size, dtype), lines * size);
            let floats = |count| Operand::whole(Dtype::F32, count);
            let (inputs, output, operation): (_, _, Rc<dyn Operation>) = match kind {
                ..4 => {
                    let limits = Limits { max_binding_bytes: 4096, ..roomy().limits };
                    let scores = Scores::of_integers([count, rows, size], metric, [dtype; 2], &limits)?;
                    (vec![Some(held(count)), Some(held(rows))], floats(count * rows), Rc::new(scores))
                }
                4 | 5 => {
                    let table = of(&[layers, rows, size])?;
                    let (result, lookup) = Lookup::gather(&table, &shape(&[count]), 1, flags[1], dtype).ok()?;
                    let output = Operand::whole(dtype, result.count());
                    (vec![Some(floats(count)), Some(held(layers * rows))], output, Rc::new(lookup))
                }
                6 => {
                    let copy = BlockCopy { count: table.count(), rounded_bits: flags[0].then_some(1) };
                    (vec![Some(if flags[0] { floats(copy.count) } else { held(rows) })], held(rows), Rc::new(copy))
                }
                _ => {
                    let x = of(&[count, if flags[0] { size } else { rows }])?;
                    let (result, product) =
                        matmul(&x, &table, None, Gemm { transpose_b: flags[0], ..Gemm::default() }).ok()?;
                    (vec![Some(floats(x.count())), Some(held(rows)), None], floats(result.count()), Rc::new(product))
                }
            };
            Some((Operands::new(inputs, output), Opaque(operation)))
        },
    )
}

pub fn topk_operands(topk: &TopK) -> Operands {
    let floats = |count| Operand::whole(Dtype::F32, count);
    Operands::new(vec![Some(floats(topk.rows.count * topk.rows.length))], floats(topk.words()))
}

/// With a binding limit of at least 2^`least_bits` bytes.
pub fn device(least_bits: u32) -> impl Strategy<Value = Profile> {
    let kind = select(&[Kind::Emulated, Kind::Phone, Kind::Computer]);
    let method = select(methods(&roomy()).collect::<Vec<_>>());
    let forced =
        prop::option::weighted(0.3, (method, 1..40usize).prop_map(|(method, splits)| Choice { method, splits }));
    let groups = prop_oneof![Just(65535), (1u32 << (least_bits / 3))..2000];
    (kind, 0..10u32, least_bits..=31, 0..3u32, 0..64u64, groups, any::<bool>(), forced).prop_map(
        |(kind, faster, bits, roomier, odd, max_groups_per_axis, tensor_cores, forced)| {
            let limits = Limits {
                max_buffer_bytes: 1 << (bits + roomier),
                max_binding_bytes: (1 << bits) - 4 * odd,
                max_groups_per_axis,
                part_elements: 1 << 24,
                streams_rows: false,
                submit_work: kind.first_submit_work() << faster,
            };
            Profile { kind, limits, tensor_cores, integer_dot: odd % 4 > 0, forced, ..roomy() }
        },
    )
}
