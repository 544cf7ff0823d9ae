//! `blindsight predict`

mod credentials;
mod keyring;
mod remote;
mod session;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use blindsight_inputs::Batch;
use blindsight_server::api::ModelMetadata;
use blindsight_shared::KeyParams;
use serde::Serialize;
use url::Url;

use crate::answer::{Answer, Flagged};
use crate::console::Console;
use crate::files::{self, About};
use credentials::Credentials;
use keyring::Keyring;
use remote::{Remote, printable};
use session::{Evaluated, Session};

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
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080", value_parser = remote::parse_url)]
    server: Url,

    /// A file with your API token, if the server asks for one [default: the token in BLINDSIGHT_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Trust the certificate authorities in this PEM file, and no others
    #[arg(long, value_name = "PEM")]
    ca_cert: Option<PathBuf>,

    /// The model's name on the server [default: its only model]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Arrays (npy), pictures (PNG, JPEG, WebP), tables (CSV), or zips, npz files or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Where your keys are kept [default: blindsight/keys in your data folder]
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,

    /// How long to keep trying when the server goes away or its queue is full
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    patience: u64,

    /// Give the answers even where they are flagged and may be wrong
    #[arg(long)]
    unreliable: bool,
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
    let credentials = Credentials::read(args.token_file.as_deref(), args.ca_cert.as_deref())?;
    let patience = Duration::from_secs(args.patience);
    let remote = Remote::new(args.server.clone(), credentials, patience);
    let model = choose_model(remote.models()?.models, args.model.as_deref())?;
    let params = remote.key_params(&model.name)?;
    let batches = (args.files.iter())
        .map(|path| read_checked(path, &params))
        .collect::<Result<Vec<_>>>()?;
    let folder = match args.keys {
        Some(folder) => folder,
        None => (dirs::data_local_dir().context("you have no data folder; give --keys")?)
            .join("blindsight/keys"),
    };
    let mut keyring = Keyring::open(&folder, &args.server, params)?;

    let inputs = args.files.iter().zip(&batches);
    let evaluated = evaluate_all(remote, &mut keyring, &model, inputs.clone())?;

    // The remote is gone: whatever is decrypted from here on, the server cannot learn of it.
    let mut outputs = Vec::new();
    for Evaluated { file, .. } in &evaluated {
        outputs.extend(
            keyring
                .key
                .decrypt(file.as_slice())
                .context("the server's result")?,
        );
    }
    let names: Vec<_> = inputs
        .flat_map(|(path, batch)| names(path, batch.count))
        .collect();
    ensure!(
        outputs.len() == names.len(),
        "the server did not give one result for each input"
    );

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
        model: &model.name,
        secret_key: keyring.key_path.display().to_string(),
        uploaded_key_bytes: keyring.uploaded_bytes,
        evaluate_seconds: evaluated.iter().map(|job| job.seconds).sum(),
        flagged,
        results,
    })
}

fn choose_model(mut models: Vec<ModelMetadata>, name: Option<&str>) -> Result<ModelMetadata> {
    let names: Vec<_> = models.iter().map(|model| model.name.as_str()).collect();
    let served = printable(&names.join(", "));
    let index = match name {
        None if models.len() == 1 => 0,
        None => bail!("choose one of the server's models with --model: {served}"),
        Some(name) => (names.iter().position(|served| *served == name))
            .with_context(|| format!("the server has no model {name:?}; it has: {served}"))?,
    };
    Ok(models.swap_remove(index))
}

/// Reads a file's inputs and checks them, so that a bad file is found before anything is sent.
fn read_checked(path: &Path, params: &KeyParams) -> Result<Batch> {
    let batch = files::read_inputs(path, (&params.input).into())?;
    params
        .input
        .check_batch(batch.origin, &batch.values)
        .about(path)?;
    Ok(batch)
}

/// Runs a job for each file, or several if it holds more inputs than a job takes.
fn evaluate_all<'a>(
    remote: Remote,
    keyring: &mut Keyring,
    model: &ModelMetadata,
    inputs: impl Iterator<Item = (&'a PathBuf, &'a Batch)>,
) -> Result<Vec<Evaluated>> {
    let session = Session::new(remote, &model.name);
    let input_size = keyring.key.params().input.value_count();
    let job_size = input_size.saturating_mul(model.parameters.max_items.max(1));
    let mut evaluated = Vec::new();
    for (path, batch) in inputs {
        let name = path.display().to_string();
        for values in batch.values.chunks(job_size) {
            let file = keyring.key.encrypt(values, batch.origin).about(path)?;
            evaluated.push(session.evaluate(keyring, &name, &file, values.len() / input_size)?);
        }
    }
    Ok(evaluated)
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
