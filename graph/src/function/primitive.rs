//! The operations that a [`Function`](super::Function) is made of.

use crate::{Interval, UNBOUNDED};

/// An operation on one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// `|x|`
    Abs,
    /// `atan x`
    Atan,
    /// `⌈x⌉`
    Ceil,
    /// `cos x`
    Cos,
    /// The Gauss error function.
    Erf,
    /// `e^x`
    Exp,
    /// `⌊x⌋`
    Floor,
    /// `ln x`
    Log,
    /// `max(x, 0)`
    Relu,
    /// The nearest integer, and the even one of two.
    Round,
    /// `1 / (1 + e^-x)`
    Sigmoid,
    /// -1, 0 or 1.
    Sign,
    /// `sin x`
    Sin,
    /// `ln(1 + e^x)`
    Softplus,
    /// `√x`
    Sqrt,
    /// `x²`
    Square,
    /// `tanh x`
    Tanh,
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a · b`
    Mul,
    /// `a / b`
    Div,
    /// `a^b`
    Pow,
    /// `min(a, b)`
    Min,
    /// `max(a, b)`
    Max,
    /// 1 if `a > b`, and else 0.
    Greater,
    /// 1 if `a ≥ b`, and else 0.
    AtLeast,
    /// 0 if `a` is, even where `b` is undefined, and else `b`.
    Gate,
}

impl Unary {
    /// The exact value at `x`.
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.abs(),
            Self::Atan => x.atan(),
            Self::Ceil => x.ceil(),
            Self::Cos => x.cos(),
            Self::Erf => libm::erf(x),
            Self::Exp => x.exp(),
            Self::Floor => x.floor(),
            Self::Log => x.ln(),
            Self::Relu => x.max(0.0),
            Self::Round => x.round_ties_even(),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Sin => x.sin(),
            // In this form the exponential cannot overflow.
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Sqrt => x.sqrt(),
            Self::Square => x * x,
            Self::Tanh => x.tanh(),
        }
    }

    /// Holds the operation's values on an interval, wherever it is defined.
    pub(super) fn image(self, (lower, upper): Interval) -> Interval {
        let (lower, upper) = match self {
            Self::Cos | Self::Sin => return (-1.0, 1.0),
            Self::Abs | Self::Square => (lower.max(-upper).max(0.0), upper.max(-lower)),
            Self::Log | Self::Sqrt => (lower.max(0.0), upper),
            _ => (lower, upper),
        };
        // The operation rises on what is left.
        hull([self.apply(lower), self.apply(upper)])
    }
}

impl Binary {
    /// The exact value at `(a, b)`.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => a.powf(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Greater => (a > b).into(),
            Self::AtLeast => (a >= b).into(),
            Self::Gate if a == 0.0 => 0.0,
            Self::Gate => b,
        }
    }

    /// Holds the operation's values on a rectangle, wherever it is defined.
    pub(super) fn image(self, a: Interval, b: Interval) -> Interval {
        match self {
            // A divisor that ends at 0, such as a root, still has one sign.
            Self::Div if b.0 >= 0.0 => return Self::Mul.image(a, (b.1.recip(), b.0.abs().recip())),
            Self::Div if b.1 <= 0.0 => {
                return Self::Mul.image(a, (-b.1.abs().recip(), b.0.recip()));
            }
            Self::Div => return UNBOUNDED,
            Self::Gate => return hull([0.0, b.0, b.1]),
            // A negative base has only whole powers, and an even power forgets its sign.
            Self::Pow if a.0 < 0.0 && b.0 == b.1 && b.0 % 2.0 == 0.0 => {
                return self.image(Unary::Abs.image(a), b);
            }
            Self::Pow if a.0 < 0.0 && b.0 == b.1 && b.0.fract() != 0.0 => {
                return self.image((0.0, a.1.max(0.0)), b);
            }
            Self::Pow if b.0 == b.1 && b.0 % 2.0 == 1.0 => {}
            Self::Pow if a.0 < 0.0 => return UNBOUNDED,
            _ => {}
        }
        // The operation is monotone in each argument, so its extremes are at the corners.
        let corner = |(a, b)| match self {
            Self::Mul if a == 0.0 || b == 0.0 => 0.0,
            _ => self.apply(a, b),
        };
        hull([(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(corner))
    }
}

/// The least interval around `points`, leaving out NaN (such as ∞ − ∞, which lies between others).
fn hull<const N: usize>(points: [f64; N]) -> Interval {
    let lower = points.into_iter().fold(f64::INFINITY, f64::min);
    let upper = points.into_iter().fold(f64::NEG_INFINITY, f64::max);
    (
        if lower < f64::INFINITY {
            lower
        } else {
            UNBOUNDED.0
        },
        if upper > f64::NEG_INFINITY {
            upper
        } else {
            UNBOUNDED.1
        },
    )
}
