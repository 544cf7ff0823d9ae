//! What the operator sees of requests: an id for each, the log and the metrics.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::Instrument;

use crate::{App, api::REQUEST_ID_HEADER, error::Error, storage::random_name};

const MAX_REQUEST_ID_BYTES: usize = 64;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The methods that routes have. A caller can make up any number of others.
const METHODS: [&str; 6] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "DELETE"];

/// Names a request in the logs of every node that works on it.
#[derive(Clone)]
pub(super) struct RequestId(pub String);

/// Logs a request without its headers, which may hold tokens. Reads that succeed are mostly polls.
pub(super) async fn observe(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Error> {
    let id = given_id(request.headers()).map_or_else(random_name::<8>, Ok)?;
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    request.extensions_mut().insert(RequestId(id.clone()));

    let (span, start) = (tracing::info_span!("http", request_id = id), Instant::now());
    let mut response = next.run(request).instrument(span.clone()).await;
    let (path, status, elapsed) = (uri.path(), response.status().as_u16(), start.elapsed());
    if method.is_safe() && status < 400 {
        tracing::debug!(parent: &span, %method, path, status, ?elapsed, "request");
    } else {
        tracing::info!(parent: &span, %method, path, status, ?elapsed, "request");
    }
    let method = METHODS.into_iter().find(|known| *known == method);
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    (app.metrics).count_request(method.unwrap_or("other"), route, status, elapsed);

    let id = HeaderValue::try_from(id).expect("an id is visible ASCII");
    response.headers_mut().insert(REQUEST_ID_HEADER, id);
    Ok(response)
}

/// The id that a client or a proxy has given the request, if it is fit for a log.
fn given_id(headers: &HeaderMap) -> Option<String> {
    let id = headers.get(REQUEST_ID_HEADER)?.to_str().ok()?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_fit = (1..=MAX_REQUEST_ID_BYTES).contains(&id.len()) && id.bytes().all(is_plain);
    is_fit.then(|| id.to_owned())
}

pub(super) async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let text = app.metrics.encode(app.jobs.count().await.ok());
    ([(header::CONTENT_TYPE, OPEN_METRICS)], text)
}
