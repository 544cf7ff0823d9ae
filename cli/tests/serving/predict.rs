//! `predict` against a real server, through all that can happen to either.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Output};
use std::thread;

use serde_json::{Value, json};

use crate::process::{Server, blindsight, install_models, signal};
use crate::sandbox::Sandbox;
use crate::scene::{VALUES, assert_near_clear, beside_scene, input, uniform};

const SUBMISSION: &str = "POST /v2/models/unit/jobs";
const UPLOAD: &str = "PUT /v2/keys/parts";
const REMOVAL: &str = "DELETE /v2/jobs";

fn set_up(name: &str) -> (Sandbox, Server) {
    let here = beside_scene(name);
    install_models(&here, &[("unit", "unit"), ("bytes", "bytes")]);
    here.write_array("in.npy", &[1, 3, 8, 8], &input());
    let server = Server::start(&here);
    (here, server)
}

fn start(here: &Sandbox, address: &str, words: &str) -> Child {
    let line = format!("predict --server http://{address} {words}");
    blindsight(here, &line).spawn().unwrap()
}

#[track_caller]
pub fn finish(child: Child, status: i32) -> (String, String) {
    let Output {
        status: exit,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(exit.code(), Some(status), "{stderr}");
    (stdout, stderr)
}

/// The JSON report of a run on the scene's input, once its values are found right.
#[track_caller]
pub fn right_report(child: Child) -> Value {
    let report: Value = serde_json::from_str(&finish(child, 0).0).unwrap();
    let values: Vec<f64> = serde_json::from_value(report["results"][0]["values"].clone()).unwrap();
    assert_near_clear(&values, &input());
    report
}

/// Those of the evaluation key's parts, without the appendix that only its file has.
fn key_bytes(here: &Sandbox) -> u64 {
    let key = blindsight_client::Key::from_bytes(&here.read("../scene/KEY")).unwrap();
    here.path("../scene/KEY.pub").metadata().unwrap().len() - key.evaluation_appendix().len() as u64
}

#[test]
fn a_key_is_made_and_sent_once_and_no_request_depends_on_the_result() {
    let (here, server) = set_up("predict");
    let predict = |words| start(&here, &server.address, words);
    let first = right_report(predict("--model unit in.npy --json"));
    assert_eq!(first["uploaded_key_bytes"], key_bytes(&here));
    let key = Path::new(first["secret_key"].as_str().unwrap());
    assert!(key.starts_with(here.path("")));
    for file in key.parent().unwrap().read_dir().unwrap() {
        let file = file.unwrap().metadata().unwrap();
        assert!(file.len() == 0 || file.permissions().mode() & 0o777 == 0o600);
    }
    server.requests_until(REMOVAL);

    // A flagged result and an ordinary one: the same requests, but for the number of polls.
    let requests = || {
        let requests = server.requests_until(REMOVAL);
        let job = requests.last().unwrap().trim_start_matches("DELETE ");
        let mut requests: Vec<_> = requests
            .iter()
            .map(|line| line.replace(job, "job"))
            .collect();
        requests.dedup();
        requests
    };
    here.write_array("odd.npy", &[VALUES], &uniform(5, VALUES, -1.2..2.2));
    let (stdout, stderr) = finish(predict("--model unit odd.npy"), 3);
    assert_eq!(stdout, "odd.npy: no reliable answer\n");
    assert!(stderr.contains("unlike the calibration data"));
    let when_flagged = requests();
    let label = first["results"][0]["top"][0]["label"].as_str().unwrap();
    assert!(
        finish(predict("--model unit in.npy"), 0)
            .0
            .starts_with(&format!("in.npy: {label}, "))
    );
    assert_eq!(requests(), when_flagged);

    // Another model, a batch and a second file: the same key, and none of it sent again.
    let bytes: Vec<f32> = input().iter().map(|value| 255.0 * value).collect();
    here.write_array("one.npy", &[VALUES], &bytes);
    here.write_array("two.npy", &[2, VALUES], &bytes.repeat(2));
    let later = right_report(predict("--model bytes two.npy one.npy --json"));
    assert_eq!(
        (&later["uploaded_key_bytes"], &later["secret_key"]),
        (&json!(0), &first["secret_key"])
    );
    let names = later["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["input"]);
    assert_eq!(
        names.collect::<Vec<_>>(),
        ["two.npy[0]", "two.npy[1]", "one.npy"]
    );
    server.requests_until(REMOVAL);

    // Ctrl-C cancels the job on the server.
    here.write_array("many.npy", &[40, VALUES], &input().repeat(40));
    let interrupted = predict("--model unit many.npy");
    server.requests_until(SUBMISSION);
    server.requests_until("GET /v2/jobs");
    signal(&interrupted, "INT");
    assert!(finish(interrupted, 1).1.contains("cancelled"));
    server.next_event("job cancelled");
}

#[test]
fn it_comes_through_cut_uploads_restarts_and_a_lost_key_set() {
    let (here, mut server) = set_up("predict-faults");
    let address = server.address.clone();
    let predict = || start(&here, &address, "--model unit in.npy --json --patience 300");

    // The client is killed in mid-upload, and then the server, which also restarts in mid-job.
    let mut killed = predict();
    server.requests_until(UPLOAD);
    killed.kill().unwrap();
    killed.wait().unwrap();
    let resumed = predict();
    server.requests_until("GET /v2/keys");
    server.requests_until(UPLOAD);
    server.stop("KILL");
    server.restart(&here);
    server.requests_until(SUBMISSION);
    assert!(server.stop("TERM").success());
    server.restart(&here);
    let resumed = right_report(resumed);
    assert!(resumed["uploaded_key_bytes"].as_u64().unwrap() < key_bytes(&here));

    // The server loses everything in mid-job.
    server.requests_until(REMOVAL);
    here.write_array("few.npy", &[4, VALUES], &input().repeat(4));
    let recovered = start(
        &here,
        &address,
        "--model unit few.npy --json --patience 300",
    );
    server.requests_until(SUBMISSION);
    server.stop("KILL");
    fs::remove_dir_all(here.path("data")).unwrap();
    server.restart(&here);
    let recovered = right_report(recovered);
    assert_eq!(recovered["uploaded_key_bytes"], key_bytes(&here));
    assert_eq!(recovered["secret_key"], resumed["secret_key"]);
}

#[test]
fn what_cannot_work_is_said_before_a_key_is_sent() {
    let here = beside_scene("predict-refusals");
    install_models(&here, &[("unit", "unit"), ("bytes", "bytes")]);
    here.write_array("in.npy", &[VALUES], &input());
    here.write_array("large.npy", &[VALUES], &[200.0; VALUES]);
    here.write("photo.jpg", b"\0\x01 no picture");
    let mut server = Server::with(&here, "models --listen 127.0.0.1:0 --max-key-sets 0");
    let address = server.address.clone();
    let refuses = |address: &str, words: &str, cause: &str| {
        let (stdout, stderr) = finish(start(&here, address, &format!("--keys keys {words}")), 1);
        assert!(
            stdout.is_empty() && stderr.contains(cause),
            "{words}: {stderr}"
        );
    };

    refuses(&address, "in.npy", "--model: bytes, unit");
    refuses(&address, "--model other in.npy", "it has: bytes, unit");
    for file in ["large.npy", "photo.jpg", "absent.png"] {
        refuses(&address, &format!("--model unit in.npy {file}"), file);
    }
    assert!(!here.path("keys").exists());
    refuses(&address, "--model unit in.npy", "the server is full");

    let other = Server::with(&here, "models --listen 127.0.0.1:0 --max-key-sets 0");
    refuses(&other.address, "--model unit in.npy", "the server is full");
    let keys = walkdir::WalkDir::new(here.path("keys"))
        .into_iter()
        .map(Result::unwrap);
    let keys = keys.filter(|entry| entry.file_name() == "secret.key");
    let keys: Vec<_> = keys.map(|key| fs::read(key.path()).unwrap()).collect();
    assert!(keys.len() == 2 && keys[0] != keys[1]);

    server.stop("TERM");
    refuses(&address, "--model unit in.npy", "cannot reach");
}

#[test]
fn another_kind_of_server_is_named_and_cannot_steer_the_terminal() {
    let here = Sandbox::new("predict-foreign");
    for (status, body, cause) in [
        (200, "<html>", "does not answer as a Blindsight server"),
        (302, "", "302 Found"),
        (404, r#"{"error": "Not Found"}"#, "no list of models"),
        (403, r#"{"error": "go\u001b[2Jaway"}"#, "go [2Jaway"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let answer = format!(
            "HTTP/1.1 {status} X\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        thread::spawn(move || {
            let (mut connection, _) = listener.accept().unwrap();
            assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
            connection.write_all(answer.as_bytes()).unwrap();
        });
        let (_, stderr) = finish(start(&here, &address, "in.npy"), 1);
        assert!(stderr.contains(cause), "{stderr}");
    }
}
