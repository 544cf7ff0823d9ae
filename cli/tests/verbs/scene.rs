//! A small network taken through the five verbs once. Tests find its files in `../scene`.

use std::ops::Range;
use std::sync::Once;

use blindsight_onnx::{Model, ModelBuilder};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::Sandbox;

/// The values of one input, of shape `[1, 3, 8, 8]`.
pub const VALUES: usize = 3 * 8 * 8;
pub const PICTURE: &[u8] = include_bytes!("../../../models/sample.png");

pub fn uniform(seed: u64, count: usize, range: Range<f32>) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let draws = (0..count).map(|_| rng.random_range(range.clone()));
    draws.collect()
}

/// The input that the scene encrypts.
pub fn input() -> Vec<f32> {
    uniform(1, VALUES, 0.0..1.0)
}

/// A convolution, a ReLU and three scores, for inputs from 0 to `white`.
pub fn network(white: f32) -> Vec<u8> {
    let bound = 0.5 / white;
    ModelBuilder::new()
        .input("x", &[0, 3, 8, 8])
        .floats("kernel", &[8, 3, 3, 3], &uniform(2, 216, -bound..bound))
        .floats("weights", &[512, 3], &uniform(3, 1536, -0.1..0.1))
        .floats("bias", &[3], &[0.0, 4.0, -4.0])
        .node("Conv", &["x", "kernel"], "a", &[("pads", [1; 4].into())])
        .node("Relu", &["a"], "b", &[])
        .node("Flatten", &["b"], "c", &[])
        .node("Gemm", &["c", "weights", "bias"], "y", &[])
        .output("y")
        .to_bytes()
}

/// Asserts that `outputs` are the clear network's for `inputs` from 0 to 1, within 3 % of its peak.
#[track_caller]
pub fn assert_near_clear(outputs: &[f64], inputs: &[f32]) {
    let graph = Model::from_bytes(&network(1.0)).unwrap().graph().unwrap();
    let clear: Vec<f64> = graph
        .run(inputs)
        .values
        .into_iter()
        .map(f64::from)
        .collect();
    let peak = clear.iter().fold(0.0, |peak, x| x.abs().max(peak));
    assert_eq!(outputs.len(), clear.len());
    for (output, clear) in outputs.iter().zip(&clear) {
        assert!((output - clear).abs() < 0.03 * peak, "{output} for {clear}");
    }
}

/// A sandbox for one test, beside the finished scene.
///
/// The scene has the network twice: `unit` takes 0 to 1 and pictures, and `bytes` takes 0 to 255.
pub fn beside_scene(name: &str) -> Sandbox {
    static SCENE: Once = Once::new();
    SCENE.call_once(|| {
        let scene = Sandbox::new("scene");
        for (name, white, options) in [
            ("unit", 1.0, "--scale 1/255 --labels cat,dog,owl"),
            ("bytes", 255.0, ""),
        ] {
            scene.write(&format!("{name}.onnx"), network(white));
            let data = uniform(4, 200 * VALUES, 0.0..white);
            scene.write_array(&format!("{name}.npy"), &[200, 3, 8, 8], &data);
            scene.text(&format!(
                "keyparams -m {name}.onnx -c {name}.npy -o {name}.json {options}"
            ));
        }
        scene.write_array("input.npy", &[1, 3, 8, 8], &input());
        scene.text("keygen -i unit.json -o KEY");
        scene.text("encrypt -k KEY -i input.npy -o input.enc");
        scene.text("inference -m unit_calibrated.onnx -k KEY.pub -i input.enc -o output.enc");
    });
    Sandbox::new(name)
}
