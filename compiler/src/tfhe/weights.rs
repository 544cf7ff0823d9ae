//! Rounding a layer's weights to integers.
//!
//! A source's values become phases by a factor, its *unit*. A small unit makes the weights large
//! integers, which round well but multiply the source's noise. The best lies where the two errors
//! balance, unless the weights are integer multiples of one another, as those of a sum are.

use blindsight_graph::{Affine, Interval, Matrix, Term};
use blindsight_program::tfhe::TAIL;

use crate::Error;

/// So many rows of each matrix are enough to choose a unit by.
const SAMPLED_ROWS: usize = 64;
/// Each candidate for the largest integer weight is this much above the last.
const GROWTH: f64 = 1.1;
const MAX_WEIGHT: f64 = 1e5;

/// What is known of one value of a source. Its phase is `(value - origin) · scale · unit`.
#[derive(Clone, Copy)]
pub(super) struct Value {
    /// Holds it, unless the input is flagged.
    pub bounds: Interval,
    /// About its mean.
    pub origin: f64,
    /// About its deviation.
    pub spread: f64,
    pub scale: f64,
}

/// The input, or the results of a layer.
pub(super) struct Source {
    pub values: Vec<Value>,
    pub unit: f64,
    /// The deviation of each phase's noise.
    pub noise: f64,
}

/// The phase that a row of an affine map should give: `(row - centre) / period`.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub centre: f64,
    pub period: f64,
    /// By how much its errors are magnified afterwards.
    pub gain: f64,
}

/// A row after rounding, in turns.
pub(super) struct Rounded {
    /// The deviation of its noise.
    pub noise: f64,
    /// About the deviation of the error that rounding made.
    pub rounding: f64,
    /// Its magnitude stays under this, noise included.
    pub reach: f64,
}

/// An interval that holds a row's values.
pub(super) fn bounds(affine: &Affine, row: usize, sources: &[Source]) -> Interval {
    let (mut lower, mut upper) = (affine.bias[row], affine.bias[row]);
    for Term { source, matrix } in &affine.terms {
        for (column, weight) in matrix.row(row) {
            let (a, b) = sources[*source].values[column].bounds;
            let (a, b) = (a * f64::from(weight), b * f64::from(weight));
            (lower, upper) = (lower + a.min(b), upper + a.max(b));
        }
    }
    (lower, upper)
}

/// The unit under which the rows that read `source` have the least error. The largest weight is an
/// exact integer under it.
pub(super) fn best_unit<'a>(
    source: &Source,
    readers: impl Iterator<Item = (&'a Matrix, &'a [Target])>,
) -> f64 {
    // For each sampled weight: its size under a unit of 1, its value's spread, and its importance.
    let mut weights = Vec::new();
    for (matrix, targets) in readers {
        let stride = targets.len().div_ceil(SAMPLED_ROWS).max(1);
        for (row, target) in targets.iter().enumerate().step_by(stride) {
            weights.extend(matrix.row(row).map(|(column, weight)| {
                let Value { spread, scale, .. } = source.values[column];
                let weight = f64::from(weight).abs() / (target.period * scale);
                (weight, spread * scale, stride as f64 * target.gain.powi(2))
            }));
        }
    }
    let error = |unit: f64| {
        let square = |&(weight, spread, importance): &(f64, f64, f64)| {
            let whole = (weight / unit).round();
            importance
                * ((whole * source.noise).powi(2) + ((whole * unit - weight) * spread).powi(2))
        };
        (weights.iter().map(square).sum::<f64>(), unit)
    };
    let largest = weights
        .iter()
        .fold(f64::MIN_POSITIVE, |most, weight| weight.0.max(most));
    let wholes = std::iter::successors(Some(1.0), |whole| Some(f64::ceil(whole * GROWTH)));
    let errors =
        (wholes.take_while(|&whole| whole < MAX_WEIGHT)).map(|whole| error(largest / whole));
    errors
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there are candidates")
        .1
}

/// `affine` between phases, with integer weights.
pub(super) fn round(
    affine: &Affine,
    targets: &[Target],
    sources: &[Source],
) -> Result<(Affine, Vec<Rounded>), Error> {
    #[derive(Clone, Default)]
    struct Sums {
        at_origins: f64,
        lower: f64,
        upper: f64,
        noise: f64,
        rounding: f64,
    }

    let mut sums = vec![Sums::default(); targets.len()];
    let mut terms = Vec::new();
    for &Term { source, ref matrix } in &affine.terms {
        let Source {
            values,
            unit,
            noise,
        } = &sources[source];
        let rows = sums.iter_mut().zip(targets).enumerate();
        let rows = rows.map(|(row, (sums, target))| {
            matrix.row(row).map(move |(column, weight)| {
                let (value, weight) = (values[column], f64::from(weight));
                let unit = unit * value.scale;
                let exact = weight / (target.period * unit);
                // Every `f32` that cannot hold a fraction is an integer too.
                let whole = f64::from(exact.round() as f32);
                let [a, b] =
                    [value.bounds.0, value.bounds.1].map(|end| whole * unit * (end - value.origin));
                sums.at_origins += weight * value.origin;
                sums.lower += a.min(b);
                sums.upper += a.max(b);
                sums.noise += (whole * noise).powi(2);
                sums.rounding += ((whole - exact) * unit * value.spread).powi(2);
                (column, whole)
            })
        });
        let matrix = Matrix::from_rows(matrix.columns(), rows)?;
        terms.push(Term { source, matrix });
    }

    let finish = |((sums, target), bias): ((&Sums, &Target), &f64)| {
        let bias = (bias + sums.at_origins - target.centre) / target.period;
        let rounded = Rounded {
            noise: sums.noise.sqrt(),
            rounding: sums.rounding.sqrt(),
            reach: (bias + sums.upper).max(-bias - sums.lower) + TAIL * sums.noise.sqrt(),
        };
        (bias, rounded)
    };
    let (bias, rows) = sums
        .iter()
        .zip(targets)
        .zip(&affine.bias)
        .map(finish)
        .unzip();
    Ok((Affine { terms, bias }, rows))
}
