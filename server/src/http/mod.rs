//! The routes, and what applies to all of them.

mod body;
mod errors;
mod infer;
mod jobs;
mod keys;
mod models;
mod page;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderName, HeaderValue, Method, header},
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use tower_http::{
    cors::CorsLayer, set_header::SetResponseHeaderLayer, timeout::RequestBodyTimeoutLayer,
};
use utoipa::openapi::{
    ComponentsBuilder, InfoBuilder, OpenApiBuilder,
    security::{ApiKey, ApiKeyValue, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

pub use page::{Page, PageFile};

use crate::{App, api, error::StartError};

/// The limit of the bodies that hold no key and no ciphertext.
const MAX_JSON_BYTES: usize = 16 << 10;

/// How long an upload may send nothing.
const STALL_LIMIT: Duration = Duration::from_secs(60);

/// How long a browser may remember the answer to a CORS preflight.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

type AppState = State<Arc<App>>;

pub(crate) fn router(app: Arc<App>, page: Page, cors: CorsLayer) -> Router {
    let (api, openapi) = OpenApiRouter::with_openapi(openapi_frame())
        .routes(routes!(models::server))
        .routes(routes!(models::live))
        .routes(routes!(models::ready))
        .routes(routes!(models::list))
        .routes(routes!(models::model))
        .routes(routes!(models::model_ready))
        .routes(routes!(models::key_params))
        .routes(routes!(keys::create, keys::status, keys::delete))
        .routes(routes!(keys::put_part))
        .routes(routes!(keys::put_all_parts))
        .routes(routes!(jobs::submit))
        .routes(routes!(jobs::status, jobs::delete))
        .routes(routes!(jobs::result))
        .routes(routes!(infer::infer))
        .split_for_parts();
    let unless_set =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    api.route("/openapi.json", get(async move || Json(openapi)))
        .with_state(app)
        .merge(page.router())
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(middleware::map_request(body::linger))
        .layer(RequestBodyTimeoutLayer::new(STALL_LIMIT))
        .layer(middleware::map_response(errors::as_json))
        .layer(unless_set(header::CACHE_CONTROL, "no-store"))
        .layer(unless_set(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(cors)
        .layer(middleware::from_fn(log))
}

/// Lets the pages of these origins, and no others, read the API's answers.
pub(crate) fn cors(origins: &[String]) -> Result<CorsLayer, StartError> {
    let origins = origins
        .iter()
        .map(|url| origin_of(url).ok_or_else(|| StartError::Origin(url.clone())))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([
            header::CONTENT_TYPE,
            HeaderName::from_static(api::TOKEN_HEADER),
            HeaderName::from_static(api::IDEMPOTENCY_HEADER),
        ])
        .expose_headers([header::LOCATION, header::RETRY_AFTER])
        .max_age(PREFLIGHT_LIFETIME))
}

/// A URL's origin, spelt as browsers send it.
fn origin_of(url: &str) -> Option<HeaderValue> {
    let origin = url::Url::parse(url).ok()?.origin();
    origin
        .is_tuple()
        .then(|| origin.ascii_serialization())?
        .parse()
        .ok()
}

/// The part of the OpenAPI description that no route gives.
fn openapi_frame() -> utoipa::openapi::OpenApi {
    let info = InfoBuilder::new()
        .title("Blindsight")
        .description(Some(env!("CARGO_PKG_DESCRIPTION")))
        .version(env!("CARGO_PKG_VERSION"));
    let token = SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new(api::TOKEN_HEADER)));
    let components = ComponentsBuilder::new()
        .security_scheme("token", token)
        .build();
    OpenApiBuilder::new()
        .info(info)
        .components(Some(components))
        .build()
}

/// Logs a request without its headers, which may hold a token. Reads that succeed are mostly polls.
async fn log(request: Request, next: Next) -> Response {
    let (method, uri, start) = (
        request.method().clone(),
        request.uri().clone(),
        Instant::now(),
    );
    let response = next.run(request).await;
    let (path, status, elapsed) = (uri.path(), response.status().as_u16(), start.elapsed());
    if method.is_safe() && status < 400 {
        tracing::debug!(%method, path, status, ?elapsed, "request");
    } else {
        tracing::info!(%method, path, status, ?elapsed, "request");
    }
    response
}
