//! Common kinds of network compile with no options, and then simulate what onnxruntime computes.

use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;

use crate::sandbox::Sandbox;

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../onnx/tests/reference/kinds.py"
);
const CALIBRATION_RUNS: usize = 300;
const TEST_RUNS: usize = 50;

#[derive(Deserialize)]
struct Case {
    name: String,
    model: PathBuf,
    inputs: Vec<f32>,
    outputs: Vec<f64>,
}

impl Case {
    /// The worst error of any output tensor as a share of its largest value, and the flagged inputs.
    fn simulate(&self, here: &Sandbox) -> (f64, usize) {
        let runs = CALIBRATION_RUNS + TEST_RUNS;
        let (input_len, output_len) = (self.inputs.len() / runs, self.outputs.len() / runs);
        let (calibration, test) = self.inputs.split_at(CALIBRATION_RUNS * input_len);
        here.write_array("data.npy", &[CALIBRATION_RUNS, input_len], calibration);
        here.write_array("x.npy", &[TEST_RUNS, input_len], test);
        let model = self.model.file_name().unwrap().display();
        here.text(&format!(
            "keyparams -m {model} -c data.npy -o p.json --calibrated-model-path m.onnx"
        ));
        let report = here.json("simulate -m m.onnx -i x.npy -o y.npy");
        let flagged: Vec<usize> = serde_json::from_value(report["flagged"].clone()).unwrap();

        let params = blindsight_shared::KeyParams::from_json(&here.read("p.json")).unwrap();
        let (found, expected) = (
            here.read_array("y.npy").1,
            &self.outputs[CALIBRATION_RUNS * output_len..],
        );
        let errors = params.output.tensors().map(|(_, place)| {
            let runs = (0..TEST_RUNS).filter(|run| !flagged.contains(run));
            let places = runs.flat_map(|run| place.clone().map(move |at| run * output_len + at));
            let [error, largest] = places.fold([0f64; 2], |[error, largest], at| {
                [
                    error.max((found[at] - expected[at]).abs()),
                    largest.max(expected[at].abs()),
                ]
            });
            error / largest
        });
        (errors.fold(0.0, f64::max), flagged.len())
    }
}

#[test]
fn each_is_within_three_per_cent() {
    let Some(python) = std::env::var_os("BLINDSIGHT_PYTHON") else {
        return eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
    };
    let here = Sandbox::new("kinds");
    let mut script = Command::new(python);
    script.arg(SCRIPT).arg(here.path(""));
    script.arg((CALIBRATION_RUNS + TEST_RUNS).to_string());
    assert!(script.status().unwrap().success());

    let cases: Vec<Case> = serde_json::from_slice(&here.read("cases.json")).unwrap();
    assert!(cases.len() >= 9);
    for case in cases {
        let (error, flagged) = case.simulate(&here);
        assert!(
            error < 0.03 && flagged <= 2,
            "{}: {error}, with {flagged} flagged",
            case.name
        );
    }
}
