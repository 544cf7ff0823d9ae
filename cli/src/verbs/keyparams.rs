//! `blindsight keyparams`

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use blindsight_compiler::{
    Backend, Disclosure, DomainMode, Method, Options, ReluMode, Sample, Security, Source,
    published_file,
};
use blindsight_inputs::{Target, read_labels};
use blindsight_onnx::Model;
use blindsight_shared::{FrontSpec, Picture};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use crate::console::{Console, Progress};
use crate::destination::{Destination, Written};
use crate::files::{self, About};

/// Calibrate a model, and write the key parameters for its users
///
/// This is the model owner's first step. It learns the range of every layer from typical inputs,
/// and writes MODEL_calibrated.onnx beside the model. Keep that file for `inference`, and hand the
/// key parameters to the data owner: they tell nothing of the model's layers or weights.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight keyparams -m model.onnx -c calibration.zip -o keyparams.json
  blindsight keyparams -m pets.onnx -c photos/ -o keyparams.json --scale 1/255 --labels cat,dog")]
pub struct Args {
    /// The trained model
    #[arg(short, long, value_name = "ONNX")]
    model_path: PathBuf,

    /// A few hundred typical inputs: a stacked array, a table, or a zip, npz or folder of them. Or
    /// an array of just a lower and an upper bound
    #[arg(short, long, value_name = "DATA")]
    calibration_data_path: PathBuf,

    /// Where to write the key parameters
    #[arg(short = 'o', long, value_name = "JSON")]
    key_params_path: PathBuf,

    /// Where to write the calibrated model, if not beside the model
    #[arg(long, value_name = "ONNX")]
    calibrated_model_path: Option<PathBuf>,

    /// Class names: a file with one a line, or a list such as cat,dog
    #[arg(long, value_name = "FILE|LIST")]
    labels: Option<PathBuf>,

    /// Publish the model up to this tensor, for the data owner to run, and encrypt only the rest
    #[arg(long, value_name = "TENSOR")]
    split_at: Option<String>,

    #[command(flatten)]
    preprocessing: Preprocessing,

    #[command(flatten)]
    constraints: Constraints,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Constraints on the plan, which is otherwise chosen for you")]
struct Constraints {
    /// The scheme: ckks or tfhe. By default ckks, unless the model has steps such as Sign or Floor
    #[arg(long, value_name = "SCHEME")]
    backend: Option<Backend>,

    /// Bits of security. At 192 there is no bootstrap, so only shallow models fit
    #[arg(long, value_name = "BITS", default_value = "128", value_parser = security())]
    security: Security,

    /// The least scale of a levelled plan, in bits; results are rounded that much finer
    #[arg(short = 'f', long, value_name = "BITS", value_parser = clap::value_parser!(u32).range(21..))]
    n_bits_fractional_precision: Option<u32>,

    /// auto; periodic, for bootstraps; or degN or degN_no_offset, to replace ReLU by a polynomial
    #[arg(long, value_name = "MODE", default_value = "auto")]
    relu_mode: ReluMode,

    /// Where that polynomial is fitted: min-max or mean-std. Alone, it means deg3
    #[arg(long, value_name = "MODE")]
    domain_mode: Option<DomainMode>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pictures, where value = (pixel * scale - mean) / std")]
struct Preprocessing {
    /// Accept pictures, and multiply their pixels (0 to 255) by this, such as 1/255
    #[arg(long, value_parser = fraction)]
    scale: Option<f64>,

    /// One mean, or one a channel as R,G,B
    #[arg(long, value_parser = fraction, value_delimiter = ',', num_args = 1..)]
    #[arg(requires = "scale", default_value = "0", allow_negative_numbers = true)]
    mean: Vec<f64>,

    /// One standard deviation, or one a channel as R,G,B
    #[arg(long, value_parser = fraction, value_delimiter = ',', num_args = 1..)]
    #[arg(requires = "scale", default_value = "1")]
    std: Vec<f64>,
}

#[derive(Serialize)]
struct Report {
    key_params: Written,
    calibrated_model: Written,
    #[serde(skip_serializing_if = "Option::is_none")]
    front: Option<Written>,
    #[serde(skip_serializing_if = "Option::is_none")]
    split: Option<Disclosure>,
    #[serde(flatten)]
    plan: blindsight_compiler::Report,
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let (model, data) = (&args.model_path, &args.calibration_data_path);
    // `Source::open` names a missing file itself, which would put the name in the message twice.
    model.metadata().about(model)?;
    let source = match &args.split_at {
        Some(tensor) => Source::split(&Model::open(model).about(model)?, tensor),
        None => Source::open(model),
    };
    let source = source.about(model)?.with_method(Method {
        backend: args.constraints.backend,
        relu: args.constraints.relu_mode,
        domain: args.constraints.domain_mode,
        least_scale_bits: args.constraints.n_bits_fractional_precision,
        security: args.constraints.security,
    })?;

    let inputs = || [model, data].into_iter().chain(&args.labels);
    let params_file = Destination::output(&args.key_params_path, inputs())?;
    let model_path = (args.calibrated_model_path).unwrap_or_else(|| calibrated_beside(model));
    let model_file = Destination::output(&model_path, inputs())
        .context("cannot save the calibrated model, whose place --calibrated-model-path sets")?;
    ensure!(
        !params_file.is(&model_file),
        "{}: the calibrated model goes here; choose another name for the key parameters",
        model_path.display()
    );

    let labels = args.labels.as_deref().map(labels).transpose()?;
    let Preprocessing { scale, mean, std } = args.preprocessing;
    let picture = scale.map(|scale| Picture { scale, mean, std });
    let (sample, columns) = read_sample(&source, data, picture.as_ref())?;
    let options = Options {
        picture,
        labels: labels.unwrap_or_default(),
        columns,
    };
    let progress = Progress::bar("Calibrating");
    let calibrated = source.calibrate_on(sample, options, &|done| progress.set(done))?;
    drop(progress);

    let params_file = params_file.draft([Ok(calibrated.key_params.to_json())])?;
    let write_front = |front: &FrontSpec| {
        let path = args.key_params_path.with_file_name(front.file_name());
        Destination::output(&path, inputs())?.write(&published_file(&calibrated.onnx, front.file)?)
    };
    console.report(&Report {
        front: calibrated
            .key_params
            .published
            .front
            .as_ref()
            .map(write_front)
            .transpose()?,
        split: source.disclosure().cloned(),
        calibrated_model: model_file.write(&calibrated.onnx)?,
        key_params: params_file.commit()?,
        plan: calibrated.report,
    })
}

/// Streams the calibration data. If they are a table with a header, its columns' names come too.
fn read_sample<'a>(
    source: &'a Source,
    path: &Path,
    picture: Option<&Picture>,
) -> Result<(Sample<'a>, Vec<String>)> {
    let parts = source.input_parts();
    // scikit-learn exports a data frame as one input for each column.
    let are_columns = source.input_shape().iter().product::<usize>() == parts.len();
    let names = parts
        .iter()
        .filter(|_| are_columns)
        .map(|part| part.name.clone());
    let names: Vec<String> = names.collect();
    let target = Target {
        picture,
        columns: &names,
        parts: &parts,
        ..Target::numbers(source.input_shape())
    };
    let (mut data, mut columns) = (files::open_data(path)?, names.clone());
    if let Some([lower, upper]) = data.bounds(target) {
        tracing::info!(lower, upper, "the calibration data are two bounds");
        let sample = source.bounds(lower.into(), upper.into()).about(path)?;
        return Ok((sample, columns));
    }

    let (mut sample, progress) = (
        source.sample(),
        Progress::bar("Reading the calibration data"),
    );
    let streamed = data.stream(target, |batch, done| {
        sample.add(&batch.values)?;
        progress.set(done);
        if columns.is_empty() {
            columns = batch.columns;
        }
        Ok(())
    });
    streamed.about(path)?;
    Ok((sample, columns))
}

fn calibrated_beside(model: &Path) -> PathBuf {
    let mut name = model.file_stem().unwrap_or_default().to_owned();
    name.push("_calibrated.onnx");
    model.with_file_name(name)
}

fn security() -> impl TypedValueParser<Value = Security> {
    PossibleValuesParser::new(["128", "192"]).map(|bits| match bits.as_str() {
        "192" => Security::Bits192,
        _ => Security::Bits128,
    })
}

/// Parses `0.5` or `1/2`.
fn fraction(text: &str) -> Result<f64> {
    let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
    let number = |text: &str| text.trim().parse::<f64>().ok();
    (number(numerator).zip(number(denominator)))
        .map(|(numerator, denominator)| numerator / denominator)
        .filter(|value| value.is_finite())
        .context("give a number such as 0.5, or a fraction such as 1/255")
}

fn labels(argument: &Path) -> Result<Vec<String>> {
    let text = argument.to_string_lossy();
    if text.contains(',') && !argument.exists() {
        return read_labels(text.as_bytes()).context("--labels");
    }
    read_labels(&files::read(argument).about(argument)?).about(argument)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.split
            .iter()
            .try_for_each(|split| writeln!(f, "{split}"))?;
        writeln!(f, "{}\n", self.plan.to_string().trim_end())?;
        writeln!(f, "Wrote {}: keep it for inference.", self.calibrated_model)?;
        write!(f, "Wrote {}: give it to the data owner.", self.key_params)?;
        (self.front.iter()).try_for_each(|front| write!(f, "\nWrote {front}: give it to them too."))
    }
}
