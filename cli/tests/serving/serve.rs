//! What `serve` serves, and what keeps it from starting.

use std::fs;
use std::path::Path;

use base64::prelude::*;
use blindsight_shared::envelope::{Envelope, Kind};
use serde_json::{Value, json};

use crate::process::{Server, blindsight, command, install_models};
use crate::sandbox::Sandbox;
use crate::scene::beside_scene;

/// The status and the body that `curl` gets with these arguments.
pub fn curl(here: &Sandbox, server: &Server, path: &str, arguments: &[&str]) -> (u16, String) {
    let mut curl = command(here, "curl");
    curl.arg(format!("http://{}{path}", server.address));
    let output = curl
        .args(["--write-out", "%{http_code}"])
        .args(arguments)
        .output()
        .unwrap();
    let mut body = String::from_utf8(output.stdout).unwrap();
    (body.split_off(body.len() - 3).parse().unwrap(), body)
}

#[test]
fn with_no_folder_it_serves_the_bundled_model_and_the_page() {
    let here = Sandbox::new("serve-bundled");
    let mut server = Server::with(&here, "--listen 127.0.0.1:0");
    assert_eq!(server.report["models"], json!(["lenet5", "resnet20"]));
    assert!(Path::new(server.report["database"].as_str().unwrap()).starts_with(here.path("")));

    let (status, page) = curl(&here, &server, "/", &["--include"]);
    assert!(status == 200 && page.contains("content-security-policy") && page.contains("<html"));
    for path in ["/v2/models", "/v2/models/resnet20/keyparams"] {
        let (status, body) = curl(&here, &server, path, &[]);
        let body = body.to_lowercase();
        assert_eq!(status, 200);
        assert!(
            ["conv", "relu", "layer", "depth"]
                .iter()
                .all(|word| !body.contains(word))
        );
    }
    assert!(server.stop("INT").success());
}

#[test]
fn a_folder_gives_its_calibrated_models_and_nothing_else() {
    let here = beside_scene("serve-folder");
    install_models(&here, &[("unit", "unit")]);
    let source = here.read("../scene/unit.onnx");
    here.write(
        "models/my net.onnx",
        here.read("../scene/bytes_calibrated.onnx"),
    );
    for name in [
        "unit.onnx",
        "raw.onnx",
        "._unit_calibrated.onnx",
        "notes.txt",
    ] {
        here.write(&format!("models/{name}"), &source);
    }
    let server = Server::start(&here);
    assert_eq!(server.report["models"], json!(["my net", "unit"]));
    assert!(
        server.next_event("not served")["path"]
            .as_str()
            .unwrap()
            .contains("raw.onnx")
    );
    assert_eq!(
        curl(&here, &server, "/v2/models/my%20net/ready", &[]).0,
        200
    );

    fs::create_dir(here.path("empty")).unwrap();
    let free = "--listen 127.0.0.1:0";
    for (options, cause) in [
        (
            format!("models --listen {}", server.address),
            "cannot listen on",
        ),
        (
            format!("models {free} --data data"),
            "another server is using it",
        ),
        (
            format!("models {free} --allow-origin example.org"),
            "not an origin",
        ),
        (
            "models --listen 0.0.0.0:0".into(),
            "blindsight token create",
        ),
        (format!("models {free} --memory 100"), "raise --memory"),
        (
            format!("models {free} --tls-cert a.pem --tls-key b.pem"),
            "cannot use a.pem",
        ),
        (
            format!("models {free} --database postgres://127.0.0.1:1"),
            "also give the --store",
        ),
        (format!("models {free} --store gs://bucket"), "s3://BUCKET"),
        (format!("empty {free}"), "no model to serve"),
        (format!("nowhere {free}"), "nowhere"),
    ] {
        let output = blindsight(&here, &format!("serve {options}"))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_sound_envelope_around_junk_is_the_clients_fault() {
    let here = beside_scene("serve-junk");
    install_models(&here, &[("unit", "unit")]);
    let server = Server::start(&here);
    let input = here.read("../scene/input.enc");
    let Envelope {
        header, payload, ..
    } = Envelope::open(&input, Kind::Input).unwrap();

    let profile = json!({ "profile": header.profile }).to_string();
    let (_, created) = curl(&here, &server, "/v2/keys", &["--json", &profile]);
    let created: Value = serde_json::from_str(&created).unwrap();
    let token = format!("Key-Set-Token: {}", created["token"].as_str().unwrap());
    let upload = |file| {
        curl(
            &here,
            &server,
            "/v2/keys/parts",
            &["-H", &token, "-T", file],
        )
    };
    let (status, refusal) = upload("../scene/KEY");
    assert!(
        status == 400 && refusal.contains("the secret key"),
        "{refusal}"
    );
    assert_eq!(upload("../scene/KEY.pub").0, 200);

    let data = [BASE64_STANDARD.encode(header.seal(0, &vec![0xff; payload.len()]))];
    let tensor = json!({"name": "input", "datatype": "BYTES", "shape": [1], "data": data});
    here.write("junk.json", json!({ "inputs": [tensor] }).to_string());
    let arguments = ["-H", &token, "--json", "@junk.json"];
    let (status, refusal) = curl(&here, &server, "/v2/models/unit/infer", &arguments);
    assert!(
        status == 422 && refusal.contains("well-formed ciphertexts"),
        "{refusal}"
    );
}
