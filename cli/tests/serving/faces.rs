//! `models add face` and `verify`, on generated networks and drawn faces, and on the real ones.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::process::{Server, command};
use crate::sandbox::Sandbox;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A sandbox with the files of `tests/faces`.
fn drawn(name: &str) -> Option<Sandbox> {
    let Ok(python) = env::var("BLINDSIGHT_PYTHON") else {
        eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
        return None;
    };
    let here = Sandbox::new(name);
    let mut script = command(&here, &python);
    script
        .current_dir(root())
        .args(["-m", "tests.faces"])
        .arg(here.path(""));
    assert!(script.status().unwrap().success());
    Some(here)
}

#[track_caller]
fn assert_verdict(report: &Value, is_match: bool, similarity: f64) {
    assert_eq!(report["match"], is_match, "{}", report["similarity"]);
    let found = report["similarity"].as_f64().unwrap();
    assert!(
        (found - similarity).abs() < 0.05,
        "{found}, not {similarity}"
    );
}

#[test]
fn both_models_tell_drawn_faces_apart_here_and_on_a_server() {
    let Some(here) = drawn("faces") else { return };
    let added = here.json("models add face --from source --to models");
    assert_eq!(added["calibration_faces"], 129);
    assert_eq!(added["models"][0]["split"]["private_activations"], 0);
    assert_eq!(added["models"][1]["name"], "face-whole");
    let expected: Value = serde_json::from_slice(&here.read("expected.json")).unwrap();
    let other = expected["other"].as_f64().unwrap();

    let verify = |rest: &str| here.json(&format!("verify first.png {rest} --models models"));
    assert_verdict(&verify("phone.jpg"), true, 1.0);
    assert_verdict(&verify("two.png --second-at 250,80"), true, 1.0);
    assert_verdict(&verify("two.png --second-at 0,0"), false, other);
    assert_verdict(&verify("other.png --whole"), false, other);
    let text = here.text("verify first.png same.png --models models");
    assert!(
        text.starts_with("Same person: the similarity is 0.9"),
        "{text}"
    );

    fs::remove_file(here.path("models/face-whole_calibrated.onnx")).unwrap();
    let server = Server::start(&here);
    let remote = format!("--server http://{} --keys keys", server.address);
    here.refuses(
        &format!("verify first.png nobody.png {remote}"),
        "nobody.png: no face was found",
    );
    assert_verdict(
        &here.json(&format!("verify first.png other.png {remote}")),
        false,
        other,
    );
}

#[test]
fn the_fast_model_needs_no_photos_and_bad_files_get_their_cause() {
    let Some(here) = drawn("faces-bad") else {
        return;
    };
    let verify = |photos: &str| format!("verify {photos} --models models");
    here.refuses(
        &verify("first.png same.png"),
        "run `blindsight models add face --from DIR`",
    );
    here.refuses(
        "models add face --from . --to models",
        "there is no mobilefacenet.onnx here",
    );
    fs::create_dir(here.path("few")).unwrap();
    for name in ["two.png", "nobody.png"] {
        here.write(&format!("few/{name}"), here.read(name));
    }
    here.refuses(
        "models add face --from source -c few --to models",
        "but this folder shows 2",
    );

    fs::remove_dir_all(here.path("source/calibration")).unwrap();
    let text = here.text("models add face --from source --to models");
    assert!(text.contains("`face-whole` needs photos"), "{text}");
    assert_verdict(&here.json(&verify("first.png sideways.png")), true, 1.0);
    here.refuses(
        &verify("first.png same.png --whole"),
        "--calibration PHOTOS",
    );
    here.refuses(
        &verify("small.png first.png"),
        "small.png: the face is too small",
    );
    here.refuses(
        &verify("first.png expected.json"),
        "not a PNG, JPEG or WebP",
    );
    let several = here.refuses(
        &verify("first.png two.png"),
        "two.png: this photo shows 2 faces",
    );
    assert_eq!(several.matches("--second-at ").count(), 2, "{several}");
}

#[test]
fn mobilefacenet_tells_real_people_apart() {
    let shared = root().join("../shared");
    if !shared.join("models/face").exists() {
        return eprintln!("skipped: {} is absent", shared.display());
    }
    let here = Sandbox::new("faces-real");
    let files = ["mobilefacenet.onnx", "yunet_n_320_320.onnx"].map(|name| ("models/face", name));
    let photos = [
        "Colin_Powell_0001.jpg",
        "Colin_Powell_0002.jpg",
        "Hugo_Chavez_0001.jpg",
    ];
    for (folder, name) in files
        .into_iter()
        .chain(photos.map(|name| ("data/lfw/unaligned", name)))
    {
        here.write(name, fs::read(shared.join(folder).join(name)).unwrap());
    }
    here.text("models add face --from . --to models");
    let verify = |other| here.json(&format!("verify {} {other} --models models", photos[0]));
    assert_eq!(
        [&verify(photos[1])["match"], &verify(photos[2])["match"]],
        [true, false]
    );
}
