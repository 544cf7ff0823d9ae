//! Real functions of period 1.

use std::f64::consts::TAU;

use blindsight_ckks::Complex;

/// `m ↦ Re Σ c_k·exp(2πi·k·m)`, for `k` from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Series(pub Vec<Complex>);

impl Series {
    /// The highest `k`.
    pub fn degree(&self) -> usize {
        self.0.len() - 1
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
