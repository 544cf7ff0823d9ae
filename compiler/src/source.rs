//! A model before calibration.

use std::path::Path;

use blindsight_ckks::Profile;
use blindsight_graph::Graph;
use blindsight_onnx::Model;
use blindsight_shared::{FaceSpec, FrontSpec, InputPart, KeyParams, ModelId, Picture, Published};

use crate::calibration::Calibration;
use crate::publish::Front;
use crate::sample::Survey;
use crate::search::Search;
use crate::{Accuracy, Error, Method, Progress, Report, Sample, interface, tfhe};

/// The share of calibration's time that goes into measuring ranges.
const SURVEY_SHARE: f64 = 0.4;

/// An ONNX model whose operators are all supported.
pub struct Source {
    pub(crate) model: Model,
    pub(crate) graph: Graph,
    method: Method,
    /// If the model is split, the fields above are of the part after this.
    pub(crate) front: Option<Front>,
    pub(crate) faces: Option<FaceSpec>,
}

/// What the model owner states about a model.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How pixels become its input. Without it, pictures are refused.
    pub picture: Option<Picture>,
    /// The names of its outputs. If there are none, those in the model are used.
    pub labels: Vec<String>,
    /// The names of its input values, by which a table's columns are found; or none.
    pub columns: Vec<String>,
}

/// The outcome of calibration.
pub struct Calibrated {
    /// The model, with the calibration in its metadata.
    pub onnx: Vec<u8>,
    /// What data owners need.
    pub key_params: KeyParams,
    /// What the model owner should know.
    pub report: Report,
}

impl Source {
    /// Reads a model, and any external data beside it.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(Model::open(path)?)
    }

    /// Reads a model that has no external data.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::new(Model::from_bytes(bytes)?)
    }

    /// Imports a model that has been read.
    pub fn new(model: Model) -> Result<Self, Error> {
        Ok(Self {
            graph: model.graph()?,
            model,
            method: Method::default(),
            front: None,
            faces: None,
        })
    }

    /// Constrains the plans that calibration tries.
    pub fn with_method(self, method: Method) -> Result<Self, Error> {
        let profiles = Profile::all()
            .iter()
            .filter(|profile| profile.security() == method.security);
        let most = profiles
            .map(|profile| profile.scale().log2() as u32)
            .fold(0, u32::max);
        match method.least_scale_bits {
            Some(asked) if asked > most => Err(Error::Scale { asked, most }),
            _ => Ok(Self { method, ..self }),
        }
    }

    /// The shape of one input.
    pub fn input_shape(&self) -> &[usize] {
        &self.first_graph().input.shape
    }

    /// The model's inputs, if it has several. One input of the model is then those end to end.
    pub fn input_parts(&self) -> Vec<InputPart> {
        interface::input_parts(&self.first_graph().input)
    }

    fn first_graph(&self) -> &Graph {
        self.front
            .as_ref()
            .map_or(&self.graph, |front| &front.graph)
    }

    /// The model as affine maps and functions of one value.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Whether the model carries a calibration already.
    pub fn is_calibrated(&self) -> bool {
        !matches!(Calibration::read(&self.model), Err(Error::NotCalibrated))
    }

    /// The clear model's outputs for stacked inputs.
    pub fn run(&self, inputs: &[f32]) -> Vec<f32> {
        let features = self
            .front
            .as_ref()
            .map(|front| front.graph.run_each(inputs));
        self.graph.run(features.as_deref().unwrap_or(inputs)).values
    }

    /// A sample with no inputs yet, to which any number can be added.
    pub fn sample(&self) -> Sample<'_> {
        let front = self.front.as_ref().map(|front| &front.graph);
        Sample::new(front, &self.graph, self.method)
    }

    /// The sample of all inputs whose values lie within two bounds. Its ranges follow by interval
    /// arithmetic, and its plans are judged on inputs drawn evenly between the bounds.
    pub fn bounds(&self, lower: f64, upper: f64) -> Result<Sample<'_>, Error> {
        self.sample().within((lower, upper))
    }

    /// [`Self::calibrate_on`] some stacked inputs.
    pub fn calibrate(
        &self,
        inputs: &[f32],
        options: Options,
        progress: Progress,
    ) -> Result<Calibrated, Error> {
        let mut sample = self.sample();
        sample.add(inputs)?;
        self.calibrate_on(sample, options, progress)
    }

    /// Takes the cheapest plan that is ample, or else the most precise if that is acceptable. Plans
    /// are judged on the last inputs, with ranges from the others; the stored ranges cover all.
    pub fn calibrate_on(
        &self,
        sample: Sample,
        options: Options,
        progress: Progress,
    ) -> Result<Calibrated, Error> {
        let survey = sample.survey(&|done| progress(SURVEY_SHARE * done))?;
        let progress_of_search = |done| progress(SURVEY_SHARE + (1.0 - SURVEY_SHARE) * done);
        if tfhe::is_chosen(&survey, &self.method)? {
            // Values are packed in their own order, so the slots mean nothing.
            let key_params = |profile: &blindsight_tfhe::Profile| {
                self.key_params(
                    profile.name(),
                    profile.degree,
                    None,
                    &survey,
                    options.clone(),
                )
            };
            let (calibration, report) = tfhe::search(&survey, &key_params, &progress_of_search)?;
            return Ok(self.seal(calibration, report, progress));
        }
        let key_params = |profile: &Profile| {
            let scale_bits =
                (self.method.least_scale_bits).filter(|_| profile.bootstrap().is_none());
            self.key_params(
                profile.name(),
                profile.slots(),
                scale_bits,
                &survey,
                options.clone(),
            )
        };
        let search = Search {
            survey: &survey,
            method: self.method,
            embeds: self.faces.is_some(),
            key_params: &key_params,
        };
        let (lowered, simulation) = search.run(&progress_of_search)?;

        // The model owner cares for the model as it was, whatever has replaced its ReLUs.
        let clear = match self.method.replacement() {
            Some(_) => self.graph.run(&survey.held_out),
            None => survey.clear,
        };
        let report = Report::new(
            &lowered,
            &self.method,
            Accuracy::new(&self.graph.output, &clear, &simulation)
                .without_classes_if(self.faces.is_some()),
        );
        Ok(self.seal(lowered.calibration, report, progress))
    }

    fn seal(&self, mut calibration: Calibration, report: Report, progress: Progress) -> Calibrated {
        let onnx = calibration.seal(&self.model);
        progress(1.0);
        Calibrated {
            onnx,
            key_params: calibration.key_params,
            report,
        }
    }

    fn key_params(
        &self,
        profile: &str,
        slots: usize,
        scale_bits: Option<u32>,
        survey: &Survey,
        options: Options,
    ) -> Result<KeyParams, Error> {
        let mut output =
            interface::output_spec(&self.graph.output, &survey.clear.values, scale_bits);
        if options.labels.is_empty() {
            // The model's own labels may be those of classes that it does not output.
            let _ = interface::label(&mut output, &self.model.class_labels());
        } else {
            interface::label(&mut output, &options.labels)?;
        }
        let given = survey.given.as_ref().unwrap_or(&survey.statistics);
        let given = given.spec(options.picture, options.columns, slots)?;
        let (input, front) = match &self.front {
            Some(Front { file, .. }) => (
                survey.statistics.spec(None, Vec::new(), slots)?,
                Some(FrontSpec {
                    file: *file,
                    input: given,
                }),
            ),
            None => (given, None),
        };
        let key_params = KeyParams {
            format: KeyParams::FORMAT,
            profile: profile.to_owned(),
            model_id: ModelId::default(),
            input,
            published: Published {
                front,
                faces: self.faces.clone(),
            },
            output,
        };
        key_params.validate()?;
        Ok(key_params)
    }
}
