//! Series and polynomials for activations, by weighted least squares.

mod chebyshev;
mod fourier;

use std::f64::consts::PI;

use blindsight_graph::Interval;
pub(crate) use chebyshev::polynomial;
pub(crate) use fourier::series;

const POINTS: usize = 2048;

/// A function's value somewhere, and how much an error there counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub at: f64,
    pub value: f64,
    pub weight: f64,
}

/// Evenly spaced places, which suit a series.
pub(crate) fn even((lower, upper): Interval) -> Vec<f64> {
    (0..=POINTS)
        .map(|index| lower + (upper - lower) * index as f64 / POINTS as f64)
        .collect()
}

/// Places within `±1` that crowd towards the ends, where a polynomial would otherwise swing.
pub(crate) fn crowded() -> Vec<f64> {
    even((0.0, PI)).into_iter().map(f64::cos).collect()
}

/// The function at each of `places` where it has a value. They share `weight`.
pub(crate) fn sample(function: impl Fn(f64) -> f64, places: &[f64], weight: f64) -> Vec<Point> {
    let weight = weight / places.len() as f64;
    let points = places.iter().map(|&at| Point {
        at,
        value: function(at),
        weight,
    });
    points.filter(|point| point.value.is_finite()).collect()
}
