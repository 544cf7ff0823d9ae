//! Plans in which each activation is a bootstrap.

use std::ops::ControlFlow;
use std::sync::Mutex;

use blindsight_program::Activation;
use blindsight_runtime::Error;

use crate::*;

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
    Deployment::bootstrapped(model.output("y")).check(3);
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
        let (measured, simulated) = Deployment::bootstrapped(model.output("y")).check(1);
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
    let (measured, simulated) = Deployment::bootstrapped(model.output("y")).check(8);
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
    let deployment = Deployment::bootstrapped(model.output("y"));
    assert_eq!(
        (
            deployment.program.input.ciphertexts(),
            deployment.program.bootstraps()
        ),
        (2, 3)
    );
    deployment.check(1);
}

/// Its pointwise layers repeat, with idle slots past the 24th row, and its clipped channels differ
/// so much in size that they need several series.
#[test]
fn a_mobile_network_has_short_diagonals_and_series_by_channel() {
    let mut model = ModelBuilder::new().input("x", &[0, 3, 96, 96]);
    for (name, shape, fan_in) in [
        ("first", [8, 3, 3, 3], 27),
        ("depthwise", [8, 1, 3, 3], 9),
        ("pointwise", [32, 8, 1, 1], 8),
    ] {
        model = weights(model, name, &shape, fan_in);
    }
    let gains: Vec<_> = (0..32)
        .map(|channel| 30.0 * 0.93f32.powi(channel))
        .collect();
    let halving = [("pads", [1, 1, 1, 1].into()), ("strides", [2, 2].into())];
    let model = model
        .floats("gains", &[32, 1, 1], &gains)
        .floats("zero", &[], &[0.0])
        .floats("six", &[], &[6.0])
        .node("Conv", &["x", "first"], "a", &halving)
        .node(
            "Conv",
            &["a", "depthwise"],
            "b",
            &[halving[0].clone(), halving[1].clone(), ("group", 8.into())],
        )
        .node("Relu", &["b"], "c", &[])
        .node("Conv", &["c", "pointwise"], "d", &[])
        .node("Mul", &["d", "gains"], "e", &[])
        .node("Clip", &["e", "zero", "six"], "f", &[])
        .node("Div", &["f", "gains"], "y", &[]);
    let method = blindsight_compiler::Method {
        relu: "periodic".parse().unwrap(),
        ..Default::default()
    };
    let deployment = Deployment::on(model.output("y"), method, |_| {
        random(0, 48 * 3 * 96 * 96, 1.0)
    });
    let step = &deployment.program.steps[1];
    assert_eq!(step.map.blocks[0].diagonal_length(0), 512);
    assert!(
        matches!(&step.activation, Activation::Periodic(periodic) if periodic.series.len() > 2)
    );
    let (measured, simulated) = deployment.check(1);
    assert!(
        (0.8..1.25).contains(&(measured / simulated)),
        "{measured} against {simulated}"
    );
}

#[test]
fn a_run_reports_progress_and_can_be_cancelled_or_refused() {
    let deployment = Deployment::bootstrapped(
        perceptron(8, 6, "Sigmoid", 4)
            .node("Relu", &["y"], "z", &[])
            .output("z"),
    );
    let item = deployment.encrypt(&[0.5; 8]);
    let seen = Mutex::new(Vec::new());
    let stop_early = |fraction| {
        seen.lock().unwrap().push(fraction);
        if fraction < 0.3 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let run = |item: &[u8]| {
        deployment
            .model
            .run(&deployment.party.keys, item, &stop_early)
    };
    assert!(matches!(run(&item), Err(Error::Cancelled)));
    assert_eq!(*seen.lock().unwrap(), [0.0, 1.0 / 3.0]);
    assert!(matches!(run(&item[1..]), Err(Error::InputLength { .. })));
    assert!(matches!(
        run(&vec![0xFF; item.len()]),
        Err(Error::Scheme(_))
    ));
}
