//! Arguments that a layer meets again and again, such as those of a blank background or the zeros
//! between equal values under a maximum.
//!
//! An evenly weighted fit errs as much above as below over any smooth spread of arguments, so sums
//! cancel its errors. At an *atom* they all have one sign and add up, so there it must be closer.

use blindsight_graph::{Graph, LANES};
use serde::{Deserialize, Serialize};

use crate::calibration::LayerCalibration;

/// An atom has at least one in so many of a layer's arguments, and so no layer has more atoms.
pub(crate) const MAX_ATOMS: usize = 256;
/// Fewer equal arguments than this may be chance.
const LEAST_COUNT: usize = 8;
/// This takes a third off a ResNet's worst error, and adds a twentieth to its rms error.
const ZERO_SHARE: u8 = 2;
/// About this many arguments of a layer are looked at.
const ARGUMENTS: usize = 1 << 16;

/// One argument that repeats.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Atom {
    /// With the ends of the range at `±32767`.
    place: i16,
    /// Of the layer's arguments, in 255ths.
    share: u8,
}

impl Atom {
    /// Its place, with the ends of the range at `±edge`, and its share.
    pub fn within(self, edge: f64) -> (f64, f64) {
        let place = (f64::from(self.place) / f64::from(i16::MAX)).max(-1.0);
        (edge * place, f64::from(self.share) / f64::from(u8::MAX))
    }
}

/// Sets each layer's atoms, from the first [`LANES`] of some stacked inputs.
pub(crate) fn find(graph: &Graph, inputs: &[f32], layers: &mut [LayerCalibration]) {
    graph.run_with(&inputs[..LANES * graph.input.len()], |index, block| {
        let (calibration, layer) = (&mut layers[index], &graph.layers[index]);
        let ([lower, upper], factors) = (calibration.range, calibration.channel_factors());
        // An odd stride meets every position and channel of a tensor of powers of two.
        let elements = block
            .chunks(LANES)
            .zip(calibration.by_element(&layer.shape, &factors));
        let mut places = Vec::new();
        for (lanes, factor) in elements.step_by((block.len() / ARGUMENTS) | 1) {
            let place = |&x: &f32| (2.0 * f64::from(x) / factor - lower - upper) / (upper - lower);
            places.extend(
                lanes
                    .iter()
                    .map(|x| (place(x) * f64::from(i16::MAX)).round() as i16),
            );
        }
        places.sort_unstable();
        let least = places.len().div_ceil(MAX_ATOMS).max(LEAST_COUNT);
        let atom = |run: &[i16]| Atom {
            place: run[0],
            share: (run.len() * usize::from(u8::MAX)).div_ceil(places.len()) as u8,
        };
        calibration.atoms = places
            .chunk_by(i16::eq)
            .filter(|run| run.len() >= least)
            .map(atom)
            .collect();
        layer.function.apply_block(block);
    });
}

/// Adds the argument 0, if it is in range, as a light atom.
pub(crate) fn add_zero(calibration: &mut LayerCalibration) {
    let [lower, upper] = calibration.range;
    if lower < 0.0 && 0.0 < upper && calibration.atoms.len() < MAX_ATOMS {
        let place = ((lower + upper) / (lower - upper) * f64::from(i16::MAX)).round() as i16;
        calibration.atoms.push(Atom {
            place,
            share: ZERO_SHARE,
        });
    }
}
