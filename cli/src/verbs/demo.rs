//! `blindsight demo`

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use blindsight_client::{Key, Output};
use blindsight_inputs::Crop;
use blindsight_shared::Origin;
use blindsight_shared::envelope::{Kind, Reader};
use serde::Serialize;

use super::keygen::evaluation_parts;
use crate::answer::{Answer, Flagged};
use crate::bundled::{RESNET20, SAMPLE_PICTURE};
use crate::console::{Console, size};
use crate::evaluator::Evaluator;
use crate::files::{self, About};

/// Classify a picture under encryption, playing both sides
///
/// This makes keys, encrypts the picture, runs the bundled ResNet-20 on the ciphertext and decrypts
/// the answer, all in memory. The model knows ten classes: airplane, automobile, bird, cat, deer,
/// dog, frog, horse, ship and truck.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  blindsight demo\n  blindsight demo photo.jpg")]
pub struct Args {
    /// A PNG, JPEG or WebP picture, instead of the bundled sample
    picture: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    steps: Vec<Step>,
    result: Answer<'a>,
    /// What the model gives without encryption.
    clear: Answer<'a>,
}

#[derive(Serialize)]
struct Step {
    name: &'static str,
    seconds: f64,
    /// What the step sends to the other side.
    sent_bytes: usize,
}

/// Times the steps, and prints each as it ends.
struct Steps {
    console: Console,
    done: Vec<Step>,
    start: Instant,
}

impl Steps {
    fn end(&mut self, name: &'static str, what: &str, sent: &[u8]) -> Result<()> {
        let seconds = std::mem::replace(&mut self.start, Instant::now()).elapsed();
        let step = Step {
            name,
            seconds: seconds.as_secs_f64(),
            sent_bytes: sent.len(),
        };
        let mut line = format!("  {what:<48} {:>7.3} s", step.seconds);
        if !sent.is_empty() {
            line += &format!("   sends {}", size(sent.len() as u64));
        }
        self.done.push(step);
        self.console.say(line)
    }
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let params = blindsight_compiler::key_params(RESNET20.onnx)?;
    let (name, picture) = match &args.picture {
        Some(path) => (path.as_path(), files::read(path).about(path)?),
        None => (Path::new("the sample picture"), SAMPLE_PICTURE.to_vec()),
    };
    let crop = Crop::decode(&picture, (&params.input).into()).about(name)?;
    console.say(format_args!(
        "Classifying {} with ResNet-20, on a server that never sees it.\n",
        name.display()
    ))?;
    let mut steps = Steps {
        console,
        done: Vec::new(),
        start: Instant::now(),
    };

    let key = Key::generate(params)?;
    let public: Vec<u8> = evaluation_parts(&key).flatten().collect();
    steps.end(
        "keygen",
        "You     make keys, once, and keep the secret one",
        &public,
    )?;

    let input = key.encrypt(&crop.values, Origin::Picture)?;
    let what = format!(
        "You     encrypt the picture at {}×{} pixels",
        crop.width, crop.height
    );
    steps.end("encrypt", &what, &input)?;

    let parts = Reader::new(public.as_slice(), Kind::EvaluationKey)?;
    let evaluator = Evaluator::load(
        (RESNET20.onnx, Path::new(RESNET20.name)),
        (parts, Path::new("the evaluation key")),
    )?;
    drop(public);
    steps.end(
        "load",
        "Server  loads the model and your evaluation key",
        &[],
    )?;

    let items = Reader::new(input.as_slice(), Kind::Input)?;
    let header = items.header().clone();
    let (result, _) = evaluator.run(&header, &items.collect::<Result<Vec<_>, _>>()?)?;
    steps.end(
        "inference",
        "Server  runs the network on the ciphertext",
        &result,
    )?;

    let mut outputs = key.decrypt(result.as_slice())?;
    steps.end("decrypt", "You     decrypt the answer", &[])?;

    Flagged::among(&outputs).refuse("try an ordinary photo")?;
    let spec = &key.params().output;
    console.report(&Report {
        steps: steps.done,
        result: Answer::new(outputs.pop().context("the result is empty")?, spec),
        clear: Answer::new(run_in_the_clear(&crop.values)?, spec),
    })
}

fn run_in_the_clear(input: &[f32]) -> Result<Output> {
    let model = blindsight_compiler::Source::from_bytes(RESNET20.onnx)?;
    Ok(Output {
        values: model.run(input).into_iter().map(f64::from).collect(),
        flagged: false,
    })
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { result, clear, .. } = self;
        write!(
            f,
            "\n{result}\n\nWithout encryption, the model says: {clear:#}."
        )
    }
}
