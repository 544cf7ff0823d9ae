//! The bundled ResNet-20.

use crate::sandbox::Sandbox;

#[test]
fn the_demo_gives_the_clear_models_probabilities() {
    let report = Sandbox::new("demo").json("demo");
    let (result, clear) = (&report["result"], &report["clear"]);
    assert_eq!(result["top"][0]["label"], clear["top"][0]["label"]);
    for class in 0..10 {
        let [ours, theirs] = [result, clear].map(|of| of["values"][class].as_f64().unwrap());
        assert!((ours - theirs).abs() < 0.1, "{ours} for {theirs}");
    }
}

#[test]
fn the_demo_refuses_what_is_no_picture() {
    let here = Sandbox::new("demo-of-text");
    here.write("notes.png", "some text");
    here.refuses("demo notes.png", "notes.png: this is not a PNG");
}
