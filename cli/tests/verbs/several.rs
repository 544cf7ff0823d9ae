//! A model with two inputs and two outputs of unlike sizes, on ciphertexts.

use std::io::Cursor;

use blindsight_inputs::{Data, Target, write_npy, write_npz};
use blindsight_onnx::ModelBuilder;
use blindsight_shared::InputPart;

use crate::sandbox::Sandbox;
use crate::scene::uniform;

/// `price = 1000 · (area + age)`, and `class = softmax(hints)`.
fn model() -> Vec<u8> {
    ModelBuilder::new()
        .input("house", &[0, 2])
        .input("hints", &[0, 2])
        .floats("weights", &[2, 1], &[1000.0; 2])
        .floats("gain", &[], &[1000.0])
        .node("MatMul", &["house", "weights"], "price", &[])
        .node("Mul", &["hints", "gain"], "scores", &[])
        .node("Softmax", &["scores"], "class", &[])
        .output("price")
        .output("class")
        .to_bytes()
}

fn npz(house: &[f32], hints: &[f32]) -> Vec<u8> {
    let array = |values: &[f32]| {
        let values = Vec::from_iter(values.iter().copied().map(f64::from));
        write_npy(&[values.len() / 2, 2], &values)
    };
    write_npz([("hints", array(hints)), ("house", array(house))])
}

#[test]
fn each_tensor_keeps_its_name_and_its_own_precision() {
    let here = Sandbox::new("several");
    here.write("model.onnx", model());
    here.write(
        "data.npz",
        npz(
            &uniform(1, 400, 0.0..300.0),
            &uniform(2, 400, -0.002..0.002),
        ),
    );
    here.text("keyparams -m model.onnx -c data.npz -o params.json --labels flat,villa");
    here.text("keygen -i params.json -o KEY");

    here.write("x.npz", npz(&[100.0, 20.0], &[0.0, 0.001]));
    here.text("encrypt -k KEY -i x.npz -o x.enc");
    here.text("inference -m model_calibrated.onnx -k KEY.pub -i x.enc -o y.enc");
    let printed = here.text("decrypt -k KEY -i y.enc -o y.npz");
    assert!(
        printed.starts_with("price: [1") && printed.contains("\nclass: villa, 7"),
        "{printed}"
    );

    let parts = [("price", 1), ("class", 2)].map(|(name, len)| InputPart {
        name: name.to_owned(),
        shape: vec![1, len],
    });
    let by_name = Target {
        parts: &parts,
        ..Target::numbers(&[1, 3])
    };
    let mut file = Data::file(Cursor::new(here.read("y.npz"))).unwrap();
    let values = file.read(by_name).unwrap().values;
    let villa = 1.0 / (1.0 + (-1f32).exp());
    assert!(
        (values[0] - 120_000.0).abs() < 3000.0 && (values[2] - villa).abs() < 0.02,
        "{values:?}"
    );

    let report = here.json("decrypt -k KEY -i y.enc -o y.npy");
    assert_eq!(
        report["results"][0]["outputs"][1]["top"][0]["label"],
        "villa"
    );
    assert_eq!(here.read_array("y.npy").0, [1, 3]);

    here.write("x.npz", npz(&[100.0, 20.0], &[0.0, 5.0]));
    here.refuses(
        "encrypt -k KEY -i x.npz -o x.enc",
        "in \"hints\": the value 5",
    );
}

#[test]
fn inputs_of_one_value_each_are_a_tables_columns() {
    let here = Sandbox::new("columns");
    let model = ModelBuilder::new()
        .input("gross", &[0, 1])
        .input("tare", &[0, 1]);
    let model = model
        .node("Sub", &["gross", "tare"], "net", &[])
        .output("net");
    here.write("model.onnx", model.to_bytes());
    let rows = uniform(3, 200, 0.0..10.0);
    let rows = rows
        .chunks(2)
        .map(|row| format!("crate,{},{}\n", row[0], row[1]));
    here.write(
        "data.csv",
        format!("item,tare,gross\n{}", String::from_iter(rows)),
    );
    here.text("keyparams -m model.onnx -c data.csv -o params.json");
    here.write("x.csv", "tare,gross\n1,8");
    here.text("simulate -m model_calibrated.onnx -i x.csv -o y.npy");
    assert!((here.read_array("y.npy").1[0] - 7.0).abs() < 0.1);
}
