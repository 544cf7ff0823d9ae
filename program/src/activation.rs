//! What stands in for a layer's function.

use std::f64::consts::{PI, TAU};

use blindsight_ckks::Complex;
use blindsight_ckks::circuits::Powers;

use crate::Layout;

/// A function of one value that CKKS can evaluate.
#[derive(Clone, Debug, PartialEq)]
pub enum Activation {
    /// Inside a bootstrap.
    Periodic(Periodic),
    /// In levels.
    Polynomial(Chebyshev),
    /// In one level, where a polynomial of degree 2 would take two.
    Square,
}

impl Activation {
    /// What the idle slots of each ciphertext hold afterwards: values that repeat.
    pub fn idle_values(&self, layout: &Layout) -> Vec<Vec<f64>> {
        let Self::Periodic(periodic) = self else {
            return vec![vec![self.at(0, 0.0)]; layout.ciphertexts()];
        };
        let values: Vec<_> = periodic
            .series
            .iter()
            .map(|series| series.at(0.0))
            .collect();
        let values = |choices: Vec<u8>| {
            choices
                .into_iter()
                .map(|choice| values[usize::from(choice)])
                .collect()
        };
        periodic
            .choices_by_slot(layout)
            .into_iter()
            .map(values)
            .collect()
    }

    /// The value of one of the layer's elements at `x`.
    pub fn at(&self, element: usize, x: f64) -> f64 {
        match self {
            Self::Periodic(periodic) => periodic.series[periodic.choice(element)].at(x),
            Self::Polynomial(polynomial) => polynomial.at(x),
            Self::Square => x * x,
        }
    }

    /// That of its series or polynomial.
    pub fn degree(&self) -> usize {
        match self {
            Self::Periodic(periodic) => periodic.series[0].degree(),
            Self::Polynomial(polynomial) => polynomial.0.len() - 1,
            Self::Square => 2,
        }
    }

    /// The levels that it takes. A bootstrap brings its own.
    pub fn depth(&self) -> usize {
        match self {
            Self::Periodic(_) => 0,
            Self::Polynomial(_) => Powers::depth(self.degree()),
            Self::Square => 1,
        }
    }
}

/// The series of a layer. Channels of different ranges have their own, unless the function commutes
/// with scaling.
#[derive(Clone, Debug, PartialEq)]
pub struct Periodic {
    /// All of one degree, from the widest range down.
    pub series: Vec<Series>,
    /// The series of each of the layer's values. Empty if there is only one.
    pub choices: Vec<u8>,
}

impl Periodic {
    /// The index of one value's series.
    pub fn choice(&self, element: usize) -> usize {
        self.choices.get(element).map_or(0, |&choice| choice.into())
    }

    /// For each ciphertext, the shortest run of choices that, repeated, gives each value its own.
    pub fn choices_by_slot(&self, layout: &Layout) -> Vec<Vec<u8>> {
        if self.choices.is_empty() {
            return vec![vec![0]; layout.ciphertexts()];
        }
        let shortest = |elements: Vec<Option<u32>>| {
            let choice = |element: Option<u32>| Some(self.choices[element? as usize]);
            let mut run: Vec<_> = elements.into_iter().map(choice).collect();
            while run.len() > 1 {
                let (low, high) = run.split_at(run.len() / 2);
                if low
                    .iter()
                    .zip(high)
                    .any(|(a, b)| a.zip(*b).is_some_and(|(a, b)| a != b))
                {
                    break;
                }
                run = low.iter().zip(high).map(|(a, b)| a.or(*b)).collect();
            }
            run.into_iter().map(Option::unwrap_or_default).collect()
        };
        layout.elements().into_iter().map(shortest).collect()
    }
}

/// `m ↦ Re Σ c_k·exp(2πi·k·m)`, for `k` from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Series(pub Vec<Complex>);

impl Series {
    /// The highest `k`.
    pub fn degree(&self) -> usize {
        self.0.len() - 1
    }

    /// Whether the two differ by far less than a bootstrap's noise.
    pub fn is_near(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(a, b)| (a - b).norm())
            .sum::<f64>()
            < 1e-6
    }

    /// The value at `m`.
    pub fn at(&self, m: f64) -> f64 {
        let z = Complex::cis(TAU * m);
        self.0
            .iter()
            .rev()
            .fold(Complex::ZERO, |sum, c| sum * z + c)
            .re
    }
}

/// `u ↦ Σ c_k·T_k(u)`, for `k` from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Chebyshev(pub Vec<f64>);

impl Chebyshev {
    /// The polynomial that equals `function` at Chebyshev's nodes, and so everywhere if that is a
    /// polynomial of this degree.
    pub fn interpolate(function: impl Fn(f64) -> f64, degree: usize) -> Self {
        let count = (degree + 1) as f64;
        let angles = (0..=degree).map(|node| PI * (node as f64 + 0.5) / count);
        let nodes: Vec<_> = angles.map(|angle| (angle, function(angle.cos()))).collect();
        let coefficient = |k: usize| {
            let sum: f64 = nodes
                .iter()
                .map(|(angle, value)| value * (k as f64 * angle).cos())
                .sum();
            sum * if k == 0 { 1.0 } else { 2.0 } / count
        };
        Self((0..=degree).map(coefficient).collect())
    }

    /// The value at `u`, by Clenshaw's rule.
    pub fn at(&self, u: f64) -> f64 {
        let step = |(last, before): (f64, f64), c: &f64| (c + 2.0 * u * last - before, last);
        let (last, before) = self.0.iter().rev().fold((0.0, 0.0), step);
        last - u * before
    }
}
