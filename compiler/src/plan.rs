//! The plans that a profile offers, and the calibration that goes with each.

use blindsight_ckks::Profile;
use blindsight_ckks::circuits::Powers;
use blindsight_graph::{Graph, Layer};
use blindsight_program::guard;
use rayon::prelude::*;

use crate::activation::{Fitted, Scheme};
use crate::calibration::LayerCalibration;
use crate::ranges::{Extremes, Tightness};
use crate::{Error, atoms, lower};

/// The degrees of a series: the highest that fit five and six primes without extra products.
const SERIES_DEGREES: [usize; 2] = [28, 60];
/// Those of a polynomial. Below the first, the guard would leave little of the range quiet.
pub(crate) const POLYNOMIAL_DEGREES: [usize; 5] = [15, 31, 63, 127, 255];
/// A layer takes a lower degree than its plan's if that is everywhere this near to its function.
const NEGLIGIBLE_ERROR: f64 = 2e-4;

pub(crate) const LOOSE: Tightness = Tightness {
    flag_rate: 0.0005,
    floor: 1.0 / 3.0,
    any_function: false,
    centred: false,
};
pub(crate) const TIGHT: Tightness = Tightness {
    floor: 0.1,
    any_function: true,
    ..LOOSE
};
/// For networks with all but dead channels, which the next layer's weights magnify.
pub(crate) const TIGHTEST: Tightness = Tightness {
    flag_rate: 0.004,
    floor: 0.002,
    ..TIGHT
};

/// A way to evaluate the activations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub profile: &'static Profile,
    /// The highest of any layer that is not a polynomial already.
    degree: usize,
    tightness: Tightness,
    /// Whether fits are closer at [atoms](crate::atoms). That costs precision around them, and is
    /// wasted on a dead channel, so only a simulation can tell.
    pub heeds_atoms: bool,
    /// Whether they are closer at 0 too. That is where ReLU's errs most, and in a plain picture a
    /// whole channel may lie there. It lowers the worst error, and raises the usual one.
    pub heeds_zero: bool,
}

impl Plan {
    /// From the cheapest and most tolerant of odd inputs to the most precise.
    pub fn all(profile: &'static Profile, graph: &Graph) -> Vec<Self> {
        let plan = |(degree, tightness)| Self {
            profile,
            degree,
            tightness,
            heeds_atoms: true,
            heeds_zero: false,
        };
        let is_exact = graph.layers.iter().all(|layer| own_degree(layer).is_some());
        if profile.bootstrap().is_none() {
            let degrees = &POLYNOMIAL_DEGREES[..if is_exact {
                1
            } else {
                POLYNOMIAL_DEGREES.len()
            }];
            let plans = degrees.iter().map(|&degree| plan((degree, LOOSE)));
            return plans
                .filter(|_| least_levels(graph) <= profile.levels())
                .collect();
        }
        let [low, high] = SERIES_DEGREES;
        let usual = [(low, LOOSE), (high, LOOSE), (high, TIGHT), (high, TIGHTEST)];
        let last_resorts = [(high, TIGHT), (high, TIGHTEST)].map(|settings| Self {
            heeds_zero: true,
            ..plan(settings)
        });
        [&usual.map(plan)[..], &last_resorts].concat()
    }

    /// Whether it flags more inputs than the others, or errs more as a rule.
    pub fn is_last_resort(&self) -> bool {
        self.heeds_zero || self.tightness.flag_rate > LOOSE.flag_rate
    }

    /// Each layer's range and degree, and the margin in the ranges. `inputs` are typical ones.
    pub fn calibrate(
        &self,
        graph: &Graph,
        extremes: &Extremes,
        inputs: &[f32],
    ) -> Result<(Vec<LayerCalibration>, f64), Error> {
        let is_levelled = self.profile.bootstrap().is_none();
        let is_exact = |layer: &Layer| is_levelled && own_degree(layer).is_some();
        let (mut layers, margin) = extremes.ranges(graph, self.tightness, is_exact);
        if self.heeds_atoms {
            atoms::find(graph, inputs, &mut layers);
        }
        if self.heeds_zero {
            layers.iter_mut().for_each(atoms::add_zero);
        }
        let choose = |(calibration, layer): (&mut LayerCalibration, &Layer)| {
            if let Some(degree) = own_degree(layer).filter(|_| is_levelled) {
                (calibration.degree, calibration.atoms) = (degree, Vec::new());
                return Ok(());
            }
            let (degrees, scheme) = match is_levelled {
                // The budget only stretches the fit, and leaves its error as it is.
                true => (
                    &POLYNOMIAL_DEGREES[..],
                    Scheme::Levelled(guard::levelled::budget(1, 1)),
                ),
                false => (&SERIES_DEGREES[..], Scheme::Periodic),
            };
            for &degree in degrees {
                calibration.degree = degree;
                if degree == self.degree
                    || Fitted::new(layer, calibration, scheme)?.error <= NEGLIGIBLE_ERROR
                {
                    break;
                }
            }
            Ok::<_, Error>(())
        };
        layers
            .par_iter_mut()
            .zip(&graph.layers)
            .try_for_each(choose)?;
        Ok((layers, margin))
    }
}

/// The degree of a layer whose function is a polynomial that levels can evaluate as it is.
fn own_degree(layer: &Layer) -> Option<usize> {
    let degree = layer.function.degree()?.max(1);
    (degree <= POLYNOMIAL_DEGREES[POLYNOMIAL_DEGREES.len() - 1]).then_some(degree)
}

/// No levelled plan takes fewer.
pub(crate) fn least_levels(graph: &Graph) -> usize {
    let depth = |layer| match own_degree(layer) {
        Some(2) => 1,
        degree => Powers::depth(degree.unwrap_or(POLYNOMIAL_DEGREES[0])),
    };
    let depths: Vec<_> = graph.layers.iter().map(depth).collect();
    lower::levels(graph, &depths)
        .into_iter()
        .fold(1, usize::max)
}
