//! The examples of `docs/rest.md`, run as they are written but for the port.

use std::path::Path;
use std::{env, fs};

use crate::process::{Server, command, install_models};
use crate::sandbox::Sandbox;
use crate::scene::{PICTURE, beside_scene};

const MANUAL: &str = include_str!("../../../docs/rest.md");

/// Runs the manual's example in `language`, with the binary under test first on the path.
fn run_example(here: &Sandbox, server: &Server, language: &str, interpreter: &[&str]) {
    let (_, rest) = MANUAL.split_once(&format!("```{language}\n")).unwrap();
    let (example, _) = rest.split_once("```").unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_blindsight"))
        .parent()
        .unwrap();
    let output = command(here, interpreter[0])
        .args(&interpreter[1..])
        .args(["-c", &example.replace("127.0.0.1:8080", &server.address)])
        .env(
            "PATH",
            format!("{}:{}", binaries.display(), env::var("PATH").unwrap()),
        )
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn curl_and_a_stock_client_get_what_the_command_line_computes() {
    let here = beside_scene("manual");
    install_models(&here, &[("unit", "resnet20")]);
    here.write("photo.png", PICTURE);
    let server = Server::start(&here);
    here.text("simulate -m models/resnet20_calibrated.onnx -i photo.png -o simulated.npy");
    let assert_right = || {
        let (got, expected) = (
            here.read_array("output.npy"),
            here.read_array("simulated.npy"),
        );
        assert_eq!(got.0, expected.0);
        let is_near = |(got, expected): (&f64, &f64)| (got - expected).abs() < 0.1;
        assert!(
            got.1.iter().zip(&expected.1).all(is_near),
            "{got:?} for {expected:?}"
        );
    };

    run_example(&here, &server, "sh", &["sh", "-e"]);
    assert_right();

    let Ok(python) = env::var("BLINDSIGHT_PYTHON") else {
        return eprintln!("skipped the stock client: `cargo xtask test` installs it");
    };
    fs::remove_file(here.path("output.enc")).unwrap();
    run_example(&here, &server, "python", &[&python]);
    here.text("decrypt -k KEY -i output.enc -o output.npy");
    assert_right();
}
