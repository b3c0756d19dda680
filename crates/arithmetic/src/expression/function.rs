//! The functions that an expression is made of. Each has a WGSL twin named `apply_NAME`, in `shaders/functions`.

use super::math::{self, indicator};
use crate::activation::Activation;
use tilemul_core::simd::{self, Quad, equal, less, less_or_equal, load, select, splat, store};

pub const MAX_ARITY: usize = 3;

pub struct Definition {
    pub name: &'static str,
    pub arity: usize,
    /// The CPU twin takes the result's line, then a line of the same length for each argument.
    pub apply: fn(&mut [Quad], [&[Quad]; MAX_ARITY]),
}

/// Gives the arity and the CPU twin of an activation, or of a formula on quads.
macro_rules! twin {
    (activation $activation:ident) => {
        (1, |out, [x, ..]| {
            out.copy_from_slice(x);
            Activation::$activation.apply(out.as_flattened_mut());
        })
    };
    (|$($argument:ident),+| $formula:expr) => {
        ([$(stringify!($argument)),+].len(), |out, [$($argument),+, ..]| {
            $(let $argument = &$argument[..out.len()];)+
            for (at, place) in out.iter_mut().enumerate() {
                $(let $argument = load(&$argument[at]);)+
                store(place, $formula);
            }
        })
    };
}

macro_rules! functions {
    ($($function:ident($name:literal, $($twin:tt)+),)+) => {
        #[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen(js_name = Elementary))]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($function,)+
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$function),+];

            pub fn definition(self) -> Definition {
                match self.linked() {
                    $(Self::$function => {
                        let (arity, apply): (_, fn(&mut [Quad], [&[Quad]; MAX_ARITY])) = twin!($($twin)+);
                        Definition { name: $name, arity, apply }
                    })+
                }
            }
        }
    };
}

functions! {
    Add("add", |a, b| simd::add(a, b)),
    Relu("relu", activation Relu),
    Gelu("gelu", activation Gelu),
    Silu("silu", activation Silu),
    Sigmoid("sigmoid", activation Sigmoid),
    Tanh("tanh", activation Tanh),
    Sub("sub", |a, b| simd::sub(a, b)),
    Mul("mul", |a, b| simd::mul(a, b)),
    Div("div", |a, b| simd::div(a, b)),
    Neg("neg", |x| simd::xor(x, splat(-0.0))),
    Abs("abs", |x| simd::abs(x)),
    Sign("sign", |x| math::sign(x)),
    Floor("floor", |x| simd::floor(x)),
    Ceil("ceil", |x| simd::ceil(x)),
    Round("round", |x| simd::round(x)),
    Maximum("maximum", |a, b| math::maximum(a, b)),
    Minimum("minimum", |a, b| math::minimum(a, b)),
    Clamp("clamp", |x, low, high| math::minimum(math::maximum(x, low), high)),
    Where("where", |x, condition, other| select(other, x, equal(condition, splat(0.0)))),
    Equal("equal", |a, b| indicator(equal(a, b))),
    NotEqual("notEqual", |a, b| select(splat(0.0), splat(1.0), equal(a, b))),
    Less("less", |a, b| indicator(less(a, b))),
    LessEqual("lessEqual", |a, b| indicator(less_or_equal(a, b))),
    Greater("greater", |a, b| indicator(less(b, a))),
    GreaterEqual("greaterEqual", |a, b| indicator(less_or_equal(b, a))),
    Sqrt("sqrt", |x| simd::sqrt(x)),
    Exp("exp", |x| math::exp(x)),
    Log("log", |x| math::log(x)),
    Pow("pow", |x, y| math::pow(x, y)),
    Sin("sin", |x| math::sine(x, 0.0)),
    Cos("cos", |x| math::sine(x, 1.0)),
}

impl Function {
    /// A match on this has only the arms that the module can reach. Calls on arrays use only the first few.
    #[inline(always)]
    pub fn linked(self) -> Self {
        if tilemul_core::HAS_TENSORS || self as usize <= Self::Tanh as usize { self } else { Self::Add }
    }

    pub fn of(activation: Activation) -> Option<Self> {
        [None, Some(Self::Relu), Some(Self::Gelu), Some(Self::Silu), Some(Self::Sigmoid), Some(Self::Tanh)]
            [activation as usize]
    }

    /// Whether its shader is too long to write out for each quad that a product's invocation holds.
    pub fn is_long(self) -> bool {
        matches!(self, Self::Pow | Self::Sin | Self::Cos)
    }

    /// Gives the CPU's time for each element, in multiply-adds.
    pub fn cost(self) -> u64 {
        use Function::*;
        match self {
            Pow => 100,
            Sin | Cos => 40,
            Gelu | Silu | Sigmoid | Tanh | Exp | Log => 25,
            _ => 3,
        }
    }

    /// Whether it gives whole numbers, which have no rounding error.
    pub fn is_discrete(self) -> bool {
        use Function::*;
        matches!(self, Sign | Floor | Ceil | Round | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    /// Gives how far the first two arguments are from a point where the result jumps, or becomes NaN.
    pub fn distance_to_jump(self, a: f32, b: f32) -> f32 {
        use Function::*;
        let fraction = |x: f32| x - x.round_ties_even();
        match self {
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => a - b,
            Pow if a < 0.0 && fraction(b) != 0.0 => fraction(b),
            Sign | Sqrt | Log | Pow => a,
            Where | Div => b,
            Floor | Ceil => fraction(a),
            Round => fraction(a + 0.5),
            _ => f32::INFINITY,
        }
    }
}
