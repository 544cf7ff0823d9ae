//! Keeps other sites' pages from using the server through a visitor's browser.
//!
//! A browser names the page in `Origin`. A page that has pointed its own site's name at 127.0.0.1
//! passes for the server's own, but then the browser gives that name away in `Host`.

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    http::{HeaderName, HeaderValue, Method, header, uri::Authority},
};
use tokio::net::TcpListener;
use tower_http::cors::CorsLayer;

use crate::{
    Access, api,
    error::{Error, StartError},
};

/// How long a browser may remember the answer to a CORS preflight.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

pub(super) struct Origins {
    /// Those besides the server's own.
    allowed: Vec<HeaderValue>,
    /// The names besides loopback's. Beyond loopback, where any name may be right, there is no list.
    hosts: Option<Vec<String>>,
}

impl Origins {
    pub fn new(socket: &TcpListener, access: &Access) -> Result<Self, StartError> {
        let allowed = (access.allowed_origins.iter())
            .map(|url| origin_of(url).ok_or_else(|| StartError::Origin(url.clone())));
        let hosts = (access.allowed_hosts.iter())
            .map(|host| host_name(host).ok_or_else(|| StartError::Host(host.clone())))
            .collect::<Result<_, _>>()?;
        let address = socket.local_addr().map_err(StartError::Listener)?;
        Ok(Self {
            allowed: allowed.collect::<Result<_, _>>()?,
            hosts: address.ip().to_canonical().is_loopback().then_some(hosts),
        })
    }

    pub fn is_loopback(&self) -> bool {
        self.hosts.is_some()
    }

    /// Whether the server is on loopback, with no proxy that brings other machines to it.
    pub fn is_private(&self) -> bool {
        self.hosts.as_ref().is_some_and(Vec::is_empty)
    }

    /// Lets the pages of the allowed origins read the API's answers.
    pub fn cors(&self) -> CorsLayer {
        let request_id = HeaderName::from_static(api::REQUEST_ID_HEADER);
        CorsLayer::new()
            .allow_origin(self.allowed.clone())
            .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
            .allow_headers([
                header::AUTHORIZATION,
                header::CONTENT_TYPE,
                HeaderName::from_static(api::TOKEN_HEADER),
                HeaderName::from_static(api::IDEMPOTENCY_HEADER),
                request_id.clone(),
            ])
            .expose_headers([
                header::LOCATION,
                header::RETRY_AFTER,
                header::WWW_AUTHENTICATE,
                request_id,
            ])
            .max_age(PREFLIGHT_LIFETIME)
    }
}

pub(super) async fn check(
    State(origins): State<Arc<Origins>>,
    request: Request,
) -> Result<Request, Error> {
    let host = request.headers().get(header::HOST);
    let host = host.and_then(|host| host.to_str().ok()).unwrap_or_default();
    if let Some(hosts) = &origins.hosts
        && !host_name(host).is_some_and(|name| is_loopback(&name) || hosts.contains(&name))
    {
        return Err(Error::ForeignHost);
    }
    // Either scheme, since a proxy may have added TLS.
    let own = ["http", "https"].map(|scheme| origin_of(&format!("{scheme}://{host}")));
    match request.headers().get(header::ORIGIN) {
        Some(origin)
            if !own
                .iter()
                .flatten()
                .chain(&origins.allowed)
                .any(|o| o == origin) =>
        {
            Err(Error::ForeignOrigin)
        }
        _ => Ok(request),
    }
}

/// A URL's origin, spelt as browsers send it.
fn origin_of(url: &str) -> Option<HeaderValue> {
    let origin = url::Url::parse(url).ok()?.origin();
    let text = origin.is_tuple().then(|| origin.ascii_serialization())?;
    text.parse().ok()
}

/// `HOST[:PORT]` without the port, in lower case.
fn host_name(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok()?;
    Some(authority.host().to_ascii_lowercase())
}

/// Whether a name means this machine whatever any name server says.
fn is_loopback(name: &str) -> bool {
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback(),
        Err(_) => name == "localhost" || name.ends_with(".localhost"),
    }
}
