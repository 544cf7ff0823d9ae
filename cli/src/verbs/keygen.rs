//! `blindsight keygen`

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use blindsight_client::Key;
use blindsight_shared::{Fingerprint, envelope::Kind};
use rayon::prelude::*;
use serde::Serialize;

use crate::console::{Console, Progress};
use crate::destination::{Destination, Written};
use crate::files::{self, About};

/// Make a secret key and its evaluation key
///
/// This is the data owner's first step. KEY is the secret: it alone can decrypt, and it never
/// leaves this machine. KEY.pub is the evaluation key: send it to the model's owner, once. No file
/// is ever overwritten.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  blindsight keygen -i keyparams.json -o KEY")]
pub struct Args {
    /// The key parameters, from the model's owner
    #[arg(short = 'i', long, value_name = "JSON")]
    key_params_path: PathBuf,

    /// Where to write the secret key. The evaluation key gets the same name with .pub added
    #[arg(short = 'o', long, value_name = "KEY")]
    secret_key_path: PathBuf,
}

#[derive(Serialize)]
struct Report<'a> {
    secret_key: Written,
    evaluation_key: Written,
    profile: &'a str,
    fingerprint: Fingerprint,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let params = files::read_key_params(&args.key_params_path)?;
    let key = Key::generate(params).about(&args.key_params_path)?;
    let secret = Destination::key(&args.secret_key_path, Kind::SecretKey)?;
    let public_path = args.secret_key_path.with_added_extension("pub");
    let public = Destination::key(&public_path, Kind::EvaluationKey)?;

    let public = public.draft(
        evaluation_parts(&key)
            .chain([key.evaluation_appendix()])
            .map(Ok),
    )?;
    console.report(&Report {
        secret_key: secret.write(&key.to_bytes())?,
        evaluation_key: public.commit()?,
        profile: &key.params().profile,
        fingerprint: key.fingerprint(),
    })
}

/// The evaluation key's parts in order. They are made a few at a time, on all threads.
pub fn evaluation_parts(key: &Key) -> impl Iterator<Item = Vec<u8>> {
    let progress = Progress::bar("Making the evaluation key");
    let (count, at_once) = (key.part_count(), 2 * rayon::current_num_threads());
    (0..count).step_by(at_once).flat_map(move |first| {
        progress.set(first as f64 / count as f64);
        let parts = (first..count.min(first + at_once)).into_par_iter();
        (parts.map(|part| key.evaluation_part(part))).collect::<Vec<_>>()
    })
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (secret, public) = (&self.secret_key, &self.evaluation_key);
        writeln!(f, "Wrote {secret}: the secret key. Keep it to yourself.")?;
        write!(
            f,
            "Wrote {public}: the evaluation key. Send it to the model's owner."
        )
    }
}
