//! Shapes and scales that users bring, all with no options.

use blindsight_compiler::Method;

use crate::deployment::Party;
use crate::*;

#[test]
fn inputs_and_outputs_may_exceed_a_ciphertext() {
    let slots = 2048;
    for (inputs, outputs) in [(slots + 1, 3), (40_000, 10), (3, slots + 1)] {
        let model = dense(vector(inputs), ("x", inputs), ("y", outputs)).output("y");
        let deployment = Deployment::on(model, Method::default(), |_| random(0, 40 * inputs, 1.0));
        assert_eq!(deployment.program.profile.slots(), slots);
        deployment.check(2);
    }
}

#[test]
fn twenty_layers_may_narrow_to_one_value() {
    let (mut model, mut last) = (vector(32).floats("half", &[], &[0.5]), "x".to_owned());
    for layer in 0..20 {
        let [sum, relu, step, next] =
            ["sum", "relu", "step", "next"].map(|part| format!("{part} {layer}"));
        model = dense(model, (&last, 32), (&sum, 32)).node("Relu", &[&sum], &relu, &[]);
        model = dense(model, (&relu, 32), (&step, 32)).node("Mean", &[&last, &step], &next, &[]);
        last = next;
    }
    let deployment = Deployment::new(dense(model, (&last, 32), ("y", 1)).output("y"));
    assert_eq!(deployment.report.bootstraps, 20);
    deployment.check(2);
}

#[test]
fn features_and_constants_may_be_of_any_scale() {
    let near_2000 = |seed, count: usize| {
        random(seed, count * 12, 30.0)
            .iter()
            .map(|x| 2000.0 + x)
            .collect()
    };
    for size in [1e-6, 1e6] {
        let model = vector(12)
            .floats("year", &[], &[2000.0])
            .floats("size", &[], &[size])
            .node("Sub", &["x", "year"], "centred", &[])
            .node("Mul", &["centred", "size"], "scaled", &[]);
        let model = dense(model, ("scaled", 12), ("a", 16)).node("Relu", &["a"], "h", &[]);
        let model = dense(model, ("h", 16), ("y", 3)).output("y");
        Deployment::on(model, Method::default(), |_| near_2000(0, 200)).check_on(&near_2000(1, 2));
    }
}

#[test]
fn a_residual_may_skip_levels_and_tensors_may_multiply() {
    let model = dense(vector(10), ("x", 10), ("a", 10)).node("Tanh", &["a"], "gate", &[]);
    let model = dense(model, ("x", 10), ("b", 10))
        .floats("large", &[], &[1000.0])
        .floats("small", &[], &[0.001])
        .floats("shift", &[10], &random(5, 10, 1.0))
        .node("Mul", &["b", "large"], "value", &[])
        .node("Mul", &["gate", "value"], "product", &[])
        .node("Mul", &["product", "small"], "scaled", &[])
        .node("Add", &["scaled", "shift"], "shifted", &[])
        .node("Sum", &["shifted", "x", "gate"], "y", &[])
        .output("y");
    Deployment::new(model.clone()).check(2);
    Deployment::bootstrapped(model).check(2);
}

#[test]
fn a_whole_ciphertext_of_outputs_may_be_constant() {
    let model = vector(2048)
        .floats("tail", &[1, 3], &[1.0, -2.0, 3.0])
        .node("Concat", &["x", "tail"], "y", &[("axis", 1.into())]);
    Deployment::new(model.output("y")).check(1);
}

#[test]
fn five_keys_all_keep_within_the_reported_error() {
    let mut deployment = Deployment::new(perceptron(12, 16, "Sigmoid", 5).output("y"));
    let mut inputs = random(2, 24, 1.0);
    inputs[..3].copy_from_slice(&[1e-300f64 as f32, f32::MIN_POSITIVE / 2.0, -0.0]);
    let clear = deployment.source.run(&inputs);
    // The report's worst is that of 250 values, which a few more may pass by a rounding step.
    let limit = deployment.report.simulated.worst_error + deployment.program.key_params.output.step;
    for _ in 0..5 {
        deployment.party = Party::new(deployment.program.profile);
        assert!(f64::from(worst(&deployment.run(&inputs).1, &clear)) <= limit);
    }
}
