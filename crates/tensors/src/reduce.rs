//! Reductions over any set of axes, as passes over axes that are neighbours.

use crate::apply::Term;
use crate::view::Tensor;
use std::rc::Rc;
use tilemul_arithmetic::expression::Function;
use tilemul_core::dtype::Dtype;
use tilemul_core::error::{Result, error};
use tilemul_core::shape::{List, MAX_RANK, Shape, Sizes};
use tilemul_ops::reduce::{Reduce, Reduction, SHRINKAGE};

/// This says of each axis whether it is reduced.
type Chosen = [bool; MAX_RANK];

impl Tensor {
    /// Without a list, every axis is chosen.
    fn choose(&self, method: &str, axes: Option<&[i64]>) -> Result<Chosen> {
        let mut chosen = [axes.is_none(); MAX_RANK];
        for &axis in axes.unwrap_or(&[]) {
            if std::mem::replace(&mut chosen[self.shape.axis(method, axis)?], true) {
                let axes = List(axes.unwrap_or(&[]));
                return Err(error!(InvalidArgument, "{method}: axes must name no axis twice, but is {axes}"));
            }
        }
        Ok(chosen)
    }

    /// The first pass is of `reduction`, and is shrunk if so asked. Any further ones combine its results.
    fn in_passes(&self, mut reduction: Reduction, chosen: &Chosen, is_shrunk: bool) -> Result<Self> {
        let (mut end, mut result) = (self.shape.len(), None);
        loop {
            end = chosen[..end].iter().rposition(|&it| it).map_or(0, |last| last + 1);
            let start = chosen[..end].iter().rposition(|&it| !it).map_or(0, |kept| kept + 1);
            // With no axis chosen, one pass still makes the copy.
            if let Some(result) = result.take_if(|_| end == 0) {
                return Ok(result);
            }
            let input = result.as_ref().unwrap_or(self);
            let (shape, mut reduce) = Reduce::new(reduction, &input.shape, start..end)?;
            reduce.is_shrunk = is_shrunk && result.is_none();
            (end, result) = (start, Some(input.apply(Rc::new(reduce), &[Some(input)], shape, Dtype::F32)?));
            if reduction == Reduction::MeanSquare {
                reduction = Reduction::Mean;
            }
        }
    }

    /// One pass may overflow where the whole does not, and then a shrunk result stands in.
    fn reduce_chosen(&self, reduction: Reduction, chosen: &Chosen) -> Result<Self> {
        let plain = self.in_passes(reduction, chosen, false)?;
        let passes = chosen[..self.shape.len()].split(|&it| !it).filter(|run| !run.is_empty()).count();
        if passes < 2 || !matches!(reduction, Reduction::Sum | Reduction::MeanSquare) {
            return Ok(plain);
        }
        let restored = self.in_passes(reduction, chosen, true)?.combine(Function::Mul, Term::Number(SHRINKAGE))?;
        let size = plain.combine(Function::Abs, Term::Number(0.0))?;
        let is_finite = size.combine(Function::LessEqual, Term::Number(f32::MAX))?;
        let chosen = plain.elementwise(Function::Where, [Term::Tensor(&is_finite), Term::Tensor(&restored)], None)?;
        Ok(chosen.expect("there is no `out`"))
    }

    fn without(mut self, chosen: &Chosen, keep_dims: bool) -> Result<Self> {
        let kept = self.shape.iter().zip(chosen).filter(|(_, is_chosen)| keep_dims || !**is_chosen);
        self.shape = Shape::from_sizes("the result", &kept.map(|(&size, _)| size).collect::<Sizes>())?;
        Ok(self)
    }

    pub fn reduce(&self, reduction: Reduction, axes: Option<&[i64]>, keep_dims: bool) -> Result<Self> {
        let chosen = self.choose(reduction.name(), axes)?;
        self.reduce_chosen(reduction, &chosen)?.without(&chosen, keep_dims)
    }

    pub fn variance(&self, axes: Option<&[i64]>, keep_dims: bool, ddof: f64) -> Result<Self> {
        let chosen = self.choose("variance", axes)?;
        let centre = |x: &Self| x.combine(Function::Sub, Term::Tensor(&x.reduce_chosen(Reduction::Mean, &chosen)?));
        // A large mean is rounded by more than a small spread can bear, so what is left of it is taken off too.
        let mut variance = centre(&centre(self)?)?.reduce_chosen(Reduction::MeanSquare, &chosen)?;
        if ddof != 0.0 {
            let count = (self.shape.count() / variance.shape.count().max(1)) as f64;
            variance = variance.combine(Function::Mul, Term::Number((count / (count - ddof).max(0.0)) as f32))?;
        }
        variance.without(&chosen, keep_dims)
    }
}
