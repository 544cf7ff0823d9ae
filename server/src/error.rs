//! What can go wrong, and whose fault it is.

use std::{io, path::PathBuf};

use blindsight_shared::envelope;

use crate::engine::BoxError;

/// Why a server could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// There is nothing to serve.
    #[error("there is no model to serve: calibrate one with `blindsight keyparams`")]
    NoModels,
    /// A name cannot be told from another or cannot stand in a route.
    #[error("the model name {0:?} is empty, only dots or used twice: rename its file")]
    ModelName(String),
    /// A file is not a calibrated model that this version can run.
    #[error("cannot serve the model {name:?}: {cause}")]
    Model {
        /// The model's name.
        name: String,
        /// What the engine said.
        cause: BoxError,
    },
    /// An entry of the CORS allow-list is not an origin.
    #[error("{0:?} is not an origin: give a scheme and a host, such as https://example.org")]
    Origin(String),
    /// The data folder cannot be used.
    #[error("cannot keep data in {}: {cause}", folder.display())]
    Data {
        /// The folder.
        folder: PathBuf,
        /// What the file system or the database said.
        cause: BoxError,
    },
}

/// Why a request was not met. The text is sent to the client.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    File(#[from] envelope::Error),
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Mismatched(String),
    #[error("the body is larger than the {limit} bytes that {what} may take")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the body was cut off ({0}): send it again")]
    Cut(#[from] io::Error),

    #[error("the Key-Set-Token header is missing: POST /v2/keys makes a key set and its token")]
    NoToken,
    #[error("this token's key set has expired or been deleted: make a new one with POST /v2/keys")]
    NoKeySet,
    #[error("there is no model {0:?}: GET /v2/models lists those that there are")]
    NoModel(String),
    #[error("no model here uses the profile {0:?}: take it from a model's key parameters")]
    NoProfile(String),
    #[error("there is no part {part}: this profile's key has {parts}, counted from 0")]
    NoPart { part: usize, parts: usize },
    #[error("there is no such job: it was cancelled, has expired or belongs to another key set")]
    NoJob,

    #[error("the key set lacks {0} of its parts: GET /v2/keys lists those to upload")]
    Incomplete(usize),
    #[error("the job is not over yet: follow it with GET /v2/jobs/{{id}}?wait=30")]
    NotOver,
    #[error("this Idempotency-Key was used with another model or input: choose a new one")]
    IdempotencyKeyTaken,
    #[error(transparent)]
    Failed(#[from] Failure),

    #[error("the server's queue is full: try again shortly")]
    QueueFull,
    #[error("the server is full and takes no more keys: try again later or tell its operator")]
    KeySetsFull,
    #[error("the server is stopping: try again shortly")]
    Stopping,
    #[error("the server's database does not answer: try again shortly")]
    Database(#[from] sqlx::Error),
    #[error("the server's queue does not answer: try again shortly")]
    Queue(#[from] apalis_sqlite::Error),
    #[error("the server's store does not answer or is full: try again later")]
    Store(#[from] object_store::Error),
    #[error("the server has no randomness: tell its operator")]
    Randomness(#[from] getrandom::Error),
}

/// Why a job failed. The texts are fixed, so that none can tell of a model's layers.
#[derive(Clone, Copy, Debug, thiserror::Error, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub(crate) enum Failure {
    #[error("the evaluation key is not well formed: delete the key set and upload it again")]
    BadKeys,
    #[error("the input does not hold well-formed ciphertexts: encrypt it again")]
    BadInput,
    #[error("the model was replaced or withdrawn: fetch its key parameters and encrypt again")]
    ModelChanged,
    #[error("the server could not evaluate this job: tell its operator, whose log says why")]
    Internal,
}
