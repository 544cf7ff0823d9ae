//! How many layers operators take, and what is known about those layers.

use blindsight_graph::{Graph, Port, UNBOUNDED};
use blindsight_onnx::{Model, ModelBuilder, operator_reference};

fn with_input(shape: &[usize]) -> ModelBuilder {
    ModelBuilder::new().input("x", shape)
}

fn graph(builder: ModelBuilder) -> Graph {
    let model = Model::from_bytes(&builder.output("y").to_bytes()).unwrap();
    model.graph().unwrap()
}

fn layer_shapes(graph: &Graph) -> Vec<&[usize]> {
    graph.layers.iter().map(|layer| &layer.shape[..]).collect()
}

#[test]
fn a_residual_block_is_two_layers_with_compact_matrices() {
    let kernel: Vec<f32> = (1..=4 * 4 * 9).map(|weight| weight as f32).collect();
    let pads = [("pads", [1; 4].into())];
    let graph = graph(
        with_input(&[0, 4, 20, 30])
            .floats("kernel", &[4, 4, 3, 3], &kernel)
            .floats("s", &[4], &[1.0, 2.0, 3.0, 4.0])
            .node("Conv", &["x", "kernel"], "a", &pads)
            .node("BatchNormalization", &["a", "s", "s", "s", "s"], "b", &[])
            .node("Relu", &["b"], "first", &[])
            .node("Conv", &["first", "kernel"], "c", &pads)
            .node("Add", &["c", "x"], "d", &[])
            .node("Relu", &["d"], "second", &[])
            .node("Sign", &["second"], "unread", &[])
            .node("GlobalAveragePool", &["second"], "e", &[])
            .node("Flatten", &["e"], "y", &[]),
    );
    assert_eq!(graph.input.shape, [1, 4, 20, 30]);
    let [first, second] = &graph.layers[..] else {
        panic!("{graph:?}")
    };
    assert_eq!([&first.name, &second.name], ["first", "second"]);
    assert!(first.function.is_homogeneous() && first.bounds == UNBOUNDED);
    // Along each axis the three border cases have 2 + 3 + 2 taps.
    assert_eq!(first.affine.terms[0].matrix.stored_weights(), 4 * 4 * 7 * 7);
    assert_eq!(
        Vec::from_iter(second.affine.terms.iter().map(|term| term.source)),
        [0, 1]
    );
    assert!(graph.scores.is_none());
}

#[test]
fn softmax_is_a_tree_and_an_exponential() {
    let graph = graph(with_input(&[1, 10]).node("Softmax", &["x"], "y", &[]));
    assert_eq!(
        layer_shapes(&graph),
        [[1, 5], [1, 2], [1, 1], [1, 1], [1, 10]]
    );
    assert_eq!(graph.layers[4].bounds, (f64::NEG_INFINITY, 0.0));

    let scores: Vec<f32> = (0..10).map(|class| (class * class % 7) as f32).collect();
    let outputs = graph.run(&scores);
    let total: f32 = scores.iter().map(|score| score.exp()).sum();
    for (probability, score) in outputs.values.iter().zip(&scores) {
        assert!((probability - score.exp() / total).abs() < 1e-6);
    }
    assert_eq!(outputs.scores, Some(scores));
}

#[test]
fn softmax_of_two_classes_is_one_layer() {
    let graph = graph(with_input(&[1, 2]).node("Softmax", &["x"], "y", &[]));
    assert_eq!(layer_shapes(&graph), [[1, 2]]);
    assert!(graph.scores.is_some());
}

#[test]
fn scores_need_a_closing_softmax_along_the_last_axis() {
    let softmax = |shape| with_input(shape).node("Softmax", &["x"], "p", &[("axis", 1.into())]);
    let has_scores = |shape, last| {
        graph(softmax(shape).node(last, &["p"], "y", &[]))
            .scores
            .is_some()
    };
    assert!(has_scores(&[1, 3, 1, 1], "Flatten"));
    assert!(!has_scores(&[1, 3, 1, 1], "Identity"));
    assert!(!has_scores(&[1, 3, 3], "Identity"));
    assert!(!has_scores(&[1, 3], "Neg"));
}

#[test]
fn a_formula_of_one_tensor_is_one_layer() {
    let graph = graph(
        with_input(&[1, 2])
            .floats("root", &[], &[2f32.sqrt()])
            .floats("one", &[], &[1.0])
            .node("Div", &["x", "root"], "a", &[])
            .node("Erf", &["a"], "b", &[])
            .node("Add", &["b", "one"], "c", &[])
            .node("Mul", &["x", "c"], "d", &[])
            .node("Mul", &["d", "d"], "e", &[])
            .node("Add", &["d", "e"], "y", &[]),
    );
    assert_eq!(layer_shapes(&graph), [[1, 2]]);
    // d = 2 gelu(x), and gelu(1) = 0.841345.
    let d = 2.0 * 0.841_345;
    assert!((graph.run(&[1.0, 0.0]).values[0] - (d + d * d)).abs() < 1e-5);
}

#[test]
fn a_scaled_relu_stays_a_plain_relu() {
    let graph = graph(
        with_input(&[1, 2])
            .floats("three", &[], &[3.0])
            .node("Add", &["x", "three"], "a", &[])
            .node("Relu", &["a"], "b", &[])
            .node("Mul", &["b", "three"], "y", &[]),
    );
    assert_eq!(graph.layers[0].function.to_string(), "relu(x)");
    assert_eq!(graph.run(&[-4.0, 1.0]).values, [0.0, 12.0]);
}

#[test]
fn max_pool_takes_a_layer_for_each_halving() {
    let options = [("kernel_shape", [3, 3].into()), ("strides", [2, 2].into())];
    let graph = graph(with_input(&[1, 5, 7, 9]).node("MaxPool", &["x"], "y", &options));
    let channels = [20, 10, 5, 5].map(|channels| [1, channels, 3, 4]);
    assert_eq!(layer_shapes(&graph), channels);
}

#[test]
fn the_variance_in_a_layer_norm_is_known_to_be_positive() {
    let graph = graph(with_input(&[1, 4]).floats("scale", &[4], &[1.0; 4]).node(
        "LayerNormalization",
        &["x", "scale"],
        "y",
        &[("epsilon", 0.25.into())],
    ));
    assert_eq!(layer_shapes(&graph), [[1, 4], [1, 1], [1, 8]]);
    assert_eq!(graph.layers[1].bounds, (0.25, f64::INFINITY));
}

#[test]
fn a_spelled_out_l2_normalisation_is_three_layers() {
    let graph = graph(
        with_input(&[1, 2])
            .floats("least", &[], &[1e-12])
            .node("ReduceL2", &["x"], "norm", &[("axes", [1].into())])
            .node("Clip", &["norm", "least"], "clipped", &[])
            .node("Shape", &["x"], "shape", &[])
            .node("Expand", &["clipped", "shape"], "divisor", &[])
            .node("Div", &["x", "divisor"], "y", &[]),
    );
    assert_eq!(layer_shapes(&graph), [[1, 2], [1, 2], [1, 4]]);
    assert_eq!(graph.run(&[0.0, -4.0]).values, [0.0, -1.0]);
}

#[test]
fn factors_of_unlike_sizes_are_balanced() {
    let product = with_input(&[1, 2]).input("gain", &[1]);
    let mut graph = graph(product.node("Mul", &["x", "gain"], "y", &[]));
    let input = [30_000.0, -65_536.0, 1.0 / 65_536.0];
    assert_eq!(
        graph.run(&input).values,
        [0.0; 2],
        "the gain is rounded away"
    );
    let balances = graph.product_balances(&input).unwrap();
    assert_eq!(balances, [-16]);
    graph.balance_products(&balances).unwrap();
    for (found, x) in graph.run(&input).values.into_iter().zip(input) {
        assert!((found - x / 65_536.0).abs() < 1e-6, "{found} for {x}");
    }
}

#[test]
fn a_closing_label_look_up_is_left_to_the_client() {
    let classifier = with_input(&[1, 3])
        .integers("classes", &[7, 8, 9])
        .node("Neg", &["x"], "scores", &[])
        .node("ArgMax", &["scores"], "index", &[("axis", 1.into())])
        .node("ArrayFeatureExtractor", &["classes", "index"], "y", &[])
        .output("y");
    for builder in [classifier.clone(), classifier.output("scores")] {
        let model = Model::from_bytes(&builder.to_bytes()).unwrap();
        assert_eq!(model.graph().unwrap().output.name, "scores");
        assert_eq!(model.class_labels(), ["7", "8", "9"]);
    }
}

#[test]
fn several_inputs_and_outputs_are_laid_end_to_end() {
    let graph = graph(
        with_input(&[0, 2])
            .input("gain", &[1])
            .node("Softmax", &["x"], "p", &[])
            .node("ArgMax", &["x"], "label", &[("axis", 1.into())])
            .node("Neg", &["gain"], "y", &[])
            .output("label")
            .output("p")
            .output("p"),
    );
    let layout = |port: &Port| -> Vec<_> {
        (port.tensors())
            .map(|(tensor, range)| (tensor.name.clone(), range))
            .collect()
    };
    let expected = [("x".into(), 0..2), ("gain".into(), 2..3)];
    assert_eq!(layout(&graph.input), expected);
    let expected = [("p".into(), 0..2), ("y".into(), 2..3)];
    assert_eq!(layout(&graph.output), expected);
    assert_eq!([&graph.input.shape, &graph.output.shape], [&[1, 3]; 2]);
    assert_eq!(graph.run(&[4.0, 4.0, 7.0]).values, [0.5, 0.5, -7.0]);
}

#[test]
fn a_very_deep_model_in_reverse_order_is_imported() {
    let names: Vec<String> = (1..20_000).map(|depth| depth.to_string()).collect();
    let names: Vec<&str> = ["y"]
        .into_iter()
        .chain(names.iter().map(String::as_str))
        .chain(["x"])
        .collect();
    let negate =
        |builder: ModelBuilder, pair: &[&str]| builder.node("Neg", &[pair[1]], pair[0], &[]);
    let graph = graph(names.windows(2).fold(with_input(&[1]), negate));
    assert_eq!(graph.run(&[3.0]).values, [3.0]);
}

#[test]
fn the_operator_reference_is_current() {
    let page = include_str!("../../docs/operators.md").replace("\r\n", "\n");
    assert!(
        page == operator_reference(),
        "run the command on the first line of docs/operators.md"
    );
}
