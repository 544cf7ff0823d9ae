//! The Open Inference Protocol's own route.

use std::sync::atomic::Ordering::SeqCst;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    client::{Client, Reply},
    double::{PART_BYTES, input, result},
    harness::{TestServer, eventually},
};

const INFER: &str = "/v2/models/one/infer";
const JSON_LENGTH: &str = "inference-header-content-length";

fn text_request(file: &[u8]) -> Value {
    let data = [BASE64_STANDARD.encode(file)];
    json!({"inputs": [{"name": "input", "datatype": "BYTES", "shape": [1], "data": data}]})
}

fn bytes_element(file: &[u8]) -> Vec<u8> {
    [&(file.len() as u32).to_le_bytes(), file].concat()
}

fn send_binary(client: &Client, declared_size: usize, data: &[u8]) -> Reply {
    let parameters = json!({ "binary_data_size": declared_size });
    let json = json!({
        "inputs": [{"name": "input", "datatype": "BYTES", "shape": [1], "parameters": parameters}],
        "outputs": [{"name": "output", "parameters": {"binary_data": true}}],
    });
    let json = json.to_string().into_bytes();
    client
        .with(JSON_LENGTH, json.len())
        .send("POST", INFER, &[&json, data].concat())
}

#[test]
fn base64_in_gives_base64_out_and_nothing_is_kept() {
    let server = TestServer::start();
    let mut request = text_request(&input(7, 1, &[1, 2]));
    request["id"] = "mine".into();
    let response = server.owner(7).post_json(INFER, request).expect(200).json();
    assert_eq!([&response["id"], &response["model_name"]], ["mine", "one"]);
    let data = [BASE64_STANDARD.encode(result(7, 1, &[1, 2]))];
    let output = json!({"name": "output", "datatype": "BYTES", "shape": [1], "data": data});
    assert_eq!(response["outputs"], json!([output]));
    eventually(|| server.blob_count() == PART_BYTES.len());
}

#[test]
fn binary_data_follows_the_json() {
    let server = TestServer::start();
    let data = bytes_element(&input(7, 1, &[1]));
    let reply = send_binary(&server.owner(7), data.len(), &data).expect(200);
    let (json, binary) = reply
        .body
        .split_at(reply.header(JSON_LENGTH).parse().unwrap());
    let json: Value = serde_json::from_slice(json).unwrap();
    assert_eq!(
        json["outputs"][0]["parameters"]["binary_data_size"],
        binary.len()
    );
    assert_eq!(binary, bytes_element(&result(7, 1, &[1])));
}

#[test]
fn a_malformed_request_is_refused() {
    let server = TestServer::start();
    let client = server.owner(7);
    let file = input(7, 1, &[1]);
    for (pointer, value, words) in [
        ("/inputs", json!([]), "one BYTES input"),
        ("/inputs/0/name", json!("x"), "named `input`"),
        ("/inputs/0/datatype", json!("FP32"), "datatype BYTES"),
        ("/inputs/0/shape", json!([2]), "shape [1]"),
        ("/inputs/0/data", json!([0.5]), "one BYTES input"),
        ("/inputs/0/data", json!(null), "either as base64"),
        ("/inputs/0/data/0", json!("?"), "not base64"),
        (
            "/inputs/0/data/0",
            json!("aGVsbG8="),
            "not an encrypted input",
        ),
        ("/outputs", json!([{"name": "conv1"}]), "named `output`"),
        (
            "/outputs",
            json!([{"name": "output"}, {"name": "output"}]),
            "not an inference request",
        ),
        ("/id", json!("i".repeat(1025)), "1024 bytes"),
    ] {
        let mut request = text_request(&file);
        (request["outputs"], request["id"]) = (json!([]), json!(null));
        *request.pointer_mut(pointer).unwrap() = value;
        client.post_json(INFER, request).expect_error(400, words);
    }
    client
        .post_json(INFER, "[".repeat(100_000))
        .expect_error(400, "not an inference request");
    client
        .with(JSON_LENGTH, 3)
        .post_json(INFER, "{}")
        .expect_error(400, "the JSON's length");
    send_binary(&client, usize::MAX, &file).expect_error(400, "binary_data_size");
    send_binary(&client, file.len(), &file).expect_error(400, "length in 4 bytes");
    send_binary(&client, 0, &[]).expect_error(400, "length in 4 bytes");
    assert_eq!(server.runs().len(), 0);
}

#[test]
fn hanging_up_cancels_the_job() {
    let server = TestServer::start();
    server.hold(true);
    let body = text_request(&input(7, 1, &[1])).to_string();
    let connection = server
        .owner(7)
        .begin("POST", INFER, body.len(), body.as_bytes());
    eventually(|| server.runs().len() == 1);
    drop(connection);
    eventually(|| server.engine.0.stops.load(SeqCst) == 1);
}
