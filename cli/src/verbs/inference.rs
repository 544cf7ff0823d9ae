//! `blindsight inference`

use std::fmt;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use blindsight_shared::envelope::Kind;
use serde::Serialize;

use crate::console::{Console, counted};
use crate::destination::{Destination, Written};
use crate::evaluator::Evaluator;
use crate::files::{self, About};
use crate::profile::Profile;

/// Run a calibrated model on an encrypted input
///
/// The model's owner runs this, and sees neither the input nor the result. It uses every core
/// unless RAYON_NUM_THREADS says otherwise.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  blindsight inference -m model_calibrated.onnx -k KEY.pub -i input.enc -o output.enc")]
pub struct Args {
    /// The calibrated model, from `keyparams`
    #[arg(short, long, value_name = "ONNX")]
    model_path: PathBuf,

    /// The data owner's evaluation key, from `keygen`
    #[arg(short, long, value_name = "KEY.pub")]
    key_path: PathBuf,

    /// The encrypted input, from `encrypt`
    #[arg(short = 'i', long, value_name = "ENC")]
    ciphertext_input_path: PathBuf,

    /// Where to write the encrypted result
    #[arg(short = 'o', long, value_name = "ENC")]
    ciphertext_output_path: PathBuf,

    /// Show where the time went, by stage and by layer
    #[arg(long)]
    profile: bool,
}

#[derive(Serialize)]
struct Report {
    output: Written,
    count: usize,
    /// Reading the files, and preparing the model and the key.
    load_seconds: f64,
    /// All work that depends on the ciphertexts, for the whole batch.
    evaluate_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Profile>,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let start = Instant::now();
    let (model, key, input) = (
        &args.model_path,
        &args.key_path,
        &args.ciphertext_input_path,
    );
    let parts = files::open(key, Kind::EvaluationKey)?;
    let items = files::open(input, Kind::Input)?;
    let output = Destination::output(&args.ciphertext_output_path, [model, key, input])?;
    let onnx = files::read(model).about(model)?;
    let params = blindsight_compiler::key_params(&onnx).about(model)?;

    let header = items.header().clone();
    parts.header().expect_profile(&params.profile).about(key)?;
    header.expect_profile(&params.profile).about(input)?;
    header.expect_key(parts.header().key).about(input)?;
    header.expect_model(params.model_id).about(input)?;
    let items: Vec<_> = items.collect::<Result<_, _>>().about(input)?;

    let evaluator = Evaluator::load((&onnx, model), (parts, key))?;
    let loaded = Instant::now();
    let (result, spans) = evaluator.run(&header, &items).about(input)?;
    console.report(&Report {
        load_seconds: (loaded - start).as_secs_f64(),
        evaluate_seconds: loaded.elapsed().as_secs_f64(),
        output: output.write(&result)?,
        count: items.len(),
        profile: args.profile.then(|| Profile::new(&spans)),
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = counted(self.count, "encrypted result");
        let (load, evaluate) = (self.load_seconds, self.evaluate_seconds);
        if let Some(profile) = &self.profile {
            writeln!(f, "{profile}")?;
        }
        writeln!(f, "Loaded in {load:.1} s, evaluated in {evaluate:.1} s.")?;
        write!(f, "Wrote {}: {results}.", self.output)
    }
}
