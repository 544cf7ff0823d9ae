//! Functions of one value, as short straight-line programs.

mod jump;
mod primitive;

use std::{array, fmt, ops};

pub use primitive::{Binary, Unary};

use crate::Interval;

/// A function of one real value, made of [`Unary`] and [`Binary`] operations and constants.
///
/// ```
/// use blindsight_graph::{Function, Unary};
///
/// let swish = Function::identity() * Function::from(Unary::Sigmoid);
/// assert_eq!(swish.to_string(), "mul(x, sigmoid(x))");
/// assert!((swish.apply(1.0) - 0.731_058_6).abs() < 1e-7);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// No step appears twice, and the last gives the result.
    steps: Vec<Step>,
}

/// Operands are indices of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Argument,
    Constant(f64),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
}

/// Values that [`Function::apply_block`] takes through each step together.
const CHUNK: usize = 64;

impl Function {
    /// `x ↦ x`
    pub fn identity() -> Self {
        Self {
            steps: vec![Step::Argument],
        }
    }

    /// `x ↦ outer(self(x))`
    pub fn then(mut self, outer: impl Into<Self>) -> Self {
        let result = self.append(&outer.into(), Some(self.steps.len() - 1));
        // A constant result may be a step that was already here.
        self.steps.truncate(result + 1);
        self
    }

    /// `x ↦ operation(self(x), other(x))`
    pub fn combine(mut self, operation: Binary, other: impl Into<Self>) -> Self {
        let other = other.into();
        let is_square = match operation {
            Binary::Mul => self == other,
            Binary::Pow => other == Self::from(2.0),
            _ => false,
        };
        if is_square {
            return self.then(Unary::Square);
        }
        let left = self.steps.len() - 1;
        let right = self.append(&other, None);
        self.steps.push(Step::Binary(operation, left, right));
        self
    }

    /// Adds the steps of `other` that are not here yet, and returns the index of its result.
    fn append(&mut self, other: &Self, argument: Option<usize>) -> usize {
        other.trace(|step, places| {
            let step = match (step, argument) {
                (Step::Argument, Some(place)) => return place,
                (Step::Unary(operation, a), _) => Step::Unary(operation, places[a]),
                (Step::Binary(operation, a, b), _) => Step::Binary(operation, places[a], places[b]),
                (leaf, _) => leaf,
            };
            self.steps
                .iter()
                .position(|&known| known == step)
                .unwrap_or_else(|| {
                    self.steps.push(step);
                    self.steps.len() - 1
                })
        })
    }

    /// Gives each step a meaning from those of the earlier steps, and returns the last.
    fn trace<T>(&self, mut meaning: impl FnMut(Step, &[T]) -> T) -> T {
        let mut results = Vec::with_capacity(self.steps.len());
        for &step in &self.steps {
            results.push(meaning(step, &results));
        }
        results.pop().expect("a function has at least one step")
    }

    /// The number of operations and constants.
    pub fn size(&self) -> usize {
        self.steps.len()
    }

    /// The exact value at `x`.
    pub fn apply(&self, x: f64) -> f64 {
        self.apply_each([x])[0]
    }

    /// Replaces each value by the function's exact value there.
    pub fn apply_block(&self, values: &mut [f32]) {
        if self.steps == [Step::Argument, Step::Unary(Unary::Relu, 0)] {
            values.iter_mut().for_each(|value| *value = value.max(0.0));
            return;
        }
        for chunk in values.chunks_mut(CHUNK) {
            let arguments = array::from_fn(|index| chunk[index.min(chunk.len() - 1)].into());
            for (value, result) in chunk.iter_mut().zip(self.apply_each::<CHUNK>(arguments)) {
                *value = result as f32;
            }
        }
    }

    fn apply_each<const N: usize>(&self, arguments: [f64; N]) -> [f64; N] {
        self.trace(|step, values| step.apply_each(arguments, values))
    }

    /// An interval that holds the function's values on `arguments`, wherever it is defined.
    pub fn image(&self, arguments: Interval) -> Interval {
        self.trace(|step, images| match step {
            Step::Argument => arguments,
            Step::Constant(constant) => (constant, constant),
            Step::Unary(operation, a) => operation.image(images[a]),
            Step::Binary(operation, a, b) => operation.image(images[a], images[b]),
        })
    }

    /// A bound on the degree, if the formula shows that the function is a polynomial.
    pub fn degree(&self) -> Option<usize> {
        self.trace(|step, degrees: &[Option<usize>]| match step {
            Step::Argument => Some(1),
            Step::Constant(_) => Some(0),
            Step::Unary(Unary::Square, a) => degrees[a]?.checked_mul(2),
            Step::Unary(_, a) => degrees[a].filter(|&degree| degree == 0),
            Step::Binary(operation, a, b) => {
                match (operation, degrees[a]?, degrees[b]?, self.steps[b]) {
                    (_, 0, 0, _) => Some(0),
                    (Binary::Add | Binary::Sub, a, b, _) => Some(a.max(b)),
                    (Binary::Mul, a, b, _) | (Binary::Div, a, b @ 0, _) => a.checked_add(b),
                    (Binary::Pow, a, _, Step::Constant(power @ 0.0..)) if power.fract() == 0.0 => {
                        a.checked_mul(power as usize)
                    }
                    _ => None,
                }
            }
        })
    }

    /// Whether the formula shows that `f(ax) = a f(x)` for all `a > 0`, as for ReLU.
    pub fn is_homogeneous(&self) -> bool {
        use Binary::{Add, Div, Max, Min, Mul, Sub};
        #[derive(Clone, Copy, PartialEq)]
        enum Kind {
            Zero,
            Constant,
            Homogeneous,
            Other,
        }
        use Kind::{Constant, Homogeneous, Other, Zero};

        let kind = self.trace(|step, kinds| match step {
            Step::Argument => Homogeneous,
            Step::Constant(0.0) => Zero,
            Step::Constant(_) => Constant,
            Step::Unary(Unary::Abs | Unary::Relu, a) => kinds[a],
            Step::Unary(..) => Other,
            Step::Binary(operation, a, b) => match (operation, kinds[a], kinds[b]) {
                (Add | Sub | Min | Max, Homogeneous | Zero, Homogeneous | Zero)
                | (Mul | Div, Homogeneous, Constant)
                | (Mul, Constant, Homogeneous) => Homogeneous,
                _ => Other,
            },
        });
        kind == Homogeneous
    }
}

impl Step {
    /// Its values at several arguments, given those of the earlier steps.
    #[inline]
    fn apply_each<const N: usize>(self, arguments: [f64; N], values: &[[f64; N]]) -> [f64; N] {
        match self {
            Self::Argument => arguments,
            Self::Constant(constant) => [constant; N],
            Self::Unary(operation, a) => values[a].map(|a| operation.apply(a)),
            Self::Binary(operation, a, b) => {
                array::from_fn(|index| operation.apply(values[a][index], values[b][index]))
            }
        }
    }
}

impl From<f64> for Function {
    fn from(constant: f64) -> Self {
        Self {
            steps: vec![Step::Constant(constant)],
        }
    }
}

impl From<Unary> for Function {
    fn from(operation: Unary) -> Self {
        Self {
            steps: vec![Step::Argument, Step::Unary(operation, 0)],
        }
    }
}

macro_rules! arithmetic {
    ($($operation:ident $method:ident),*) => {$(
        impl<T: Into<Self>> ops::$operation<T> for Function {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.combine(Binary::$operation, other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

/// A formula such as `min(relu(x), 6)`. Long parts are left out, since a step that is used twice
/// doubles the text.
impl fmt::Display for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_OPERAND: usize = 100;
        formatter.pad(&self.trace(|step, texts: &[String]| {
            let operand = |index: usize| match texts[index].as_str() {
                text if text.len() > LONGEST_OPERAND => "…",
                text => text,
            };
            let text = match step {
                Step::Argument => "x".to_owned(),
                Step::Constant(constant) => (constant as f32).to_string(),
                Step::Unary(operation, a) => format!("{operation:?}({})", operand(a)),
                Step::Binary(operation, a, b) => {
                    format!("{operation:?}({}, {})", operand(a), operand(b))
                }
            };
            text.to_lowercase()
        }))
    }
}
