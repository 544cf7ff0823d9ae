//! Networks that compile with no options, and then give what onnxruntime computes.

use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;

use crate::sandbox::Sandbox;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../onnx/tests/reference");
const CALIBRATION_RUNS: usize = 300;
const TEST_RUNS: usize = 50;
const ENCRYPTED_RUNS: usize = 2;

#[derive(Deserialize)]
struct Case {
    name: String,
    model: PathBuf,
    inputs: Vec<f32>,
    outputs: Vec<f64>,
}

impl Case {
    /// Those that a script writes.
    fn all(here: &Sandbox, script: &str) -> Vec<Self> {
        let Some(python) = std::env::var_os("BLINDSIGHT_PYTHON") else {
            eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
            return Vec::new();
        };
        let mut command = Command::new(python);
        command
            .arg(format!("{SCRIPTS}/{script}.py"))
            .arg(here.path(""));
        command.arg((CALIBRATION_RUNS + TEST_RUNS).to_string());
        assert!(command.status().unwrap().success());
        let cases: Vec<Self> = serde_json::from_slice(&here.read("cases.json")).unwrap();
        assert!(cases.len() >= 8);
        cases
    }

    fn write_inputs(&self, here: &Sandbox, file: &str, first: usize, count: usize) {
        let len = self.inputs.len() / (CALIBRATION_RUNS + TEST_RUNS);
        here.write_array(
            file,
            &[count, len],
            &self.inputs[first * len..][..count * len],
        );
    }

    fn calibrate_and_simulate(&self, here: &Sandbox) {
        self.write_inputs(here, "data.npy", 0, CALIBRATION_RUNS);
        self.write_inputs(here, "x.npy", CALIBRATION_RUNS, TEST_RUNS);
        let model = self.model.file_name().unwrap().display();
        here.text(&format!(
            "keyparams -m {model} -c data.npy -o p.json --calibrated-model-path m.onnx"
        ));
        self.check(here, "simulate -m m.onnx -i x.npy -o y.npy", TEST_RUNS);
    }

    fn encrypt(&self, here: &Sandbox) {
        let key = params(here).profile;
        if !here.path(&key).exists() {
            here.text(&format!("keygen -i p.json -o {key}"));
        }
        self.write_inputs(here, "x.npy", CALIBRATION_RUNS, ENCRYPTED_RUNS);
        here.text(&format!("encrypt -k {key} -p p.json -i x.npy -o x.enc"));
        here.text(&format!(
            "inference -m m.onnx -k {key}.pub -i x.enc -o y.enc"
        ));
        let decrypt = format!("decrypt -k {key} -p p.json -i y.enc -o y.npy --unreliable");
        self.check(here, &decrypt, ENCRYPTED_RUNS);
    }

    /// Runs a verb that writes the outputs of the first test `runs`. Few may be flagged, and each
    /// tensor of the others must be within 3 % of its largest value.
    fn check(&self, here: &Sandbox, verb: &str, runs: usize) {
        let flagged: Vec<usize> =
            serde_json::from_value(here.json(verb)["flagged"].clone()).unwrap();
        assert!(
            flagged.len() <= runs / 25,
            "{}: {verb} flags {flagged:?}",
            self.name
        );
        let len = self.outputs.len() / (CALIBRATION_RUNS + TEST_RUNS);
        let (found, expected) = (
            here.read_array("y.npy").1,
            &self.outputs[CALIBRATION_RUNS * len..],
        );
        for (_, place) in params(here).output.tensors() {
            let places = |run: usize| place.clone().map(move |at| run * len + at);
            let largest = (0..TEST_RUNS).flat_map(places).map(|at| expected[at].abs());
            let kept = (0..runs).filter(|run| !flagged.contains(run));
            let errors = kept
                .flat_map(places)
                .map(|at| (found[at] - expected[at]).abs());
            let error = errors.fold(0.0, f64::max) / largest.fold(0.0, f64::max);
            assert!(error < 0.03, "{}: {verb} is off by {error}", self.name);
        }
    }
}

fn params(here: &Sandbox) -> blindsight_shared::KeyParams {
    blindsight_shared::KeyParams::from_json(&here.read("p.json")).unwrap()
}

#[test]
fn common_kinds_are_within_three_per_cent_in_simulation() {
    let here = Sandbox::new("kinds");
    for case in Case::all(&here, "kinds") {
        case.calibrate_and_simulate(&here);
    }
}

#[test]
fn random_graphs_are_within_three_per_cent_in_simulation_and_on_ciphertexts() {
    let here = Sandbox::new("random-graphs");
    for case in Case::all(&here, "random_graphs") {
        case.calibrate_and_simulate(&here);
        case.encrypt(&here);
    }
}
