//! What can go wrong, and whose fault it is.

use std::{fmt, io, path::PathBuf};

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
    /// An allowed host is not a host's name.
    #[error("{0:?} is not a host's name: give one such as inference.example.org")]
    Host(String),
    /// Strangers could reach a server that has no way to tell them from its clients.
    #[error(
        "other machines can reach this server, and it has no API token: \
         make one with `blindsight token create NAME`, or let everyone in with --public"
    )]
    Exposed,
    /// The folder of models cannot be read.
    #[error("cannot read the models in {}: {cause}", folder.display())]
    Folder {
        /// The folder.
        folder: PathBuf,
        /// What the file system said.
        cause: io::Error,
    },
    /// The database's address is not one. It is not repeated, since it may hold a password.
    #[error("give the database as postgres://USER:PASSWORD@HOST/NAME")]
    DatabaseAddress,
    /// The store's address is not one.
    #[error("give the store as s3://BUCKET, s3://BUCKET/PREFIX or a folder")]
    StoreAddress,
    /// The database or the store cannot be used.
    #[error("cannot keep data in {place}: {cause}")]
    Data {
        /// Its address.
        place: String,
        /// What it said.
        cause: BoxError,
    },
    /// A certificate or its key cannot be used.
    #[error("cannot use {} for TLS: {cause}", file.display())]
    Tls {
        /// The PEM file.
        file: PathBuf,
        /// What is wrong with it.
        cause: BoxError,
    },
    /// The system does not tell how much memory it has.
    #[error("cannot tell how much memory there is ({0}): give --memory")]
    Memory(BoxError),
    /// The listener has no address.
    #[error("cannot listen: {0}")]
    Listener(io::Error),
}

impl StartError {
    pub(crate) fn data(place: &impl fmt::Display, cause: BoxError) -> Self {
        Self::Data {
            place: place.to_string(),
            cause,
        }
    }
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
    #[error("a job of this model takes {0} inputs at most: send them in several jobs")]
    TooManyItems(usize),
    #[error("the body was cut off ({0}): send it again")]
    Cut(#[from] io::Error),
    #[error("the body came too slowly: send it again, over a faster connection if you can")]
    Stalled,

    #[error("this server needs an API token: ask its operator for one")]
    NoApiToken,
    #[error("this API token is wrong or has been revoked: ask the server's operator for another")]
    WrongApiToken,
    #[error("pages of this origin may not use the server: its operator can add --allow-origin")]
    ForeignOrigin,
    #[error("the server does not go by this host's name: its operator can add --allow-host")]
    ForeignHost,
    #[error("the Key-Set-Token header is missing: POST /v2/keys makes a key set and its token")]
    NoToken,
    #[error("this token's key set has expired or been deleted: make a new one with POST /v2/keys")]
    NoKeySet,
    #[error("there is no model {0:?}: GET /v2/models lists those that there are")]
    NoModel(String),
    #[error("this model publishes no such file: its key parameters name those that it does")]
    NoFile,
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
    #[error("you have your share of the server's queue: try again once a job of yours is over")]
    ShareFull,
    #[error("the server has no room for this transfer just now: try again shortly")]
    NoRoom,
    #[error("this job would pass your quota of {limit} inputs a day: it renews at 00:00 UTC")]
    DailyQuota { limit: u32, renewal_seconds: i64 },
    #[error("you have the {0} key sets that a client may have: delete one, or let it expire")]
    KeySetQuota(u32),
    #[error("the server is full and takes no more keys: try again later or tell its operator")]
    KeySetsFull,
    #[error("the server is stopping: try again shortly")]
    Stopping,
    #[error("the server's database does not answer: try again shortly")]
    Database(#[from] sqlx::Error),
    #[error("the server's queue does not answer: try again shortly")]
    Queue(#[source] BoxError),
    #[error("the server's store does not answer or is full: try again later")]
    Store(#[from] object_store::Error),
    #[error("the server's store has lost a file: tell its operator")]
    Absent,
    #[error("the server has no randomness: tell its operator")]
    Randomness(#[from] getrandom::Error),
}

impl Error {
    /// What an operator should be told, in place of the text for clients.
    pub fn cause(self) -> BoxError {
        match self {
            Self::Database(cause) => cause.into(),
            Self::Store(cause) => cause.into(),
            other => other.into(),
        }
    }
}

/// Why a job failed. The texts are fixed, so that none can tell of a model's layers.
#[derive(Clone, Copy, Debug, thiserror::Error, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub(crate) enum Failure {
    #[error("the evaluation key is not well formed: delete the key set and upload it again")]
    BadKeys,
    #[error("the input does not hold well-formed ciphertexts: encrypt it again")]
    BadInput,
    #[error("the model was replaced or withdrawn: fetch its key parameters and encrypt again")]
    ModelChanged,
    #[error("the model does not fit in the server's memory: tell its operator")]
    NoMemory,
    #[error("the server's store has lost this job's input or key: submit the job again")]
    Lost,
    #[error(
        "this job's worker died or broke off each time that it ran: tell the server's operator"
    )]
    Interrupted,
    #[error("the server could not evaluate this job: tell its operator, whose log says why")]
    Internal,
}
