//! `blindsight encrypt`

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use blindsight_shared::{FrontSpec, KeyParams};
use serde::Serialize;

use crate::console::{Console, Progress, counted};
use crate::destination::{Destination, Written};
use crate::files::{self, About, KeyArgs};
use crate::intake::Intake;

/// Encrypt an input, or a batch of them
///
/// The input is first checked against the model's shape and calibrated range. A picture is cropped,
/// resized and preprocessed as the key parameters state. Inputs stacked on the first axis become
/// one batch file. The key is KEY, or KEY.pub for whoever does not hold the secret.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight encrypt -k KEY -i input.npy -o input.enc
  blindsight encrypt -k KEY -p other_keyparams.json -i photo.jpg -o photo.enc")]
pub struct Args {
    #[command(flatten)]
    key: KeyArgs,

    /// An array (npy), a picture (PNG, JPEG, WebP), a table (CSV), or a zip, npz or folder of them
    #[arg(short = 'i', long, value_name = "INPUT")]
    plaintext_input_path: PathBuf,

    /// Where to write the encrypted input
    #[arg(short = 'o', long, value_name = "ENC")]
    ciphertext_output_path: PathBuf,

    /// The published front of a split model [default: beside the key, or the key parameters of -p]
    #[arg(long, value_name = "ONNX")]
    front: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    output: Written,
    count: usize,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let input = &args.plaintext_input_path;
    let output = Destination::output(
        &args.ciphertext_output_path,
        args.key.paths().chain([input]).chain(&args.front),
    )?;
    let read =
        |params: &KeyParams| Intake::new(params, |front| read_front(&args, front))?.read(input);
    let report = if let Some(key) = args.key.read_public()? {
        let batch = read(key.params())?;
        let items = (key.encrypt_items(&batch.values, batch.origin)).about(input)?;
        write(output, items, batch.count)?
    } else {
        let key = args.key.read()?;
        let batch = read(key.params())?;
        let items = (key.encrypt_items(&batch.values, batch.origin)).about(input)?;
        write(output, items, batch.count)?
    };
    console.report(&report)
}

fn read_front(args: &Args, front: &FrontSpec) -> Result<Vec<u8>> {
    let beside = || args.key.params_path().with_file_name(front.file_name());
    let path = args.front.clone().unwrap_or_else(beside);
    let file = files::read_past(&path, front.file.bytes() as u64).about(&path);
    file.context("this model is split, and needs the front that was published with its key parameters; give it with --front")
}

fn write(
    output: Destination,
    items: impl Iterator<Item = Result<Vec<u8>, blindsight_client::Error>>,
    count: usize,
) -> Result<Report> {
    let progress = Progress::bar("Encrypting");
    let items = items.enumerate().map(move |(index, item)| {
        progress.set(index as f64 / count as f64);
        Ok(item?)
    });
    Ok(Report {
        output: output.draft(items)?.commit()?,
        count,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = counted(self.count, "encrypted input");
        write!(f, "Wrote {}: {inputs}.", self.output)
    }
}
