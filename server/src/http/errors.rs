//! Errors as responses: a status and `{"error": ...}`.

use std::error::Error as _;

use axum::{
    Json,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use blindsight_shared::envelope;

use crate::{
    api::ErrorBody,
    error::{Error, Failure},
};

const RETRY_AFTER_SECONDS: i64 = 2;

/// Key sets come and go far more slowly than jobs.
const FULL_RETRY_AFTER_SECONDS: i64 = 600;

/// The longest text of the framework's that is passed on.
const MAX_TEXT_BYTES: usize = 4096;

impl Error {
    fn status(&self) -> StatusCode {
        use envelope::Error::{OtherKey, OtherModel, OtherProfile};
        match self {
            Self::File(OtherKey { .. } | OtherModel { .. } | OtherProfile { .. })
            | Self::Mismatched(_)
            | Self::NoProfile(_)
            | Self::Failed(Failure::BadKeys | Failure::BadInput | Failure::ModelChanged) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::File(_) | Self::Malformed(_) | Self::Cut(_) => StatusCode::BAD_REQUEST,
            Self::TooLarge { .. } | Self::TooManyItems(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::NoApiToken | Self::WrongApiToken | Self::NoToken | Self::NoKeySet => {
                StatusCode::UNAUTHORIZED
            }
            Self::ForeignOrigin | Self::ForeignHost | Self::KeySetQuota(_) => StatusCode::FORBIDDEN,
            Self::NoModel(_) | Self::NoFile | Self::NoPart { .. } | Self::NoJob => {
                StatusCode::NOT_FOUND
            }
            Self::Incomplete(_) | Self::NotOver | Self::IdempotencyKeyTaken => StatusCode::CONFLICT,
            Self::QueueFull
            | Self::KeySetsFull
            | Self::ShareFull
            | Self::NoRoom
            | Self::DailyQuota { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Stopping | Self::Database(_) | Self::Queue(_) | Self::Store(_) | Self::Absent => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::Failed(
                Failure::Internal | Failure::Interrupted | Failure::Lost | Failure::NoMemory,
            )
            | Self::Randomness(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The header that tells a client what to do next.
    fn advice(&self) -> Option<(HeaderName, HeaderValue)> {
        let challenge = |scheme| Some((header::WWW_AUTHENTICATE, HeaderValue::from_static(scheme)));
        match (self, self.status()) {
            (Self::NoApiToken | Self::WrongApiToken, _) => challenge("Bearer"),
            (Self::NoToken | Self::NoKeySet, _) => challenge("Key-Set-Token"),
            (
                &Self::DailyQuota {
                    renewal_seconds, ..
                },
                _,
            ) => Some((header::RETRY_AFTER, renewal_seconds.into())),
            (Self::KeySetsFull, _) => Some((header::RETRY_AFTER, FULL_RETRY_AFTER_SECONDS.into())),
            (_, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) => {
                Some((header::RETRY_AFTER, RETRY_AFTER_SECONDS.into()))
            }
            _ => None,
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status();
        if let Some(cause) = self.source().filter(|_| status.is_server_error()) {
            tracing::error!(%cause, "request failed");
        }
        let error = self.to_string();
        (
            status,
            AppendHeaders(self.advice()),
            Json(ErrorBody { error }),
        )
            .into_response()
    }
}

/// Gives the framework's own refusals (no such route, unparsable JSON, ...) the form of ours.
pub(super) async fn as_json(response: Response) -> Response {
    let json = HeaderValue::from_static("application/json");
    let is_json = response.headers().get(header::CONTENT_TYPE) == Some(&json);
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let error = match axum::body::to_bytes(body, MAX_TEXT_BYTES).await {
        Ok(text) if !text.is_empty() => String::from_utf8_lossy(&text).into_owned(),
        _ => format!("{}: /openapi.json describes the routes", head.status),
    };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, json);
    (head, Json(ErrorBody { error })).into_response()
}
