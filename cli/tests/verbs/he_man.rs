//! What the scripts of HE-MAN's users do.

use blindsight_inputs::{write_npy, write_npz};
use blindsight_onnx::ModelBuilder;

use crate::sandbox::Sandbox;
use crate::scene::{assert_near_clear, beside_scene, input};

/// A model that triples 16 values, calibrated on two bounds, with its keys and a flat input.
fn tripling(name: &str, bits: u32) -> (Sandbox, Vec<f32>) {
    let here = Sandbox::new(name);
    let model = ModelBuilder::new()
        .input("x", &[1, 16])
        .floats("three", &[], &[3.0])
        .node("Mul", &["x", "three"], "y", &[]);
    here.write("model.onnx", model.output("y").to_bytes());
    let bounds = write_npy(&[2], &[0.0, 1000.0]);
    here.write("bounds.npz", write_npz([("arr_0", bounds)]));
    here.text(&format!(
        "keyparams -m model.onnx -c bounds.npz -o params.json -f {bits}"
    ));
    here.text("keygen -i params.json -o K");
    let values: Vec<f32> = (0..16_u8).map(f32::from).collect();
    here.write_array("x.npy", &[16], &values);
    (here, values)
}

#[track_caller]
fn assert_within_a_thousandth(found: &[f64], expected: impl ExactSizeIterator<Item = f32>) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - f64::from(expected)).abs() < 1e-3,
            "{found} for {expected}"
        );
    }
}

#[test]
fn either_key_encrypts_an_input_that_the_secret_key_gives_back() {
    let (here, values) = tripling("either-key", 30);
    for key in ["K", "K.pub"] {
        here.text(&format!("encrypt -k {key} -i x.npy -o x.enc"));
        assert_eq!(here.json("decrypt -k K -i x.enc -o back")["inputs"], 1);
        assert_within_a_thousandth(&here.read_array("back.npy").1, values.iter().copied());
    }
    here.refuses(
        "decrypt -k K.pub -i x.enc -o back",
        "this is an evaluation key",
    );
}

#[test]
fn two_bounds_calibrate_a_model() {
    let (here, values) = tripling("two-bounds", 40);
    here.text("encrypt -k K -i x.npy -o x.enc");
    here.text("inference -m model_calibrated.onnx -k K.pub -i x.enc -o y.enc");
    here.text("decrypt -k K -i y.enc -o y.npy");
    assert_within_a_thousandth(&here.read_array("y.npy").1, values.iter().map(|x| 3.0 * x));

    here.write("backwards.csv", "5,1");
    here.refuses(
        "keyparams -m model.onnx -c backwards.csv -o other.json",
        "bound",
    );
}

#[test]
fn the_public_key_encrypts_for_any_model_of_its_profile() {
    let here = beside_scene("public-key");
    let bytes: Vec<f32> = input().iter().map(|x| 255.0 * x).collect();
    here.write_array("x.npy", &[3, 8, 8], &bytes);
    here.refuses(
        "encrypt -k ../scene/KEY.pub -i x.npy -o x.enc",
        "far outside",
    );
    here.text("encrypt -k ../scene/KEY.pub -p ../scene/bytes.json -i x.npy -o x.enc");
    here.text("inference -m ../scene/bytes_calibrated.onnx -k ../scene/KEY.pub -i x.enc -o y.enc");
    here.text("decrypt -k ../scene/KEY -p ../scene/bytes.json -i y.enc -o y");
    assert_near_clear(&here.read_array("y.npy").1, &input());
}

#[test]
fn verbosity_counts_and_stays_off_standard_output() {
    let here = beside_scene("verbose");
    let lines = ["", "-v", "-v --verbose", "-vvvv"].map(|flags| {
        let output = here.run(&format!(
            "{flags} encrypt -k ../scene/KEY -i ../scene/input.npy -o x"
        ));
        assert_eq!(String::from_utf8(output.stdout).unwrap().lines().count(), 1);
        String::from_utf8(output.stderr).unwrap().lines().count()
    });
    assert!(
        lines[0] == 0 && 0 < lines[1] && lines[1] < lines[2] && lines[2] <= lines[3],
        "{lines:?}"
    );
    let version = concat!("blindsight ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(here.text("--version"), version);
}

#[test]
fn what_does_not_carry_over_is_refused_with_the_remedy() {
    let here = Sandbox::new("not-carried-over");
    let seal = r#"{"library":"seal","parameters":{"poly_modulus_degree":4096}}"#;
    here.write("seal.json", seal);
    here.refuses(
        "keygen -i seal.json -o K",
        "the JSON file that `keyparams` wrote",
    );
    let positional = here.run("keygen seal.json keys");
    assert_eq!(positional.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&positional.stderr).contains("--key-params-path"));
}
