//! What every simulation has: batches of inputs on all threads, each with noise of its own.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use blindsight_graph::LANES;
use blindsight_ring::{ERROR_VARIANCE, Sampler};
use rayon::prelude::*;

use crate::Progress;

/// Noise is read from a pool of this many deviates, from a new place for each run of values.
const POOL: usize = 1 << 16;
pub(crate) const RUN: usize = 1 << 10;

static DEVIATES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let errors = Sampler::new(&[0; 32]).errors(POOL + RUN);
    let standard = |&error| (error as f64 / ERROR_VARIANCE.sqrt()) as f32;
    errors.iter().map(standard).collect()
});

/// What decryption would give.
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// The outputs, stacked.
    pub outputs: Vec<f32>,
    /// The indices of the inputs that the guard flags.
    pub flagged: Vec<usize>,
    /// The arguments of a closing Softmax, stacked. The data owner is never shown them.
    pub scores: Option<Vec<f32>>,
}

/// Standard deviates.
pub(crate) struct Deviates(Sampler);

impl Deviates {
    pub fn run(&mut self) -> &'static [f32] {
        &DEVIATES[self.0.below(POOL as u32) as usize..][..RUN]
    }

    /// Not a standard deviate, but one that is uniform on `±1`.
    pub fn uniform(&mut self) -> f64 {
        f64::from(self.0.word() as i32) / -f64::from(i32::MIN)
    }

    pub fn all(&mut self) -> impl Iterator<Item = f64> {
        std::iter::repeat_with(|| self.run())
            .flatten()
            .map(|&deviate| deviate.into())
    }
}

/// Joins what `simulate` gives for each batch of at most [`LANES`] inputs of `len` values. The
/// noise is the same from run to run.
pub(crate) fn in_batches(
    inputs: &[f32],
    len: usize,
    progress: Progress,
    simulate: impl Fn(&[f32], Deviates) -> Simulation + Sync,
) -> Simulation {
    let done = AtomicUsize::new(0);
    let run = |(index, batch): (usize, &[f32])| {
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&(index as u64 + 1).to_le_bytes());
        let simulation = simulate(batch, Deviates(Sampler::new(&seed)));
        let done = done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len();
        progress(done as f64 / inputs.len() as f64);
        simulation
    };
    let batches: Vec<_> = inputs
        .par_chunks(LANES * len)
        .enumerate()
        .map(run)
        .collect();
    let mut whole = Simulation::default();
    for (index, batch) in batches.into_iter().enumerate() {
        whole.outputs.extend(batch.outputs);
        (whole.flagged).extend(batch.flagged.iter().map(|lane| index * LANES + lane));
        if let Some(scores) = batch.scores {
            whole.scores.get_or_insert_default().extend(scores);
        }
    }
    whole
}
