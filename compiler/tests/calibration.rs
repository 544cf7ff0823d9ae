//! Calibration and the stored model, in the clear and in simulation.

use std::path::Path;

use blindsight_compiler::{
    Calibrated, Error, MIN_INPUTS, Method, Options, ReluMode, Security, Source,
};
use blindsight_onnx::{Model, ModelBuilder};
use blindsight_ring::Sampler;
use blindsight_shared::Picture;

/// Bell-shaped, with a deviation of about `size`.
fn random(seed: u8, count: usize, size: f32) -> Vec<f32> {
    let mut sampler = Sampler::new(&[seed; 32]);
    (0..count)
        .map(|_| {
            (0..3)
                .map(|_| size * (sampler.word() as f32 / 2f32.powi(31) - 1.0))
                .sum()
        })
        .collect()
}

/// Two convolutions, the second with a stride, whose channels differ in size.
fn network() -> ModelBuilder {
    let gains: Vec<_> = (0..8).map(|channel| 1.3f32.powi(channel)).collect();
    ModelBuilder::new()
        .input("x", &[0, 3, 16, 16])
        .floats("c1", &[8, 3, 3, 3], &random(1, 216, 0.2))
        .floats("gains", &[8, 1, 1], &gains)
        .floats("c2", &[32, 8, 3, 3], &random(2, 2304, 0.05))
        .floats("dense", &[2048, 5], &random(3, 10240, 0.05))
        .node(
            "Conv",
            &["x", "c1"],
            "conv1",
            &[("pads", [1, 1, 1, 1].into())],
        )
        .node("Mul", &["conv1", "gains"], "spread", &[])
        .node("Relu", &["spread"], "relu1", &[])
        .node(
            "Conv",
            &["relu1", "c2"],
            "conv2",
            &[("pads", [1, 1, 1, 1].into()), ("strides", [2, 2].into())],
        )
        .node("Relu", &["conv2"], "relu2", &[])
        .node("Flatten", &["relu2"], "flat", &[])
        .node("MatMul", &["flat", "dense"], "y", &[])
        .output("y")
}

const INPUT: usize = 3 * 16 * 16;

fn calibrate(model: &ModelBuilder, inputs: &[f32], options: Options) -> Result<Calibrated, Error> {
    let method = Method {
        relu: ReluMode::Periodic,
        ..Method::default()
    };
    Source::from_bytes(&model.to_bytes())?
        .with_method(method)?
        .calibrate(inputs, options, &|_| ())
}

fn calibrated() -> Calibrated {
    calibrate(&network(), &random(4, 400 * INPUT, 1.0), Options::default()).unwrap()
}

fn worst(a: &[f32], b: &[f32]) -> f32 {
    a.iter()
        .zip(b)
        .fold(0.0, |worst, (a, b)| worst.max((a - b).abs()))
}

#[test]
fn the_rescaled_graph_is_the_same_function() {
    let program = blindsight_compiler::load(&calibrated().onnx).unwrap();
    let program = program.ckks().unwrap();
    let inputs = random(5, 8 * INPUT, 1.0);
    let slots = program.slot_values(&inputs);
    let clear = Source::from_bytes(&network().to_bytes())
        .unwrap()
        .run(&inputs);
    assert!(worst(&program.graph.run(&slots).values, &clear) < 1e-3);
}

#[test]
fn new_inputs_meet_the_report_and_odd_ones_are_flagged() {
    let Calibrated { onnx, report, .. } = calibrated();
    let program = blindsight_compiler::load(&onnx).unwrap();
    let mut inputs = random(6, 1000 * INPUT, 1.0);
    inputs[..INPUT].iter_mut().for_each(|x| *x *= 3.0);
    let (clear, simulation) = (
        Source::from_bytes(&onnx).unwrap().run(&inputs),
        program.simulate(&inputs, &|_| ()),
    );

    assert!(
        simulation.flagged.first() == Some(&0) && simulation.flagged.len() <= 6,
        "{:?}",
        simulation.flagged
    );
    let kept = |at: &usize| !simulation.flagged.contains(&(at / 5));
    let squares: Vec<_> = (0..clear.len())
        .filter(kept)
        .map(|at| f64::from(clear[at] - simulation.outputs[at]).powi(2))
        .collect();
    let ratio =
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt() / report.simulated.rms_error;
    assert!((0.8..1.25).contains(&ratio), "{ratio}");
}

#[test]
fn channels_fill_the_gaps_that_a_stride_leaves() {
    let program = blindsight_compiler::load(&calibrated().onnx).unwrap();
    let program = program.ckks().unwrap();
    assert_eq!(program.steps[1].map.output.period(), 2048);
    // 4×4 offsets on each of 8 planes, paired.
    assert_eq!(program.steps[1].map.blocks[0].places[0].len(), 64);
}

#[test]
fn calibration_is_repeatable_and_names_the_model() {
    let (first, second) = (calibrated(), calibrated());
    assert_eq!(first.onnx, second.onnx);
    assert_eq!(
        blindsight_compiler::key_params(&first.onnx).unwrap(),
        first.key_params
    );
    let other = calibrate(&network(), &random(7, 100 * INPUT, 1.0), Options::default()).unwrap();
    assert_ne!(other.key_params.model_id, first.key_params.model_id);
}

#[test]
fn unfit_calibration_data_are_refused() {
    let refusal = |inputs: &[f32], options| calibrate(&network(), inputs, options).err().unwrap();
    let mut inputs = random(8, MIN_INPUTS * INPUT, 1.0);
    assert!(matches!(
        refusal(&inputs[INPUT..], Options::default()),
        Error::TooFewInputs(_)
    ));
    assert!(matches!(
        refusal(&inputs[1..], Options::default()),
        Error::InputLength { .. }
    ));
    let labels = vec!["only".to_owned()];
    assert!(matches!(
        refusal(
            &inputs,
            Options {
                labels,
                ..Options::default()
            }
        ),
        Error::Params(_)
    ));
    let picture = Some(Picture {
        scale: 1.0 / 255.0,
        mean: vec![0.0],
        std: vec![1.0],
    });
    assert!(matches!(
        refusal(
            &inputs,
            Options {
                picture,
                ..Options::default()
            }
        ),
        Error::Preprocessing { .. }
    ));
    inputs[2 * INPUT] = 3e38;
    assert!(matches!(
        refusal(&inputs, Options::default()),
        Error::NotFinite(_)
    ));
    inputs[2 * INPUT] = f32::NAN;
    assert!(matches!(
        refusal(&inputs, Options::default()),
        Error::InputNotFinite(2)
    ));
}

#[test]
fn a_model_that_no_plan_serves_is_refused_by_node() {
    let model = ModelBuilder::new()
        .input("x", &[0, 4])
        .floats("w", &[4, 4], &random(9, 16, 300.0))
        .node("MatMul", &["x", "w"], "a", &[])
        .node("Tanh", &["a"], "all but a step", &[])
        .output("all but a step");
    let error = calibrate(&model, &random(10, 800, 1.0), Options::default())
        .err()
        .unwrap();
    assert!(
        matches!(&error, Error::Inaccurate { node, .. } if node == "all but a step"),
        "{error}"
    );
}

#[test]
fn values_that_cannot_fit_are_refused_by_node() {
    let mut model =
        ModelBuilder::new()
            .input("x", &[0, 4])
            .node("Identity", &["x"], "power 0", &[]);
    for step in 0..10 {
        let last = format!("power {step}");
        model = model.node("Mul", &[&last, &last], &format!("power {}", step + 1), &[]);
    }
    let source = Source::from_bytes(&model.output("power 10").to_bytes()).unwrap();
    for upper in [2.0, 1.02] {
        let refusal = source.calibrate_on(
            source.bounds(0.0, upper).unwrap(),
            Options::default(),
            &|_| (),
        );
        assert!(refusal.err().unwrap().to_string().contains("\"power 10\""));
    }
}

#[test]
fn constraints_that_no_profile_meets_are_refused() {
    let source = |method| {
        Source::from_bytes(
            &network()
                .node("Softmax", &["y"], "p", &[])
                .output("p")
                .to_bytes(),
        )?
        .with_method(method)
    };
    let strong = source(Method {
        security: Security::Bits192,
        ..Method::default()
    })
    .unwrap();
    let refusal = strong.calibrate(&random(1, 40 * INPUT, 1.0), Options::default(), &|_| ());
    assert!(matches!(
        refusal,
        Err(Error::NoProfile { levels: 15.., .. })
    ));
    assert!(matches!(
        source(Method {
            least_scale_bits: Some(53),
            ..Method::default()
        }),
        Err(Error::Scale { most: 52, .. })
    ));
    assert!(matches!(strong.bounds(1.0, 0.0), Err(Error::Bounds(..))));
}

/// More values than a sample keeps, so the first inputs count only through their extremes.
#[test]
fn a_long_stream_of_inputs_is_calibrated_whole() {
    const WIDTH: usize = 1 << 17;
    let model = ModelBuilder::new().input("x", &[0, 1, WIDTH]).node(
        "GlobalAveragePool",
        &["x"],
        "mean",
        &[],
    );
    let source = Source::from_bytes(
        &model
            .node("Relu", &["mean"], "y", &[])
            .output("y")
            .to_bytes(),
    )
    .unwrap();
    let mut sample = source.sample();
    let levels = [10.0].into_iter().chain(random(1, 299, 2.0));
    levels.for_each(|level| sample.add(&vec![level; WIDTH]).unwrap());
    let onnx = source
        .calibrate_on(sample, Options::default(), &|_| ())
        .unwrap()
        .onnx;
    let simulation = blindsight_compiler::load(&onnx)
        .unwrap()
        .simulate(&vec![10.0; WIDTH], &|_| ());
    assert!(simulation.flagged.is_empty() && (simulation.outputs[0] - 10.0).abs() < 0.1);
}

#[test]
fn an_edited_calibration_is_refused() {
    let model = Model::from_bytes(&calibrated().onnx).unwrap();
    let stored: serde_json::Value =
        serde_json::from_str(model.metadata("blindsight").unwrap()).unwrap();
    let edited = |pointer: &str, value: serde_json::Value| {
        let mut json = stored.clone();
        *json.pointer_mut(pointer).unwrap() = value;
        blindsight_compiler::load(&model.with_metadata("blindsight", &json.to_string()))
            .err()
            .unwrap()
    };
    assert!(matches!(
        blindsight_compiler::load(&network().to_bytes()),
        Err(Error::NotCalibrated)
    ));
    assert!(matches!(edited("/format", 2.into()), Error::NewerFormat(2)));
    assert!(matches!(
        edited("/key_params/profile", "toy".into()),
        Error::Scheme(_)
    ));
    assert!(matches!(
        edited("/key_params/profile", "ckks-n14-level-v1".into()),
        Error::Outgrown(_)
    ));
    for (pointer, value) in [
        ("/key_params/input/slots", 1025.into()),
        ("/layers", serde_json::json!([])),
        ("/layers/0/degree", 1000.into()),
        ("/layers/0/range/1", (-1e9).into()),
        ("/layers/0/channel_axis", 2.into()),
        ("/layers/1/factors/0", 0.into()),
        (
            "/rewrites/replacements",
            serde_json::json!([{"layer": 2, "domain": [-1, 1], "degree": 3, "offset": true}]),
        ),
    ] {
        assert!(
            matches!(edited(pointer, value), Error::Mismatch(_)),
            "{pointer}"
        );
    }
}

#[test]
fn the_bundled_model_is_its_original_plus_a_calibration() {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models");
    let calibrated = std::fs::read(models.join("resnet20_calibrated.onnx")).unwrap();
    let metadata = Model::from_bytes(&calibrated).unwrap();
    let original = Model::open(&models.join("resnet20.onnx")).unwrap();
    assert!(
        original.with_metadata("blindsight", metadata.metadata("blindsight").unwrap())
            == calibrated
    );

    let program = blindsight_compiler::load(&calibrated).unwrap();
    let labels = std::fs::read_to_string(models.join("labels")).unwrap();
    assert_eq!(
        program.key_params().output.labels,
        labels.lines().collect::<Vec<_>>()
    );
}
