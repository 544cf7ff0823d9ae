//! `blindsight models add face`

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use blindsight_compiler::{Disclosure, Options, Source};
use blindsight_faces::Finder;
use blindsight_inputs::Target;
use blindsight_onnx::Model;
use blindsight_shared::Picture;
use serde::Serialize;

use super::face_data;
use crate::console::{Console, Progress};
use crate::destination::{Destination, Written};
use crate::files::{self, About};
use crate::installed::{self, FAST_FACE, WHOLE_FACE};

const EMBEDDER: &str = "mobilefacenet.onnx";
const DETECTOR: &str = "yunet_n_320_320.onnx";
const PHOTOS: &str = "calibration";

/// MobileFaceNet accepts 1 in 10,000 pairs of different people at this cosine, on LFW. The goal is
/// 1 in 1,000; the rest is a margin for photos that are worse than those.
const THRESHOLD: f64 = 0.4;

/// Install MobileFaceNet and the face detector YuNet
///
/// This installs the model `face`, which is split so that only its last linear layers run
/// encrypted. Given photos to calibrate on, it also installs `face-whole`, in which every layer
/// does. docs/faces.md says where to get the files, and what they may be used for.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight models add face --from weights/
  blindsight models add face --from weights/ --calibration photos/")]
pub struct Args {
    /// A folder with mobilefacenet.onnx and yunet_n_320_320.onnx
    #[arg(long, value_name = "DIR")]
    from: PathBuf,

    /// A few hundred photos of different people, or aligned crops [default: DIR/calibration, if it exists]
    #[arg(short, long, value_name = "PHOTOS")]
    calibration: Option<PathBuf>,

    /// Leave out the whole model, which takes minutes to calibrate and gigabytes to serve
    #[arg(long)]
    fast_only: bool,

    /// The least similarity of a match. The default accepts under 1 in 1,000 pairs of strangers
    #[arg(long, value_name = "COSINE", default_value_t = THRESHOLD, value_parser = cosine)]
    threshold: f64,

    /// Where to install [default: blindsight/models in your data folder]
    #[arg(long, value_name = "MODELS_DIR")]
    to: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    threshold: f64,
    /// 0 if no photos were given.
    calibration_faces: usize,
    models: Vec<Installed>,
    #[serde(skip)]
    to: Option<PathBuf>,
}

#[derive(Serialize)]
struct Installed {
    name: &'static str,
    file: Written,
    split: Option<Disclosure>,
    plan: blindsight_compiler::Report,
}

pub fn add(args: Args, console: Console) -> Result<()> {
    let (embedder_path, detector_path) =
        (locate(&args.from, EMBEDDER)?, locate(&args.from, DETECTOR)?);
    let detector = files::read(&detector_path).about(&detector_path)?;
    let finder = Finder::new(&detector).about(&detector_path)?;
    let embedder = Model::open(&embedder_path).about(&embedder_path)?;
    let fast = split_after_last_activation(&embedder).about(&embedder_path)?;

    let picture = Picture {
        scale: 1.0 / 255.0,
        mean: vec![0.485, 0.456, 0.406],
        std: vec![0.229, 0.224, 0.225],
    };
    let target = Target {
        picture: Some(&picture),
        ..Target::numbers(fast.input_shape())
    };
    let photos =
        (args.calibration).or_else(|| Some(args.from.join(PHOTOS)).filter(|path| path.exists()));
    let inputs = match &photos {
        Some(folder) => face_data::from_photos(folder, &finder, target)?,
        None => face_data::drawn(target).about(&embedder_path)?,
    };
    let mut sources = vec![(FAST_FACE, fast)];
    if photos.is_some() && !args.fast_only {
        sources.push((WHOLE_FACE, Source::new(embedder).about(&embedder_path)?));
    }

    let folder = installed::folder(args.to.clone())?;
    fs::create_dir_all(&folder).about(&folder)?;
    let mut drafts = Vec::new();
    for (name, source) in sources {
        let destination = Destination::output(&installed::path(&folder, name), [&embedder_path])?;
        let source = source.with_faces(&detector, args.threshold)?;
        let options = Options {
            picture: Some(picture.clone()),
            ..Options::default()
        };
        let progress = Progress::bar("Calibrating");
        let calibrated = (source.calibrate(&inputs.concat(), options, &|done| progress.set(done)))
            .with_context(|| format!("cannot calibrate `{name}`"))?;
        let draft = destination.draft([Ok(&calibrated.onnx)])?;
        drafts.push((name, draft, source.disclosure().cloned(), calibrated.report));
    }
    let mut models = Vec::new();
    for (name, draft, split, plan) in drafts {
        let file = draft.commit()?;
        models.push(Installed {
            name,
            file,
            split,
            plan,
        });
    }
    console.report(&Report {
        threshold: args.threshold,
        calibration_faces: photos.map_or(0, |_| inputs.len()),
        models,
        to: args.to,
    })
}

fn locate(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    ensure!(
        path.is_file(),
        "{}: there is no {name} here; docs/faces.md says where to get it",
        folder.display()
    );
    Ok(path)
}

/// By the operator, since each export names its tensors in its own way.
fn split_after_last_activation(model: &Model) -> Result<Source> {
    let is_activation = |operator: &str| matches!(operator, "Clip" | "Relu" | "PRelu");
    let cut = (model
        .cuts()?
        .into_iter()
        .rfind(|cut| is_activation(&cut.operator)))
    .context("this is not MobileFaceNet: it has no activation at which it can be split")?;
    Ok(Source::split(model, &cut.tensor)?)
}

fn cosine(text: &str) -> Result<f64> {
    (text
        .parse()
        .ok()
        .filter(|cosine| 0.0 < *cosine && *cosine < 1.0))
    .context("give a number between 0 and 1")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Installed {
            name,
            file,
            split,
            plan,
        } in &self.models
        {
            writeln!(f, "Installed `{name}` as {file}.")?;
            split.iter().try_for_each(|split| writeln!(f, "{split}"))?;
            writeln!(f, "{}\n", plan.to_string().trim_end())?;
        }
        if self.calibration_faces == 0 {
            writeln!(
                f,
                "`{WHOLE_FACE}` needs photos to calibrate on: give them with --calibration."
            )?;
        }
        writeln!(
            f,
            "Two faces match from a similarity of {:.2}.",
            self.threshold
        )?;
        let folder = self.to.as_ref().map(|folder| folder.display());
        let [option, argument] = ["--models ", ""].map(|name| {
            folder
                .as_ref()
                .map_or_else(String::new, |folder| format!(" {name}{folder}"))
        });
        write!(
            f,
            "Run `blindsight verify A.jpg B.jpg{option}`, or `blindsight serve{argument}` and open /faces.html."
        )
    }
}
