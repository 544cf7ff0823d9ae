//! What `keyparams` tells the model owner of a plan under TFHE.

use std::fmt;

use blindsight_ckks::Work;
use blindsight_program::tfhe::Program;
use serde::Serialize;

use crate::{Accuracy, Report, Security};

/// The bootstraps of a plan under TFHE, and how fine its numbers are.
#[derive(Clone, Debug, Serialize)]
pub struct LookUps {
    /// One for each value that is activated.
    pub activations: usize,
    /// Those that keep values from wrapping unflagged.
    pub checks: usize,
    /// The fewest steps in a table, if there is one. Noise moves no argument further than a step.
    pub steps: Option<usize>,
    /// The bits of the largest weight on a look-up's result, with its sign, if there is one.
    pub weight_bits: Option<u32>,
}

/// The time that work should take here. Look-ups are independent, so they use all threads fully.
pub(crate) fn seconds(work: Work, threads: usize) -> f64 {
    // Any ring will do to time this machine.
    work.seconds(&blindsight_ckks::Profile::all()[0], 1) / threads as f64
}

pub(super) fn new(program: &Program, margin: f64, simulated: Accuracy) -> Report {
    let (profile, threads) = (program.profile, rayon::current_num_threads());
    let look_ups = LookUps {
        activations: program.activations(),
        checks: program.checks(),
        steps: program.least_steps().map(|steps| steps as usize),
        weight_bits: program.weight_bits(),
    };
    let work = program
        .layer_costs()
        .into_iter()
        .map(|cost| cost.linear + cost.activation);
    Report {
        profile: profile.name(),
        security_bits: Security::Bits128 as u32,
        bootstraps: look_ups.activations + look_ups.checks,
        look_ups: Some(look_ups),
        levels: None,
        degrees: Vec::new(),
        relu_replacement: None,
        margin,
        log2_failure_probability: (!program.steps.is_empty())
            .then(|| program.log2_failure_probability()),
        predicted_seconds: seconds(work.sum(), threads),
        threads,
        predicted_memory_bytes: program.memory_bytes()
            + program.working_bytes()
            + profile.key_memory_bytes(),
        key_bytes: (0..profile.key_part_count())
            .map(|part| profile.key_part_bytes(part))
            .sum(),
        input_bytes: profile.packed_bytes(program.graph.input.len()),
        result_bytes: program.result_bytes(),
        weight_bytes: program.memory_bytes(),
        errors_are_of_scores: program.key_params.output.probabilities,
        simulated,
    }
}

impl LookUps {
    /// The lines of a report's plan.
    pub(crate) fn write(&self, f: &mut fmt::Formatter<'_>, margin: f64) -> fmt::Result {
        let (Some(steps), Some(bits)) = (self.steps, self.weight_bits) else {
            return writeln!(f, "  bootstraps       none: the model is linear");
        };
        let (activations, checks) = (self.activations, self.checks);
        writeln!(
            f,
            "  look-ups         {activations} for activations, and {checks} to guard their ranges"
        )?;
        writeln!(
            f,
            "  tables           {steps} steps or more, over {margin:.2} times the calibrated ranges"
        )?;
        writeln!(f, "  weights          integers of up to {bits} bits")
    }
}
