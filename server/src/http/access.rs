//! Who is calling: the client by its API token, and then its key set by that set's token.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};

use super::Api;
use crate::{
    App, Settings, api,
    error::{Error, StartError},
    key_sets::KeySet,
};

/// Whether callers without an API token are served.
#[derive(Clone, Copy)]
pub(super) enum Admission {
    Always,
    UntilTokensExist,
    Never,
}

impl Admission {
    /// A server `is_private` if only this machine can reach it.
    pub async fn new(app: &App, settings: &Settings, is_private: bool) -> Result<Self, StartError> {
        let unusable = |error: Error| StartError::data(&settings.database, error.cause());
        if settings.access.public {
            Ok(Self::Always)
        } else if is_private {
            Ok(Self::UntilTokensExist)
        } else if app.clients.exist().await.map_err(unusable)? {
            Ok(Self::Never)
        } else {
            Err(StartError::Exposed)
        }
    }
}

/// A caller that the server serves, with its client's name if it has shown an API token.
pub(super) struct Caller(pub Option<String>);

impl FromRequestParts<Arc<Api>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, Error> {
        match (bearer_token(&request.headers), api.admission) {
            (Some(token), _) => Ok(Self(Some(api.clients.identify(token).await?))),
            (None, Admission::Always) => Ok(Self(None)),
            (None, Admission::UntilTokensExist) if !api.clients.exist().await? => Ok(Self(None)),
            (None, _) => Err(Error::NoApiToken),
        }
    }
}

/// A route that takes a [`KeySet`] is open only to the client that made it, and with its token.
impl FromRequestParts<Arc<Api>> for KeySet {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, Error> {
        let Caller(client) = Caller::from_request_parts(request, api).await?;
        let token = request.headers.get(api::TOKEN_HEADER);
        let token = token.ok_or(Error::NoToken)?.as_bytes();
        api.key_sets.open(client.as_deref(), token).await
    }
}

/// Other schemes are a proxy's business.
fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let credentials = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = credentials.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
