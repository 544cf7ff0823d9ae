//! What `keyparams` tells the model owner.

use std::fmt;

use serde::Serialize;

use crate::search::Lowered;
use crate::{Accuracy, LookUps, Method};

/// The chosen plan, what it is predicted to take, and its accuracy in simulation.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The cryptographic profile.
    pub profile: &'static str,
    /// Its classical security.
    pub security_bits: u32,
    /// Bootstraps in one inference.
    pub bootstraps: usize,
    /// What the bootstraps do, under TFHE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub look_ups: Option<LookUps>,
    /// The levels that are used, if the plan is levelled.
    pub levels: Option<usize>,
    /// The degree of each activation's series or polynomial.
    pub degrees: Vec<usize>,
    /// What has replaced the model's ReLUs, if anything has.
    pub relu_replacement: Option<String>,
    /// The ranges, as a multiple of what the calibration inputs reached.
    pub margin: f64,
    /// `log2` of the chance that any bootstrap of one inference fails, if there is one.
    pub log2_failure_probability: Option<f64>,
    /// The time of one inference on this machine's `threads`.
    pub predicted_seconds: f64,
    /// Those that the prediction is for.
    pub threads: usize,
    /// The server's memory for the model, one key and one inference.
    pub predicted_memory_bytes: usize,
    /// The evaluation key, as it is uploaded.
    pub key_bytes: usize,
    /// One encrypted input.
    pub input_bytes: usize,
    /// One encrypted result.
    pub result_bytes: usize,
    /// The encoded model, in the server's memory.
    pub weight_bytes: usize,
    /// Whether the errors are those of the scores before a closing Softmax.
    pub errors_are_of_scores: bool,
    /// On the inputs that were held out.
    pub simulated: Accuracy,
}

impl Report {
    pub(crate) fn new(lowered: &Lowered, method: &Method, simulated: Accuracy) -> Self {
        let Lowered {
            calibration,
            margin,
            program,
            cost,
        } = lowered;
        let (profile, threads) = (program.profile, rayon::current_num_threads());
        let slots = (program.bootstraps() * profile.slots()) as f64;
        let levels = program
            .maps()
            .map(|map| profile.level_of(map.encoding.basis))
            .max();
        let is_replaced = !calibration.rewrites.replacements.is_empty();
        let replacement = method.replacement().filter(|_| is_replaced);
        let extracts = program
            .readouts
            .iter()
            .map(|map| map.output.ciphertexts() * profile.extract_bytes(map.output.period()));
        Self {
            profile: profile.name(),
            security_bits: profile.security() as u32,
            bootstraps: program.bootstraps(),
            look_ups: None,
            levels: levels.filter(|_| profile.bootstrap().is_none()),
            degrees: program
                .steps
                .iter()
                .map(|step| step.activation.degree())
                .collect(),
            relu_replacement: replacement.map(|(degree, _, domain)| {
                format!("polynomials of degree {degree}, fitted on {domain}")
            }),
            margin: *margin,
            log2_failure_probability: (profile.bootstrap().filter(|_| slots > 0.0))
                .map(|settings| settings.log2_failure_probability() + slots.log2()),
            predicted_seconds: cost.work().seconds(profile, threads),
            threads,
            predicted_memory_bytes: cost.model_bytes
                + cost.working_bytes
                + profile.key_memory_bytes(),
            key_bytes: profile.key_bytes(),
            input_bytes: program.input.ciphertexts() * profile.fresh_bytes(),
            result_bytes: profile.extract_bytes(1) + extracts.sum::<usize>(),
            weight_bytes: cost.model_bytes,
            errors_are_of_scores: program.graph.scores.is_some(),
            simulated,
        }
    }

    fn write_plan(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Plan")?;
        writeln!(
            f,
            "  profile          {}, {}-bit security",
            self.profile, self.security_bits
        )?;
        if let Some(levels) = self.levels {
            writeln!(f, "  levels           {levels}, and no bootstrap")?;
        }
        if let Some(failure) = self.log2_failure_probability {
            writeln!(
                f,
                "  bootstraps       {}, which fail with a chance of 2^{:.0} in all",
                self.bootstraps,
                failure.ceil()
            )?;
        }
        if let Some(look_ups) = &self.look_ups {
            look_ups.write(f, self.margin)?;
        }
        if let Some(replacement) = &self.relu_replacement {
            writeln!(
                f,
                "  ReLU             replaced by {replacement}, which changes the model"
            )?;
        }
        if let Some((least, most)) = self.degrees.iter().min().zip(self.degrees.iter().max()) {
            let kind = self.levels.map_or("series", |_| "polynomials");
            let degrees = if least == most {
                most.to_string()
            } else {
                format!("{least} to {most}")
            };
            writeln!(
                f,
                "  activations      {kind} of degree {degrees}, guarded at {:.2} times the calibrated ranges",
                self.margin
            )?;
        }
        Ok(())
    }

    fn write_errors(&self, f: &mut fmt::Formatter<'_>, accuracy: &Accuracy) -> fmt::Result {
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
        )
    }

    fn write_prediction(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, unit) = match self.predicted_seconds {
            seconds @ 1.0.. => (seconds, "s"),
            seconds => (1e3 * seconds, "ms"),
        };
        let threads = if self.threads == 1 {
            "thread"
        } else {
            "threads"
        };
        writeln!(f, "Predicted")?;
        writeln!(
            f,
            "  time             {} {unit} an input, on {} {threads} of this machine",
            two_digits(time),
            self.threads
        )?;
        writeln!(
            f,
            "  memory           {}",
            size(self.predicted_memory_bytes)
        )?;
        writeln!(f, "  evaluation key   {}, sent once", size(self.key_bytes))?;
        writeln!(
            f,
            "  input, result    {}, {}",
            size(self.input_bytes),
            size(self.result_bytes)
        )
    }
}

fn size(bytes: usize) -> String {
    match bytes as f64 {
        bytes @ 1e9.. => format!("{} GB", two_digits(bytes / 1e9)),
        bytes @ 1e6.. => format!("{} MB", two_digits(bytes / 1e6)),
        bytes => format!("{} kB", two_digits(bytes / 1e3)),
    }
}

/// At least two significant digits, for a number from 1 up.
fn two_digits(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 10.0))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_plan(f)?;
        self.write_prediction(f)?;
        let accuracy = &self.simulated;
        writeln!(
            f,
            "Simulated on {} inputs held out of calibration",
            accuracy.inputs
        )?;
        if accuracy.outputs.is_empty() {
            self.write_errors(f, accuracy)?;
        }
        for (name, output) in &accuracy.outputs {
            writeln!(f, "  output           {name:?}")?;
            self.write_errors(f, output)?;
        }
        write!(f, "  flagged          {}", accuracy.flagged)
    }
}
