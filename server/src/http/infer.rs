//! The Open Inference Protocol's `infer`: a job, waited for.
//!
//! The encrypted file is the one element of a `BYTES` tensor. It is base64 text in the JSON or, under the
//! binary tensor data extension, raw bytes after the JSON, with a 4-byte little-endian length in front.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Path, Request, State},
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::{
    Api, AppState,
    body::Upload,
    jobs::{admit, room_for_result},
    observe::RequestId,
    room::Space,
};
use crate::{
    api::{ErrorBody, TensorMetadata},
    error::Error,
    jobs::Job,
    key_sets::KeySet,
};

pub(super) const INPUT: &str = "input";
pub(super) const OUTPUT: &str = "output";

/// Gives the length of the JSON in a body that has binary data after it.
const JSON_LENGTH_HEADER: &str = "inference-header-content-length";

/// The room for all of a request but its ciphertext.
const MAX_FRAME_BYTES: usize = 64 << 10;

/// A request's id stays in memory while its job waits.
const MAX_ID_BYTES: usize = 1024;

/// An Open Inference request.
#[derive(Deserialize, ToSchema)]
pub(super) struct InferRequest {
    /// Returned in the response.
    id: Option<String>,
    parameters: Option<Parameters>,
    /// The one tensor named `input`.
    #[schema(value_type = Vec<Tensor>, min_items = 1, max_items = 1)]
    inputs: [Tensor; 1],
    /// At most the one tensor named `output`.
    #[schema(value_type = Option<Vec<RequestedOutput>>, max_items = 1)]
    outputs: Option<AtMostOne>,
}

/// A list that is refused at its second element: parsed whole, it could take many times its text.
#[derive(Deserialize)]
struct AtMostOne {
    #[serde(default)]
    first: Option<RequestedOutput>,
}

#[derive(Deserialize, ToSchema)]
struct RequestedOutput {
    name: String,
    parameters: Option<Parameters>,
}

/// An Open Inference response.
#[derive(Serialize, ToSchema)]
struct InferResponse {
    model_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    parameters: Timing,
    outputs: Vec<Tensor>,
}

#[derive(Serialize, ToSchema)]
struct Timing {
    /// The time spent computing on ciphertexts.
    evaluate_seconds: Option<f64>,
}

#[derive(Deserialize, Serialize, ToSchema)]
struct Tensor {
    name: String,
    datatype: String,
    #[schema(value_type = Vec<i64>)]
    shape: [i64; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Parameters>,
    /// The file in base64, unless it follows the JSON.
    #[schema(value_type = Option<Vec<String>>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<[String; 1]>,
}

/// The parameters of the binary tensor data extension. Others are ignored.
#[derive(Clone, Copy, Default, Deserialize, Serialize, ToSchema)]
struct Parameters {
    /// Of a tensor: how many of the bytes after the JSON are its own.
    binary_data_size: Option<usize>,
    /// Of a requested output: whether it should come after the JSON.
    #[serde(skip_serializing)]
    binary_data: Option<bool>,
    /// Of a request: the same for all outputs.
    #[serde(skip_serializing)]
    binary_data_output: Option<bool>,
}

/// What a request asks of its response.
pub(crate) struct Wishes {
    id: Option<String>,
    is_binary: bool,
}

/// Evaluates an encrypted input and answers with the encrypted result.
#[utoipa::path(post, path = "/v2/models/{name}/infer", tag = "jobs", security(("client" = [], "key_set" = []), ("key_set" = [])),
    params(("name" = String, Path)), request_body = InferRequest,
    responses((status = OK, body = InferResponse), (status = "default", body = ErrorBody)))]
pub(super) async fn infer(
    State(app): AppState,
    key_set: KeySet,
    Path(name): Path<String>,
    Extension(request_id): Extension<RequestId>,
    request: Request,
) -> Result<Response, Error> {
    let json_length = request.headers().get(JSON_LENGTH_HEADER).cloned();
    let file_bytes = app.catalog.model(&name)?.interface.max_input_bytes();
    let limit = file_bytes.div_ceil(3) * 4 + MAX_FRAME_BYTES;
    let upload = Upload::new(request, limit, "a request to this model")?;
    app.jobs.check_room(&key_set, None).await?;
    let body = upload.all(&app.room, &key_set).await?;
    let (wishes, input) = block_in_place(|| parse(body.clone(), json_length))?;
    let job = admit(&app, &key_set, &name, input, None, &request_id).await?;
    // Its room was also for the input that was decoded from it.
    drop(body);

    let _guard = DeleteOnDrop(app.clone(), job.id.clone());
    let ended = app
        .stopping
        .run_until_cancelled(app.jobs.wait(&key_set, &job.id));
    let ended = ended.await.ok_or(Error::Stopping)??;
    let space = room_for_result(&app, &key_set, &ended).await?;
    let result = app.jobs.result(&ended).await?;
    Ok(respond(wishes, ended, &result, space))
}

/// How a file appears as a tensor.
pub(super) fn file_tensor(name: &str) -> TensorMetadata {
    TensorMetadata {
        name: name.into(),
        datatype: "BYTES".into(),
        shape: vec![1],
    }
}

/// Splits a body into what it asks for and its encrypted input.
pub(crate) fn parse(
    mut body: Bytes,
    json_length: Option<HeaderValue>,
) -> Result<(Wishes, Bytes), Error> {
    let malformed = |rule: &str| Error::Malformed(rule.into());
    let json_length = match json_length {
        None => body.len(),
        Some(value) => (value.to_str().ok().and_then(|text| text.parse().ok()))
            .filter(|&length| length <= body.len())
            .ok_or_else(|| {
                malformed("Inference-Header-Content-Length must be the JSON's length")
            })?,
    };
    let binary = body.split_off(json_length);
    let request: InferRequest = serde_json::from_slice(&body).map_err(|cause| {
        Error::Malformed(format!(
            "this is not an inference request with one BYTES input of shape [1]: {cause:.200}",
            cause = cause.to_string(),
        ))
    })?;

    let [
        Tensor {
            name,
            datatype,
            shape,
            parameters,
            data,
        },
    ] = &request.inputs;
    let expected = file_tensor(INPUT);
    if (name, datatype, &shape[..]) != (&expected.name, &expected.datatype, &expected.shape) {
        return Err(malformed(
            "the input must be named `input`, of datatype BYTES and shape [1]",
        ));
    }
    let output = request.outputs.and_then(|outputs| outputs.first);
    if output.as_ref().is_some_and(|output| output.name != OUTPUT) {
        return Err(malformed("the only output is named `output`"));
    }
    let input = match (data, parameters.unwrap_or_default().binary_data_size) {
        (Some([text]), None) if binary.is_empty() => (BASE64_STANDARD.decode(text))
            .map_err(|cause| Error::Malformed(format!("the input is not base64: {cause}")))?
            .into(),
        (None, Some(size)) if size == binary.len() => match binary.split_first_chunk() {
            Some((&length, file)) if u32::from_le_bytes(length) as usize == file.len() => {
                binary.slice_ref(file)
            }
            _ => {
                return Err(malformed(
                    "binary BYTES data must start with its length in 4 bytes",
                ));
            }
        },
        _ => {
            return Err(malformed(
                "give the input either as base64 in `data`, or as `binary_data_size` bytes after the JSON",
            ));
        }
    };
    if request
        .id
        .as_ref()
        .is_some_and(|id| id.len() > MAX_ID_BYTES)
    {
        return Err(Error::Malformed(format!(
            "`id` may have {MAX_ID_BYTES} bytes at most"
        )));
    }
    let for_output = output.and_then(|output| output.parameters?.binary_data);
    let for_all = request.parameters.and_then(|all| all.binary_data_output);
    let wishes = Wishes {
        id: request.id,
        is_binary: for_output.or(for_all).unwrap_or(false),
    };
    Ok((wishes, input))
}

fn respond(Wishes { id, is_binary }: Wishes, job: Job, result: &[u8], space: Space) -> Response {
    let length = (result.len() as u32).to_le_bytes();
    let binary_data_size = Some(length.len() + result.len());
    let TensorMetadata { name, datatype, .. } = file_tensor(OUTPUT);
    let response = InferResponse {
        model_name: job.model,
        id,
        parameters: Timing {
            evaluate_seconds: job.evaluate_seconds,
        },
        outputs: vec![Tensor {
            name,
            datatype,
            shape: [1],
            parameters: is_binary.then_some(Parameters {
                binary_data_size,
                ..Parameters::default()
            }),
            data: (!is_binary).then(|| [BASE64_STANDARD.encode(result)]),
        }],
    };
    let json = serde_json::to_vec(&response).expect("strings, numbers and lists always serialise");
    if !is_binary {
        return (
            [(header::CONTENT_TYPE, "application/json")],
            space.fill(json),
        )
            .into_response();
    }
    let body = space.fill([&json, &length[..], result].concat());
    ([(JSON_LENGTH_HEADER, json.len())], body).into_response()
}

/// Removes the job when the request ends, be it by the client going away.
struct DeleteOnDrop(Arc<Api>, String);

impl Drop for DeleteOnDrop {
    fn drop(&mut self) {
        let (app, job) = (self.0.clone(), self.1.clone());
        tokio::spawn(async move {
            if let Err(error) = app.jobs.delete(&job).await {
                tracing::warn!(?error, job, "a job was left to expire");
            }
        });
    }
}
