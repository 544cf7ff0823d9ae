//! Keys and ciphertexts that are damaged or misplaced, and files that must not be overwritten.

use blindsight_client::Key;
use blindsight_shared::KeyParams;

use crate::scene::beside_scene;

fn inference(key: &str, input: &str) -> String {
    format!("inference -m ../scene/unit_calibrated.onnx -k {key} -i {input} -o out.enc")
}

fn decrypt(key: &str, input: &str) -> String {
    format!("decrypt -k {key} -i {input} -o out.npy")
}

const SECRET: &str = "../scene/KEY";
const PUBLIC: &str = "../scene/KEY.pub";
const INPUT: &str = "../scene/input.enc";
const OUTPUT: &str = "../scene/output.enc";

#[test]
fn another_keys_files_are_named_as_such() {
    let here = beside_scene("another-key");
    let params = KeyParams::from_json(&here.read("../scene/unit.json")).unwrap();
    let other = Key::generate(params).unwrap();
    here.write("OTHER", other.to_bytes());
    // The first part is enough, since headers are compared before anything heavy is read.
    here.write("OTHER.pub", other.evaluation_part(0));

    here.refuses(&inference("OTHER.pub", INPUT), "another key");
    here.refuses(&decrypt("OTHER", OUTPUT), "another key");
    here.refuses(&(decrypt("OTHER", OUTPUT) + " --unreliable"), "another key");
}

#[test]
fn another_models_files_are_named_as_such() {
    let here = beside_scene("another-models-files");
    let line = inference(PUBLIC, INPUT).replace("unit_", "bytes_");
    here.refuses(&line, "another model");
    let line = decrypt(SECRET, OUTPUT) + " -p ../scene/bytes.json";
    here.refuses(&line, "another model");
}

#[test]
fn files_of_another_kind_are_named_as_such() {
    let here = beside_scene("another-kind");
    for (line, cause) in [
        (inference(SECRET, INPUT), "this is the secret key"),
        (inference(PUBLIC, OUTPUT), "this is an encrypted result"),
        (inference(PUBLIC, "../scene/input.npy"), "not an encrypted"),
        (decrypt(PUBLIC, OUTPUT), "this is an evaluation key"),
        (decrypt(SECRET, PUBLIC), "this is an evaluation key"),
        (format!("keygen -i {SECRET} -o KEY"), "not Blindsight key"),
    ] {
        here.refuses(&line, cause);
    }
}

#[test]
fn truncated_and_altered_files_are_named_as_such() {
    let here = beside_scene("damaged");
    for (file, line) in [
        (PUBLIC, inference("damaged", INPUT)),
        (INPUT, inference(PUBLIC, "damaged")),
        (SECRET, decrypt("damaged", OUTPUT)),
        (OUTPUT, decrypt(SECRET, "damaged")),
    ] {
        let mut bytes = here.read(file);
        let middle = bytes.len() / 2;
        here.write("damaged", &bytes[..middle]);
        here.refuses(&line, "damaged: the file is truncated");
        bytes[middle] ^= 1;
        here.write("damaged", &bytes);
        here.refuses(&line, "damaged: the file was altered");
    }
}

#[test]
fn keygen_overwrites_nothing() {
    let here = beside_scene("keygen");
    here.write("A", "precious");
    here.write("B.pub", "precious");
    here.refuses("keygen -i ../scene/unit.json -o A", "A: this exists");
    here.refuses("keygen -i ../scene/unit.json -o B", "B.pub: this exists");
}

#[test]
fn no_verb_overwrites_a_key() {
    let here = beside_scene("overwrite-key");
    here.write("COPY", here.read(SECRET));
    for verb in [
        "keyparams -m ../scene/unit.onnx -c ../scene/unit.npy".to_owned(),
        format!("encrypt -k {SECRET} -i ../scene/input.npy"),
        format!("inference -m ../scene/unit_calibrated.onnx -k {PUBLIC} -i {INPUT}"),
        format!("decrypt -k {SECRET} -i {OUTPUT}"),
        "simulate -m ../scene/unit_calibrated.onnx -i ../scene/input.npy".to_owned(),
    ] {
        here.refuses(&format!("{verb} -o COPY"), "a secret key, which is never");
    }
}

#[test]
fn an_output_replaces_only_an_older_output() {
    let here = beside_scene("overwrite-input");
    here.write("x.npy", here.read("../scene/input.npy"));
    let encrypt = |output: &str| format!("encrypt -k {SECRET} -i x.npy -o {output}");
    here.refuses(&encrypt("./x.npy"), "also an input");
    here.refuses(&encrypt("."), "a folder");
    here.refuses(&encrypt("absent/"), "a folder");
    here.refuses(
        &encrypt("x.npy").replace("-i x.npy", "-i ."),
        "also an input",
    );
    here.refuses(&encrypt("absent/x.enc"), "cannot find its folder");

    here.text(&encrypt("x.enc"));
    let first = here.read("x.enc");
    here.text(&encrypt("x.enc"));
    assert!(here.read("x.enc") != first, "encryption is randomised");
}

#[cfg(unix)]
#[test]
fn an_interrupted_write_leaves_nothing_behind() {
    use std::process::{Command, Stdio};

    let here = beside_scene("interrupted");
    let many = crate::scene::input().repeat(20_000);
    here.write_array("many.npy", &[20_000, 3, 8, 8], &many);
    let before = here.listing();
    let mut command = here.command(&format!("encrypt -k {SECRET} -i many.npy -o many.enc"));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let has_begun = |name| {
        let length = here.path("").join(&name).metadata().map(|file| file.len());
        !before.contains_key(&name) && length.is_ok_and(|length| length > 0)
    };
    while !here.listing().into_keys().any(has_begun) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -INT {}", child.id())]);
    assert!(kill.status().unwrap().success());
    let message = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(message, "error: interrupted; nothing was written\n");
    assert_eq!(here.listing(), before);
}
