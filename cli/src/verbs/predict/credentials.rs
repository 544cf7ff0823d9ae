//! How the user and the server know each other. The token is no argument: others can read those.

use std::env;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ureq::http::HeaderValue;
use ureq::tls::{PemItem, RootCerts, parse_pem};
use zeroize::Zeroizing;

use crate::files::About;

const TOKEN_VARIABLE: &str = "BLINDSIGHT_TOKEN";

pub struct Credentials {
    /// The header that carries the user's API token.
    pub authorization: Option<HeaderValue>,
    /// Who may vouch for the server.
    pub roots: RootCerts,
}

impl Credentials {
    pub fn read(token_file: Option<&Path>, authorities: Option<&Path>) -> Result<Self> {
        let authorization = match token_file {
            Some(path) => Some(bearer(fs::read_to_string(path).about(path)?).about(path)?),
            None => (env::var(TOKEN_VARIABLE)
                .ok()
                .filter(|token| !token.is_empty()))
            .map(|token| bearer(token).context(TOKEN_VARIABLE))
            .transpose()?,
        };
        let roots = match authorities {
            Some(path) => roots(path).about(path)?,
            None => RootCerts::WebPki,
        };
        Ok(Self {
            authorization,
            roots,
        })
    }
}

fn bearer(text: String) -> Result<HeaderValue> {
    let text = Zeroizing::new(text);
    // An editor adds a line's end, and may add a byte-order mark.
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "this is not an API token, which is one word"
    );
    let mut header = HeaderValue::from_str(&Zeroizing::new(format!("Bearer {token}")))?;
    header.set_sensitive(true);
    Ok(header)
}

fn roots(path: &Path) -> Result<RootCerts> {
    let mut certificates = Vec::new();
    for item in parse_pem(&fs::read(path)?) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate);
        }
    }
    ensure!(
        !certificates.is_empty(),
        "it holds no certificate in PEM form"
    );
    Ok(certificates.into())
}
