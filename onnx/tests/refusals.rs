//! Each kind of bad model gets its own message.

use blindsight_onnx::{Error, Model, ModelBuilder};

fn with_input(shape: &[usize]) -> ModelBuilder {
    ModelBuilder::new().input("x", shape)
}

fn relu(shape: &[usize]) -> ModelBuilder {
    with_input(shape).node("Relu", &["x"], "y", &[])
}

fn refusal(builder: ModelBuilder) -> Error {
    let model = Model::from_bytes(&builder.output("y").to_bytes());
    model.and_then(|model| model.graph()).unwrap_err()
}

#[track_caller]
fn assert_refused(builder: ModelBuilder, expected: &str) {
    let message = refusal(builder).to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn all_unsupported_nodes_are_listed_in_one_error() {
    let error = refusal(
        with_input(&[1, 1, 4, 4])
            .node("Conv", &["x", "x"], "own kernel", &[])
            .node("LSTM", &["own kernel"], "memory", &[])
            .node("Shape", &["memory"], "shape", &[])
            .node("Mod", &["shape", "shape"], "harmless rest", &[])
            .node("Reshape", &["memory", "harmless rest"], "reshaped", &[])
            .node("Mod", &["reshaped", "shape"], "steps", &[])
            .node("Cast", &["x"], "rounded", &[("to", 7.into())])
            .node("Unheard\nOf", &["steps", "rounded"], "y", &[]),
    );
    let Error::Unsupported(nodes) = &error else {
        panic!("{error}")
    };
    let names: Vec<_> = nodes.iter().map(|node| &node.name).collect();
    assert_eq!(names, ["own kernel", "memory", "steps", "rounded", "y"]);
    let message = error.to_string();
    assert!(
        message.contains("\"memory\" (LSTM): control flow"),
        "{message}"
    );
    assert_eq!(message.lines().count(), 1 + nodes.len());
}

#[test]
fn broken_wiring_is_named() {
    let cycle = with_input(&[1]).node("Add", &["x", "y"], "a", &[]);
    assert_refused(cycle.node("Relu", &["a"], "y", &[]), "cycle");
    assert_refused(with_input(&[1]).node("Relu", &["y"], "y", &[]), "cycle");
    assert_refused(with_input(&[1]), "\"y\" is never defined");
    let nameless = ModelBuilder::new().input("", &[1]).output("");
    assert_refused(nameless, "\"\" is never defined");
    assert_refused(
        with_input(&[1]).node("Relu", &["z"], "y", &[]),
        "\"z\" is never defined",
    );
    assert_refused(
        relu(&[1]).node("Abs", &["x"], "y", &[]),
        "\"y\" is defined twice",
    );
}

#[test]
fn the_interface_must_be_fixed_tensors() {
    assert_refused(ModelBuilder::new(), "0 inputs; export it with 1 to 256");
    assert_refused(relu(&[1]).input("x", &[1]), "\"x\" is defined twice");
    assert_refused(relu(&[1 << 24]).input("mask", &[1]), "inputs together");
    assert_refused(relu(&[0, 3, 0]), "axis 2 has no fixed length");
    let constant = with_input(&[1]).node("Sub", &["x", "x"], "y", &[]);
    assert_refused(constant, "does not depend on the input");
}

#[test]
fn opsets_outside_the_known_range_are_refused() {
    assert_refused(
        relu(&[1]).opset(6),
        "opset 6; export it with an opset from 7",
    );
    assert_refused(relu(&[1]).opset(99), "opset 99");
}

#[test]
fn invalid_nodes_are_named_with_the_cause() {
    let with_weights = |shape, values| with_input(&[1, 2]).floats("w", shape, values);
    let apply = |operator, builder: ModelBuilder| builder.node(operator, &["x", "w"], "y", &[]);
    let mismatch = apply("Add", with_weights(&[3], &[1.0; 3]));
    assert_refused(
        mismatch,
        "node \"y\" (Add): the shapes [1, 2] and [3] do not broadcast",
    );
    assert_refused(
        apply("Add", with_weights(&[2], &[1.0; 3])),
        "shape [2] but 3 values",
    );
    assert_refused(apply("Add", with_weights(&[2], &[1.0, f32::NAN])), "NaN");
    assert_refused(apply("MatMul", with_weights(&[2], &[1.0, f32::NAN])), "NaN");
    assert_refused(apply("Div", with_weights(&[2], &[1.0, 0.0])), "infinite");
    let mistyped = with_input(&[1, 2]).node("Softmax", &["x"], "y", &[("axis", "last".into())]);
    assert_refused(mistyped, "axis must have the type Int");
}

#[test]
fn sizes_past_the_limits_are_refused_before_any_work() {
    assert_refused(relu(&[1, 1 << 20, 1 << 20]), "more than 16777216 values");
    assert_refused(relu(&[1; 17]), "more than 16 axes");
    for (operator, operand) in [
        ("Expand", &[1 << 24, 1 << 24, 1, 1][..]),
        ("Tile", &[1 << 24, 1 << 24]),
        ("Pad", &[0, i64::MAX, 0, i64::MAX]),
    ] {
        let builder = with_input(&[2, 2]).integers("operand", operand);
        assert_refused(
            builder.node(operator, &["x", "operand"], "y", &[]),
            "16777216",
        );
    }
    let wide_kernel = with_input(&[1, 1, 1000, 1000])
        .integers("shape", &[1, 1, 500, 500])
        .node("ConstantOfShape", &["shape"], "kernel", &[])
        .node("Conv", &["x", "kernel"], "y", &[]);
    assert_refused(wide_kernel, "multiplications");
    let many = (0..100_000).fold(relu(&[1]), |builder, _| {
        builder.node("Relu", &["x"], "", &[])
    });
    assert_refused(many, "100001 nodes");
}

#[test]
fn other_files_and_every_truncation_are_refused() {
    let bytes = relu(&[1, 2]).output("y").to_bytes();
    let truncations = (0..bytes.len()).map(|len| &bytes[..len]);
    let others: [&[u8]; 3] = [
        b"version https://git-lfs",
        b"PK\x03\x04\x14\0",
        b"<html></html>",
    ];
    for bytes in truncations.chain(others) {
        let error = Model::from_bytes(bytes)
            .and_then(|model| model.graph())
            .unwrap_err();
        assert!(matches!(error, Error::Corrupt(_)), "{error}");
    }
}
