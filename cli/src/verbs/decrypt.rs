//! `blindsight decrypt`

use std::fmt;
use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use blindsight_shared::envelope::Kind;
use serde::Serialize;

use crate::answer::{Answer, Flagged};
use crate::arrays::{self, Tensors};
use crate::console::{Console, counted};
use crate::destination::{Destination, Written};
use crate::files::{self, About, KeyArgs};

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

    /// The encrypted result, from `inference`; or an encrypted input, to see it again
    #[arg(short = 'i', long, value_name = "ENC")]
    ciphertext_input_path: PathBuf,

    /// Where to write the result. .npy is added, unless the name ends in it or in .npz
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

#[derive(Serialize)]
struct Recovered {
    output: Written,
    inputs: usize,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let (input, given) = (&args.ciphertext_input_path, &args.plaintext_output_path);
    let key = args.key.read()?;
    let destination = |path| Destination::output(path, args.key.paths().chain([input]));
    // Naming a key is refused, even where the added ending would miss it.
    destination(given)?;
    let path = arrays::with_ending(given);
    let output = destination(&path)?;

    let file = File::open(input).about(input)?;
    if files::kind_of(input)? == Some(Kind::Input) {
        let (spec, values) = (&key.params().input, key.decrypt_inputs(file).about(input)?);
        return console.report(&Recovered {
            output: output.write(&Tensors::of_input(spec).to_file(&path, &values))?,
            inputs: values.len() / spec.value_count(),
        });
    }
    let outputs = key.decrypt(file).about(input)?;
    let mut flagged = Flagged::among(&outputs);
    if !args.unreliable {
        flagged = flagged.refuse("nothing was written; --unreliable gives the numbers anyway")?;
    }

    let spec = &key.params().output;
    let values: Vec<f64> = outputs.iter().flat_map(|o| &o.values).copied().collect();
    console.report(&Report {
        output: output.write(&Tensors::of_output(spec).to_file(&path, &values))?,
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

impl fmt::Display for Recovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (output, inputs) = (&self.output, counted(self.inputs, "input"));
        write!(f, "Wrote {output}: {inputs}, which no model has run on.")
    }
}
