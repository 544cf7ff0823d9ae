//! Models, calibration data and options that `keyparams` refuses.

use blindsight_onnx::ModelBuilder;

use crate::sandbox::Sandbox;
use crate::scene::{VALUES, beside_scene, network, uniform};

const KEYPARAMS: &str = "keyparams -m model.onnx -c data.npy -o params.json";

fn with_model_and_data(name: &str) -> (Sandbox, Vec<f32>) {
    let (here, data) = (Sandbox::new(name), uniform(7, 200 * VALUES, 0.0..1.0));
    here.write("model.onnx", network(1.0));
    here.write_array("data.npy", &[200, 3, 8, 8], &data);
    (here, data)
}

#[test]
fn unsupported_nodes_are_listed_together() {
    let (here, _) = with_model_and_data("unsupported");
    let model = ModelBuilder::new()
        .input("x", &[1, 3, 8, 8])
        .node("Hardmax", &["x"], "winner", &[])
        .node("NonZero", &["winner"], "places", &[])
        .output("places");
    here.write("model.onnx", model.to_bytes());
    let message = here.refuses(KEYPARAMS, "model.onnx");
    for word in ["Hardmax", "winner", "NonZero", "places"] {
        assert!(message.contains(word), "{message}");
    }
}

#[test]
fn unfit_calibration_data_are_refused() {
    let (here, mut data) = with_model_and_data("calibration");
    here.write_array("data.npy", &[200, 8, 8, 3], &data);
    here.refuses(KEYPARAMS, "channels last (NHWC)");
    here.write_array("data.npy", &[1, 3, 8, 8], &data[..VALUES]);
    here.refuses(KEYPARAMS, "too few");
    data[500] = f32::NAN;
    here.write_array("data.npy", &[200, 3, 8, 8], &data);
    here.refuses(KEYPARAMS, "NaN");
}

#[test]
fn options_must_suit_the_model_and_the_data() {
    let (here, _) = with_model_and_data("bad-options");
    for (options, cause) in [
        ("--scale 1", "values from 0 to 255"),
        ("--scale 1/255 --mean 0.5", "values from -0.5 to 0.5"),
        ("--scale 1/255 --std 1,1", "the std has 2 numbers"),
        ("--labels cat,dog", "2 labels"),
        ("--labels absent.txt", "absent.txt"),
        ("--calibrated-model-path params.json", "choose another name"),
        ("--calibrated-model-path model.onnx", "also an input"),
    ] {
        here.refuses(&format!("{KEYPARAMS} {options}"), cause);
    }
}

#[test]
fn a_model_must_be_calibrated_before_it_runs() {
    let here = beside_scene("uncalibrated");
    for verb in [
        "inference -k ../scene/KEY.pub -i ../scene/input.enc",
        "simulate -i ../scene/input.npy",
    ] {
        here.refuses(&format!("{verb} -m ../scene/unit.onnx -o out"), "keyparams");
    }
}

#[test]
fn an_archive_that_unpacks_without_bound_is_refused() {
    let (here, data) = with_model_and_data("unbounded");
    let array = blindsight_inputs::write_npy(
        &[VALUES],
        &Vec::from_iter(data[..VALUES].iter().map(|&x| x.into())),
    );
    let mut archive = blindsight_inputs::write_npz([("x", array)]);
    // The entry of the central directory has the unpacked size at offset 24.
    let entry = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02");
    archive[entry.unwrap() + 24..][..4].copy_from_slice(&4_000_000_000_u32.to_le_bytes());
    here.write("data.npy", archive);
    here.refuses(KEYPARAMS, "unpacks to 4000000000");
}
