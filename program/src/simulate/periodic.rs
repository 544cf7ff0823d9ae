//! A bootstrap on clear numbers: its series and its bump, by table.

use blindsight_graph::LANES;

use super::Noise;
use crate::Periodic;
use crate::batches::{Deviates, RUN};
use crate::guard::periodic::{bump, rung_factor};

/// The points of one period at which the series are tabulated. Rounding to them is a tenth of the
/// phase noise.
const POINTS: usize = 1 << 14;

/// One layer, ready for look-ups.
pub(super) struct Table<'a> {
    periodic: &'a Periodic,
    /// For each series, the activation and the bump.
    points: Vec<Box<Points>>,
    rung_factors: Vec<f32>,
}

type Points = [[f32; 2]; POINTS];

impl<'a> Table<'a> {
    pub fn new(periodic: &'a Periodic, rungs: usize) -> Self {
        let bump = bump();
        let tabulate = |series| {
            let point = |index: usize| {
                [series, &bump].map(|series| series.at(index as f64 / POINTS as f64) as f32)
            };
            (0..POINTS)
                .map(point)
                .collect::<Vec<_>>()
                .try_into()
                .expect("there are so many points")
        };
        Self {
            periodic,
            points: periodic.series.iter().map(tabulate).collect(),
            rung_factors: (1..rungs).map(|rung| rung_factor(rung) as f32).collect(),
        }
    }

    pub fn activate(
        &self,
        block: &mut [f32],
        noise: Noise,
        deviates: &mut Deviates,
        guards: &mut [f32; LANES],
    ) {
        let [phase_noise, value_noise] = [noise.argument as f32, noise.value as f32];
        for (run, first) in block.chunks_mut(RUN).zip((0..).step_by(RUN / LANES)) {
            let [phase, value] = [(); 2].map(|()| deviates.run().as_chunks::<LANES>().0);
            for (index, element) in run.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let points = &self.points[self.periodic.choice(first + index)];
                for lane in 0..LANES {
                    let m = element[lane];
                    let [activation, bump] = point(points, m + phase_noise * phase[index][lane]);
                    element[lane] = activation + value_noise * value[index][lane];
                    let ladder = self
                        .rung_factors
                        .iter()
                        .map(|factor| point(points, m * factor)[1]);
                    guards[lane] += bump + ladder.sum::<f32>();
                }
            }
        }
    }
}

/// The nearest point, modulo the period.
fn point(points: &Points, m: f32) -> [f32; 2] {
    // Adding 1.5·2^52 leaves the nearest integer in the low bits, whatever its sign.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    points[(f64::from(m) * POINTS as f64 + ROUNDER).to_bits() as usize % POINTS]
}
