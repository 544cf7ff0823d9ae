//! Symbolic tensors, and the linear operations on them.

use std::ops::Range;
use std::rc::Rc;

use blindsight_graph::{Affine, Matrix, MatrixBuilder};

use super::network::Formula;
use super::{Element, shape};
use crate::error::{Fault, ensure, invalid};
use crate::limits::MAX_RANK;

/// A tensor of the model, as an affine map of the input and of the layers so far.
///
/// A constant is a map with no terms, so the code that lowers an operator also folds it.
#[derive(Clone)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub element: Element,
    pub affine: Rc<Affine>,
    /// How the values follow one by one from an earlier tensor, if they do.
    pub formula: Option<Formula>,
}

/// One output of [`Tensor::mix`]: the weight of each index that it reads along the axis.
pub type Blend = Vec<(usize, f64)>;

impl Tensor {
    pub fn new(shape: Vec<usize>, element: Element, affine: Affine) -> Self {
        debug_assert_eq!(shape.iter().product::<usize>(), affine.len());
        Self {
            shape,
            element,
            affine: Rc::new(affine),
            formula: None,
        }
    }

    pub fn constant(shape: Vec<usize>, element: Element, values: Vec<f64>) -> Self {
        Self::new(shape, element, Affine::constant(values))
    }

    /// A constant with one axis.
    pub fn list(element: Element, values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        Self::constant(vec![values.len()], element, values)
    }

    pub fn scalar(value: f64) -> Self {
        Self::constant(Vec::new(), Element::Double, vec![value])
    }

    /// The same kind of tensor with other values.
    pub fn with(&self, shape: Vec<usize>, affine: Affine) -> Self {
        Self::new(shape, self.element, affine)
    }

    pub fn len(&self) -> usize {
        self.affine.len()
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The values, if they do not depend on the input.
    pub fn values(&self) -> Option<&[f64]> {
        self.affine.terms.is_empty().then_some(&self.affine.bias)
    }

    /// The value of a constant that is the same everywhere.
    pub fn uniform_value(&self) -> Option<f64> {
        let (first, rest) = self.values()?.split_first()?;
        rest.iter().all(|value| value == first).then_some(*first)
    }

    /// An axis of this tensor; negative ones count from the end.
    pub fn axis(&self, axis: i64) -> Result<usize, Fault> {
        shape::index(axis, self.rank(), "axis")
    }

    pub fn reshaped(&self, shape: Vec<usize>) -> Result<Self, Fault> {
        ensure!(
            shape.len() <= MAX_RANK,
            "a tensor has more than {MAX_RANK} axes"
        );
        let len = match self.len() {
            0 => shape::checked_len(&shape)?,
            _ => shape
                .iter()
                .fold(1, |len: usize, &axis| len.saturating_mul(axis)),
        };
        ensure!(
            len == self.len(),
            "cannot reshape {:?} to {shape:?}",
            self.shape
        );
        Ok(Self {
            shape,
            ..self.clone()
        })
    }

    /// A tensor of the given shape whose values are copies of those at `offsets`.
    pub fn picked(&self, shape: Vec<usize>, offsets: Vec<usize>) -> Result<Self, Fault> {
        if offsets.iter().copied().eq(0..self.len()) {
            return self.reshaped(shape);
        }
        Ok(self.with(shape, self.affine.select(offsets.into_iter().map(Some))?))
    }

    /// Axis `i` of the result is axis `order[i]` of this tensor.
    pub fn transposed(&self, order: &[usize]) -> Result<Self, Fault> {
        let permuted = |list: &[usize]| order.iter().map(|&axis| list[axis]).collect::<Vec<_>>();
        let shape = permuted(&self.shape);
        let offsets = shape::offsets(&shape, &permuted(&shape::strides(&self.shape)));
        self.picked(shape, offsets)
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Self, Fault> {
        if self.shape == shape {
            return Ok(self.clone());
        }
        self.picked(
            shape.to_vec(),
            shape::broadcast_offsets(&self.shape, shape)?,
        )
    }

    /// `matrix` times the values, with the given shape.
    pub fn mapped(&self, shape: Vec<usize>, matrix: &Matrix) -> Result<Self, Fault> {
        Ok(self.with(shape, self.affine.mapped(matrix)?))
    }

    /// Applies one linear map to every line along `axis`: index `i` becomes `blends[i]`.
    pub fn mix(
        &self,
        axis: usize,
        blends: impl ExactSizeIterator<Item = Blend>,
    ) -> Result<Self, Fault> {
        let (outer, len, inner) = shape::around(&self.shape, axis);
        let mut shape = self.shape.clone();
        shape[axis] = blends.len();
        if shape::checked_len(&shape)? == 0 {
            return Ok(Self::constant(shape, self.element, Vec::new()));
        }
        let mut builder = MatrixBuilder::new(self.len());
        let mut rows = Vec::new();
        for blend in blends {
            rows.push(
                builder.intern(
                    blend
                        .into_iter()
                        .map(|(index, weight)| (index * inner, weight)),
                )?,
            );
        }
        for line in 0..outer {
            for row in &rows {
                (0..inner)
                    .for_each(|offset| builder.push(row.shifted(line * len * inner + offset)));
            }
        }
        self.mapped(shape, &builder.finish()?)
    }

    /// The given indices along `axis`, with zeros for `None`.
    pub fn take(
        &self,
        axis: usize,
        picks: impl ExactSizeIterator<Item = Option<usize>>,
    ) -> Result<Self, Fault> {
        self.mix(
            axis,
            picks.map(|pick| pick.into_iter().map(|index| (index, 1.0)).collect()),
        )
    }

    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<Self, Fault> {
        self.take(axis, range.map(Some))
    }

    /// The sum over `axes`, which stay with length 1.
    pub fn sum(&self, axes: &[usize]) -> Result<Self, Fault> {
        self.total(axes, |_| 1.0)
    }

    /// The mean over `axes`, which stay with length 1.
    pub fn mean(&self, axes: &[usize]) -> Result<Self, Fault> {
        self.total(axes, |len| 1.0 / len as f64)
    }

    fn total(&self, axes: &[usize], weight: fn(usize) -> f64) -> Result<Self, Fault> {
        axes.iter().try_fold(self.clone(), |tensor, &axis| {
            let len = tensor.shape[axis];
            let blend = (0..len).map(|index| (index, weight(len))).collect();
            tensor.mix(axis, [blend].into_iter())
        })
    }

    pub fn concat(parts: &[&Self], axis: usize) -> Result<Self, Fault> {
        let first = parts
            .first()
            .ok_or_else(|| invalid!("there is nothing to join"))?;
        let mut shape = first.shape.clone();
        shape[axis] = 0;
        for part in parts {
            let agrees = |other: usize| other == axis || part.shape[other] == shape[other];
            ensure!(
                part.rank() == shape.len() && (0..shape.len()).all(agrees),
                "cannot join {:?} and {:?} along axis {axis}",
                first.shape,
                part.shape
            );
            shape[axis] += part.shape[axis];
        }
        let mut offsets = Vec::with_capacity(shape::checked_len(&shape)?);
        let (outer, _, inner) = shape::around(&shape, axis);
        for line in 0..outer {
            let mut start = 0;
            for part in parts {
                let run = part.shape[axis] * inner;
                offsets.extend(start + line * run..start + (line + 1) * run);
                start += part.len();
            }
        }
        Self::end_to_end(parts)?.picked(shape, offsets)
    }

    /// The values of one or more tensors, in a row.
    pub fn end_to_end(parts: &[&Self]) -> Result<Self, Fault> {
        let affines: Vec<&Affine> = parts.iter().map(|part| &*part.affine).collect();
        let affine = Affine::stack(&affines)?;
        Ok(parts[0].with(vec![affine.len()], affine))
    }

    /// The sum with broadcasting.
    pub fn plus(&self, other: &Self) -> Result<Self, Fault> {
        let shape = shape::common(&self.shape, &other.shape)?;
        let (a, b) = (self.broadcast(&shape)?, other.broadcast(&shape)?);
        Ok(self.with(shape, a.affine.plus(&b.affine)?))
    }

    /// The difference with broadcasting.
    pub fn minus(&self, other: &Self) -> Result<Self, Fault> {
        self.plus(&other.scaled(-1.0)?)
    }

    pub fn scaled(&self, factor: f64) -> Result<Self, Fault> {
        let factors = std::iter::repeat_n(factor, self.len());
        Ok(self.with(self.shape.clone(), self.affine.scaled(factors)?))
    }

    /// The product with constant `factors` of the shape `factor_shape`, with broadcasting.
    pub fn weighted(&self, factor_shape: &[usize], factors: &[f64]) -> Result<Self, Fault> {
        let shape = shape::common(&self.shape, factor_shape)?;
        let offsets = shape::broadcast_offsets(factor_shape, &shape)?;
        let factors = offsets.into_iter().map(|offset| factors[offset]);
        let affine = self.broadcast(&shape)?.affine.scaled(factors)?;
        Ok(self.with(shape, affine))
    }
}
