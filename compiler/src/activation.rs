//! A layer's function in the units of the slots, and the series or polynomial that stands in for it.

use blindsight_graph::{Interval, Layer};
use blindsight_program::guard::periodic::EDGE;
use blindsight_program::{Activation, Chebyshev, Line, Periodic, Units, guard};

use crate::Error;
use crate::calibration::LayerCalibration;
use crate::fit::{self, Point};

/// How far noise and earlier fits can push an argument past a bound that exact values keep, in
/// periods. A series is fitted on this much more, and is free beyond.
const BOUND_SLACK: f64 = 0.01;
/// What noise and the fit can add to a value, whose exact size is at most 1.
const VALUE_SLACK: f64 = 0.05;
/// The weight of an atom that has all of a layer's arguments, against 1 for the whole range.
const ATOM_WEIGHT: f64 = 0.3;
/// A parabola is a plain square about its vertex, unless that lies so many half ranges away.
const FARTHEST_VERTEX: f64 = 30.0;

/// How a layer is evaluated.
#[derive(Clone, Copy)]
pub(crate) enum Scheme {
    Periodic,
    /// With the layer's [`guard::levelled::budget`].
    Levelled(f64),
}

/// A layer's activation, with the units in which it equals the layer's function.
pub(crate) struct Fitted {
    pub activation: Activation,
    /// Of each channel, or of all.
    pub units: Vec<Units>,
    /// Unless the guard is raised, each of the activation's values lies within this, but for
    /// excesses that add up to at most `excess`.
    pub reach: Interval,
    pub excess: f64,
    /// The largest error of the fit, on any part of the range.
    pub error: f64,
}

impl Fitted {
    pub fn new(
        layer: &Layer,
        calibration: &LayerCalibration,
        scheme: Scheme,
    ) -> Result<Self, Error> {
        let factors = calibration.channel_factors();
        let Scheme::Levelled(budget) = scheme else {
            return match layer.function.is_homogeneous() {
                true => Ok(Self::periodic(layer, calibration, &[1.0])?.stretched(&factors)),
                false => Self::periodic(layer, calibration, &factors),
            };
        };
        let fitted = match layer.function.degree() {
            Some(degree) if degree <= calibration.degree => {
                match Self::square(layer, calibration, budget) {
                    Some(square) if degree == 2 => square,
                    _ => Self::exact(layer, calibration, budget)?,
                }
            }
            _ => Self::polynomial(layer, calibration, budget)?,
        };
        Ok(fitted.stretched(&factors))
    }

    /// For a function that commutes with scaling, one activation serves channels of any size.
    fn stretched(self, factors: &[f64]) -> Self {
        let Units { argument, value } = self.units[0];
        let stretch = |&factor: &f64| Units {
            argument: argument.times(factor),
            value: value.times(factor),
        };
        Self {
            units: factors.iter().map(stretch).collect(),
            ..self
        }
    }

    /// One series for each distinct factor.
    fn periodic(
        layer: &Layer,
        calibration: &LayerCalibration,
        factors: &[f64],
    ) -> Result<Self, Error> {
        let mut distinct = factors.to_vec();
        distinct.sort_by(|a, b| b.total_cmp(a));
        distinct.dedup();
        let (mut series, mut kinds) = (Vec::new(), Vec::new());
        let (mut reach, mut error) = ((0.0, 0.0), 0.0);
        for &factor in &distinct {
            let argument = Line::onto(calibration.range, EDGE).times(factor);
            // Channels that are stretched afterwards share no bound but zero.
            let is_stretched = factors.len() < calibration.factors.len();
            let end = |bound: f64, side: f64| match is_stretched && bound != 0.0 {
                true => side * EDGE,
                false => (argument.inverse_at(bound) + side * BOUND_SLACK).clamp(-EDGE, EDGE),
            };
            let places = fit::even((end(layer.bounds.0, -1.0), end(layer.bounds.1, 1.0)));
            let target = Target::new(
                layer,
                argument,
                &places,
                calibration.atoms.iter().map(|atom| atom.within(EDGE)),
            )?;
            let fit = fit::series(&target.points, calibration.degree);
            reach = (target.reach.0.min(reach.0), target.reach.1.max(reach.1));
            error = target.error(|m| fit.at(m)).max(error);
            // Ranges that end short of a clip, say, give the same series.
            let same = series.iter().position(|known| fit.is_near(known));
            kinds.push((same.unwrap_or(series.len()) as u8, target.units));
            series.extend(same.is_none().then_some(fit));
        }
        let kind = |factor: &f64| kinds[distinct.partition_point(|other| other > factor)];
        let (choices, units): (Vec<_>, _) = factors.iter().map(kind).unzip();
        let choices = match series.len() {
            1 => Vec::new(),
            _ => calibration.by_element(&layer.shape, &choices).collect(),
        };
        Ok(Self {
            activation: Activation::Periodic(Periodic { series, choices }),
            units,
            reach,
            excess: 0.0,
            error,
        })
    }

    /// The range ends where one value alone raises the guard, a little beyond `±1`.
    fn polynomial(
        layer: &Layer,
        calibration: &LayerCalibration,
        budget: f64,
    ) -> Result<Self, Error> {
        let degree = calibration.degree;
        let target = Target::new(
            layer,
            Line::onto(calibration.range, 1.0),
            &fit::crowded(),
            calibration.atoms.iter().map(|atom| atom.within(1.0)),
        )?;
        let fit = fit::polynomial(&target.points, degree);
        let edge = guard::levelled::edge(Activation::Polynomial(fit.clone()).depth(), budget);
        Ok(Self {
            activation: Activation::Polynomial(Chebyshev::interpolate(
                |u| fit.at(u / edge),
                degree,
            )),
            units: vec![Units {
                argument: Line::onto(calibration.range, edge),
                ..target.units
            }],
            reach: target.reach,
            excess: 0.0,
            error: target.error(|u| fit.at(u)),
        })
    }

    /// A polynomial is right beyond its range too, and the guard only bounds its values:
    /// `|Σ c_j·T_j| ≤ Σ |c_j|·(1 + 2·T_k²)` for `j ≤ 2k`.
    fn exact(layer: &Layer, calibration: &LayerCalibration, budget: f64) -> Result<Self, Error> {
        let Target { units, .. } = Target::new(
            layer,
            Line::onto(calibration.range, 1.0),
            &fit::crowded(),
            [],
        )?;
        let function = units.convert(&layer.function);
        let polynomial = Chebyshev::interpolate(|u| function.apply(u), calibration.degree);
        let size: f64 = polynomial.0.iter().map(|c| c.abs()).sum();
        Ok(Self {
            activation: Activation::Polynomial(polynomial),
            units: vec![units],
            reach: (-size, size),
            excess: 2.0 * size * budget,
            error: 0.0,
        })
    }

    /// Completes the square of a parabola, if that loses little precision.
    fn square(layer: &Layer, calibration: &LayerCalibration, budget: f64) -> Option<Self> {
        let range = Line::onto(calibration.range, 1.0);
        let [left, middle, right] = [-1.0, 0.0, 1.0].map(|u| layer.function.apply(range.at(u)));
        let curvature = (left + right) / 2.0 - middle;
        let vertex = (left - right) / (4.0 * curvature);
        let width = 1.0 + vertex.abs();
        let units = Units {
            argument: Line {
                offset: range.at(vertex),
                scale: range.scale * width,
            },
            value: Line {
                offset: layer.function.apply(range.at(vertex)),
                scale: curvature * width * width,
            },
        };
        (width < FARTHEST_VERTEX && (units.value.scale as f32).is_normal()).then(|| Self {
            activation: Activation::Square,
            units: vec![units],
            reach: (0.0, 0.0),
            excess: budget,
            error: 0.0,
        })
    }
}

/// What is fitted: a function whose values are scaled to within `±1`.
struct Target {
    units: Units,
    points: Vec<Point>,
    reach: Interval,
}

impl Target {
    /// At `places` that cover the range, and at the places of some atoms with their shares.
    fn new(
        layer: &Layer,
        argument: Line,
        places: &[f64],
        atoms: impl IntoIterator<Item = (f64, f64)>,
    ) -> Result<Self, Error> {
        let function = |x| layer.function.apply(argument.at(x));
        let mut points = fit::sample(function, places, 1.0);
        let values = points.iter().map(|point| (point.value, point.value));
        let (least, most) = (values.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))))
            .ok_or_else(|| Error::NotFinite(layer.name.clone()))?;
        let atoms = atoms.into_iter().map(|(at, share)| Point {
            at,
            value: function(at),
            weight: ATOM_WEIGHT * share,
        });
        points.extend(atoms.filter(|point| (least..=most).contains(&point.value)));

        // Zero stays zero where it can: most values are near it, and small values make less noise.
        let offset = 0f64.clamp(least, most);
        let scale =
            Some((most - offset).max(offset - least)).filter(|&scale| (scale as f32).is_normal());
        // A constant has no size, and so its noise should have next to none.
        let value = Line {
            offset,
            scale: scale.unwrap_or(1e-6 * argument.scale),
        };
        points
            .iter_mut()
            .for_each(|point| point.value = value.inverse_at(point.value));
        Ok(Self {
            units: Units { argument, value },
            points,
            reach: (
                value.inverse_at(least) - VALUE_SLACK,
                value.inverse_at(most) + VALUE_SLACK,
            ),
        })
    }

    fn error(&self, fit: impl Fn(f64) -> f64) -> f64 {
        crate::judge::largest(self.points.iter().map(|point| fit(point.at) - point.value))
    }
}
