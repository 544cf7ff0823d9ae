//! The five verbs under TFHE, and the files of one scheme given to the other.

use blindsight_onnx::ModelBuilder;

use crate::scene::{beside_scene, uniform};

#[test]
fn a_model_with_steps_goes_through_the_verbs_and_refuses_ckks_files() {
    let sandbox = beside_scene("tfhe");
    let model = (ModelBuilder::new()
        .input("x", &[1, 4])
        .floats("ten", &[], &[10.0]))
    .node("Div", &["x", "ten"], "tens", &[])
    .node("Floor", &["tens"], "y", &[]);
    sandbox.write("steps.onnx", model.output("y").to_bytes());
    let fives: Vec<_> = uniform(0, 800, 0.0..8.0)
        .iter()
        .map(|x| 5.0 * x.round())
        .collect();
    sandbox.write_array("data.npy", &[200, 4], &fives);
    sandbox.write_array("input.npy", &[1, 4], &[0.0, 15.0, 20.0, 40.0]);

    let keyparams = "keyparams -m steps.onnx -c data.npy -o steps.json";
    sandbox.refuses(&format!("{keyparams} --backend ckks"), "--backend tfhe");
    let plan = sandbox.json(keyparams);
    assert_eq!(plan["profile"], "tfhe-n11-v1");
    assert!(plan["log2_failure_probability"].as_f64().unwrap() < -40.0);
    sandbox.text("keygen -i steps.json -o KEY");
    sandbox.text("simulate -m steps_calibrated.onnx -i input.npy -o simulated.npy");
    let inference = |model: &str, key: &str, input: &str| {
        format!("inference -m {model}_calibrated.onnx -k {key}.pub -i {input}.enc -o output.enc")
    };
    for key in ["KEY.pub", "KEY"] {
        sandbox.text(&format!("encrypt -k {key} -i input.npy -o input.enc"));
        sandbox.text(&inference("steps", "KEY", "input"));
        sandbox.text("decrypt -k KEY -i output.enc -o output.npy");
        let expected = (vec![1, 4], vec![0.0, 1.0, 2.0, 4.0]);
        assert_eq!(sandbox.read_array("output.npy"), expected);
        assert_eq!(sandbox.read_array("simulated.npy"), expected);
    }

    for line in [
        inference("steps", "../scene/KEY", "input"),
        inference("steps", "KEY", "../scene/input"),
        inference("../scene/unit", "KEY", "../scene/input"),
        inference("../scene/unit", "../scene/KEY", "input"),
        "decrypt -k KEY -i ../scene/output.enc -o mixed.npy".to_owned(),
        "decrypt -k ../scene/KEY -i output.enc -o mixed.npy".to_owned(),
    ] {
        assert!(sandbox.refuses(&line, "TFHE").contains("CKKS"), "{line}");
    }
}
