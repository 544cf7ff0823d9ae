//! `blindsight inspect`

mod html;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use blindsight_compiler::{Inspection, Source};
use blindsight_shared::envelope::Kind;
use blindsight_shared::{Fingerprint, KeyParams, ModelId};
use serde::Serialize;

use crate::console::{Console, Progress};
use crate::destination::{Destination, Written};
use crate::files::{self, About};

/// Explain a model, key parameters, a key or an encrypted file
///
/// The file is checked in full, as the verb that reads it would. No secret is printed, and nothing
/// is decrypted.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight inspect input.enc
  blindsight inspect model_calibrated.onnx --html report.html")]
pub struct Args {
    /// The file, which is told by its content
    file: PathBuf,

    /// For a calibrated model, also write a page with plots of each layer's range, fit and cost
    #[arg(long, value_name = "HTML")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    contents: Contents,
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<Written>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Contents {
    Model(PlainModel),
    CalibratedModel(Inspection),
    KeyParams { key_params: KeyParams },
    SecretKey(Sealed),
    EvaluationKey(Sealed),
    EncryptedInput(Sealed),
    EncryptedResult(Sealed),
}

/// A model that can be calibrated.
#[derive(Serialize)]
struct PlainModel {
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    layers: Vec<Tensor>,
}

#[derive(Serialize)]
struct Tensor {
    name: String,
    shape: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
}

/// What is public about a key or a file of ciphertexts.
#[derive(Serialize)]
struct Sealed {
    profile: String,
    fingerprint: Fingerprint,
    /// Keys have none: they serve every model of their profile.
    model_id: Option<ModelId>,
    /// Of key parts, inputs or results.
    count: u32,
    /// Those that a key was made from.
    key_params: Option<KeyParams>,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let path = &args.file;
    let page = args.html.map(|page| Destination::output(&page, [path]));
    let page = page.transpose()?;
    let contents = read(path)?;
    let html = match (page, &contents) {
        (None, _) => None,
        (Some(page), Contents::CalibratedModel(model)) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Some(page.write(html::page(&name, model).as_bytes())?)
        }
        (Some(_), _) => bail!(
            "{}: --html needs a calibrated model; give the one that `keyparams` wrote",
            path.display()
        ),
    };
    console.report(&Report { contents, html })
}

fn read(path: &Path) -> Result<Contents> {
    Ok(match files::kind_of(path)? {
        Some(Kind::SecretKey) => {
            let key = files::read_key(path)?;
            Contents::SecretKey(Sealed {
                profile: key.params().profile.clone(),
                fingerprint: key.fingerprint(),
                model_id: None,
                count: 1,
                key_params: Some(key.params().clone()),
            })
        }
        Some(Kind::Input) => Contents::EncryptedInput(sealed(path, Kind::Input)?),
        Some(Kind::Output) => Contents::EncryptedResult(sealed(path, Kind::Output)?),
        Some(_) => Contents::EvaluationKey(sealed(path, Kind::EvaluationKey)?),
        None if is_json(path)? => Contents::KeyParams {
            key_params: files::read_key_params(path)?,
        },
        None => model(path).about(path)?,
    })
}

fn is_json(path: &Path) -> Result<bool> {
    let start = files::read_past(path, 64).about(path)?;
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    Ok(text.trim_ascii_start().starts_with(b"{"))
}

fn sealed(path: &Path, kind: Kind) -> Result<Sealed> {
    let mut reader = files::open(path, kind)?;
    reader
        .try_for_each(|payload| payload.map(drop))
        .about(path)?;
    let header = reader.header();
    Ok(Sealed {
        profile: header.profile.clone(),
        fingerprint: header.key,
        model_id: (kind != Kind::EvaluationKey).then_some(header.model),
        count: header.count,
        key_params: (reader.appendix().map(KeyParams::from_json).transpose()).about(path)?,
    })
}

fn model(path: &Path) -> Result<Contents> {
    let _progress = Progress::spinner("Compiling");
    let source = match Source::open(path) {
        Err(error) if error.is_corrupt_model() => {
            return Err(error).context(
                "this is no key, ciphertext or key parameters, so it was read as a model",
            );
        }
        source => source?,
    };
    if source.is_calibrated() {
        let inspection = blindsight_compiler::inspect(&files::read(path)?)?;
        return Ok(Contents::CalibratedModel(inspection));
    }
    let graph = source.graph();
    let [inputs, outputs] = [&graph.input, &graph.output].map(|port| {
        (port.tensors()).map(|(tensor, _)| Tensor {
            name: tensor.name.clone(),
            shape: tensor.shape.clone(),
            function: None,
        })
    });
    let layers = graph.layers.iter().map(|layer| Tensor {
        name: layer.name.clone(),
        shape: layer.shape.clone(),
        function: Some(layer.function.to_string()),
    });
    Ok(Contents::Model(PlainModel {
        inputs: inputs.collect(),
        outputs: outputs.collect(),
        layers: layers.collect(),
    }))
}
