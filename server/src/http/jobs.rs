//! The routes of jobs.

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::{Path, Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use bytes::Bytes;
use serde::Deserialize;
use tokio::task::block_in_place;

use super::{
    Api, AppState,
    body::{File, Upload},
    keys,
    observe::RequestId,
    room::Space,
};
use crate::{
    App,
    api::{self, ErrorBody},
    error::Error,
    files::Input,
    jobs::{Job, Submission},
    key_sets::KeySet,
};

const MAX_WAIT_SECONDS: f64 = 30.0;
const MAX_IDEMPOTENCY_KEY_BYTES: usize = 128;

#[derive(Deserialize)]
pub(super) struct Patience {
    #[serde(default)]
    wait: f64,
}

/// Queues an encrypted input.
#[utoipa::path(post, path = "/v2/models/{name}/jobs", operation_id = "submit_job", tag = "jobs",
    security(("client" = [], "key_set" = []), ("key_set" = [])),
    params(
        ("name" = String, Path),
        ("Idempotency-Key" = Option<String>, Header, description = "Makes the request safe to repeat"),
    ),
    request_body(content = File, content_type = "application/octet-stream"),
    responses(
        (status = ACCEPTED, body = api::Job, headers(("Location" = String))),
        (status = "default", body = ErrorBody),
    ))]
pub(super) async fn submit(
    State(app): AppState,
    key_set: KeySet,
    Path(name): Path<String>,
    Extension(request_id): Extension<RequestId>,
    headers: HeaderMap,
    request: Request,
) -> Result<impl IntoResponse, Error> {
    let idempotency_key = idempotency_key(&headers)?;
    let limit = app.catalog.model(&name)?.interface.max_input_bytes();
    let upload = Upload::new(request, limit, "an input of this model")?;
    app.jobs.check_room(&key_set, idempotency_key).await?;
    let file = upload.all(&app.room, &key_set).await?;
    let job = admit(&app, &key_set, &name, file, idempotency_key, &request_id).await?;
    let location = [(header::LOCATION, format!("/v2/jobs/{}", job.id))];
    Ok((
        StatusCode::ACCEPTED,
        location,
        Json(app.jobs.describe(job).await?),
    ))
}

/// Tells how far a job has come.
#[utoipa::path(get, path = "/v2/jobs/{id}", operation_id = "job", tag = "jobs", security(("client" = [], "key_set" = []), ("key_set" = [])),
    params(
        ("id" = String, Path),
        ("wait" = Option<f64>, Query, minimum = 0, maximum = 30,
            description = "Holds the answer for this many seconds, or until the job is over"),
    ),
    responses((status = OK, body = api::Job), (status = "default", body = ErrorBody)))]
pub(super) async fn status(
    State(app): AppState,
    key_set: KeySet,
    Path(id): Path<String>,
    Query(Patience { wait }): Query<Patience>,
) -> Result<Json<api::Job>, Error> {
    if !(0.0..=MAX_WAIT_SECONDS).contains(&wait) {
        let rule = format!("`wait` must be from 0 to {MAX_WAIT_SECONDS} seconds");
        return Err(Error::Malformed(rule));
    }
    let job = tokio::select! {
        job = app.jobs.wait(&key_set, &id) => job?,
        _ = tokio::time::timeout(Duration::from_secs_f64(wait), app.stopping.cancelled()) => {
            app.jobs.find(&key_set, &id).await?
        }
    };
    app.jobs.describe(job).await.map(Json)
}

/// Returns a job's encrypted result.
#[utoipa::path(get, path = "/v2/jobs/{id}/result", operation_id = "job_result", tag = "jobs",
    security(("client" = [], "key_set" = []), ("key_set" = [])), params(("id" = String, Path)),
    responses(
        (status = OK, body = File, content_type = "application/octet-stream"),
        (status = "default", body = ErrorBody),
    ))]
pub(super) async fn result(
    State(app): AppState,
    key_set: KeySet,
    Path(id): Path<String>,
) -> Result<File, Error> {
    let job = app.jobs.find(&key_set, &id).await?;
    let space = room_for_result(&app, &key_set, &job).await?;
    Ok(File(space.fill(app.jobs.result(&job).await?)))
}

/// Cancels a job if it is not over, and removes it.
#[utoipa::path(delete, path = "/v2/jobs/{id}", operation_id = "delete_job", tag = "jobs",
    security(("client" = [], "key_set" = []), ("key_set" = [])), params(("id" = String, Path)),
    responses((status = NO_CONTENT), (status = "default", body = ErrorBody)))]
pub(super) async fn delete(
    State(app): AppState,
    key_set: KeySet,
    Path(id): Path<String>,
) -> Result<StatusCode, Error> {
    let job = app.jobs.find(&key_set, &id).await?;
    app.jobs.delete(&job.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Queues an input, if it fits both the model and the key set.
pub(super) async fn admit(
    app: &App,
    key_set: &KeySet,
    model: &str,
    input: Bytes,
    idempotency_key: Option<&str>,
    RequestId(request_id): &RequestId,
) -> Result<Job, Error> {
    let served = app.catalog.model(model)?;
    let header = block_in_place(|| Input::open(&input, &served.interface))?.header;
    header.expect_profile(&key_set.profile)?;
    let missing = keys::describe(app, key_set).await?.missing.len();
    match key_set.fingerprint() {
        Some(key) if missing == 0 => header.expect_key(key)?,
        _ => return Err(Error::Incomplete(missing)),
    }
    let submission = Submission {
        model,
        items: header.count,
        input,
        idempotency_key,
        request_id,
    };
    app.jobs.submit(key_set, submission).await
}

pub(super) async fn room_for_result(
    app: &Api,
    key_set: &KeySet,
    job: &Job,
) -> Result<Space, Error> {
    let bytes = job.result_bytes.unwrap_or(0) as usize;
    app.room.reserve(key_set, bytes).await
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Error> {
    let Some(value) = headers.get(api::IDEMPOTENCY_HEADER) else {
        return Ok(None);
    };
    match value.to_str() {
        Ok(key) if (1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len()) => Ok(Some(key)),
        _ => Err(Error::Malformed(format!(
            "an Idempotency-Key must be 1 to {MAX_IDEMPOTENCY_KEY_BYTES} visible ASCII characters"
        ))),
    }
}
