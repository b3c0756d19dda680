//! The kernels that workers share.

use crate::softmax::{LOG_SOFTMAX, SOFTMAX};
use crate::{attention::cpu::AttentionKernel, rows::cpu::RowKernel, scores::cpu::ScoresKernel};
use tilemul_arithmetic::job::{Kind, Words};
use tilemul_arithmetic::{expression::Expression, parts::Kernel, product::cpu::ProductKernel};

pub fn read_kernel(mut words: Words) -> Box<dyn Kernel> {
    match [Kind::Product, Kind::Elementwise, Kind::Softmax, Kind::Attention, Kind::LogSoftmax, Kind::Scores]
        [words.size()]
    {
        Kind::Product => Box::new(ProductKernel::read(&mut words)),
        Kind::Elementwise => Box::new(Expression::read(&mut words)),
        Kind::Softmax => Box::new(RowKernel::new(SOFTMAX.passes, 0.0, None)),
        Kind::Attention => Box::new(AttentionKernel::read(&mut words)),
        Kind::LogSoftmax => Box::new(RowKernel::new(LOG_SOFTMAX.passes, 0.0, None)),
        Kind::Scores => Box::new(ScoresKernel::read(&mut words)),
    }
}
