//! The TFHE back end in simulation, against the clear graph.

use blindsight_compiler::{Backend, Calibrated, Error, Method, Options, ReluMode, Source, load};
use blindsight_onnx::ModelBuilder;
use blindsight_program::{Compiled, Simulation, tfhe::Program};
use blindsight_ring::Sampler;

const WIDTH: usize = 16;

/// Uniform on `±size`.
fn random(seed: u8, count: usize, size: f32) -> Vec<f32> {
    let mut sampler = Sampler::new(&[seed; 32]);
    let draw = |_| size * (sampler.word() as f32 / 2f32.powi(31) - 1.0);
    (0..count).map(draw).collect()
}

/// Sums of three uniform values, which have tails.
fn bell(seed: u8, inputs: usize) -> Vec<f32> {
    let values = random(seed, 3 * inputs * WIDTH, 1.0);
    values.chunks(3).map(|three| three.iter().sum()).collect()
}

fn with_input() -> ModelBuilder {
    ModelBuilder::new().input("x", &[1, WIDTH])
}

fn dense(model: ModelBuilder, [from, to]: [&str; 2], shape: [usize; 2]) -> ModelBuilder {
    let (name, size) = (format!("{to} weights"), (3.0 / shape[0] as f32).sqrt());
    let weights = random(to.as_bytes()[0], shape[0] * shape[1], size);
    (model.floats(&name, &shape, &weights)).node("MatMul", &[from, &name], to, &[])
}

/// Two hidden layers of 24.
fn perceptron(activation: &str) -> ModelBuilder {
    let model = dense(with_input(), ["x", "a"], [WIDTH, 24]).node(activation, &["a"], "b", &[]);
    let model = dense(model, ["b", "c"], [24, 24]).node(activation, &["c"], "d", &[]);
    dense(model, ["d", "y"], [24, 4])
}

fn source(model: ModelBuilder, backend: Option<Backend>) -> Source {
    let source = Source::from_bytes(&model.output("y").to_bytes()).unwrap();
    let method = Method {
        backend,
        ..Method::default()
    };
    source.with_method(method).unwrap()
}

fn calibrate(source: &Source, inputs: &[f32]) -> Result<Calibrated, Error> {
    source.calibrate(inputs, Options::default(), &|_| ())
}

#[track_caller]
fn program(source: &Source, inputs: &[f32]) -> Program {
    match load(&calibrate(source, inputs).unwrap().onnx).unwrap() {
        Compiled::Tfhe(program) => program,
        Compiled::Ckks(program) => panic!("it went to {}", program.profile.name()),
    }
}

/// For each input that is not flagged, its worst error as a share of the largest such output.
fn errors(source: &Source, inputs: &[f32], simulation: &Simulation) -> Vec<f32> {
    let clear = source.run(inputs);
    let len = clear.len() * source.input_shape().iter().product::<usize>() / inputs.len();
    let pairs = clear
        .chunks(len)
        .zip(simulation.outputs.chunks(len))
        .enumerate();
    let pairs = pairs.filter(|(index, _)| !simulation.flagged.contains(index));
    let worst = |values: &mut dyn Iterator<Item = f32>| values.fold(0.0, |a, b| b.abs().max(a));
    let largest = worst(&mut pairs.clone().flat_map(|(_, (clear, _))| clear).copied());
    let error = |(_, (clear, found)): (usize, (&[f32], &[f32]))| {
        worst(&mut clear.iter().zip(found).map(|(a, b)| a - b)) / largest
    };
    pairs.map(error).collect()
}

#[test]
fn each_kind_of_network_is_near_its_clear_self() {
    let pooled = ModelBuilder::new().input("x", &[1, 1, 4, 4]).node(
        "MaxPool",
        &["x"],
        "y",
        &[("kernel_shape", [2, 2].into())],
    );
    let residual = dense(with_input(), ["x", "a"], [WIDTH, WIDTH])
        .node("Relu", &["a"], "b", &[])
        .node("Add", &["b", "x"], "y", &[]);
    let product =
        dense(with_input(), ["x", "a"], [WIDTH, WIDTH]).node("Mul", &["a", "x"], "y", &[]);
    let softmax = dense(with_input(), ["x", "a"], [WIDTH, 5]).node("Softmax", &["a"], "y", &[]);
    let root = (with_input()
        .node("Abs", &["x"], "a", &[])
        .floats("one", &[], &[1.0]))
    .node("Add", &["a", "one"], "b", &[])
    .node("Log", &["b"], "y", &[]);
    let perceptrons = ["Relu", "Sigmoid", "Tanh"].map(perceptron);
    let models = perceptrons
        .into_iter()
        .chain([pooled, residual, product, softmax, root]);
    for (index, model) in models.enumerate() {
        let (source, inputs) = (source(model, Some(Backend::Tfhe)), bell(1, 100));
        let simulation = program(&source, &bell(0, 400)).simulate(&inputs, &|_| ());
        let errors = errors(&source, &inputs, &simulation);
        assert!(
            errors.len() >= 97,
            "model {index}: {:?}",
            simulation.flagged
        );
        assert!(
            errors.iter().all(|&error| error < 0.04),
            "model {index}: {errors:?}"
        );
    }
}

#[test]
fn a_linear_model_takes_no_look_up_and_a_small_key() {
    let model = dense(
        dense(with_input(), ["x", "a"], [WIDTH, 50]),
        ["a", "y"],
        [50, 3],
    );
    let report = calibrate(&source(model, Some(Backend::Tfhe)), &bell(0, 100))
        .unwrap()
        .report;
    assert_eq!((report.profile, report.bootstraps), ("tfhe-linear-v1", 0));
    assert!(report.key_bytes < 20_000);
    assert!(report.simulated.worst_error < 0.003 * report.simulated.largest);
}

#[test]
fn a_first_layer_needs_no_check_where_inputs_have_hard_limits() {
    let model = || with_input().node("Relu", &["x"], "y", &[]);
    let source = source(model(), Some(Backend::Tfhe));
    let pixels: Vec<_> = bell(0, 200).iter().map(|x| x.clamp(-1.0, 1.0)).collect();
    let (bounded, open) = (program(&source, &pixels), program(&source, &bell(0, 200)));
    assert_eq!((bounded.checks(), open.checks()), (0, WIDTH));
    let beyond = |program: &Program, size| program.key_params.input.check(&[size; WIDTH]);
    assert!(beyond(&bounded, 1.5).is_err() && beyond(&open, 6.0).is_ok());
}

#[test]
fn an_input_of_any_size_is_flagged_or_right() {
    // Each input drives one value alone, so no other can raise the alarm for it.
    let model = (with_input().floats("gain", &[WIDTH, 1], &[1.0; WIDTH]))
        .node("MatMul", &["x", "gain"], "a", &[])
        .node("Relu", &["a"], "y", &[]);
    let source = source(model, Some(Backend::Tfhe));
    let mut calibration = bell(0, 200);
    for input in calibration.chunks_mut(WIDTH) {
        let mean = input.iter().sum::<f32>() / WIDTH as f32;
        input.iter_mut().for_each(|value| *value -= 0.95 * mean);
    }
    let program = program(&source, &calibration);
    assert_eq!(program.checks(), 3);

    let sweep = (-20_000..=20_000).flat_map(|step| [step as f32 / 2000.0; WIDTH]);
    let inputs: Vec<_> = sweep.collect();
    program.key_params.input.check(&inputs[..WIDTH]).unwrap();
    let errors = errors(&source, &inputs, &program.simulate(&inputs, &|_| ()));
    assert!((50..1000).contains(&errors.len()), "{}", errors.len());
    assert!(errors.iter().all(|&error| error < 0.04), "{errors:?}");
}

#[test]
fn steps_go_to_tfhe_and_are_exact_on_their_very_jumps() {
    let compared = |operator| {
        (with_input()
            .floats("two", &[], &[2.0])
            .node(operator, &["x", "two"], "holds", &[]))
        .node("Cast", &["holds"], "y", &[("to", 1.into())])
    };
    let stepped = |operator| with_input().node(operator, &["x"], "y", &[]);
    let halves = |seed| -> Vec<f32> {
        bell(seed, 200)
            .iter()
            .map(|x| (2.0 * x).round() / 2.0)
            .collect()
    };
    let models = ["Sign", "Floor", "Ceil", "Round"].map(stepped).into_iter();
    for model in models.chain(["Greater", "LessOrEqual", "Equal"].map(compared)) {
        let (source, inputs) = (source(model, None), halves(0));
        let simulation = program(&source, &inputs).simulate(&inputs, &|_| ());
        assert!(simulation.flagged.is_empty());
        assert_eq!(simulation.outputs, source.run(&inputs));
    }
}

#[test]
fn noise_moves_a_value_by_no_more_than_a_step() {
    let source = source(with_input().node("Floor", &["x"], "y", &[]), None);
    let (program, inputs) = (program(&source, &bell(0, 400)), bell(1, 400));
    let step =
        (program.steps[0].cells[0].window.span / 2.0 / program.least_steps().unwrap()) as f32;
    let outputs = program.simulate(&inputs, &|_| ()).outputs;
    let moved: Vec<_> = inputs
        .iter()
        .zip(outputs)
        .filter(|(x, y)| x.floor() != *y)
        .collect();
    assert!(!moved.is_empty() && moved.len() < inputs.len() / 20);
    assert!(
        moved
            .iter()
            .all(|&(x, y)| y == (x - step).floor() || y == (x + step).floor())
    );
}

#[test]
fn only_a_real_jump_leaves_ckks() {
    let choice = |otherwise: f32| {
        (with_input()
            .floats("zero", &[], &[0.0])
            .floats("otherwise", &[], &[otherwise]))
        .node("Greater", &["x", "zero"], "holds", &[])
        .node("Where", &["holds", "x", "otherwise"], "y", &[])
    };
    let profile = |model| {
        calibrate(&source(model, None), &bell(0, 100))
            .unwrap()
            .report
            .profile
    };
    assert!(profile(choice(0.0)).starts_with("ckks-"));
    assert!(profile(choice(-1.0)).starts_with("tfhe-"));

    let refusal = calibrate(&source(choice(-1.0), Some(Backend::Ckks)), &bell(0, 100));
    let message = refusal.err().unwrap().to_string();
    assert!(
        message.contains("\"y\" jumps") && message.contains("--backend tfhe"),
        "{message}"
    );
}

#[test]
fn a_layer_that_is_too_wide_is_named() {
    // The two halves of the sum nearly cancel, so its range is a speck beside its bounds.
    let mut weights = random(1, WIDTH, 1e4);
    weights.extend(weights.clone().iter().map(|weight| 0.01 - weight));
    let model = (with_input().floats("weights", &[2 * WIDTH, 1], &weights))
        .node("Concat", &["x", "x"], "twice", &[("axis", 1.into())])
        .node("Relu", &["twice"], "a", &[])
        .node("MatMul", &["a", "weights"], "sum", &[])
        .node("Tanh", &["sum"], "y", &[]);
    let refusal = calibrate(&source(model, Some(Backend::Tfhe)), &bell(0, 100))
        .err()
        .unwrap();
    assert!(
        matches!(&refusal, Error::TooWide { node, width: 32 } if node == "y"),
        "{refusal}"
    );
}

#[test]
fn options_of_ckks_are_refused() {
    let method = Method {
        backend: Some(Backend::Tfhe),
        relu: ReluMode::Periodic,
        ..Method::default()
    };
    let source = source(perceptron("Relu"), None).with_method(method);
    let refusal = source.and_then(|source| calibrate(&source, &bell(0, 100)));
    assert!(matches!(refusal, Err(Error::CkksOption("--relu-mode"))));
}
