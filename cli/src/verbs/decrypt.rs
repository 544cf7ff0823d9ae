//! `blindsight decrypt`

use std::fmt;
use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::answer::{self, Answer, Flagged};
use crate::console::Console;
use crate::destination::{Destination, Written};
use crate::files::{About, KeyArgs};

/// How many results of a batch are printed for a person.
const RESULTS_SHOWN: usize = 20;

/// Decrypt a result, print it, and write it as an array
///
/// An input that is unlike the calibration data can drive the network out of its ranges, and the
/// result is then flagged: nothing is written, and the exit status is 3. Never tell the model's
/// owner a decrypted value or whether it was flagged, as that can give the key away.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  blindsight decrypt -k KEY -i output.enc -o output.npy")]
pub struct Args {
    #[command(flatten)]
    key: KeyArgs,

    /// The encrypted result, from `inference`
    #[arg(short = 'i', long, value_name = "ENC")]
    ciphertext_input_path: PathBuf,

    /// Where to write the result. The ending .npy is added if it is missing
    #[arg(short = 'o', long, value_name = "NPY")]
    plaintext_output_path: PathBuf,

    /// Give the numbers even where they are flagged and may be wrong
    #[arg(long)]
    unreliable: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    output: Written,
    #[serde(flatten)]
    flagged: Flagged,
    results: Vec<Answer<'a>>,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let (input, given) = (&args.ciphertext_input_path, &args.plaintext_output_path);
    let key = args.key.read()?;
    let destination = |path| Destination::output(path, args.key.paths().chain([input]));
    let (mut output, with_ending) = (destination(given)?, given.with_added_extension("npy"));
    if !(given.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("npy")) {
        output = destination(&with_ending)?;
    }

    let outputs = key.decrypt(File::open(input).about(input)?).about(input)?;
    let mut flagged = Flagged::among(&outputs);
    if !args.unreliable {
        flagged = flagged.refuse("nothing was written; --unreliable gives the numbers anyway")?;
    }

    let spec = &key.params().output;
    let values: Vec<f64> = outputs.iter().flat_map(|o| &o.values).copied().collect();
    console.report(&Report {
        output: output.write(&answer::to_npy(spec, &values))?,
        flagged,
        results: outputs.into_iter().map(|o| Answer::new(o, spec)).collect(),
    })
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.results.as_slice() {
            writeln!(f, "{only}")?;
        } else {
            for (index, result) in self.results.iter().enumerate().take(RESULTS_SHOWN) {
                writeln!(f, "{index:>3}: {result:#}")?;
            }
            if self.results.len() > RESULTS_SHOWN {
                writeln!(f, "and {} more", self.results.len() - RESULTS_SHOWN)?;
            }
        }
        write!(f, "{}Wrote {}.", self.flagged.warning(), self.output)
    }
}
