//! `blindsight simulate`

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::answer::Flagged;
use crate::arrays::Tensors;
use crate::console::{Console, Progress, counted};
use crate::destination::{Destination, Written};
use crate::files::{self, About};
use crate::intake::Intake;

/// Predict the encrypted results quickly, with no keys
///
/// This runs the same program on clear numbers, with the same approximations, range guard and
/// modelled noise. Use it to measure a calibrated model's accuracy on a test set. Every row is
/// written, flagged or not.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  blindsight simulate -m model_calibrated.onnx -i inputs.npy -o outputs.npy")]
pub struct Args {
    /// The calibrated model, from `keyparams`
    #[arg(short, long, value_name = "ONNX")]
    model_path: PathBuf,

    /// Inputs stacked on the first axis, or anything else that `encrypt` takes
    #[arg(short = 'i', long, value_name = "INPUTS")]
    plaintext_input_path: PathBuf,

    /// Where to write the outputs, stacked on the first axis. An .npz file has each output by name
    #[arg(short = 'o', long, value_name = "NPY")]
    plaintext_output_path: PathBuf,
}

#[derive(Serialize)]
struct Report {
    output: Written,
    #[serde(flatten)]
    flagged: Flagged,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let (model, input) = (&args.model_path, &args.plaintext_input_path);
    let output = Destination::output(&args.plaintext_output_path, [model, input])?;
    let onnx = files::read(model).about(model)?;
    let params = blindsight_compiler::key_params(&onnx).about(model)?;
    let batch = Intake::of_model(&params, &onnx)?.read(input)?;

    let progress = Progress::bar("Simulating");
    let program = blindsight_compiler::load(&onnx).about(model)?;
    let simulation = program.simulate(&batch.values, &|done| progress.set(done));
    drop(progress);

    let values: Vec<f64> = simulation.outputs.into_iter().map(f64::from).collect();
    let file = Tensors::of_output(&params.output).to_file(&args.plaintext_output_path, &values);
    console.report(&Report {
        output: output.write(&file)?,
        flagged: Flagged {
            indices: simulation.flagged,
            count: batch.count,
        },
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = counted(self.flagged.count, "simulated result");
        let warning = self.flagged.warning();
        write!(f, "{warning}Wrote {}: {results}.", self.output)
    }
}
