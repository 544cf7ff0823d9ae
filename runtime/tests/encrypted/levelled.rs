//! Plans with no bootstrap.

use blindsight_ckks::PublicKey;
use blindsight_compiler::{Method, Options, Security, Source};

use crate::*;

fn squares() -> ModelBuilder {
    let model = weights(
        ModelBuilder::new().input("x", &[0, 1, 12, 12]),
        "c",
        &[4, 1, 3, 3],
        9,
    )
    .node("Conv", &["x", "c"], "conv", &[("strides", [2, 2].into())])
    .node("Mul", &["conv", "conv"], "squared", &[])
    .node("Flatten", &["squared"], "flat", &[]);
    let model = dense(model, ("flat", 100), ("a", 16)).node("Mul", &["a", "a"], "h", &[]);
    dense(model, ("h", 16), ("y", 10)).output("y")
}

fn logistic() -> ModelBuilder {
    dense(vector(20), ("x", 20), ("a", 1))
        .floats("gain", &[], &[6.0])
        .node("Mul", &["a", "gain"], "logit", &[])
        .node("Sigmoid", &["logit"], "y", &[])
        .output("y")
}

#[test]
fn a_shallow_model_gets_the_smallest_ring_that_fits() {
    let linear = dense(vector(30), ("x", 30), ("y", 7)).output("y");
    for (model, profile, levels) in [
        (linear, "ckks-n12-level-v1", 1),
        (squares(), "ckks-n13-level-v1", 5),
    ] {
        let deployment = Deployment::new(model);
        assert_eq!(
            (deployment.report.profile, deployment.report.levels),
            (profile, Some(levels))
        );
        deployment.check(3);
    }
}

#[test]
fn a_logistic_regression_has_a_key_of_under_five_megabytes() {
    let deployment = Deployment::new(logistic());
    assert!(deployment.report.key_bytes < 5_000_000);
    deployment.check(6);
}

#[test]
fn the_simulator_predicts_a_polynomials_error() {
    let (measured, simulated) =
        Deployment::new(perceptron(16, 64, "Relu", 64).output("y")).check(4);
    assert!(
        (1.0 / 1.5..1.5).contains(&(measured / simulated)),
        "{measured} against {simulated}"
    );
}

#[test]
fn stronger_profiles_serve_what_fits_them() {
    let method = Method {
        security: Security::Bits192,
        ..Method::default()
    };
    for model in [
        squares(),
        logistic(),
        dense(vector(5), ("x", 5), ("y", 2)).output("y"),
    ] {
        let deployment = Deployment::with(model, method);
        assert_eq!(deployment.program.profile.security(), Security::Bits192);
        deployment.check(6);
    }
}

#[test]
fn bounds_and_a_scale_of_fifty_bits_give_single_precision() {
    let model = vector(16)
        .node("Mul", &["x", "x"], "square", &[])
        .node("Mul", &["square", "square"], "fourth", &[])
        .node("Add", &["square", "fourth"], "y", &[]);
    let method = Method {
        least_scale_bits: Some(50),
        ..Method::default()
    };
    let source = Source::from_bytes(&model.output("y").to_bytes())
        .unwrap()
        .with_method(method)
        .unwrap();
    let calibrated = source
        .calibrate_on(
            source.bounds(0.0, 5.0).unwrap(),
            Options::default(),
            &|_| (),
        )
        .unwrap();
    let inputs: Vec<_> = (0..32).map(|at| 5.0 * (at as f32 / 31.0).powi(3)).collect();
    let (flags, found) = Deployment::of(source, calibrated).run(&inputs);
    assert_eq!(flags, [false; 2]);
    for (found, x) in found.into_iter().zip(inputs) {
        let expected = x.powi(2) + x.powi(4);
        assert!(
            (found - expected).abs() < 1e-7 + 1e-5 * expected,
            "{found} for {expected}"
        );
    }
}

#[test]
fn a_replaced_relu_is_the_least_squares_polynomial() {
    let relu = || vector(4).node("Relu", &["x"], "y", &[]).output("y");
    let inputs = [-1.0, -0.3, 0.0, 0.8];
    // On ±1 the nearest parabola is (3 + 16x + 15x²)/32.
    for (mode, constant) in [("deg2", 3.0), ("DEG3", 3.0), ("deg2_no_offset", 0.0)] {
        let deployment = Deployment::with(
            relu(),
            Method {
                relu: mode.parse().unwrap(),
                ..Method::default()
            },
        );
        let expected = inputs.map(|x| (constant + 16.0 * x + 15.0 * x * x) / 32.0);
        assert!(
            worst(&deployment.run(&inputs).1, &expected) < 0.005,
            "{mode}"
        );
        assert!(
            deployment.report.simulated.worst_error > 0.05,
            "the report compares with ReLU"
        );
    }
}

#[test]
fn the_public_key_encrypts_too() {
    let deployment = Deployment::new(squares());
    let (program, input) = (&deployment.program, random(3, 144, 1.0));
    let public =
        PublicKey::from_bytes(program.profile, &deployment.party.secret.key_part(0)).unwrap();
    let item = public
        .encrypt(&program.key_params.input.to_slots(&input))
        .unwrap()
        .to_bytes();
    assert_close(
        &deployment.run_items(&[item]).1,
        &deployment.source.run(&input),
    );
}
