//! Both sides of an inference, in one process.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use blindsight_ckks::{Extract, Profile, SecretKey};
use blindsight_compiler::{Calibrated, Method, Options, ReluMode, Report, Source};
use blindsight_program::Program;
use blindsight_runtime::{Keys, Model};
use blindsight_shared::GUARD_ALARM;

use crate::*;

pub struct Party {
    pub secret: SecretKey,
    pub keys: Keys,
}

impl Party {
    pub fn new(profile: &'static Profile) -> Arc<Self> {
        let secret = SecretKey::generate(profile).unwrap();
        let parts = (0..profile.key_part_count()).map(|part| Ok(secret.key_part(part)));
        let keys = Keys::read::<blindsight_runtime::Error>(profile.name(), parts).unwrap();
        Arc::new(Self { secret, keys })
    }

    fn shared(profile: &'static Profile) -> Arc<Self> {
        static PARTIES: Mutex<BTreeMap<&str, Arc<Party>>> = Mutex::new(BTreeMap::new());
        let mut parties = PARTIES.lock().unwrap();
        parties
            .entry(profile.name())
            .or_insert_with(|| Self::new(profile))
            .clone()
    }
}

pub struct Deployment {
    pub source: Source,
    pub report: Report,
    pub program: Program,
    pub model: Model,
    pub party: Arc<Party>,
}

impl Deployment {
    /// Calibrated on inputs within `±1`.
    pub fn new(model: ModelBuilder) -> Self {
        Self::with(model, Method::default())
    }

    pub fn bootstrapped(model: ModelBuilder) -> Self {
        Self::with(
            model,
            Method {
                relu: ReluMode::Periodic,
                ..Method::default()
            },
        )
    }

    pub fn with(model: ModelBuilder, method: Method) -> Self {
        Self::on(model, method, |source| {
            random(0, 200 * source.input_shape().iter().product::<usize>(), 1.0)
        })
    }

    pub fn on(model: ModelBuilder, method: Method, inputs: impl Fn(&Source) -> Vec<f32>) -> Self {
        let source = Source::from_bytes(&model.to_bytes())
            .unwrap()
            .with_method(method)
            .unwrap();
        let calibrated = source
            .calibrate(&inputs(&source), Options::default(), &|_| ())
            .unwrap();
        Self::of(source, calibrated)
    }

    pub fn of(source: Source, Calibrated { onnx, report, .. }: Calibrated) -> Self {
        let compiled = blindsight_compiler::load(&onnx).unwrap();
        let program = compiled.ckks().unwrap().clone();
        Self {
            source,
            report,
            model: Model::new(&compiled).unwrap(),
            party: Party::shared(program.profile),
            program,
        }
    }

    pub fn encrypt(&self, input: &[f32]) -> Vec<u8> {
        let slots = self.program.key_params.input.to_slots(input);
        let parts = slots.chunks(self.program.profile.slots());
        parts
            .flat_map(|part| self.party.secret.encrypt(part).unwrap().to_bytes())
            .collect()
    }

    /// Whether each of some stacked inputs is flagged, and their outputs.
    pub fn run(&self, inputs: &[f32]) -> (Vec<bool>, Vec<f32>) {
        let inputs = inputs.chunks(self.program.graph.input.len());
        self.run_items(&inputs.map(|input| self.encrypt(input)).collect::<Vec<_>>())
    }

    pub fn run_items(&self, items: &[Vec<u8>]) -> (Vec<bool>, Vec<f32>) {
        let (profile, spec) = (self.program.profile, &self.program.key_params.output);
        let run = self
            .model
            .run_batch(&self.party.keys, items, &mut |_| true, &|_| {
                ControlFlow::Continue(())
            });
        let (mut flags, mut outputs) = (Vec::new(), Vec::new());
        for result in run.unwrap().results {
            assert_eq!(result.len(), self.report.result_bytes);
            let mut rest = &result[..];
            let mut open = |count| {
                let bytes = rest.split_off(..profile.extract_bytes(count)).unwrap();
                self.party
                    .secret
                    .open(&Extract::from_bytes(profile, count, bytes).unwrap())
            };
            flags.push(open(1)[0].abs() > GUARD_ALARM);
            for start in (0..spec.value_count()).step_by(profile.slots()) {
                outputs.extend(open(profile.slots().min(spec.value_count() - start)));
            }
        }
        spec.finish(&mut outputs);
        (flags, outputs.iter().map(|&output| output as f32).collect())
    }

    /// [`Self::check_on`] `count` new inputs within `±1`.
    #[track_caller]
    pub fn check(&self, count: usize) -> (f32, f32) {
        self.check_on(&random(1, count * self.program.graph.input.len(), 1.0))
    }

    /// Checks that inputs are not flagged, and are within 3 % of the largest clear output. Returns
    /// the rms errors on ciphertexts and in simulation.
    #[track_caller]
    pub fn check_on(&self, inputs: &[f32]) -> (f32, f32) {
        let (clear, (flags, found)) = (self.source.run(inputs), self.run(inputs));
        let simulation = self.program.simulate(inputs, &|_| ());
        assert!(
            !flags.contains(&true) && simulation.flagged.is_empty(),
            "{flags:?}"
        );
        let rms = |values: &[f32]| {
            assert_close(values, &clear);
            let squares = values.iter().zip(&clear).map(|(a, b)| (a - b).powi(2));
            (squares.sum::<f32>() / clear.len() as f32).sqrt()
        };
        (rms(&found), rms(&simulation.outputs))
    }
}
