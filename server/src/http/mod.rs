//! The routes, and what applies to all of them.

mod access;
mod body;
mod errors;
mod infer;
mod jobs;
mod keys;
mod listener;
mod models;
mod observe;
mod origins;
mod page;
mod room;

use std::{ops::Deref, sync::Arc};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::{HeaderValue, header},
    middleware::{from_fn_with_state, map_request_with_state, map_response},
    routing::get,
};
use tokio::net::TcpListener;
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa::openapi::{
    ComponentsBuilder, InfoBuilder, OpenApi, OpenApiBuilder,
    security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

pub(crate) use infer::parse as parse_inference;
pub use page::{Page, PageFile};

use crate::{App, Settings, api, error::StartError, tls::Identity};
use access::Admission;
use listener::Listener;
use origins::Origins;
use room::Room;

/// The most memory that the API takes, whatever its load.
pub(crate) const MEMORY_BYTES: usize = room::BYTES + listener::MEMORY_BYTES;

/// The limit of the bodies that hold no key and no ciphertext.
const MAX_JSON_BYTES: usize = 16 << 10;

/// What the API's routes share.
struct Api {
    app: Arc<App>,
    admission: Admission,
    room: Room,
}

type AppState = State<Arc<Api>>;

impl Deref for Api {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

/// The API and the page, ready to serve.
pub(crate) async fn api(
    app: Arc<App>,
    socket: TcpListener,
    page: Page,
    settings: &Settings,
) -> Result<Listener, StartError> {
    let Settings { access, limits, .. } = settings;
    let origins = Origins::new(&socket, access)?;
    let tls = access.tls.as_ref().map(Identity::acceptor).transpose()?;
    let admission = Admission::new(&app, settings, origins.is_private()).await?;
    if !origins.is_loopback() && tls.is_none() {
        tracing::warn!("tokens cross the network in the clear, unless a proxy adds TLS");
    }

    let (routes, openapi) = routes().split_for_parts();
    let unless_set =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let router = routes
        .route("/openapi.json", get(async move || Json(openapi)))
        .with_state(Arc::new(Api {
            app: app.clone(),
            admission,
            room: Room::new(limits.stall),
        }))
        .merge(page.router())
        .layer(DefaultBodyLimit::max(MAX_JSON_BYTES))
        .layer(origins.cors())
        .layer(map_request_with_state(Arc::new(origins), origins::check))
        .layer(map_request_with_state(limits.stall, body::supervise))
        .layer(map_response(errors::as_json))
        .layer(unless_set(header::CACHE_CONTROL, "no-store"))
        .layer(unless_set(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(from_fn_with_state(app.clone(), observe::observe));
    Ok(Listener {
        socket,
        tls,
        router,
        stall: limits.stall,
        stopping: app.stopping.clone(),
    })
}

/// The operator's routes, ready to serve. A worker has no others to check its health by.
pub(crate) fn metrics(
    app: Arc<App>,
    socket: TcpListener,
    settings: &Settings,
) -> Result<Listener, StartError> {
    let origins = Arc::new(Origins::new(&socket, &settings.access)?);
    let ready = async |State(app): State<Arc<App>>| app.storage.check().await;
    let router = Router::new()
        .route("/metrics", get(observe::metrics))
        .route("/v2/health/live", get(models::live))
        .route("/v2/health/ready", get(ready))
        .with_state(app.clone())
        .layer(map_request_with_state(origins, origins::check));
    Ok(Listener {
        socket,
        tls: None,
        router,
        stall: settings.limits.stall,
        stopping: app.stopping.clone(),
    })
}

fn routes() -> OpenApiRouter<Arc<Api>> {
    OpenApiRouter::with_openapi(openapi_frame())
        .routes(routes!(models::server))
        .routes(routes!(models::live))
        .routes(routes!(models::ready))
        .routes(routes!(models::list))
        .routes(routes!(models::model))
        .routes(routes!(models::model_ready))
        .routes(routes!(models::key_params))
        .routes(routes!(models::published))
        .routes(routes!(keys::create, keys::status, keys::delete))
        .routes(routes!(keys::put_part))
        .routes(routes!(keys::put_all_parts))
        .routes(routes!(jobs::submit))
        .routes(routes!(jobs::status, jobs::delete))
        .routes(routes!(jobs::result))
        .routes(routes!(infer::infer))
}

/// The part of the OpenAPI description that no route gives.
fn openapi_frame() -> OpenApi {
    let info = InfoBuilder::new()
        .title("Blindsight")
        .description(Some(env!("CARGO_PKG_DESCRIPTION")))
        .version(env!("CARGO_PKG_VERSION"));
    let key_set = SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new(api::TOKEN_HEADER)));
    let client = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = ComponentsBuilder::new()
        .security_scheme("key_set", key_set)
        .security_scheme("client", client)
        .build();
    OpenApiBuilder::new()
        .info(info)
        .components(Some(components))
        .build()
}
