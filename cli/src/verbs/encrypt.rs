//! `blindsight encrypt`

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use blindsight_shared::KeyParams;
use serde::Serialize;

use crate::console::{Console, Progress, counted};
use crate::destination::{Destination, Written};
use crate::files::{self, About, KeyArgs};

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
        args.key.paths().chain([input]),
    )?;
    let read = |params: &KeyParams| files::read_inputs(input, (&params.input).into());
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
