//! A server as an operator runs it: with tokens, TLS and a separate worker, and on a small disk.

use std::fs;

use serde_json::{Value, json};

use crate::predict::{finish, right_report};
use crate::process::{Server, blindsight, command, install_models};
use crate::sandbox::Sandbox;
use crate::scene::{VALUES, beside_scene, input};
use crate::serve::curl;

/// Runs a verb that must end with this status, and gives what it printed on both streams.
#[track_caller]
fn run(here: &Sandbox, line: &str, status: i32) -> (String, String) {
    finish(blindsight(here, line).spawn().unwrap(), status)
}

#[test]
fn a_client_with_a_token_is_served_over_tls_by_a_separate_worker() {
    let here = beside_scene("deployed");
    install_models(&here, &[("unit", "unit")]);
    here.write_array("in.npy", &[VALUES], &input());
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
        -keyout key.pem -out cert.pem";
    finish(
        command(&here, "openssl")
            .args(certify.split(' '))
            .spawn()
            .unwrap(),
        0,
    );
    let (token, _) = run(&here, "token create clinic --data data", 0);
    here.write("clinic.token", format!("\u{feff}{}\r\n", token.trim()));

    let options = "--no-worker --listen 127.0.0.1:0 --tls-cert cert.pem --tls-key key.pem";
    let server = Server::with(&here, &format!("models --data data {options}"));
    let predict = format!(
        "predict --server {} in.npy",
        server.report["url"].as_str().unwrap()
    );
    assert!(run(&here, &predict, 1).1.contains("certificate"));
    let predict = format!("{predict} --ca-cert cert.pem");
    assert!(run(&here, &predict, 1).1.contains("needs an API token"));

    let predict_with_file = format!("{predict} --token-file clinic.token --json");
    let waiting = blindsight(&here, &predict_with_file).spawn().unwrap();
    let submission = std::iter::repeat_with(|| server.next_event("request"))
        .find(|request| request["status"] == 202)
        .unwrap();
    let mut worker = Server::spawn(blindsight(&here, "worker models --data data"));
    right_report(waiting);
    let request_id = &submission["span"]["request_id"];
    assert!(request_id.is_string());
    assert_eq!(
        worker.next_event("job succeeded")["span"]["request_id"],
        *request_id
    );
    assert!(worker.stop("TERM").success());

    assert_eq!(
        run(&here, "token list --data data", 0).0,
        "clinic: 1 key set\n"
    );
    run(&here, "token --data data revoke clinic", 0);
    let mut revoked = blindsight(&here, &predict);
    let revoked = revoked.env("BLINDSIGHT_TOKEN", token).spawn().unwrap();
    assert!(finish(revoked, 1).1.contains("revoked"));
}

#[test]
fn a_password_is_never_printed() {
    let here = Sandbox::new("deployed-password");
    for address in [
        "postgres://me:hunter2@127.0.0.1:1/x",
        "mysql://me:hunter2@127.0.0.1:1/x",
    ] {
        for (line, status) in [("token list", 1), ("token --help", 0)] {
            let mut verb = blindsight(&here, line);
            let verb = verb.env("BLINDSIGHT_DATABASE", address).spawn().unwrap();
            let (stdout, stderr) = finish(verb, status);
            let printed = stdout + &stderr;
            assert!(
                printed.contains("postgres://") && !printed.contains("hunter2"),
                "{printed}"
            );
        }
    }
}

#[test]
fn a_full_disk_gives_503_until_there_is_room() {
    let here = beside_scene("deployed-disk");
    install_models(&here, &[("unit", "unit")]);
    fs::create_dir(here.path("disk")).unwrap();
    // A small file system that only this command sees.
    let on_small_disk = |program: &str| {
        let script = "mount -t tmpfs -o size=8m none disk && exec \"$0\" \"$@\"";
        let mut unshare = command(&here, "unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", script, program]);
        unshare
    };
    if !on_small_disk("true")
        .status()
        .is_ok_and(|status| status.success())
    {
        return eprintln!("skipped: this system does not let a user mount a file system");
    }
    let mut serve = on_small_disk(env!("CARGO_BIN_EXE_blindsight"));
    serve.args("serve models --data disk --listen 127.0.0.1:0".split(' '));
    let server = Server::spawn(serve);
    let (_, model) = curl(&here, &server, "/v2/models/unit", &[]);
    let model: Value = serde_json::from_str(&model).unwrap();
    let profile = json!({"profile": model["parameters"]["profile"]}).to_string();
    let create = || curl(&here, &server, "/v2/keys", &["--json", &profile]);
    let created: Value = serde_json::from_str(&create().1).unwrap();
    let token = format!("Key-Set-Token: {}", created["token"].as_str().unwrap());

    let ballast = format!("/proc/{}/cwd/disk/ballast", server.process_id());
    fs::write(&ballast, vec![1; 8 << 20]).unwrap_err();
    assert_eq!(create().0, 503);
    let upload = ["-H", &token, "-T", "../scene/KEY.pub"];
    assert_eq!(curl(&here, &server, "/v2/keys/parts", &upload).0, 503);
    assert_eq!(curl(&here, &server, "/v2/health/live", &[]).0, 200);

    fs::remove_file(ballast).unwrap();
    assert_eq!(create().0, 201);
    assert_eq!(curl(&here, &server, "/v2/keys", &["-H", &token]).0, 200);
}
