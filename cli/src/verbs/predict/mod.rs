//! `blindsight predict`

mod connection;
mod credentials;
mod keyring;
mod remote;
mod session;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use url::Url;

use crate::answer::{Answer, Flagged};
use crate::console::Console;
use crate::intake::Intake;
use connection::RoundTrip;
pub use connection::{Access, Connection};
pub use remote::parse_url;

/// Have a server run a model on your inputs, which it never sees
///
/// The first run against a server makes a secret key and sends the evaluation key. Later runs send
/// only the encrypted inputs. Nothing is decrypted until the last connection is closed. The exit
/// status is 3 if an input is unlike the calibration data, and its result is then withheld.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  blindsight predict --server http://127.0.0.1:8080 --model resnet20 cat.jpg ship.png")]
pub struct Args {
    /// The server's address
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080", value_parser = parse_url)]
    server: Url,

    /// The model's name on the server [default: its only model, or else resnet20]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Arrays (npy), pictures (PNG, JPEG, WebP), tables (CSV), or zips, npz files or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Give the answers even where they are flagged and may be wrong
    #[arg(long)]
    unreliable: bool,

    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report<'a> {
    model: &'a str,
    secret_key: String,
    uploaded_key_bytes: usize,
    evaluate_seconds: f64,
    #[serde(flatten)]
    flagged: Flagged,
    results: Vec<Prediction<'a>>,
}

#[derive(Serialize)]
struct Prediction<'a> {
    /// The file's name, with `[index]` after it if it holds several inputs.
    input: String,
    #[serde(flatten)]
    answer: Answer<'a>,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let connection = args.access.connect(args.server, args.model.as_deref())?;
    let model = connection.model.name.clone();
    let intake = Intake::new(&connection.params, |front| connection.published(front.file))?;
    let batches = (args.files.iter().map(|path| intake.read(path))).collect::<Result<Vec<_>>>()?;
    let inputs = args.files.iter().map(PathBuf::as_path).zip(&batches);
    let RoundTrip {
        outputs,
        keyring,
        evaluate_seconds,
    } = connection.evaluate(inputs.clone())?;
    let names: Vec<_> = inputs
        .flat_map(|(path, batch)| names(path, batch.count))
        .collect();
    let mut flagged = Flagged::among(&outputs);
    let spec = &keyring.key.params().output;
    let results: Vec<_> = (names.into_iter().zip(outputs))
        .map(|(input, output)| Prediction {
            input,
            answer: Answer::new(output, spec),
        })
        .collect();
    if !args.unreliable && !flagged.indices.is_empty() {
        for (index, result) in results.iter().enumerate() {
            match flagged.indices.contains(&index) {
                true => console.say(format_args!("{}: no reliable answer", result.input))?,
                false => console.say(result)?,
            }
        }
        flagged = flagged.refuse("--unreliable gives the answer anyway")?;
    }
    console.report(&Report {
        model: &model,
        secret_key: keyring.key_path.display().to_string(),
        uploaded_key_bytes: keyring.uploaded_bytes,
        evaluate_seconds,
        flagged,
        results,
    })
}

fn names(path: &Path, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |index| match count {
        1 => path.display().to_string(),
        _ => format!("{}[{index}]", path.display()),
    })
}

impl fmt::Display for Prediction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:#}", self.input, self.answer)
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.results.iter().map(|result| format!("{result}\n"));
        let text: String = lines.chain([self.flagged.warning()]).collect();
        f.write_str(text.trim_end())
    }
}
