//! `blindsight verify`

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use blindsight_client::{Key, Output};
use blindsight_faces::{Face, Finder, Verdict};
use blindsight_inputs::Batch;
use blindsight_shared::envelope::{Kind, Reader};
use blindsight_shared::{KeyParams, Origin, PublicFile};
use serde::Serialize;
use url::Url;

use super::keygen::evaluation_parts;
use super::predict::{Access, Connection, parse_url};
use crate::answer::Flagged;
use crate::console::Console;
use crate::evaluator::Evaluator;
use crate::files::{self, About};
use crate::installed::{self, FAST_FACE, WHOLE_FACE};
use crate::intake::Intake;

/// Tell whether two photos show one person, with a server that sees neither
///
/// Each face is found, aligned and encrypted here. The server turns it into an encrypted embedding,
/// and the two are decrypted and compared here. Without --server, this plays both sides with the
/// models of `blindsight models add face`. Either verdict has the exit status 0.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blindsight verify passport.jpg selfie.jpg
  blindsight verify passport.jpg group.jpg --second-at 840,310 --server http://127.0.0.1:8080")]
pub struct Args {
    /// A PNG, JPEG or WebP photo
    first: PathBuf,

    /// Another
    second: PathBuf,

    /// Of several faces in the first photo, take the one nearest to this pixel
    #[arg(long, value_name = "X,Y", value_parser = pixel)]
    first_at: Option<Pixel>,

    /// The same for the second photo
    #[arg(long, value_name = "X,Y", value_parser = pixel)]
    second_at: Option<Pixel>,

    /// Run every layer encrypted, which takes minutes, and not only the last ones
    #[arg(long)]
    whole: bool,

    /// Where the models are installed [default: blindsight/models in your data folder]
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    models: Option<PathBuf>,

    /// The address of a server that has the models
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    server: Option<Url>,

    #[command(flatten)]
    access: Access,
}

/// From the left, and from the top.
type Pixel = (u32, u32);

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    verdict: Verdict,
    model: &'static str,
    faces: [Embedded; 2],
}

#[derive(Serialize)]
struct Embedded {
    photo: String,
    #[serde(flatten)]
    face: Face,
    embedding: Vec<f64>,
}

/// Who holds the model.
enum Host {
    Here { path: PathBuf, onnx: Vec<u8> },
    Server(Box<Connection>),
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let model = if args.whole { WHOLE_FACE } else { FAST_FACE };
    let (host, params) = match args.server {
        Some(server) => {
            let connection = args.access.connect(server, Some(model))?;
            let params = connection.params.clone();
            (Host::Server(connection.into()), params)
        }
        None => Host::here(&installed::folder(args.models)?, model)?,
    };
    let spec = (params.published.faces.as_ref()).with_context(|| {
        format!("the model `{model}` does not compare faces; run `blindsight models add face`")
    })?;

    let find_both = || {
        let finder =
            Finder::new(&host.published(spec.detector)?).context("the model's detector")?;
        let find = |photo: &Path, place, option| {
            let file = files::read(photo).about(photo)?;
            let faces = finder
                .find(&file, params.given_input().into())
                .about(photo)?;
            choose(faces, place, option).about(photo)
        };
        let first = find(&args.first, args.first_at, "--first-at")?;
        anyhow::Ok([first, find(&args.second, args.second_at, "--second-at")?])
    };
    let (faces, intake) = rayon::join(find_both, || {
        Intake::new(&params, |front| host.published(front.file))
    });
    let [first, second] = faces?;
    let batch = intake?.admit(Batch {
        values: [&first.crop.values[..], &second.crop.values].concat(),
        count: 2,
        origin: Origin::Picture,
        columns: Vec::new(),
    })?;

    let outputs = host.evaluate(&params, &batch)?;
    Flagged::among(&outputs).refuse("there is no verdict; try other photos")?;
    let [a, b] = <[Output; 2]>::try_from(outputs)
        .ok()
        .context("the server did not give one result for each face")?;
    let embedded = |photo: &Path, face, output: Output| Embedded {
        photo: photo.display().to_string(),
        face,
        embedding: output.values,
    };
    console.report(&Report {
        verdict: Verdict::new(&a.values, &b.values, spec.threshold),
        model,
        faces: [
            embedded(&args.first, first, a),
            embedded(&args.second, second, b),
        ],
    })
}

/// The only face, or the one nearest to `place`, which `option` gives.
fn choose(faces: Vec<Face>, place: Option<Pixel>, option: &str) -> Result<Face> {
    if place.is_none() && faces.len() > 1 {
        let line = |Face { x, y, width, .. }: &Face| {
            format!("\n  {option} {x},{y}   ({width} pixels wide)")
        };
        let choices: String = faces.iter().map(line).collect();
        bail!(
            "this photo shows {} faces; crop it to one, or choose one, from left to right:{choices}",
            faces.len()
        );
    }
    let (x, y) = place.unwrap_or_default();
    let distance = |face: &Face| f64::hypot(face.x.abs_diff(x).into(), face.y.abs_diff(y).into());
    let nearest = faces
        .into_iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)));
    Ok(nearest.ok_or(blindsight_faces::Error::NoFace)?)
}

fn pixel(text: &str) -> Result<Pixel> {
    let number = |text: &str| text.trim().parse().ok();
    (text
        .split_once(',')
        .and_then(|(x, y)| number(x).zip(number(y))))
    .context("give the pixels from the left and from the top, such as 840,310")
}

impl Host {
    fn here(folder: &Path, model: &str) -> Result<(Self, KeyParams)> {
        let path = installed::path(folder, model);
        let photos = if model == WHOLE_FACE {
            " --calibration PHOTOS"
        } else {
            ""
        };
        ensure!(
            path.exists(),
            "the model `{model}` is not installed in {}; run `blindsight models add face --from \
             DIR{photos}`, or give --server",
            folder.display()
        );
        let onnx = files::read(&path).about(&path)?;
        let params = blindsight_compiler::key_params(&onnx).about(&path)?;
        Ok((Self::Here { path, onnx }, params))
    }

    fn published(&self, file: PublicFile) -> Result<Vec<u8>> {
        match self {
            Self::Here { path, onnx } => {
                blindsight_compiler::published_file(onnx, file).about(path)
            }
            Self::Server(connection) => connection.published(file),
        }
    }

    /// Encrypts the batch, has the model run on it, and decrypts the results.
    fn evaluate(self, params: &KeyParams, batch: &Batch) -> Result<Vec<Output>> {
        let (path, onnx) = match self {
            Self::Server(connection) => {
                return Ok(connection
                    .evaluate([(Path::new("both faces"), batch)])?
                    .outputs);
            }
            Self::Here { path, onnx } => (path, onnx),
        };
        let key = Key::generate(params.clone())?;
        let public: Vec<u8> = evaluation_parts(&key).flatten().collect();
        let parts = Reader::new(public.as_slice(), Kind::EvaluationKey)?;
        let evaluator = Evaluator::load((&onnx, &path), (parts, Path::new("the evaluation key")))?;
        drop(public);
        let input = key.encrypt(&batch.values, batch.origin)?;
        let items = Reader::new(input.as_slice(), Kind::Input)?;
        let header = items.header().clone();
        let (result, _) = evaluator.run(&header, &items.collect::<Result<Vec<_>, _>>()?)?;
        Ok(key.decrypt(result.as_slice())?)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Verdict {
            is_match,
            similarity,
            threshold,
        } = self.verdict;
        // Rounded down, so that a near miss is never shown as reaching the threshold.
        let similarity = (100.0 * similarity).floor() / 100.0;
        let headline = if is_match { "Same person" } else { "No match" };
        write!(
            f,
            "{headline}: the similarity is {similarity:.2}, and a match takes {threshold:.2} or more."
        )
    }
}
