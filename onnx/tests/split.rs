//! Cutting a model in two.

use blindsight_onnx::{Model, ModelBuilder, SplitError};

const EARLY: [f32; 4] = [1.25, -0.75, 0.5, 2.5];
const INNER: [f32; 4] = [-1.5, 0.375, 3.25, 0.125];
const LATE: [f32; 4] = [7.5, -6.25, 5.125, 4.75];

/// A layer, a residual block and a closing layer with the weights that are named `last`.
fn residual(last: &str) -> Model {
    let bytes = ModelBuilder::new()
        .input("x", &[0, 2])
        .floats("early", &[2, 2], &EARLY)
        .floats("inner", &[2, 2], &INNER)
        .floats("late", &[2, 2], &LATE)
        .floats("unused", &[2], &[9.875, 8.625])
        .floats("zeros", &[2], &[0.0; 2])
        .node("Gemm", &["x", "early", "zeros"], "first", &[])
        .node("Relu", &["first"], "features", &[])
        .node("MatMul", &["features", "inner"], "branch", &[])
        .node("Relu", &["branch"], "excess", &[])
        .node("Add", &["features", "excess"], "sum", &[])
        .node("Gemm", &["sum", last, "zeros"], "y", &[])
        .output("y")
        .to_bytes();
    let noted = Model::from_bytes(&bytes)
        .unwrap()
        .with_metadata("note", "trade secret");
    Model::from_bytes(&noted).unwrap()
}

fn holds(model: &Model, needle: &[u8]) -> bool {
    model
        .as_bytes()
        .windows(needle.len())
        .any(|part| part == needle)
}

#[test]
fn the_parts_of_every_cut_compute_the_model() {
    let model = residual("late");
    let cuts: Vec<String> = (model.cuts().unwrap().into_iter().map(|cut| cut.tensor)).collect();
    assert_eq!(cuts, ["first", "features", "sum"]);
    for cut in cuts {
        let split = model.split(&cut).unwrap();
        let seam = split.front.graph().unwrap().run(&[2.0, 1.0]).values;
        assert_eq!(seam, split.front_graph.run_one(&[2.0, 1.0]));
        // features = (3, 1), and sum = (3, 2.25).
        let output = split.back.graph().unwrap().run(&seam).values;
        assert_eq!(output, [34.03125, -8.0625], "{cut}");
    }
}

#[test]
fn the_front_holds_its_own_weights_and_nothing_else() {
    let split = residual("late").split("features").unwrap();
    let has = |weight: &f32| holds(&split.front, &weight.to_le_bytes());
    assert!(EARLY.iter().all(has));
    assert!(!INNER.iter().chain(&LATE).chain(&[9.875, 8.625]).any(has));
    for word in ["inner", "late", "branch", "unused", "trade secret"] {
        assert!(!holds(&split.front, word.as_bytes()), "{word}");
    }
    assert_eq!(
        (split.front.weight_count(), split.back.weight_count()),
        (6, 10)
    );
}

#[test]
fn weights_that_both_parts_use_are_never_published() {
    let error = residual("early").split("features").unwrap_err();
    assert!(matches!(error, SplitError::SharedWeights(name) if name == "early"));
}

#[test]
fn a_bad_cut_is_explained_with_the_good_ones() {
    for (tensor, cause) in [
        ("excess", "\"features\" goes round it"),
        ("nothing", "no tensor \"nothing\""),
        ("early", "no tensor \"early\""),
        ("x", "no tensor \"x\" between"),
        ("y", "no tensor \"y\" between"),
    ] {
        let message = residual("late").split(tensor).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(
            message.ends_with(r#"split at ["first", "features", "sum"]"#),
            "{message}"
        );
    }
}

#[test]
fn an_attachment_survives_metadata_and_changes_no_result() {
    let model = residual("late")
        .with_attachment("readme", b"hello")
        .unwrap();
    let model = Model::from_bytes(&model.with_metadata("note", "")).unwrap();
    assert_eq!(model.attachment("readme"), Some(&b"hello"[..]));
    assert_eq!(model.attachment("other"), None);
    assert_eq!(
        model.graph().unwrap().run(&[2.0, 1.0]).values,
        [34.03125, -8.0625]
    );
}
