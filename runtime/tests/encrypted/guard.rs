//! Inputs that drive one hidden value out of its range.

use crate::*;

const WIDTH: usize = 256;

/// The first hidden value is the sum of the inputs, which inputs of one sign drive far. The others
/// are differences, which such inputs leave at 0.
fn network(activation: &str) -> ModelBuilder {
    let weight = |at: usize| match (at / 8, at % 8) {
        (_, 0) => 0.15,
        (input, hidden) => {
            if input >> (hidden - 1) & 1 == 0 {
                0.15
            } else {
                -0.15
            }
        }
    };
    let model = vector(WIDTH)
        .floats(
            "sums",
            &[WIDTH, 8],
            &(0..8 * WIDTH).map(weight).collect::<Vec<_>>(),
        )
        .node("MatMul", &["x", "sums"], "a", &[])
        .node(activation, &["a"], "h", &[]);
    dense(model, ("h", 8), ("y", 4)).output("y")
}

/// Runs inputs that take the first hidden value to 0.5, 1.5, 3 and 10 times its calibrated peak,
/// on either side. Each must be flagged or right, and the simulator must flag the same.
fn drive(deployment: &Deployment) -> Vec<bool> {
    let sums = random(0, 200 * WIDTH, 1.0);
    let peak = sums.chunks(WIDTH).fold(0f32, |peak, input| {
        peak.max(input.iter().sum::<f32>().abs())
    });
    let ratios = [0.5, 10.0, 1.5, -1.5, 3.0, -3.0, -10.0];
    let inputs = ratios.map(|ratio| [ratio * peak / WIDTH as f32; WIDTH]);
    assert!(inputs.iter().all(|input| {
        deployment
            .program
            .key_params
            .input
            .slot_value(0, input[0])
            .abs()
            < 4.0
    }));

    let (flags, outputs) = deployment.run(inputs.as_flattened());
    for ((input, found), &is_flagged) in inputs.iter().zip(outputs.chunks(4)).zip(&flags) {
        if !is_flagged {
            // The accuracy is stated against the largest output of ordinary inputs.
            let largest = [deployment.report.simulated.largest as f32];
            let clear = deployment.source.run(input);
            assert_close(
                &[found, &largest].concat(),
                &[&clear[..], &largest].concat(),
            );
        }
    }
    let simulated = deployment
        .program
        .simulate(inputs.as_flattened(), &|_| ())
        .flagged;
    assert_eq!(
        simulated,
        (0..flags.len())
            .filter(|&index| flags[index])
            .collect::<Vec<_>>()
    );
    assert!(!flags[0]);
    flags
}

#[test]
fn a_levelled_sigmoid_is_flagged_or_right() {
    let deployment = Deployment::new(network("Sigmoid"));
    assert!(deployment.report.levels.is_some());
    assert!(drive(&deployment)[1]);
}

/// From 1.25 times the range on, a value is past the seam and only the ladder sees it.
#[test]
fn a_narrow_relu_is_flagged_or_right_under_either_plan() {
    let levelled = Deployment::new(network("Relu"));
    assert!(levelled.report.levels.is_some());
    assert!(drive(&levelled)[1]);
    assert!(drive(&Deployment::bootstrapped(network("Relu")))[1]);
}

#[test]
fn a_polynomial_stays_right_until_it_is_flagged() {
    let model = dense(vector(WIDTH), ("x", WIDTH), ("a", 2)).node("Mul", &["a", "a"], "b", &[]);
    let model = dense(model, ("b", 2), ("c", 2)).node("Mul", &["c", "c"], "y", &[]);
    let deployment = Deployment::new(model.output("y"));
    // Along the first column of the weights, the first hidden value grows fastest.
    let weights = &deployment.program.graph.layers[0].affine.terms[0].matrix;
    let along = |size: f32| {
        weights
            .row(0)
            .map(move |(_, weight)| size * weight.signum())
    };
    let inputs: Vec<_> = [0.1, 0.2, 0.4, 1.0, 3.9]
        .into_iter()
        .flat_map(along)
        .collect();
    let ((flags, found), clear) = (deployment.run(&inputs), deployment.source.run(&inputs));
    assert!(!flags[0] && flags[4], "{flags:?}");
    let step = deployment.program.key_params.output.step as f32;
    for ((found, clear), _) in found
        .chunks(2)
        .zip(clear.chunks(2))
        .zip(flags)
        .filter(|(_, is_flagged)| !is_flagged)
    {
        assert!(worst(found, clear) < 2.0 * step + 1e-3 * worst(clear, &[0.0; 2]));
    }
}
