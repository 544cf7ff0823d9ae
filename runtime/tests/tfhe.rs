//! Small networks on real TFHE ciphertexts, against the clear graph and the simulator.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use blindsight_compiler::{Backend, Method, Options, Source};
use blindsight_onnx::ModelBuilder;
use blindsight_program::Compiled;
use blindsight_ring::Sampler;
use blindsight_runtime::{Error, Keys, Model};
use blindsight_shared::GUARD_ALARM;
use blindsight_tfhe::{Profile, SecretKey};

const PROFILE: &str = "tfhe-n11-v1";
const WIDTH: usize = 8;

static KEYS: LazyLock<(SecretKey, Keys)> = LazyLock::new(|| {
    let profile = Profile::named(PROFILE).unwrap();
    let secret = SecretKey::generate(profile).unwrap();
    let parts = (0..profile.key_part_count()).map(|part| Ok(secret.key_part(part)));
    let keys = Keys::read::<Error>(PROFILE, parts).unwrap();
    (secret, keys)
});

/// Uniform on `±1`.
fn random(seed: u8, count: usize) -> Vec<f32> {
    let mut sampler = Sampler::new(&[seed; 32]);
    (0..count)
        .map(|_| sampler.word() as f32 / 2f32.powi(31) - 1.0)
        .collect()
}

struct Deployment {
    source: Source,
    program: Compiled,
    model: Model,
}

impl Deployment {
    fn new(model: ModelBuilder, calibration: &[f32]) -> Self {
        let method = Method {
            backend: Some(Backend::Tfhe),
            ..Method::default()
        };
        let source = Source::from_bytes(&model.output("y").to_bytes()).unwrap();
        let source = source.with_method(method).unwrap();
        let calibrated = source
            .calibrate(calibration, Options::default(), &|_| ())
            .unwrap();
        assert_eq!(calibrated.report.profile, PROFILE);
        let program = blindsight_compiler::load(&calibrated.onnx).unwrap();
        Self {
            source,
            model: Model::new(&program).unwrap(),
            program,
        }
    }

    fn encrypt(&self, input: &[f32]) -> Vec<u8> {
        let spec = &self.model.key_params().input;
        spec.check(input).unwrap();
        KEYS.0.encrypt(&spec.scaled(input)).unwrap()
    }

    /// The outputs, unless they are flagged.
    fn run(&self, input: &[f32]) -> Option<Vec<f32>> {
        let (secret, keys) = &*KEYS;
        let result = self
            .model
            .run(keys, &self.encrypt(input), &|_| ControlFlow::Continue(()));
        let result = result.unwrap();
        let extracts = result.chunks(secret.profile().extract_bytes());
        let mut values: Vec<_> = extracts
            .map(|extract| secret.open(extract).unwrap())
            .collect();
        let spec = &self.model.key_params().output;
        let guards = values.split_off(spec.value_count());
        spec.finish_scores(&mut values);
        let is_quiet = guards.iter().all(|guard| guard.abs() <= GUARD_ALARM);
        is_quiet.then(|| values.iter().map(|&value| value as f32).collect())
    }
}

fn rms_distance(a: &[f32], b: &[f32]) -> f32 {
    let squares = a.iter().zip(b).map(|(a, b)| (a - b).powi(2));
    (squares.sum::<f32>() / a.len() as f32).sqrt()
}

#[test]
fn a_residual_network_errs_as_much_as_its_simulation() {
    let model = (ModelBuilder::new().input("x", &[1, WIDTH]))
        .floats("first", &[WIDTH, WIDTH], &random(1, WIDTH * WIDTH))
        .floats("second", &[WIDTH, WIDTH], &random(2, WIDTH * WIDTH))
        .node("MatMul", &["x", "first"], "a", &[])
        .node("Relu", &["a"], "b", &[])
        .node("MatMul", &["b", "second"], "c", &[])
        .node("Softplus", &["c"], "d", &[])
        .node("Sum", &["d", "b", "x"], "y", &[]);
    let deployment = Deployment::new(model, &random(0, 200 * WIDTH));
    let inputs = random(3, 8 * WIDTH);
    let clear = deployment.source.run(&inputs);
    let outputs = inputs
        .chunks(WIDTH)
        .flat_map(|input| deployment.run(input).unwrap());
    let error = rms_distance(&outputs.collect::<Vec<_>>(), &clear);
    let simulated = deployment
        .program
        .simulate(&inputs.repeat(20), &|_| ())
        .outputs;
    let predicted = rms_distance(&simulated, &clear.repeat(20));
    assert!(
        (0.4..2.5).contains(&(error / predicted)),
        "{error} against {predicted}"
    );
    assert!(predicted < 0.02 * rms_distance(&clear, &vec![0.0; clear.len()]));
}

#[test]
fn steps_are_exact_on_whole_numbers() {
    let model = (ModelBuilder::new()
        .input("x", &[1, WIDTH])
        .floats("two", &[], &[2.0]))
    .node("Div", &["x", "two"], "half", &[])
    .node("Floor", &["half"], "floor", &[])
    .node("Sign", &["x"], "sign", &[])
    .node("Concat", &["floor", "sign"], "y", &[("axis", 1.into())]);
    let wholes: Vec<_> = random(0, 200 * WIDTH)
        .iter()
        .map(|x| (4.0 * x).round())
        .collect();
    let deployment = Deployment::new(model, &wholes);
    let input = [-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 4.0];
    assert_eq!(deployment.run(&input), Some(deployment.source.run(&input)));
}

#[test]
fn a_value_that_wraps_by_whole_turns_is_flagged() {
    let model = (ModelBuilder::new()
        .input("x", &[1, 2])
        .floats("weights", &[2, 1], &[1.0, -1.0]))
    .node("MatMul", &["x", "weights"], "gap", &[])
    .node("Relu", &["gap"], "excess", &[])
    .floats("base", &[], &[0.02])
    .node("Add", &["excess", "base"], "y", &[]);
    let close = |pair: &[f32]| [pair[0], pair[0] + pair[1] / 50.0];
    let deployment = Deployment::new(
        model,
        &random(0, 400).chunks(2).flat_map(close).collect::<Vec<_>>(),
    );
    let Compiled::Tfhe(program) = &deployment.program else {
        panic!("TFHE was asked for")
    };
    let window = &program.steps[0].cells[0].window;
    let run = |turns: f64| deployment.run(&[(0.01 + turns * window.span) as f32 - 1.0, -1.0]);
    assert!((run(0.0).unwrap()[0] - 0.03).abs() < 0.002);
    for turns in [0.3, -0.5, 1.0, -1.0, 2.0, 7.0, 24.0] {
        assert_eq!(run(turns), None, "{turns}");
    }
}

#[test]
fn a_run_can_be_cancelled_and_refuses_a_short_input() {
    let model = ModelBuilder::new()
        .input("x", &[1, WIDTH])
        .node("Relu", &["x"], "y", &[]);
    let deployment = Deployment::new(model, &random(0, 200 * WIDTH));
    let item = deployment.encrypt(&random(1, WIDTH));
    let stop_when_begun = |done: f64| match done > 0.0 {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let run = |item| deployment.model.run(&KEYS.1, item, &stop_when_begun);
    assert!(matches!(run(&item), Err(Error::Cancelled)));
    assert!(matches!(run(&item[1..]), Err(Error::InputLength { .. })));
}
