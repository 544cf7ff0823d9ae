//! A polynomial on clear numbers, with noise in each `T_2`, `T_4`, ... that it is built from.

use std::array;

use blindsight_graph::LANES;

use super::Noise;
use crate::batches::Deviates;
use crate::{Activation, Layout, guard};

type Lanes = [f64; LANES];

/// One layer.
pub(super) struct Polynomial {
    /// Entry `k` multiplies the product of the `T_(2^j)` for the bits `j` of `k`. `None` for a square.
    coefficients: Option<Vec<f64>>,
    /// What one value's `T_k(u)²` adds to the guard.
    share: f64,
    /// What the idle slots add together.
    idle: f32,
}

impl Polynomial {
    /// For a layer of `len` values, in a program of so many ciphertexts.
    pub fn new(activation: &Activation, layout: &Layout, len: usize, ciphertexts: usize) -> Self {
        let depth = activation.depth();
        let coefficients = match activation {
            Activation::Polynomial(polynomial) => {
                let mut coefficients = polynomial.0.clone();
                coefficients.resize(1 << depth, 0.0);
                split(&mut coefficients);
                Some(coefficients)
            }
            _ => None,
        };
        let share = guard::levelled::share(ciphertexts) / layout.period() as f64;
        // T_1(0) is 0, and every later T_k(0) is ±1.
        let idle = (layout.ciphertexts() * layout.period() - len) * usize::from(depth > 1);
        Self {
            coefficients,
            share,
            idle: (idle as f64 * share) as f32,
        }
    }

    pub fn activate(
        &self,
        block: &mut [f32],
        noise: Noise,
        deviates: &mut Deviates,
        guards: &mut [f32; LANES],
    ) {
        let mut sums: Vec<Lanes> = Vec::new();
        guards.iter_mut().for_each(|guard| *guard += self.idle);
        for element in block.as_chunks_mut::<LANES>().0 {
            let mut deviates = deviates.run().as_chunks::<LANES>().0.iter();
            let mut noisy = |values: Lanes, deviation: f64| -> Lanes {
                let deviates = deviates.next().expect("a run outlasts any depth");
                array::from_fn(|lane| values[lane] + deviation * f64::from(deviates[lane]))
            };
            let mut power = noisy(element.map(f64::from), noise.argument);
            let values = match &self.coefficients {
                None => power.map(|u| u * u),
                Some(coefficients) => {
                    sums.clear();
                    sums.extend(coefficients.iter().map(|&c| [c; LANES]));
                    loop {
                        for index in 0..sums.len() / 2 {
                            sums[index] = array::from_fn(|lane| {
                                sums[2 * index][lane] + power[lane] * sums[2 * index + 1][lane]
                            });
                        }
                        sums.truncate(sums.len() / 2);
                        if let [sum] = sums[..] {
                            break sum;
                        }
                        power = noisy(power.map(|t| 2.0 * t * t - 1.0), noise.rescale);
                    }
                }
            };
            *element = noisy(values, noise.value).map(|value| value as f32);
            for (guard, t) in guards.iter_mut().zip(power) {
                *guard += (self.share * t * t) as f32;
            }
        }
    }
}

/// Divides by the highest `T_g`, and so on in both halves: `T_(g+j) = 2·T_g·T_j - T_(g-j)`.
fn split(coefficients: &mut [f64]) {
    let giant = coefficients.len() / 2;
    for j in 1..giant {
        coefficients[giant - j] -= coefficients[giant + j];
        coefficients[giant + j] *= 2.0;
    }
    if giant > 1 {
        coefficients.chunks_mut(giant).for_each(split);
    }
}
