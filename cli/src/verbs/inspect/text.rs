//! What `inspect` prints for a person. Names from a model are escaped, since they may be any text.

use std::fmt;

use blindsight_compiler::{Inspection, LayerInspection};
use blindsight_shared::KeyParams;

use super::{Contents, PlainModel, Report, Sealed, Tensor};
use crate::answer::list;
use crate::arrays::Tensors;
use crate::console::{counted, size};

/// Names with their values.
pub type Facts = Vec<(&'static str, String)>;

/// The most characters of a name or formula in a table.
const CELL_WIDTH: usize = 32;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, facts, layers) = match &self.contents {
            Contents::Model(model) => (
                "An ONNX model whose operators are all supported. Calibrate it with `keyparams`.",
                of_plain_model(model),
                plain_layers(model),
            ),
            Contents::CalibratedModel(model) => (
                "A calibrated model, for `inference`, `simulate` and `serve`. It holds the weights.",
                of_model(model),
                layers(model),
            ),
            Contents::KeyParams { key_params } => (
                "Key parameters, for `keygen`. They may be published.",
                of_params(key_params),
                Vec::new(),
            ),
            Contents::SecretKey(key) => (
                "A secret key, for `encrypt` and `decrypt`. Keep it to yourself.",
                of_key(key),
                Vec::new(),
            ),
            Contents::EvaluationKey(key) => (
                "An evaluation key, for `inference` and `encrypt`. It cannot decrypt.",
                of_key(key),
                Vec::new(),
            ),
            Contents::EncryptedInput(file) => (
                "Encrypted inputs, for `inference`.",
                of_ciphertexts(file, "input"),
                Vec::new(),
            ),
            Contents::EncryptedResult(file) => (
                "Encrypted results, for `decrypt`.",
                of_ciphertexts(file, "result"),
                Vec::new(),
            ),
        };
        let facts = facts
            .into_iter()
            .map(|(name, value)| vec![name.to_owned(), value]);
        write!(f, "{title}\n{}", table(&Vec::from_iter(facts)))?;
        if layers.len() > 1 {
            write!(f, "\n\n{}", table(&layers))?;
        }
        match &self.html {
            Some(page) => write!(f, "\n\nWrote {page}."),
            None => Ok(()),
        }
    }
}

fn of_params(params: &KeyParams) -> Facts {
    let (input, output) = (params.given_input(), &params.output);
    let ends = input.ranges.as_flattened().iter().copied();
    let hull = [f64::min, f64::max].map(|pick| ends.clone().reduce(pick).unwrap_or_default());
    let mut facts = vec![
        ("profile", params.profile.clone()),
        ("model", params.model_id.to_string()),
        (
            "takes",
            format!(
                "{}, calibrated from {}",
                Tensors::of_input(input),
                interval(hull)
            ),
        ),
    ];
    if let Some(front) = &params.published.front {
        let (file, seam) = (front.file_name(), Tensors::of_input(&params.input));
        facts.push((
            "split",
            format!("{file} runs in the clear, and gives {seam}"),
        ));
    }
    if let Some(faces) = &params.published.faces {
        facts.push((
            "faces",
            format!("match from a similarity of {}", faces.threshold),
        ));
    }
    if let Some(picture) = &input.picture {
        let (scale, mean, std) = (picture.scale as f32, &picture.mean, &picture.std);
        facts.push((
            "pictures",
            format!("(pixel × {scale} − {mean:?}) / {std:?}"),
        ));
    }
    let names = |names: &[String]| list(names.iter().map(|name| name.escape_debug().to_string()));
    if !input.columns.is_empty() {
        facts.push(("columns", names(&input.columns)));
    }
    for (tensor, _) in output.tensors() {
        let what = if tensor.probabilities {
            "probabilities"
        } else {
            "values"
        };
        let (name, shape, step) = (&tensor.name, &tensor.shape, tensor.step as f32);
        let gives = format!("{name} {shape:?}: {what}, rounded to {step}");
        facts.push(("gives", gives.trim_start().to_owned()));
        if !tensor.labels.is_empty() {
            facts.push(("labels", names(&tensor.labels)));
        }
    }
    facts
}

fn of_key(key: &Sealed) -> Facts {
    let mut facts = vec![("key", key.fingerprint.to_string())];
    match &key.key_params {
        Some(params) => facts.extend(of_params(params)),
        None => facts.push(("profile", key.profile.clone())),
    }
    facts
}

fn of_ciphertexts(file: &Sealed, noun: &str) -> Facts {
    let mut facts = of_key(file);
    facts.extend(file.model_id.map(|id| ("model", id.to_string())));
    facts.push(("holds", counted(file.count as usize, noun)));
    facts
}

fn of_plain_model(model: &PlainModel) -> Facts {
    let describe = |Tensor { name, shape, .. }: &Tensor| format!("{name:?} {shape:?}");
    let inputs = model
        .inputs
        .iter()
        .map(|tensor| ("takes", describe(tensor)));
    let outputs = model
        .outputs
        .iter()
        .map(|tensor| ("gives", describe(tensor)));
    inputs.chain(outputs).collect()
}

pub fn of_model(model: &Inspection) -> Facts {
    let activations = counted(model.layers.len() - 1, "activation");
    let plan = match model.bootstraps {
        0 => format!("{activations}, levelled"),
        count => format!("{activations} in {}", counted(count, "bootstrap")),
    };
    let time = duration(model.layers.iter().map(seconds).sum());
    let weights: usize = model.layers.iter().map(|layer| layer.weight_bytes).sum();
    let mut facts = of_params(&model.key_params);
    facts.extend([
        ("plan", plan),
        (
            "time",
            format!(
                "{time} an input, predicted for {}",
                counted(model.threads, "thread")
            ),
        ),
        ("weights", format!("{}, once encoded", size(weights as u64))),
    ]);
    facts
}

fn plain_layers(model: &PlainModel) -> Vec<Vec<String>> {
    let row = |layer: &Tensor| {
        let function = cell(layer.function.as_deref().unwrap_or_default());
        vec![cell(&layer.name), format!("{:?}", layer.shape), function]
    };
    let header = ["layer", "shape", "function"].map(String::from).into();
    [header]
        .into_iter()
        .chain(model.layers.iter().map(row))
        .collect()
}

fn layers(model: &Inspection) -> Vec<Vec<String>> {
    let row = |layer: &LayerInspection| {
        let fit = layer.activation.as_ref().map(|fit| {
            [
                cell(&fit.function),
                fit.degree.to_string(),
                interval(fit.range),
                percentage(fit.error),
            ]
        });
        let mut row = vec![cell(&layer.name), format!("{:?}", layer.shape)];
        row.extend(fit.unwrap_or_default());
        row.push(duration(seconds(layer)));
        row
    };
    let header = [
        "layer",
        "shape",
        "function",
        "degree",
        "range",
        "fit error",
        "time",
    ];
    let header = header.map(String::from).into();
    [header]
        .into_iter()
        .chain(model.layers.iter().map(row))
        .collect()
}

/// The end of a long name tells most, and the start of a long formula.
fn cell(text: &str) -> String {
    let letters: Vec<char> = text.escape_debug().collect();
    if letters.len() <= CELL_WIDTH {
        return letters.into_iter().collect();
    }
    let (start, end) = (
        &letters[..CELL_WIDTH / 2 - 1],
        &letters[letters.len() - CELL_WIDTH / 2..],
    );
    start.iter().chain(&['…']).chain(end).collect()
}

/// Rows of equal length, indented and in columns.
fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("  {cell:width$}"));
        cells.collect::<String>().trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}

pub fn seconds(layer: &LayerInspection) -> f64 {
    layer.linear_seconds + layer.activation_seconds
}

/// Three significant digits.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

pub fn interval([lower, upper]: [f64; 2]) -> String {
    format!("{} to {}", number(lower), number(upper))
}

pub fn percentage(share: f64) -> String {
    format!("{:.3} %", 100.0 * share)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.1} s"),
        0.01.. => format!("{:.0} ms", 1e3 * seconds),
        _ => format!("{:.1} ms", 1e3 * seconds),
    }
}
