//! Small generated networks on real ciphertexts, against the clear graph and the simulator.

mod batches;
mod bootstrapped;
mod cases;
mod deployment;
mod guard;
mod levelled;

use blindsight_onnx::ModelBuilder;
use blindsight_ring::Sampler;
use deployment::Deployment;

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

fn vector(width: usize) -> ModelBuilder {
    ModelBuilder::new().input("x", &[0, width])
}

/// Adds a dense layer from one tensor to another.
fn dense(
    model: ModelBuilder,
    (from, fan_in): (&str, usize),
    (to, fan_out): (&str, usize),
) -> ModelBuilder {
    let name = format!("{to} weights");
    weights(model, &name, &[fan_in, fan_out], fan_in).node("Gemm", &[from, &name], to, &[])
}

/// `x` to `y` through `hidden` values and an activation.
fn perceptron(inputs: usize, hidden: usize, activation: &str, outputs: usize) -> ModelBuilder {
    let model =
        dense(vector(inputs), ("x", inputs), ("a", hidden)).node(activation, &["a"], "h", &[]);
    dense(model, ("h", hidden), ("y", outputs))
}

fn worst(found: &[f32], clear: &[f32]) -> f32 {
    assert_eq!(found.len(), clear.len());
    let errors = found.iter().zip(clear).map(|(a, b)| (a - b).abs());
    errors.max_by(f32::total_cmp).unwrap()
}

/// Within 3 % of the largest clear output.
#[track_caller]
fn assert_close(found: &[f32], clear: &[f32]) {
    let (worst, largest) = (worst(found, clear), worst(clear, &vec![0.0; clear.len()]));
    assert!(worst < 0.03 * largest, "off by {worst} in {largest}");
}
