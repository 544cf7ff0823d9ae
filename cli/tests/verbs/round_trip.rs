//! What the verbs give for good input.

use serde_json::json;

use crate::scene::{PICTURE, VALUES, assert_near_clear, beside_scene, input, uniform};

/// An ordinary input, and one that `encrypt` accepts but that overdrives the convolution.
fn ordinary_and_odd() -> Vec<f32> {
    [input(), uniform(5, VALUES, -1.2..2.2)].concat()
}

#[test]
fn the_five_verbs_give_the_clear_result() {
    let here = beside_scene("five-verbs");
    let printed = here.text("decrypt -k ../scene/KEY -i ../scene/output.enc -o output");
    let (shape, values) = here.read_array("output.npy");
    assert_eq!(shape, [1, 3]);
    assert_near_clear(&values, &input());

    let best = (0..3).max_by(|&a, &b| values[a].total_cmp(&values[b]));
    let label = ["cat", "dog", "owl"][best.unwrap()];
    assert!(printed.trim_start().starts_with(label), "{printed}");
}

#[test]
fn a_flagged_item_withholds_its_batch_unless_asked() {
    let here = beside_scene("flagged");
    here.write_array("two.npy", &[2, 3, 8, 8], &ordinary_and_odd());
    here.text("encrypt -k ../scene/KEY -i two.npy -o two.enc");
    let report = here.json(
        "inference -m ../scene/unit_calibrated.onnx -k ../scene/KEY.pub -i two.enc -o out.enc",
    );
    assert_eq!(report["count"], 2);
    assert!(report["load_seconds"].is_f64() && report["evaluate_seconds"].is_f64());

    let decrypt = "decrypt -k ../scene/KEY -i out.enc -o out.npy";
    let refusal = here.run(decrypt);
    assert_eq!(refusal.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("unlike the calibration data"));
    assert!(refusal.stdout.is_empty() && !here.path("out.npy").exists());

    let report = here.json(&format!("{decrypt} --unreliable"));
    assert_eq!(report["flagged"], json!([1]));
    let (shape, values) = here.read_array("out.npy");
    assert_eq!(shape, [2, 3]);
    assert_eq!(report["results"][0]["values"], json!(values[..3]));
    assert_near_clear(&values[..3], &input());
}

#[test]
fn simulation_writes_every_row_and_lists_the_flagged() {
    let here = beside_scene("simulate");
    here.write_array("two.npy", &[2, VALUES], &ordinary_and_odd());
    let report = here.json("simulate -m ../scene/unit_calibrated.onnx -i two.npy -o out.npy");
    assert_eq!(report["flagged"], json!([1]));
    let (shape, values) = here.read_array("out.npy");
    assert_eq!(shape, [2, 3]);
    assert_near_clear(&values[..3], &input());
}

#[test]
fn one_key_serves_another_model_under_the_long_option_names() {
    let here = beside_scene("another-model");
    let row: Vec<String> = input().iter().map(|x| (255.0 * x).to_string()).collect();
    here.write("row.csv", row.join(","));
    let key = "--key-path ../scene/KEY --key-params-path ../scene/bytes.json";
    here.text(&format!(
        "encrypt {key} --plaintext-input-path row.csv --ciphertext-output-path in.enc"
    ));
    here.text(
        "inference --model-path ../scene/bytes_calibrated.onnx --key-path ../scene/KEY.pub \
         --ciphertext-input-path in.enc --ciphertext-output-path out.enc",
    );
    let printed = here.text(&format!(
        "decrypt {key} --ciphertext-input-path out.enc --plaintext-output-path out.npy"
    ));
    assert!(printed.contains("], largest at index 1"), "{printed}");
    assert_near_clear(&here.read_array("out.npy").1, &input());
}

#[test]
fn a_folder_is_a_batch_in_the_order_of_its_names() {
    let here = beside_scene("folder");
    std::fs::create_dir_all(here.path("data/b")).unwrap();
    here.write("data/b/photo.png", PICTURE);
    here.write("data/.DS_Store", [0]);
    here.write_array("data/a.npy", &[3, 8, 8], &input());
    here.text("simulate -m ../scene/unit_calibrated.onnx -i data -o out.npy");
    let (shape, values) = here.read_array("out.npy");
    assert_eq!(shape, [2, 3]);
    assert_near_clear(&values[..3], &input());
}

#[test]
fn the_options_of_keyparams_reach_the_key_parameters() {
    let here = beside_scene("options");
    here.write("labels.txt", "red fox\r\nsea lion\r\nowl\r\n");
    here.text(
        "keyparams --model-path ../scene/unit.onnx --calibration-data-path ../scene/unit.npy \
         --key-params-path p.json --calibrated-model-path m.onnx --labels labels.txt \
         --scale 1/128 --mean 0,0.01,0.02 --std 2",
    );
    let params: serde_json::Value = serde_json::from_slice(&here.read("p.json")).unwrap();
    let picture = json!({ "scale": 0.0078125, "mean": [0.0, 0.01, 0.02], "std": [2.0] });
    assert_eq!(params["input"]["picture"], picture);
    assert_eq!(params["output"]["labels"][1], "sea lion");
    assert!(here.path("m.onnx").exists());
}

#[cfg(unix)]
#[test]
fn only_its_owner_may_read_the_secret_key() {
    use std::os::unix::fs::PermissionsExt;

    let key = beside_scene("mode").path("../scene/KEY");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
