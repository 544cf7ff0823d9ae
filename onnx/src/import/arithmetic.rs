//! Operations on two or more tensors, in terms of functions of one value.

use blindsight_graph::{Binary, Function, Unary};

use super::network::Formula;
use super::{Network, Tensor, shape};
use crate::error::{Fault, ensure, unsupported};

impl Network {
    /// `operation(a, b)` for each pair of values, with broadcasting.
    pub fn combine(&mut self, operation: Binary, a: &Tensor, b: &Tensor) -> Result<Tensor, Fault> {
        if a.values().is_some() && b.values().is_some() {
            return fold(a, b, |x, y| a.element.convert(operation.apply(x, y)));
        }
        if operation == Binary::Div && !a.element.is_float() {
            return Err(unsupported!(
                "a quotient of integers jumps; cast to floats before dividing"
            ));
        }
        let Some((like, formula, needs_layer)) = shared_formula(operation, a, b)? else {
            return self.combine_unrelated(operation, a, b);
        };
        if !needs_layer {
            let result = self.combine_unrelated(operation, a, b)?;
            return Ok(Tensor {
                formula: Some(formula),
                ..result
            });
        }
        Ok(self.realise(&like, formula))
    }

    fn combine_unrelated(
        &mut self,
        operation: Binary,
        a: &Tensor,
        b: &Tensor,
    ) -> Result<Tensor, Fault> {
        match (operation, a.values(), b.values()) {
            (Binary::Add, ..) => a.plus(b),
            (Binary::Sub, ..) => a.minus(b),
            (Binary::Mul, _, Some(factors)) => a.weighted(&b.shape, factors),
            (Binary::Mul, Some(factors), _) => b.weighted(&a.shape, factors),
            (Binary::Mul, None, None) => self.product(a, b),
            (Binary::Div, ..) => {
                let inverse = self.activate(b, Function::from(1.0) / Function::identity());
                self.combine_unrelated(Binary::Mul, a, &inverse)
            }
            // The second operand is carried past the layer, and a constant is carried for free.
            (Binary::Min | Binary::Max, Some(_), None) => self.combine_unrelated(operation, b, a),
            (Binary::Max, ..) => b.plus(&self.activate(&a.minus(b)?, Unary::Relu)),
            (Binary::Min, ..) => b.minus(&self.activate(&b.minus(a)?, Unary::Relu)),
            (Binary::Pow, ..) => Err(unsupported!(
                "the base or the exponent must be one constant; write it as Exp(y · Log(x))"
            )),
            (Binary::Greater | Binary::AtLeast, ..) => {
                let step = Function::identity().combine(operation, 0.0);
                Ok(self.activate(&a.minus(b)?, step))
            }
            // `a` is 0 or 1.
            (Binary::Gate, ..) => self.combine_unrelated(Binary::Mul, a, b),
        }
    }

    /// One function of two tensors of one shape, in one layer.
    pub fn activate_both(
        &mut self,
        pair: [&Tensor; 2],
        function: Unary,
    ) -> Result<[Tensor; 2], Fault> {
        let (shape, len) = (&pair[0].shape, pair[0].len());
        let [a, b] = pair.map(|tensor| tensor.reshaped(vec![1, len]));
        let both = self.activate_rows(&Tensor::concat(&[&a?, &b?], 0)?, shape, function)?;
        let row = |row| both.slice(0, row..row + 1)?.reshaped(shape.clone());
        Ok([row(0)?, row(1)?])
    }

    /// Activates a matrix whose rows are tensors of the shape `item`. The layer is shaped like one
    /// such tensor with more channels, which keeps a convolution's structure visible.
    fn activate_rows(
        &mut self,
        rows: &Tensor,
        item: &[usize],
        function: Unary,
    ) -> Result<Tensor, Fault> {
        let mut shape = item.to_vec();
        match shape.as_mut_slice() {
            [] => shape.push(rows.shape[0]),
            [1, channels, ..] | [channels, ..] => *channels *= rows.shape[0],
        }
        let activated = self.activate(&rows.reshaped(shape)?, function);
        activated.reshaped(rows.shape.clone())
    }

    /// Reduces `axes` to length 1 by the rule `(a, b) ↦ b + excess(a − b)`, which is the maximum
    /// for ReLU and logsumexp for softplus. `n` values take `⌈log₂ n⌉` layers.
    pub fn tournament(
        &mut self,
        x: &Tensor,
        axes: &[usize],
        excess: Unary,
    ) -> Result<Tensor, Fault> {
        let mut item = x.shape.clone();
        axes.iter().for_each(|&axis| item[axis] = 1);
        let others = (0..x.rank()).filter(|axis| !axes.contains(axis));
        let order: Vec<usize> = axes.iter().copied().chain(others).collect();
        let entrants = axes.iter().map(|&axis| x.shape[axis]).product();
        let rows = x
            .transposed(&order)?
            .reshaped(vec![entrants, item.iter().product()])?;
        self.tournament_of_rows(rows, item, excess)
    }

    /// [`tournament`](Self::tournament) among the rows of a matrix, each of the shape `item`.
    pub fn tournament_of_rows(
        &mut self,
        mut rows: Tensor,
        item: Vec<usize>,
        excess: Unary,
    ) -> Result<Tensor, Fault> {
        ensure!(rows.shape[0] > 0, "there are no values to reduce");
        while let count @ 2.. = rows.shape[0] {
            let pairs = count / 2;
            let differences = rows.mix(0, (0..pairs).map(|i| vec![(i, 1.0), (pairs + i, -1.0)]))?;
            let excesses = self.activate_rows(&differences, &item, excess)?;
            // An odd one out goes through with no excess.
            let excesses =
                excesses.take(0, (0..count - pairs).map(|i| (i < pairs).then_some(i)))?;
            rows = rows.slice(0, pairs..count)?.plus(&excesses)?;
        }
        rows.reshaped(item)
    }
}

/// `operation` on each pair of values of two constants, with broadcasting.
pub fn fold(a: &Tensor, b: &Tensor, operation: impl Fn(f64, f64) -> f64) -> Result<Tensor, Fault> {
    let shape = shape::common(&a.shape, &b.shape)?;
    let (left, right) = (a.broadcast(&shape)?, b.broadcast(&shape)?);
    let pairs = left.affine.bias.iter().zip(&right.affine.bias);
    let values = pairs.map(|(&x, &y)| operation(x, y)).collect();
    Ok(Tensor::constant(shape, a.element, values))
}

/// If `operation(a, b)` is a function of one base: a tensor shaped like the result, its formula,
/// and whether a layer of its own is the cheapest way to compute it.
fn shared_formula(
    operation: Binary,
    a: &Tensor,
    b: &Tensor,
) -> Result<Option<(Tensor, Formula, bool)>, Fault> {
    let shape = shape::common(&a.shape, &b.shape)?;
    let len = shape::checked_len(&shape)?;
    let encrypted = if a.values().is_some() { b } else { a };
    let common = Formula::of(encrypted);
    let (Some(left), Some(right)) = (common.express(a, len), common.express(b, len)) else {
        return Ok(None);
    };
    let stays_affine = match operation {
        Binary::Add | Binary::Sub => true,
        Binary::Mul => a.values().is_some() || b.values().is_some(),
        Binary::Div => b.values().is_some(),
        _ => false,
    };
    // A sum of two layers on one base is better as one layer.
    let needs_layer = !stays_affine || !(left.is_linear || right.is_linear);
    let is_linear = stays_affine && left.is_linear && right.is_linear;
    let formula = common.with(left.function.combine(operation, right.function), is_linear);
    Ok(Some((encrypted.reshaped(shape)?, formula, needs_layer)))
}
