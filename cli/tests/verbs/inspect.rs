//! `inspect` on every kind of file.

use blindsight_onnx::ModelBuilder;
use blindsight_shared::envelope::HEADER_BYTES;

use crate::sandbox::Sandbox;
use crate::scene::{beside_scene, uniform};

#[test]
fn each_kind_of_file_is_explained() {
    let here = beside_scene("inspect");
    let inspect = |file: &str, kind: &str, words: &str| {
        let line = format!("inspect ../scene/{file}");
        let (text, report) = (here.text(&line), here.json(&line));
        assert!(text.contains(words) && report["kind"] == kind, "{text}");
        report
    };
    let model = inspect("unit.onnx", "model", "relu(x)");
    assert_eq!(model["layers"][0]["shape"], serde_json::json!([1, 8, 8, 8]));
    let params = &inspect("unit.json", "key_params", "cat, dog, owl")["key_params"];
    let calibrated = inspect("unit_calibrated.onnx", "calibrated_model", "fit error");
    let secret = inspect("KEY", "secret_key", "Keep it to yourself");
    let public = inspect("KEY.pub", "evaluation_key", "cannot decrypt");
    for file in [&calibrated, &secret, &public] {
        assert_eq!(&file["key_params"], params);
    }
    for file in [
        inspect("input.enc", "encrypted_input", "1 input"),
        inspect("output.enc", "encrypted_result", "1 result"),
    ] {
        assert_eq!(file["fingerprint"], secret["fingerprint"]);
        assert_eq!(file["model_id"], params["model_id"]);
    }

    let relu = &calibrated["layers"][0]["activation"];
    assert!(relu["range"][0].as_f64() < Some(0.0) && relu["range"][1].as_f64() > Some(0.0));
    assert!(
        (1e-4..0.05).contains(&relu["error"].as_f64().unwrap()),
        "{relu}"
    );
}

#[test]
fn a_secret_key_shows_no_more_than_its_evaluation_key() {
    let here = beside_scene("inspect-secret");
    let [mut secret, public] =
        ["KEY", "KEY.pub"].map(|key| here.json(&format!("inspect ../scene/{key}")));
    for field in ["kind", "count"] {
        secret[field] = public[field].clone();
    }
    assert_eq!(secret, public);

    let output = here.run("-vvvv inspect ../scene/KEY");
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let seed = &here.read("../scene/KEY")[HEADER_BYTES..][..4];
    let hex: String = seed.iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(
        !printed.contains(&hex) && !printed.contains(format!("{seed:?}").trim_end_matches(']'))
    );
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let here = beside_scene("inspect-bad");
    let input = here.read("../scene/input.enc");
    here.write("cut", &input[..input.len() - 1]);
    here.refuses("inspect cut", "cut: the file is truncated");
    here.refuses(
        "inspect ../scene/input.npy",
        "no key, ciphertext or key parameters",
    );
    here.refuses(
        "inspect ../scene/unit.onnx --html page.html",
        "needs a calibrated model",
    );
}

#[test]
fn the_page_stands_alone_and_keeps_names_as_text() {
    let here = Sandbox::new("inspect-html");
    let name = "<script>\u{1b}[2J";
    let model = ModelBuilder::new()
        .input("x", &[1, 4])
        .node("Tanh", &["x"], name, &[]);
    here.write("model.onnx", model.output(name).to_bytes());
    here.write_array("data.npy", &[100, 4], &uniform(1, 400, -2.0..2.0));
    here.text("keyparams -m model.onnx -c data.npy -o params.json");
    assert!(
        !here
            .text("inspect model_calibrated.onnx --html page.html")
            .contains('\u{1b}')
    );
    let page = String::from_utf8(here.read("page.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && page.contains("tanh(x)"));
    assert_eq!(page.matches("<polyline").count(), 3);
    for absent in ["<script", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(absent), "{absent}");
    }
}
