//! A split model through every verb that takes an input.

use std::fs;

use blindsight_onnx::ModelBuilder;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::process::Server;
use crate::sandbox::Sandbox;

const PRIVATE: [f32; 4] = [1.375, -0.625, 0.875, 2.125];
const INPUT: [f32; 2] = [0.8, 0.2];
/// The features are relu(0.8 − 0.2, 0.8 + 0.2) = (0.6, 1).
const OUTPUT: [f64; 2] = [1.7, 1.75];

#[track_caller]
fn assert_output(values: &[f64]) {
    assert_eq!(values.len(), OUTPUT.len());
    assert!(
        values.iter().zip(OUTPUT).all(|(a, b)| (a - b).abs() < 0.02),
        "{values:?}"
    );
}

#[test]
fn the_front_is_published_checked_and_run_by_the_data_owner() {
    let here = Sandbox::new("split");
    let model = ModelBuilder::new()
        .input("x", &[1, 2])
        .floats("public", &[2, 2], &[1.0, 1.0, -1.0, 1.0])
        .floats("private", &[2, 2], &PRIVATE)
        .node("MatMul", &["x", "public"], "mixed", &[])
        .node("Relu", &["mixed"], "features", &[])
        .node("MatMul", &["features", "private"], "y", &[])
        .output("y");
    here.write("net.onnx", model.to_bytes());
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    here.write_array("data.npy", &[100, 2], &[(); 200].map(|()| rng.random()));
    here.write_array("input.npy", &[2], &INPUT);
    here.write_array("scaled.npy", &[2], &INPUT.map(|value| 255.0 * value));
    fs::create_dir(here.path("models")).unwrap();

    let keyparams = "keyparams -m net.onnx -c data.npy -o params.json \
        --calibrated-model-path models/net.onnx --split-at";
    here.refuses(
        &format!("{keyparams} typo"),
        r#"can be split at ["mixed", "features"]"#,
    );
    let text = here.text(&format!("{keyparams} features"));
    assert!(
        text.contains("4 weights (50.0 % of all)") && text.contains("3 queries"),
        "{text}"
    );
    let report = here.json(&format!("{keyparams} features"));
    let front_name = report["front"]["path"].as_str().unwrap();
    let front = here.read(front_name);
    assert!(
        !front
            .windows(4)
            .any(|bytes| PRIVATE.iter().any(|w| w.to_le_bytes() == bytes))
    );

    here.text("keygen -i params.json -o key");
    here.text("encrypt -k key -i input.npy -o input.enc");
    here.text("inference -m models/net.onnx -k key.pub -i input.enc -o output.enc");
    here.text("decrypt -k key -i output.enc -o output.npy");
    assert_output(&here.read_array("output.npy").1);
    here.refuses(
        "encrypt -k key -i scaled.npy -o input.enc",
        "far outside the calibrated range",
    );

    fs::rename(here.path(front_name), here.path("moved.onnx")).unwrap();
    here.refuses(
        "encrypt -k key -i input.npy -o input.enc",
        "this model is split",
    );
    here.refuses(
        "encrypt -k key -i input.npy -o input.enc --front net.onnx",
        "not the file that was published",
    );
    here.text("encrypt -k key -i input.npy -o input.enc --front moved.onnx");

    here.text("simulate -m models/net.onnx -i input.npy -o simulated.npy");
    assert_output(&here.read_array("simulated.npy").1);
    let server = Server::start(&here);
    let report = here.json(&format!(
        "predict input.npy --keys keys --server http://{}",
        server.address
    ));
    assert_output(
        &serde_json::from_value::<Vec<f64>>(report["results"][0]["values"].clone()).unwrap(),
    );
}
