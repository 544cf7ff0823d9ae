//! Key parameters are validated, and place, check and finish values as documented.

use blindsight_shared::{Frame, InputError, KeyParams, Origin, OutputSpec, ParamsError};
use serde_json::{Value, json};

/// A 2×2 colour picture from 0 to 255, with the channel as the fastest slot index.
fn document() -> Value {
    json!({
        "format": 1,
        "profile": "toy",
        "model_id": "000102030405060708090a0b0c0d0e0f",
        "input": {
            "shape": [1, 3, 2, 2],
            "channel_axis": 1,
            "ranges": [[0.0, 255.0], [0.0, 200.0], [-100.0, 100.0]],
            "reach": 4.0,
            "reach": 4.0,
            "least_peak": 60.0,
            "strides": [0, 1, 8, 4],
            "slots": 16,
            "picture": { "scale": 1.0, "mean": [0.0], "std": [1.0, 1.0, 1.0] }
        },
        "output": { "shape": [1, 2], "probabilities": true, "step": 0.125, "labels": ["a", "b"] }
    })
}

fn parse(document: &Value) -> Result<KeyParams, ParamsError> {
    KeyParams::from_json(document.to_string().as_bytes())
}

fn params() -> KeyParams {
    parse(&document()).unwrap()
}

#[test]
fn json_round_trips_with_or_without_a_byte_order_mark() {
    let text = params().to_json();
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), document());
    let marked = format!("\u{feff}{text}");
    assert_eq!(KeyParams::from_json(marked.as_bytes()).unwrap(), params());
}

#[test]
fn each_broken_rule_is_refused() {
    let cases = [
        ("/format", json!(0)),
        ("/profile", json!("two words")),
        ("/input/shape", json!([1, 3, 0, 2])),
        ("/input/shape", json!([u32::MAX, 3, u32::MAX, u32::MAX])),
        ("/input/channel_axis", json!(4)),
        ("/input/ranges/0", json!([1.0, 1.0])),
        ("/input/ranges/0", json!([-1e308, 1e308])),
        ("/input/reach", json!(5.0)),
        ("/input/least_peak", json!(-1.0)),
        ("/input/strides", json!([1, 8, 4])),
        ("/input/strides", json!([0, 1, 8, 2])),
        ("/input/strides/2", json!(usize::MAX)),
        ("/input/slots", json!(8)),
        ("/input/slots", json!(1 << 30)),
        ("/input/picture/mean", json!([0.0, 0.0])),
        ("/input/picture/std/1", json!(0.0)),
        ("/output/step", json!(0.0)),
        ("/output/labels", json!(["a"])),
        ("/output/labels/0", json!("\u{1b}[2J")),
    ];
    for (pointer, value) in cases {
        let mut document = document();
        *document.pointer_mut(pointer).unwrap() = value;
        let result = parse(&document);
        assert!(matches!(result, Err(ParamsError::Invalid(_))), "{pointer}");
    }
}

#[test]
fn other_documents_are_named() {
    let newer = parse(&json!({ "format": 2, "inputs": [] }));
    assert!(matches!(newer, Err(ParamsError::NewerFormat(2))));
    let foreign = parse(&json!({ "library": "seal" }));
    assert!(matches!(foreign, Err(ParamsError::Malformed(_))));
    let huge = KeyParams::from_json(&vec![b' '; KeyParams::MAX_JSON_BYTES + 1]);
    assert!(matches!(huge, Err(ParamsError::TooLarge)));
}

#[test]
fn values_are_normalised_into_their_slots() {
    let values = [
        [0.0, 255.0, 127.5, 0.0],
        [50.0, 100.0, 150.0, 200.0],
        [-100.0, 25.0, 0.0, 200.0],
    ];
    let slots = [
        [-1.0, -0.5, -1.0, 0.0],
        [1.0, 0.0, 0.25, 0.0],
        [0.0, 0.5, 0.0, 0.0],
        [-1.0, 1.0, 2.0, 0.0],
    ];
    let placed = params().input.to_slots(values.as_flattened());
    assert_eq!(placed, slots.as_flattened());
}

#[test]
fn unfit_inputs_are_refused_with_their_position() {
    let input = params().input;
    let with_last = |value| input.check(&[[70.0; 11].as_slice(), &[value]].concat());
    assert_eq!(with_last(400.0), Ok(()));
    let message = |value| with_last(value).unwrap_err().to_string();
    assert!(message(401.0).contains("401 at [0, 2, 1, 1] is too far outside"));
    assert!(message(f32::NAN).contains("[0, 2, 1, 1] is NaN"));
    assert!(message(f32::NEG_INFINITY).contains("is -inf"));
    assert!(matches!(input.check(&[]), Err(InputError::Length { .. })));
}

#[test]
fn a_batch_is_counted_or_its_unfit_input_named() {
    let mut values = [70.0; 36];
    let check = |values: &[f32]| params().input.check_batch(Origin::Numbers, values);
    assert_eq!(check(&values), Ok(3));
    let message = |values: &[f32]| check(values).unwrap_err().to_string();
    assert!(message(&values[..30]).contains("input 2, counting from 0: the input has 6 values"));
    values[13] = f32::NAN;
    assert!(message(&values).contains("input 1, counting from 0: the value at [0, 0, 0, 1]"));
}

#[test]
fn a_smaller_scale_is_refused_only_where_it_is_plain() {
    let mut input = params().input;
    let result = input.check(&[1.0; 12]);
    assert!(matches!(result, Err(InputError::SmallerScale { .. })));
    assert_eq!(input.check_batch(Origin::Picture, &[1.0; 12]), Ok(1));
    for fine in [10.0, 0.0, -0.0, 1e-40] {
        assert_eq!(input.check(&[fine; 12]), Ok(()));
    }
    input.least_peak = 1.0;
    assert_eq!(input.check(&[0.01; 12]), Ok(()));
}

#[test]
fn outputs_are_normalised_by_row_and_rounded() {
    let probabilities = params().output;
    let mut raw = [0.6, 0.21, -0.1, 0.9, -0.1, -0.2];
    probabilities.finish(&mut raw);
    assert_eq!(raw, [0.75, 0.25, 0.0, 1.0, 0.5, 0.5]);

    let scores = OutputSpec {
        probabilities: false,
        ..probabilities
    };
    let mut raw = [-3.3, -0.01];
    scores.finish(&mut raw);
    assert_eq!(raw.map(f64::to_bits), [-3.25, 0.0].map(f64::to_bits));
}

/// The document as a model of two inputs and two outputs.
fn with_parts() -> Value {
    let mut document = document();
    document["input"] = json!({
        "shape": [1, 5], "channel_axis": 0, "ranges": [[0.0, 1.0]], "reach": 4.0,
        "least_peak": 0.0,
        "strides": [0, 1], "slots": 8, "picture": null,
        "parts": [{ "name": "age", "shape": [1] }, { "name": "scan", "shape": [2, 2] }]
    });
    let mut class = document["output"].clone();
    class["name"] = json!("class");
    let price = json!({ "name": "price", "shape": [1], "probabilities": false, "step": 100.0, "labels": [] });
    document["output"] = json!({
        "shape": [1, 3], "probabilities": false, "step": 1.0, "labels": [], "parts": [class, price]
    });
    document
}

#[test]
fn each_of_several_tensors_is_named_and_finished_in_its_own_way() {
    let params = parse(&with_parts()).unwrap();
    let error = params.input.check(&[0.0, 0.0, 0.0, 9.0, 0.0]).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("\"scan\": the value 9 at [1, 0]")
    );

    assert_eq!(Vec::from_iter(params.output.gains()), [8.0, 8.0, 0.01]);
    let mut raw = [6.1, 2.0, 12.3, -0.1, 7.0, -3.9];
    params.output.finish(&mut raw);
    assert_eq!(raw, [0.75, 0.25, 1200.0, 0.0, 1.0, -400.0]);
}

#[test]
fn parts_must_add_up_to_the_whole() {
    for (pointer, value) in [
        ("/input/parts/0/shape", json!([2])),
        ("/input/parts/0/name", json!("scan")),
        ("/output/parts/1/shape", json!([0])),
        ("/output/parts/1/name", json!("\u{1b}[2J")),
        ("/output/parts/1/step", json!(1e308)),
    ] {
        let mut document = with_parts();
        *document.pointer_mut(pointer).unwrap() = value;
        let result = parse(&document);
        assert!(matches!(result, Err(ParamsError::Invalid(_))), "{pointer}");
    }
}

#[test]
fn frames_follow_the_shape_and_then_the_channel_axis() {
    let read = |shape: &[usize], axis| {
        Frame::of(shape, axis).map(|f| (f.channels, f.height, f.width, f.channels_last))
    };
    assert_eq!(read(&[1, 3, 20, 30], 1), Some((3, 20, 30, false)));
    assert_eq!(read(&[1, 20, 30, 3], 1), Some((3, 20, 30, true)));
    assert_eq!(read(&[1, 28, 28], 1), Some((1, 28, 28, false)));
    assert_eq!(read(&[1, 3, 5, 3], 1), Some((3, 5, 3, false)));
    assert_eq!(read(&[1, 3, 5, 3], 3), Some((3, 3, 5, true)));
    assert_eq!(read(&[1, 320, 7, 7], 1), None);
    assert_eq!(read(&[2, 3, 8, 8], 1), None);
    assert_eq!(read(&[1, 10], 1), None);
}
