//! Inputs that must not be encrypted, and arguments that make no sense.

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::scene::{PICTURE, VALUES, beside_scene, input, uniform};

#[test]
fn unfit_arrays_are_refused_by_encrypt_and_simulate() {
    let here = beside_scene("unfit");
    let mut with_nan = input();
    with_nan[9] = f32::NAN;
    let bytes = uniform(6, VALUES, 0.0..255.0);
    let cases = [
        ("unit", [3, 4, 16], input(), "the model takes [1, 3, 8, 8]"),
        ("unit", [8, 8, 3], input(), "channels last (NHWC)"),
        ("unit", [3, 8, 8], with_nan, "[0, 0, 1, 1] is NaN"),
        ("unit", [3, 8, 8], bytes, "far outside the calibrated range"),
        ("bytes", [3, 8, 8], input(), "on a smaller scale"),
    ];
    for (model, shape, values, cause) in cases {
        here.write_array("x.npy", &shape, &values);
        for verb in [
            format!("encrypt -k ../scene/KEY -p ../scene/{model}.json"),
            format!("simulate -m ../scene/{model}_calibrated.onnx"),
        ] {
            here.refuses(&format!("{verb} -i x.npy -o out"), cause);
        }
    }
}

#[test]
fn a_picture_needs_stated_preprocessing() {
    let here = beside_scene("picture");
    here.write("photo.png", PICTURE);
    let encrypt = "encrypt -k ../scene/KEY -i photo.png -o out";
    here.refuses(&format!("{encrypt} -p ../scene/bytes.json"), "--scale");
    assert_eq!(here.json(encrypt)["count"], 1);
}

#[test]
fn errors_are_json_too() {
    let here = Sandbox::new("json-errors");
    for (line, status, cause) in [
        ("keygen -i absent.json -o KEY --json", 1, "absent.json"),
        ("--json keygen -i absent.json", 2, "--secret-key-path"),
    ] {
        let output = here.run(line);
        let object: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(
            object["error"].as_str().unwrap().contains(cause),
            "{object}"
        );
    }
}

#[test]
fn the_tiniest_numbers_are_the_zeros_that_they_round_to() {
    let here = beside_scene("tiny");
    let tiny = [1e-300, 5e-324, f64::from(f32::MIN_POSITIVE) / 2.0, -0.0].repeat(VALUES / 4);
    here.write("tiny.npy", blindsight_inputs::write_npy(&[VALUES], &tiny));
    here.text("encrypt -k ../scene/KEY -i tiny.npy -o tiny.enc");
    here.text("decrypt -k ../scene/KEY -i tiny.enc -o zeros.npy");
    assert_eq!(here.read_array("zeros.npy").1, [0.0; VALUES]);
}
