//! The clear graph against ONNX's own node tests and against onnxruntime. The scripts in
//! `reference/` write the cases.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use blindsight_onnx::Model;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

/// The allowed error, as a share of the largest output. Both sides round to 32 bits.
const TOLERANCE: f32 = 1e-4;

#[derive(Deserialize)]
struct Case {
    name: String,
    model: PathBuf,
    inputs: Vec<f32>,
    outputs: Vec<f32>,
    output_shape: Vec<usize>,
}

impl Case {
    fn check(&self) -> Result<(), String> {
        let graphs = Model::open(&self.model).and_then(|m| Ok((m.graph()?, m.clear_graph()?)));
        let (mut graph, mut clear) = graphs.map_err(|error| error.to_string())?;
        // As in calibration, which takes more than the one input of a node test.
        if self.inputs.len() > graph.input.len() {
            for graph in [&mut graph, &mut clear] {
                let balances = graph.product_balances(&self.inputs).unwrap();
                graph.balance_products(&balances).unwrap();
            }
        }
        if graph.output.shape != self.output_shape {
            return Err(format!(
                "shape {:?}, not {:?}",
                graph.output.shape, self.output_shape
            ));
        }
        let values = graph.run(&self.inputs).values;
        if !values.starts_with(&graph.run_one(&self.inputs[..graph.input.len()])) {
            return Err("one input alone gives other bits".to_owned());
        }
        self.compare(&values)?;
        self.compare(&clear.run_each(&self.inputs))
    }

    fn compare(&self, values: &[f32]) -> Result<(), String> {
        assert_eq!(values.len(), self.outputs.len());
        let peak = self.outputs.iter().fold(0.0, |peak, y| y.abs().max(peak));
        let is_close =
            |(y, expected): &(&f32, &f32)| (*y - *expected).abs() <= TOLERANCE * peak + 1e-6;
        match values
            .iter()
            .zip(&self.outputs)
            .find(|pair| !is_close(pair))
        {
            Some((y, expected)) => Err(format!("{y}, not {expected} (largest {peak})")),
            None => Ok(()),
        }
    }
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Checks every case that a script writes, of which there must be at least `least`.
fn check_cases(script: &str, arguments: &[PathBuf], least: usize) -> Vec<Case> {
    let Some(python) = env::var_os("BLINDSIGHT_PYTHON") else {
        eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
        return Vec::new();
    };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("onnx-{script}"));
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    let script = in_crate(&format!("tests/reference/{script}.py"));
    let status = Command::new(python)
        .arg(script)
        .arg(&folder)
        .args(arguments)
        .status();
    assert!(status.unwrap().success());

    let cases: Vec<Case> =
        serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let describe = |case: &Case| {
        let failure = case.check().err()?;
        Some(format!(
            "{} ({}): {failure}",
            case.name,
            case.model.display()
        ))
    };
    let failures: Vec<String> = cases.iter().filter_map(describe).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(cases.len() >= least, "only {} cases", cases.len());
    eprintln!("{} cases agree", cases.len());
    cases
}

/// Damages each model in many ways. It may then be refused or not, but must never panic.
fn check_damaged(cases: &[Case]) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for case in cases {
        let original = fs::read(&case.model).unwrap();
        for _ in 0..if original.len() < 2000 { 100 } else { 2 } {
            let mut bytes = original.clone();
            for _ in 0..rng.random_range(1..=2) {
                let values = [0, 1, 2, 3, 4, 7, 127, rng.random()];
                bytes[rng.random_range(0..original.len())] =
                    values[rng.random_range(0..values.len())];
            }
            if let Ok(graph) = Model::from_bytes(&bytes).and_then(|model| model.graph()) {
                let outputs = graph.run(&vec![0.5; graph.input.len()]);
                assert_eq!(outputs.values.len(), graph.output.len(), "{}", case.name);
            }
        }
    }
}

#[test]
fn official_node_tests_pass() {
    check_damaged(&check_cases(
        "official",
        &[in_crate("../docs/operators.md")],
        1000,
    ));
}

#[test]
fn attribute_sweeps_and_random_graphs_match_onnxruntime() {
    check_cases("generated", &[], 1000);
}

#[test]
fn common_kinds_of_network_match_onnxruntime() {
    check_damaged(&check_cases("kinds", &["3".into()], 9));
}

#[test]
fn exported_models_match_onnxruntime() {
    let folder = in_crate("../../shared/models");
    let Ok(index) = fs::read_to_string(folder.join("third-party/INDEX.tsv")) else {
        eprintln!("skipped: {} is absent", folder.display());
        return;
    };
    let listed = index
        .lines()
        .skip(1)
        .filter_map(|line| line.split('\t').next());
    let own =
        ["resnet20.onnx", "lenet5.onnx", "face/mobilefacenet.onnx"].map(|name| folder.join(name));
    let models: Vec<_> = listed
        .map(|name| folder.join("third-party").join(name))
        .chain(own)
        .collect();
    check_cases("models", &models, models.len());
}
