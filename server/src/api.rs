//! The JSON bodies and the headers of the REST API, which `docs/rest.md` describes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The header that carries a key set's token.
pub const TOKEN_HEADER: &str = "key-set-token";

/// The header that makes a job's submission safe to repeat.
pub const IDEMPOTENCY_HEADER: &str = "idempotency-key";

/// The header that names a request in the logs.
pub const REQUEST_ID_HEADER: &str = "x-request-id";

/// The body of every error.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// The cause and the remedy.
    pub error: String,
}

/// What a server is and what it adds to the Open Inference Protocol.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServerMetadata {
    /// The product's name.
    pub name: String,
    /// The product's version.
    pub version: String,
    /// The extensions that it serves.
    pub extensions: Vec<String>,
}

/// The served models.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelList {
    /// Sorted by name.
    pub models: Vec<ModelMetadata>,
}

/// A served model, as the Open Inference Protocol describes one.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelMetadata {
    /// Its name in routes.
    pub name: String,
    /// What runs it.
    pub platform: String,
    /// The one tensor that holds the encrypted input.
    pub inputs: Vec<TensorMetadata>,
    /// The one tensor that holds the encrypted result.
    pub outputs: Vec<TensorMetadata>,
    /// What the protocol has no field for.
    pub parameters: ModelParameters,
}

/// The name, type and shape of a tensor on the wire.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TensorMetadata {
    /// `input` or `output`.
    pub name: String,
    /// Always `BYTES`.
    pub datatype: String,
    /// Always `[1]`: one file, which may hold a batch.
    pub shape: Vec<i64>,
}

/// What a client must know of a model beyond its tensors.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelParameters {
    /// The profile whose key sets it runs with.
    pub profile: String,
    /// The id that its inputs and results carry, in hexadecimal.
    pub model_id: String,
    /// The largest batch that one job takes.
    pub max_items: usize,
}

/// A request for an empty key set.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewKeySet {
    /// The profile that the key parameters name.
    pub profile: String,
}

/// A key set that has just been made.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKeySet {
    /// The secret that gives access to it. The server cannot tell it again.
    pub token: String,
    /// Its state, with every part missing.
    #[serde(flatten)]
    pub key_set: KeySet,
}

/// An evaluation key on the server.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct KeySet {
    /// The profile that it belongs to.
    pub profile: String,
    /// How many parts it has when it is whole.
    pub parts: usize,
    /// The parts still to upload, counted from 0.
    pub missing: Vec<usize>,
    /// When it is deleted unless it is used again, in seconds since 1970.
    pub expires_at: i64,
}

/// An encrypted inference on its way through the server.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// Its name in routes.
    pub id: String,
    /// The name of its model.
    pub model: String,
    /// How far it has come.
    pub state: JobState,
    /// While it is queued, the number of jobs ahead of it, running ones included.
    pub place: Option<usize>,
    /// The fraction done.
    pub progress: f64,
    /// The time left, the queue included, once the server has something to go by.
    pub estimate_seconds: Option<f64>,
    /// Once it has succeeded, the time spent computing on ciphertexts.
    pub evaluate_seconds: Option<f64>,
    /// Once it has failed, why.
    pub error: Option<String>,
}

/// How far a job has come. A cancelled job no longer exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    /// Waiting for its turn.
    Queued,
    /// Being evaluated.
    Running,
    /// Over, with a result to download.
    Succeeded,
    /// Over, with an error.
    Failed,
}
