//! What `keyparams` tells the model owner.

use std::fmt;

use blindsight_program::{Cost, Program};
use serde::Serialize;

use crate::Accuracy;

/// The chosen plan, its sizes, and its accuracy in simulation.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The cryptographic profile.
    pub profile: &'static str,
    /// Bootstraps in one inference.
    pub bootstraps: usize,
    /// The degree of each activation's series.
    pub degrees: Vec<usize>,
    /// The ranges, as a multiple of what the calibration inputs reached.
    pub margin: f64,
    /// `log2` of the chance that any bootstrap of one inference fails, if there is one.
    pub log2_failure_probability: Option<f64>,
    /// The evaluation key, as it is uploaded.
    pub key_bytes: usize,
    /// The encoded weights, in the server's memory.
    pub weight_bytes: usize,
    /// Whether the errors are those of the scores before a closing Softmax.
    pub errors_are_of_scores: bool,
    /// On the inputs that were held out.
    pub simulated: Accuracy,
}

impl Report {
    pub(crate) fn new(program: &Program, cost: &Cost, margin: f64, simulated: Accuracy) -> Self {
        let profile = program.profile;
        let slots = (cost.bootstraps * profile.slots()) as f64;
        Self {
            profile: profile.name(),
            bootstraps: cost.bootstraps,
            degrees: program
                .steps
                .iter()
                .map(|step| step.series.degree())
                .collect(),
            margin,
            log2_failure_probability: (slots > 0.0)
                .then(|| program.bootstrap().log2_failure_probability() + slots.log2()),
            key_bytes: (0..profile.key_part_count())
                .map(|part| profile.key_part_bytes(part))
                .sum(),
            weight_bytes: cost.weight_bytes.iter().sum(),
            errors_are_of_scores: program.graph.scores.is_some(),
            simulated,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = |bytes: usize| bytes.div_ceil(1_000_000);
        writeln!(f, "Plan")?;
        writeln!(f, "  profile          {}, 128-bit security", self.profile)?;
        if let (Some(failure), Some(least), Some(most)) = (
            self.log2_failure_probability,
            self.degrees.iter().min(),
            self.degrees.iter().max(),
        ) {
            writeln!(
                f,
                "  bootstraps       {}, which fail with a chance of 2^{:.0} in all",
                self.bootstraps,
                failure.ceil()
            )?;
            let degrees = if least == most {
                most.to_string()
            } else {
                format!("{least} to {most}")
            };
            writeln!(
                f,
                "  activations      series of degree {degrees}, over {:.2} times the calibrated ranges",
                self.margin
            )?;
        }
        writeln!(f, "  evaluation key   {} MB", megabytes(self.key_bytes))?;
        writeln!(f, "  encoded weights  {} MB", megabytes(self.weight_bytes))?;

        let accuracy = &self.simulated;
        writeln!(
            f,
            "Simulated on {} inputs held out of calibration",
            accuracy.inputs
        )?;
        if let Some(agreement) = accuracy.agreement {
            let [share, lower, upper] =
                [agreement.share, agreement.lower, agreement.upper].map(|share| 100.0 * share);
            writeln!(
                f,
                "  same top class   {share:.1} % (95 % interval: {lower:.1} to {upper:.1})"
            )?;
        }
        // Two significant digits of the rms error, and as many decimals of the others.
        let decimals = (1.0 - accuracy.rms_error.log10().floor()).clamp(0.0, 12.0) as usize;
        let what = if self.errors_are_of_scores {
            "scores"
        } else {
            "outputs"
        };
        let Accuracy {
            rms_error,
            worst_error,
            largest,
            ..
        } = accuracy;
        writeln!(
            f,
            "  error            {rms_error:.decimals$} rms, {worst_error:.decimals$} at worst, in {what} of up to {largest:.decimals$}"
        )?;
        write!(f, "  flagged          {}", accuracy.flagged)
    }
}
