//! Picks the CPU kernel for a product, and applies the epilogue.

use super::gemm::{self, IS_WIDE};
use super::gemv::{self, Thin};
use super::skinny;
use crate::activation::Activation;
use crate::expression::Expression;
use crate::job::{Kind, Words};
use crate::parts::{Kernel, Versions};
use crate::product::{A, B, BIAS, C, Epilogue, Precision, Product, TAIL, Term, is_gemv};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use tilemul_core::error::Result;
use tilemul_core::key::Scalar;
use tilemul_core::layout::{Layout, OPERANDS};
use tilemul_core::memory::{LINE, Reader, Writer, required, zeroed};
use tilemul_core::partition::Part;
use tilemul_core::simd::{axpy, map, mul, splat};

pub static VERSIONS: Versions =
    Versions { names: ["tiled-3x12", "tiled-6x12"], uses_second: &IS_WIDE, exercise: gemm::exercise };

/// Up to this many rows, exact and under "low", dot products with weights in a block format take less time than
/// decoding and packing the weights would.
const MOST_CODED_ROWS: [usize; 2] = [11, 20];

/// Whether a product reads its large operand once, and packs nothing.
fn is_thin(product: &Product) -> bool {
    let ([m, n, _], [along_m, along_n, along_k]) = (product.layout.sizes(), product.layout.mnk());
    let (weights, lines) = if n < m { (A, along_m) } else { (B, along_n) };
    let is_coded = product.block_lengths[weights] > 1 && along_k.strides[weights] == 1 && lines.strides[weights] != 1;
    let most_rows = MOST_CODED_ROWS[usize::from(product.precision == Precision::Low)];
    is_gemv(&product.layout) || (is_coded && product.term == Term::Product && m.min(n) <= most_rows)
}

/// `visit` takes each row of the result, and where each operand's starts.
fn for_each_row(layout: &Layout, c: &mut [f32], visit: &mut dyn FnMut(&mut [f32], [usize; OPERANDS])) {
    let [m, n, _] = layout.mnk();
    for batch in 0..layout.batches() {
        let mut starts = layout.origins(batch);
        // One run serves where the rows follow on in the result and in the inputs that are indexed like it.
        let whole = m.strides[C] == n.size && [BIAS, TAIL].iter().all(|&it| m.strides[it] == n.size * n.strides[it]);
        let (rows, length) = if whole { (1, m.size * n.size) } else { (m.size, n.size) };
        for _ in 0..rows {
            visit(&mut c[starts[C]..][..length], starts);
            starts.iter_mut().zip(m.strides).for_each(|(start, stride)| *start += stride);
        }
    }
}

fn accumulate_tiled(layout: &Layout, term: Term, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    // Calls on arrays spend more on copying the large operand than on packing it, so their module does without.
    if tilemul_core::HAS_TENSORS && term == Term::Product && skinny::suits(layout) {
        skinny::accumulate(layout, a, b, c)
    } else {
        gemm::accumulate(layout, term, a, b, c)
    }
}

/// Adds a · b to c. Other operations are built on this.
pub fn accumulate(layout: &Layout, a: &Reader, b: &Reader, c: &mut [f32]) -> Result {
    if is_gemv(layout) {
        gemv::accumulate(layout, Thin::of(layout, Term::Product, Precision::Highest), a, b, c)
    } else {
        accumulate_tiled(layout, Term::Product, a, b, c)
    }
}

pub struct ProductKernel {
    epilogue: Epilogue,
    term: Term,
    pub thin: Option<Thin>,
}

impl ProductKernel {
    pub fn of(product: &Product) -> Self {
        let Product { layout, term, precision, .. } = product;
        let thin = is_thin(product).then(|| Thin::of(layout, *term, *precision));
        Self { epilogue: product.epilogue.clone(), term: *term, thin }
    }

    pub fn read(words: &mut Words) -> Self {
        IS_WIDE.store(words.flag(), Relaxed);
        let term = if words.flag() { Term::SquaredDifference } else { Term::Product };
        let (is_thin, is_transposed, by_dots, rounds) = (words.flag(), words.flag(), words.flag(), words.flag());
        let epilogue = Epilogue {
            accumulate: false,
            alpha: Scalar(words.float()),
            beta: Scalar(words.float()),
            activation: Activation::ALL[words.size()],
            tail: words.flag().then(|| Rc::new(Expression::read(words))),
        };
        Self { epilogue, term, thin: is_thin.then_some(Thin { is_transposed, by_dots, term, rounds }) }
    }

    pub fn name(&self) -> &'static str {
        match self.thin {
            Some(Thin { is_transposed: true, .. }) => "matrix-vector",
            Some(_) => "vector-matrix",
            None => VERSIONS.names[usize::from(IS_WIDE.load(Relaxed))],
        }
    }

    /// `first` and `last` are as in a `Part`.
    pub fn run(&self, layout: &Layout, [first, last]: [bool; 2], inputs: &[Option<Reader>], c: &mut [f32]) -> Result {
        let (a, b) = (required(inputs, A), required(inputs, B));
        if first && !self.epilogue.accumulate {
            for_each_row(layout, c, &mut |row, _| bytemuck::fill_zeroes(row));
        }
        match self.thin {
            Some(thin) => gemv::accumulate(layout, thin, a, b, c)?,
            None => accumulate_tiled(layout, self.term, a, b, c)?,
        }
        if last { finish(&self.epilogue, layout, inputs, c) } else { Ok(()) }
    }
}

impl Kernel for ProductKernel {
    fn compute(&mut self, part: &Part, inputs: &[Option<Reader>], output: &mut Writer) -> Result {
        self.run(&part.layout, [part.first, part.last], inputs, output.floats())
    }

    fn describe(&self, words: &mut Vec<u32>) {
        let Epilogue { alpha, beta, activation, .. } = &self.epilogue;
        let tail = self.epilogue.tail();
        let thin = self.thin.map_or([false; 4], |thin| [true, thin.is_transposed, thin.by_dots, thin.rounds]);
        words.extend([Kind::Product as u32, IS_WIDE.load(Relaxed).into(), (self.term != Term::Product).into()]);
        words.extend(thin.map(u32::from));
        words.extend([alpha.0.to_bits(), beta.0.to_bits(), *activation as u32, tail.is_some().into()]);
        tail.inspect(|tail| tail.write(words));
    }

    fn versions(&self) -> Option<&'static Versions> {
        self.thin.is_none().then_some(&VERSIONS)
    }
}

fn finish(epilogue: &Epilogue, layout: &Layout, inputs: &[Option<Reader>], c: &mut [f32]) -> Result {
    let Epilogue { alpha: Scalar(alpha), beta: Scalar(beta), activation, .. } = *epilogue;
    let bias = layout.offsets[BIAS].and(inputs[BIAS].as_ref());
    let tail = epilogue.tail();
    if alpha == 1.0 && bias.is_none() && activation == Activation::None && tail.is_none() {
        return Ok(());
    }
    let (strides, mut spare) = (layout.mnk()[1].strides, [0.0; LINE]);
    let mut scratch = zeroed(tail.map_or(0, |tail| (1 + tail.scratch_lines()) * LINE))?;
    for_each_row(layout, c, &mut |row, starts| {
        for (index, line) in row.chunks_mut(LINE).enumerate() {
            let (start, spare) =
                (|operand: usize| starts[operand] + index * LINE * strides[operand], &mut spare[..line.len()]);
            if alpha != 1.0 {
                map(line, |sums| mul(sums, splat(alpha)));
            }
            if let Some(bias) = bias {
                axpy(line, beta, bias.line(start(BIAS), strides[BIAS], spare));
            }
            activation.apply(line);
            if let Some(tail) = tail {
                tail.disturb(0, line);
                let other = layout.offsets[TAIL]
                    .map_or(&[][..], |_| required(inputs, TAIL).line(start(TAIL), strides[TAIL], spare));
                let (result, scratch) = scratch.split_at_mut(line.len());
                tail.evaluate(&[line, other], scratch, result);
                line.copy_from_slice(result);
            }
        }
    });
    Ok(())
}
