//! Small generated networks on real ciphertexts, against the clear graph and the simulator.

use std::ops::ControlFlow;
use std::sync::{Mutex, OnceLock};

use blindsight_ckks::{Extract, Profile, SecretKey};
use blindsight_compiler::{Options, Source};
use blindsight_onnx::ModelBuilder;
use blindsight_program::Program;
use blindsight_ring::Sampler;
use blindsight_runtime::{Error, Keys, Model};
use blindsight_shared::GUARD_ALARM;

fn keys() -> &'static (SecretKey, Keys) {
    static KEYS: OnceLock<(SecretKey, Keys)> = OnceLock::new();
    KEYS.get_or_init(|| {
        let profile = Profile::named("ckks-n15-boot-v1").unwrap();
        let secret = SecretKey::generate(profile).unwrap();
        let parts = (0..profile.key_part_count()).map(|part| Ok(secret.key_part(part)));
        let keys = Keys::read::<blindsight_ckks::Error>(profile, parts).unwrap();
        (secret, keys)
    })
}

/// Uniform on `±size`.
fn random(seed: u8, count: usize, size: f32) -> Vec<f32> {
    let mut sampler = Sampler::new(&[seed; 32]);
    (0..count)
        .map(|_| size * (sampler.word() as f32 / 2f32.powi(31) - 1.0))
        .collect()
}

/// Adds weights that keep the size of their inputs, for a sum over `fan_in` of them.
fn weights(model: ModelBuilder, name: &str, shape: &[usize], fan_in: usize) -> ModelBuilder {
    let seed = name
        .bytes()
        .fold(0u8, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte));
    model.floats(
        name,
        shape,
        &random(seed, shape.iter().product(), (4.0 / fan_in as f32).sqrt()),
    )
}

struct Deployment {
    source: Source,
    program: Program,
    model: Model,
}

impl Deployment {
    /// Calibrated on inputs within `±1`.
    fn new(model: ModelBuilder) -> Self {
        let source = Source::from_bytes(&model.to_bytes()).unwrap();
        let calibration = random(0, 200 * source.input_shape().iter().product::<usize>(), 1.0);
        let calibrated = source
            .calibrate(&calibration, Options::default(), &|_| ())
            .unwrap();
        let program = blindsight_compiler::load(&calibrated.onnx).unwrap();
        Self {
            source,
            model: Model::new(&program).unwrap(),
            program,
        }
    }

    fn encrypt(&self, input: &[f32]) -> Vec<u8> {
        let slots = self.program.key_params.input.to_slots(input);
        slots
            .chunks(self.program.profile.slots())
            .flat_map(|part| keys().0.encrypt(part).unwrap().to_bytes())
            .collect()
    }

    /// The guard and the outputs of each of some stacked inputs.
    fn run(&self, inputs: &[f32]) -> (Vec<f64>, Vec<f32>) {
        let (profile, spec) = (self.program.profile, &self.program.key_params.output);
        let items: Vec<_> = inputs
            .chunks(self.program.graph.input.len())
            .map(|input| self.encrypt(input))
            .collect();
        let (mut guards, mut outputs) = (Vec::new(), Vec::new());
        for result in self
            .model
            .run_batch(&keys().1, &items, &|_| ControlFlow::Continue(()))
            .unwrap()
            .results
        {
            let mut rest = &result[..];
            let mut open = |count| {
                keys().0.open(
                    &Extract::from_bytes(
                        profile,
                        count,
                        rest.split_off(..profile.extract_bytes(count)).unwrap(),
                    )
                    .unwrap(),
                )
            };
            guards.extend(open(1));
            for start in (0..spec.value_count()).step_by(profile.slots()) {
                outputs.extend(open(profile.slots().min(spec.value_count() - start)));
            }
            assert!(rest.is_empty());
        }
        spec.finish(&mut outputs);
        (
            guards,
            outputs.iter().map(|&output| output as f32).collect(),
        )
    }

    /// Checks `count` new inputs: unflagged and within 3 % of the largest clear output. Returns the
    /// rms errors on ciphertexts and in simulation.
    #[track_caller]
    fn check(&self, count: usize) -> (f32, f32) {
        let inputs = random(1, count * self.program.graph.input.len(), 1.0);
        let (clear, (guards, found)) = (self.source.run(&inputs), self.run(&inputs));
        assert!(guards.iter().all(|guard| guard.abs() < 0.1), "{guards:?}");
        assert_close(&found, &clear);
        let rms = |values: &[f32]| {
            (values
                .iter()
                .zip(&clear)
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f32>()
                / clear.len() as f32)
                .sqrt()
        };
        (
            rms(&found),
            rms(&self.program.simulate(&inputs, &|_| ()).outputs),
        )
    }
}

#[track_caller]
fn assert_close(found: &[f32], clear: &[f32]) {
    let largest = clear
        .iter()
        .fold(0f32, |largest, value| largest.max(value.abs()));
    let worst = found
        .iter()
        .zip(clear)
        .fold(0f32, |worst, (a, b)| worst.max((a - b).abs()));
    assert!(
        found.len() == clear.len() && worst < 0.03 * largest,
        "off by {worst} in {largest}"
    );
}

/// `x` to `y` through `hidden` values and an activation.
fn perceptron(inputs: usize, hidden: usize, activation: &str, outputs: usize) -> ModelBuilder {
    let model = weights(
        ModelBuilder::new().input("x", &[0, inputs]),
        "w1",
        &[inputs, hidden],
        inputs,
    );
    weights(model, "w2", &[hidden, outputs], hidden)
        .node("MatMul", &["x", "w1"], "a", &[])
        .node(activation, &["a"], "h", &[])
        .node("MatMul", &["h", "w2"], "y", &[])
}

#[test]
fn a_residual_network_with_strides_pooling_and_softmax() {
    let mut model = ModelBuilder::new().input("x", &[0, 3, 12, 10]);
    for (name, shape, fan_in) in [
        ("c1", &[8, 3, 3, 3][..], 27),
        ("c2", &[16, 8, 3, 3], 72),
        ("d", &[4, 16], 16),
        ("b", &[4], 16),
    ] {
        model = weights(model, name, shape, fan_in);
    }
    let model = model
        .floats("mean", &[1, 3, 1, 1], &[0.1, -0.2, 0.3])
        .floats("two", &[], &[2.0])
        .floats("ones", &[8], &[1.0; 8])
        .floats("shifts", &[8], &random(9, 8, 0.5))
        .integers("starts", &[0, 0])
        .integers("ends", &[12, 10])
        .integers("axes", &[2, 3])
        .integers("steps", &[2, 2])
        .integers("channels", &[0, 4, 0, 0, 0, 4, 0, 0])
        .node("Sub", &["x", "mean"], "centred", &[])
        .node("Div", &["centred", "two"], "scaled", &[])
        .node(
            "Conv",
            &["scaled", "c1"],
            "conv1",
            &[("pads", [1, 1, 1, 1].into())],
        )
        .node(
            "BatchNormalization",
            &["conv1", "ones", "shifts", "shifts", "ones"],
            "norm",
            &[],
        )
        .node("Relu", &["norm"], "relu1", &[])
        .node(
            "Conv",
            &["relu1", "c2"],
            "conv2",
            &[("pads", [1, 1, 1, 1].into()), ("strides", [2, 2].into())],
        )
        .node(
            "Slice",
            &["relu1", "starts", "ends", "axes", "steps"],
            "thinned",
            &[],
        )
        .node("Pad", &["thinned", "channels"], "shortcut", &[])
        .node("Add", &["conv2", "shortcut"], "sum", &[])
        .node("Relu", &["sum"], "relu2", &[])
        .node(
            "AveragePool",
            &["relu2"],
            "pooled",
            &[("kernel_shape", [2, 2].into())],
        )
        .node("GlobalAveragePool", &["pooled"], "means", &[])
        .node("Flatten", &["means"], "flat", &[])
        .node("Mul", &["flat", "two"], "doubled", &[])
        .node(
            "Gemm",
            &["doubled", "d", "b"],
            "scores",
            &[("transB", 1.into())],
        )
        .node("Softmax", &["scores"], "y", &[]);
    Deployment::new(model.output("y")).check(3);
}

/// A smooth activation is fitted below the noise, so here the simulator's noise model is tested.
#[test]
fn the_simulator_predicts_the_error() {
    for activation in ["Tanh", "Relu"] {
        let model = weights(
            ModelBuilder::new().input("x", &[0, 16, 32, 32]),
            "c",
            &[16, 16, 3, 3],
            144,
        )
        .floats("gain", &[], &[2.0])
        .node(
            "Conv",
            &["x", "c"],
            "conv",
            &[("pads", [1, 1, 1, 1].into())],
        )
        .node("Mul", &["conv", "gain"], "steep", &[])
        .node(activation, &["steep"], "y", &[]);
        let (measured, simulated) = Deployment::new(model.output("y")).check(1);
        assert!(
            (1.0 / 1.5..1.5).contains(&(measured / simulated)),
            "{activation}: {measured} against {simulated}"
        );
    }
}

/// Here most of the error comes from rounded weights, which a long sum adds up.
#[test]
fn the_simulator_predicts_the_error_of_a_wide_sum() {
    let model = weights(
        ModelBuilder::new().input("x", &[0, 8192]),
        "w",
        &[8192, 32],
        8192,
    )
    .node("MatMul", &["x", "w"], "a", &[])
    .node("Tanh", &["a"], "y", &[]);
    let (measured, simulated) = Deployment::new(model.output("y")).check(8);
    assert!(
        (1.0 / 1.5..1.5).contains(&(measured / simulated)),
        "{measured} against {simulated}"
    );
}

#[test]
fn tensors_may_span_several_ciphertexts() {
    let model = weights(
        ModelBuilder::new().input("x", &[0, 5, 64, 64]),
        "c",
        &[9, 5, 3, 3],
        45,
    )
    .node(
        "Conv",
        &["x", "c"],
        "conv",
        &[("pads", [1, 1, 1, 1].into())],
    )
    .node("Relu", &["conv"], "y", &[]);
    let deployment = Deployment::new(model.output("y"));
    assert_eq!(
        (
            deployment.program.input.periods().len(),
            deployment.program.bootstraps()
        ),
        (2, 3)
    );
    deployment.check(1);
}

#[test]
fn a_model_may_be_linear_and_of_any_scale() {
    for size in [1e-6, 1e6] {
        let model = ModelBuilder::new()
            .input("x", &[0, 30])
            .floats("w", &[30, 7], &random(2, 210, size))
            .node("MatMul", &["x", "w"], "y", &[]);
        Deployment::new(model.output("y")).check(2);
    }
}

/// One hidden value is the sum of the inputs, which inputs of one sign drive far out of its range.
/// From 1.25 times the range on, it is past the seam and only the ladder sees it.
#[test]
fn a_lone_value_out_of_range_is_flagged_and_spares_its_batch() {
    let model = ModelBuilder::new()
        .input("x", &[0, 64])
        .floats("sum", &[64, 1], &[1.0; 64])
        .node("MatMul", &["x", "sum"], "a", &[])
        .node("Relu", &["a"], "y", &[]);
    let deployment = Deployment::new(model.output("y"));
    let phase = |level: f32| {
        let mut phase = 0.0;
        let slots = deployment.program.key_params.input.to_slots(&[level; 64]);
        deployment.program.graph.run_with(
            &slots.iter().map(|&slot| slot as f32).collect::<Vec<_>>(),
            |_, block| phase = block[0],
        );
        phase
    };
    let level = |ranges: f32| {
        (ranges * blindsight_program::guard::EDGE as f32 - phase(0.0)) / (phase(1.0) - phase(0.0))
    };
    let inputs: Vec<_> = [0.5, 10.0, 1.5, -3.0]
        .into_iter()
        .flat_map(|ranges| [level(ranges); 64])
        .collect();

    let (guards, outputs) = deployment.run(&inputs);
    assert_eq!(
        guards
            .iter()
            .map(|guard| guard.abs() > GUARD_ALARM)
            .collect::<Vec<_>>(),
        [false, true, true, true]
    );
    assert_close(&outputs[..1], &deployment.source.run(&inputs[..64]));
    assert_eq!(
        deployment.program.simulate(&inputs, &|_| ()).flagged,
        [1, 2, 3]
    );
}

#[test]
fn a_run_reports_progress_and_can_be_cancelled_or_refused() {
    let deployment = Deployment::new(
        perceptron(8, 6, "Sigmoid", 4)
            .node("Relu", &["y"], "z", &[])
            .output("z"),
    );
    let item = deployment.encrypt(&[0.5; 8]);
    let seen = Mutex::new(Vec::new());
    let stop_half_way = |fraction| {
        seen.lock().unwrap().push(fraction);
        if fraction < 0.5 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let run = |item: &[u8]| deployment.model.run(&keys().1, item, &stop_half_way);
    assert!(matches!(run(&item), Err(Error::Cancelled)));
    assert_eq!(*seen.lock().unwrap(), [0.0, 0.5]);
    assert!(matches!(run(&item[1..]), Err(Error::InputLength { .. })));
    assert!(matches!(
        run(&vec![0xFF; item.len()]),
        Err(Error::Scheme(_))
    ));
}
