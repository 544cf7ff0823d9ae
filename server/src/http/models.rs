//! Health, which anyone may ask about, and what is served.

use axum::{
    Json,
    extract::{Path, State},
    http::header::CACHE_CONTROL,
    response::IntoResponse,
};
use blindsight_shared::KeyParams;

use super::{AppState, access::Caller, body::File, infer};
use crate::{
    api::{ErrorBody, ModelList, ModelMetadata, ModelParameters, ServerMetadata},
    engine::Interface,
    error::Error,
};

const PRODUCT: &str = "blindsight";
const EXTENSIONS: [&str; 5] = [
    "binary_tensor_data",
    "model_list",
    "key_params",
    "key_sets",
    "jobs",
];

/// The server's name, version and extensions.
#[utoipa::path(get, path = "/v2", tag = "server", responses((status = OK, body = ServerMetadata)))]
pub(super) async fn server() -> Json<ServerMetadata> {
    Json(ServerMetadata {
        name: PRODUCT.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        extensions: EXTENSIONS.map(String::from).into(),
    })
}

/// Whether the process answers.
#[utoipa::path(get, path = "/v2/health/live", tag = "server", responses((status = OK)))]
pub(super) async fn live() {}

/// Whether the server can take jobs.
#[utoipa::path(get, path = "/v2/health/ready", tag = "server",
    responses((status = OK), (status = "default", body = ErrorBody)))]
pub(super) async fn ready(State(app): AppState) -> Result<(), Error> {
    app.storage.check().await
}

/// The served models.
#[utoipa::path(get, path = "/v2/models", tag = "models", security(("client" = []), ()),
    responses((status = OK, body = ModelList), (status = "default", body = ErrorBody)))]
pub(super) async fn list(State(app): AppState, _: Caller) -> Json<ModelList> {
    let listing = app.catalog.listing();
    let models = listing
        .iter()
        .map(|(name, model)| metadata(name, &model.interface));
    Json(ModelList {
        models: models.collect(),
    })
}

/// A model's metadata.
#[utoipa::path(get, path = "/v2/models/{name}", tag = "models", security(("client" = []), ()),
    params(("name" = String, Path)),
    responses((status = OK, body = ModelMetadata), (status = "default", body = ErrorBody)))]
pub(super) async fn model(
    State(app): AppState,
    _: Caller,
    Path(name): Path<String>,
) -> Result<Json<ModelMetadata>, Error> {
    Ok(Json(metadata(&name, &app.catalog.model(&name)?.interface)))
}

/// Whether a model is served.
#[utoipa::path(get, path = "/v2/models/{name}/ready", tag = "models", security(("client" = []), ()),
    params(("name" = String, Path)),
    responses((status = OK), (status = "default", body = ErrorBody)))]
pub(super) async fn model_ready(
    State(app): AppState,
    _: Caller,
    Path(name): Path<String>,
) -> Result<(), Error> {
    app.catalog.model(&name).map(drop)
}

/// A model's key parameters: its `keyparams.json`.
#[utoipa::path(get, path = "/v2/models/{name}/keyparams", tag = "models", security(("client" = []), ()),
    params(("name" = String, Path)),
    responses((status = OK, body = Object), (status = "default", body = ErrorBody)))]
pub(super) async fn key_params(
    State(app): AppState,
    _: Caller,
    Path(name): Path<String>,
) -> Result<Json<KeyParams>, Error> {
    Ok(Json(app.catalog.model(&name)?.interface.key_params.clone()))
}

/// A file that the key parameters name by its hash: a split model's front, or a face detector.
#[utoipa::path(get, path = "/v2/models/{name}/published/{hash}", tag = "models", security(("client" = []), ()),
    params(("name" = String, Path), ("hash" = String, Path)),
    responses((status = OK, body = File, content_type = "application/octet-stream"), (status = "default", body = ErrorBody)))]
pub(super) async fn published(
    State(app): AppState,
    _: Caller,
    Path((name, hash)): Path<(String, String)>,
) -> Result<impl IntoResponse, Error> {
    let model = app.catalog.model(&name)?;
    let file = model.interface.published.get(&hash).ok_or(Error::NoFile)?;
    Ok((
        [(CACHE_CONTROL, "private, max-age=31536000, immutable")],
        file.clone(),
    ))
}

fn metadata(name: &str, model: &Interface) -> ModelMetadata {
    ModelMetadata {
        name: name.into(),
        platform: PRODUCT.into(),
        inputs: vec![infer::file_tensor(infer::INPUT)],
        outputs: vec![infer::file_tensor(infer::OUTPUT)],
        parameters: ModelParameters {
            profile: model.key_params.profile.clone(),
            model_id: model.key_params.model_id.to_string(),
            max_items: model.max_items(),
        },
    }
}
