//! Between the model's numbers and those in the slots.

use blindsight_graph::Function;

/// The straight line `offset + scale·x`.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The value at 0.
    pub offset: f64,
    /// The slope.
    pub scale: f64,
}

/// The units of some channels.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    /// From the activation's argument to the function's.
    pub argument: Line,
    /// From the activation's value to the function's.
    pub value: Line,
}

impl Line {
    /// Takes `±edge` to the ends of a range.
    pub fn onto([lower, upper]: [f64; 2], edge: f64) -> Self {
        Self {
            offset: (lower + upper) / 2.0,
            scale: (upper - lower) / (2.0 * edge),
        }
    }

    /// The value at `x`.
    pub fn at(self, x: f64) -> f64 {
        self.offset + self.scale * x
    }

    /// Where it has the value `y`.
    pub fn inverse_at(self, y: f64) -> f64 {
        (y - self.offset) / self.scale
    }

    /// The line whose values are `factor` times as large.
    pub fn times(self, factor: f64) -> Self {
        Self {
            offset: factor * self.offset,
            scale: factor * self.scale,
        }
    }
}

impl Units {
    /// `function` in these units.
    pub fn convert(&self, function: &Function) -> Function {
        let argument = Function::identity() * self.argument.scale + self.argument.offset;
        (argument.then(function.clone()) - self.value.offset) / self.value.scale
    }
}
