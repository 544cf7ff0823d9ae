//! One small file of each stored format, which every later release must open.
//! `tests/fixtures/README.md` says when they may be made again.

use std::fs;
use std::path::{Path, PathBuf};

use blindsight_client::Key;
use blindsight_onnx::ModelBuilder;
use serde_json::json;

use crate::parsers::fixture;
use crate::sandbox::Sandbox;

/// The model is `y = x · WEIGHTS`.
const WEIGHTS: [f32; 6] = [1.0, 0.0, -2.0, 1.0, 0.5, 3.0];
const INPUT: [f32; 3] = [0.25, 0.5, 1.0];
const OUTPUT: [f64; 2] = [-0.25, 3.5];

const SCHEMES: [&str; 2] = ["ckks", "tfhe"];
const DATABASE: &str = "blindsight.sqlite";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")
}

/// For each scheme, a folder with copies of its fixtures.
fn beside_fixtures(name: &str) -> [Sandbox; 2] {
    SCHEMES.map(|scheme| {
        let here = Sandbox::new(&format!("{name}-{scheme}"));
        for file in folder()
            .join(scheme)
            .read_dir()
            .unwrap()
            .map(Result::unwrap)
        {
            fs::copy(file.path(), here.path("").join(file.file_name())).unwrap();
        }
        here.write_array("input.npy", &[1, 3], &INPUT);
        here
    })
}

/// A whole evaluation key is too large to keep, but a secret key always gives the same one.
fn evaluation_key(secret_key: &[u8]) -> Vec<Vec<u8>> {
    let key = Key::from_bytes(secret_key).unwrap();
    (0..key.part_count())
        .map(|part| key.evaluation_part(part))
        .collect()
}

#[track_caller]
fn assert_decrypts(here: &Sandbox, options: &str) {
    here.text(&format!("decrypt {options} -o output.npy"));
    let (shape, values) = here.read_array("output.npy");
    let is_near = |(value, expected): (&f64, f64)| (value - expected).abs() < 0.05;
    assert!(
        shape == [1, 2] && values.iter().zip(OUTPUT).all(is_near),
        "{values:?}"
    );
}

#[test]
fn a_stored_result_decrypts() {
    for here in beside_fixtures("fixture-result") {
        assert_decrypts(&here, "-k secret.key -i output.enc");
    }
}

#[test]
fn a_stored_model_runs_a_stored_input_under_a_stored_key() {
    for here in beside_fixtures("fixture-input") {
        let parts = evaluation_key(&here.read("secret.key"));
        assert!(parts.contains(&here.read("key-part.pub")));
        let whole = parts.concat();
        assert_eq!(
            blake3::hash(&whole).to_hex().as_bytes(),
            here.read("key.pub.blake3")
        );

        here.write("key.pub", whole);
        here.text("inference -m model_calibrated.onnx -k key.pub -i input.enc -o new.enc");
        assert_decrypts(&here, "-k secret.key -i new.enc");
    }
}

#[test]
fn stored_key_parameters_give_a_key_for_the_stored_model() {
    for here in beside_fixtures("fixture-params") {
        here.text("keygen -i keyparams.json -o NEW");
        here.text("encrypt -k NEW -i input.npy -o in.enc");
        here.text("inference -m model_calibrated.onnx -k NEW.pub -i in.enc -o out.enc");
        assert_decrypts(&here, "-k NEW -i out.enc");
    }
}

#[test]
fn a_stored_database_migrates() {
    let here = Sandbox::new("fixture-database");
    here.write(DATABASE, fixture(DATABASE));
    let listed = here.json("token list --data .");
    assert_eq!(
        listed["clients"],
        json!([{"name": "clinic", "revoked": false, "key_sets": 0}])
    );
}

#[test]
#[ignore = "it overwrites the fixtures"]
fn remake() {
    SCHEMES.into_iter().for_each(remake_scheme);
    let here = Sandbox::new("fixture-remake");
    here.text("token create clinic --data .");
    fs::write(folder().join(DATABASE), here.read(DATABASE)).unwrap();
}

fn remake_scheme(scheme: &str) {
    let here = Sandbox::new(&format!("fixture-remake-{scheme}"));
    let model = ModelBuilder::new()
        .input("x", &[1, 3])
        .floats("weights", &[3, 2], &WEIGHTS)
        .node("MatMul", &["x", "weights"], "y", &[])
        .output("y");
    here.write("model.onnx", model.to_bytes());
    let grid =
        (0..125_u8).flat_map(|n| [n % 5, n / 5 % 5, n / 25].map(|step| f32::from(step) / 4.0));
    here.write_array("grid.npy", &[125, 3], &grid.collect::<Vec<_>>());
    here.write_array("input.npy", &[1, 3], &INPUT);
    for line in [
        &format!(
            "keyparams -m model.onnx -c grid.npy -o keyparams.json --labels no,yes --backend {scheme}"
        ),
        "keygen -i keyparams.json -o secret.key",
        "encrypt -k secret.key -i input.npy -o input.enc",
        "inference -m model_calibrated.onnx -k secret.key.pub -i input.enc -o output.enc",
    ] {
        here.text(line);
    }
    let parts = evaluation_key(&here.read("secret.key"));
    here.write(
        "key-part.pub",
        parts.iter().min_by_key(|part| part.len()).unwrap(),
    );
    here.write("key.pub.blake3", blake3::hash(&parts.concat()).to_string());

    let made = "model_calibrated.onnx keyparams.json secret.key key-part.pub key.pub.blake3 \
        input.enc output.enc";
    fs::create_dir_all(folder().join(scheme)).unwrap();
    for name in made.split(' ') {
        fs::write(folder().join(scheme).join(name), here.read(name)).unwrap();
    }
}
