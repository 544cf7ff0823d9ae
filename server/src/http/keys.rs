//! The routes of key sets.

use axum::{
    Json,
    extract::{Path, Request, State},
    http::StatusCode,
};
use blindsight_shared::envelope::{self, Envelope, Kind, MAX_APPENDIX_BYTES, OVERHEAD_BYTES};
use bytes::Bytes;
use tokio::task::block_in_place;

use super::{
    AppState,
    access::Caller,
    body::{File, Upload},
};
use crate::{
    App,
    api::{self, CreatedKeySet, ErrorBody, NewKeySet},
    error::Error,
    files::check_key_part,
    key_sets::KeySet,
};

/// Makes an empty key set and returns its token.
#[utoipa::path(post, path = "/v2/keys", operation_id = "create_key_set", tag = "key sets",
    security(("client" = []), ()), request_body = NewKeySet,
    responses((status = CREATED, body = CreatedKeySet), (status = "default", body = ErrorBody)))]
pub(super) async fn create(
    State(app): AppState,
    Caller(client): Caller,
    Json(NewKeySet { profile }): Json<NewKeySet>,
) -> Result<(StatusCode, Json<CreatedKeySet>), Error> {
    let parts = app.catalog.key_part_bytes(&profile)?.len();
    let (token, key_set) = app.key_sets.create(client.as_deref(), &profile).await?;
    let key_set = api::KeySet {
        profile,
        parts,
        missing: (0..parts).collect(),
        expires_at: key_set.expires_at,
    };
    Ok((StatusCode::CREATED, Json(CreatedKeySet { token, key_set })))
}

/// Tells which parts are missing.
#[utoipa::path(get, path = "/v2/keys", operation_id = "key_set", tag = "key sets", security(("client" = [], "key_set" = []), ("key_set" = [])),
    responses((status = OK, body = api::KeySet), (status = "default", body = ErrorBody)))]
pub(super) async fn status(
    State(app): AppState,
    key_set: KeySet,
) -> Result<Json<api::KeySet>, Error> {
    describe(&app, &key_set).await.map(Json)
}

/// Deletes a key set and its jobs.
#[utoipa::path(delete, path = "/v2/keys", operation_id = "delete_key_set", tag = "key sets",
    security(("client" = [], "key_set" = []), ("key_set" = [])),
    responses((status = NO_CONTENT), (status = "default", body = ErrorBody)))]
pub(super) async fn delete(State(app): AppState, key_set: KeySet) -> Result<StatusCode, Error> {
    app.key_sets.delete(&key_set.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stores one part of the evaluation key.
#[utoipa::path(put, path = "/v2/keys/parts/{part}", tag = "key sets", security(("client" = [], "key_set" = []), ("key_set" = [])),
    params(("part" = usize, Path)),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = NO_CONTENT), (status = "default", body = ErrorBody)))]
pub(super) async fn put_part(
    State(app): AppState,
    mut key_set: KeySet,
    Path(part): Path<usize>,
    request: Request,
) -> Result<StatusCode, Error> {
    let part_bytes = app.catalog.key_part_bytes(&key_set.profile)?;
    if part >= part_bytes.len() {
        return Err(Error::NoPart {
            part,
            parts: part_bytes.len(),
        });
    }
    // The limit is the largest part's, so that a part under the wrong number is named as such.
    let limit = OVERHEAD_BYTES + part_bytes.iter().max().unwrap_or(&0);
    let upload = Upload::new(request, limit, "a key part")?;
    let file = upload.all(&app.room, &key_set).await?;
    store(&app, &mut key_set, part, file).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stores a whole evaluation key file. If it is cut off, the parts that arrived are kept.
#[utoipa::path(put, path = "/v2/keys/parts", tag = "key sets", security(("client" = [], "key_set" = []), ("key_set" = [])),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = OK, body = api::KeySet), (status = "default", body = ErrorBody)))]
pub(super) async fn put_all_parts(
    State(app): AppState,
    mut key_set: KeySet,
    request: Request,
) -> Result<Json<api::KeySet>, Error> {
    let part_bytes = app.catalog.key_part_bytes(&key_set.profile)?;
    let sizes: Vec<_> = part_bytes
        .iter()
        .map(|bytes| OVERHEAD_BYTES + bytes)
        .collect();
    let limit = sizes.iter().sum::<usize>() + MAX_APPENDIX_BYTES;
    let mut upload = Upload::new(request, limit, "an evaluation key")?;
    for (part, size) in sizes.into_iter().enumerate() {
        let file = upload.next(size, &app.room, &key_set).await?;
        store(&app, &mut key_set, part, file).await?;
    }
    // Key parameters may follow, for `encrypt`. A key set belongs to no model, so they are not kept.
    let rest = upload.next(MAX_APPENDIX_BYTES, &app.room, &key_set).await?;
    upload.finish().await?;
    if !rest.is_empty() {
        Envelope::open(&rest, Kind::Appendix).map_err(|_| envelope::Error::TrailingBytes)?;
    }
    describe(&app, &key_set).await.map(Json)
}

async fn store(app: &App, key_set: &mut KeySet, part: usize, file: Bytes) -> Result<(), Error> {
    let part_bytes = app.catalog.key_part_bytes(&key_set.profile)?;
    let key = block_in_place(|| check_key_part(&file, &key_set.profile, &part_bytes, part))?;
    app.key_sets.put_part(key_set, part, key, file).await
}

pub(super) async fn describe(app: &App, key_set: &KeySet) -> Result<api::KeySet, Error> {
    let parts = app.catalog.key_part_bytes(&key_set.profile)?.len();
    Ok(api::KeySet {
        profile: key_set.profile.clone(),
        parts,
        missing: app.key_sets.missing(key_set, parts).await?,
        expires_at: key_set.expires_at,
    })
}
