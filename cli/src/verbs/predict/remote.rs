//! The server's REST API, with retries. Every request here is safe to repeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use blindsight_server::api::{
    CreatedKeySet, ErrorBody, IDEMPOTENCY_HEADER, Job, KeySet, ModelList, NewKeySet, TOKEN_HEADER,
};
use blindsight_shared::{KeyParams, PublicFile};
use serde::de::DeserializeOwned;
use ureq::http::{HeaderValue, Method, Request, Response, StatusCode, header, request::Builder};
use ureq::{Agent, tls::TlsConfig};
use url::Url;

use super::credentials::Credentials;

/// How long a connection may take to open, or stay silent.
const SILENCE_LIMIT: Option<Duration> = Some(Duration::from_secs(30));

/// How long a server that has never answered is tried: the address is probably wrong.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);

/// The pause after a first failure. It doubles up to [`LONGEST_PAUSE`].
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Has the server hold each poll for a moment, and answer at once when the job ends.
const POLL_QUERY: &str = "wait=0.25";

/// The most that is read of an answer other than a result. Key parameters are the longest.
const MAX_JSON_BYTES: usize = KeyParams::MAX_JSON_BYTES;

/// Why a request failed for good.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {server} ({cause}); check the address, and that the server is running")]
    Unreachable { server: String, cause: ureq::Error },
    #[error("{}", printable(message))]
    Refused { status: StatusCode, message: String },
    #[error("{}; give it with --token-file or in BLINDSIGHT_TOKEN", printable(.0))]
    NotAdmitted(String),
    #[error(
        "{server} does not answer as a Blindsight server does ({}); check the address",
        printable(detail)
    )]
    Foreign { server: String, detail: String },
}

impl Error {
    /// Whether the server has lost the key set, a part of it or the job, which can be sent again.
    pub fn is_loss(&self) -> bool {
        let losses = [
            StatusCode::UNAUTHORIZED,
            StatusCode::NOT_FOUND,
            StatusCode::CONFLICT,
        ];
        matches!(self, Self::Refused { status, .. } if losses.contains(status))
    }
}

/// A server's text, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .take(500)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}

/// Parses `--server`. The result has no final slash, so that a server has one name.
pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query()) == ("", None, None)
    };
    let url = Url::parse(text).ok().filter(is_plain);
    let mut url = url.ok_or("give an address such as http://127.0.0.1:8080")?;
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

/// A server. Dropping this closes every connection to it.
pub struct Remote {
    agent: Agent,
    server: Url,
    authorization: Option<HeaderValue>,
    patience: Duration,
    has_answered: AtomicBool,
}

impl Remote {
    /// `patience` is how long a request is repeated while the server is away or its queue is full.
    pub fn new(server: Url, credentials: Credentials, patience: Duration) -> Self {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(blindsight_server::tls::provider()))
            .root_certs(credentials.roots);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect would take the token to another host.
            .max_redirects(0)
            .timeout_connect(SILENCE_LIMIT)
            .timeout_per_read(SILENCE_LIMIT)
            .timeout_per_write(SILENCE_LIMIT);
        Self {
            agent: config.build().new_agent(),
            server,
            authorization: credentials.authorization,
            patience,
            has_answered: false.into(),
        }
    }

    pub fn models(&self) -> Result<ModelList, Error> {
        match self.json(self.request(Method::GET, &["models"]), &[]) {
            // Every Blindsight server has this route, so the address is wrong.
            Err(Error::Refused {
                status: StatusCode::NOT_FOUND,
                ..
            }) => Err(self.foreign("it has no list of models")),
            outcome => outcome,
        }
    }

    pub fn key_params(&self, model: &str) -> Result<KeyParams, Error> {
        let request = self.request(Method::GET, &["models", model, "keyparams"]);
        let json = self.send(request, &[], MAX_JSON_BYTES)?;
        KeyParams::from_json(&json).map_err(|error| self.foreign(error))
    }

    pub fn published(&self, model: &str, file: PublicFile) -> Result<Vec<u8>, Error> {
        let request = self.request(Method::GET, &["models", model, "published", &file.id()]);
        self.send(request, &[], file.bytes().max(MAX_JSON_BYTES))
    }

    pub fn create_key_set(&self, profile: &str) -> Result<CreatedKeySet, Error> {
        let body = serde_json::to_vec(&NewKeySet {
            profile: profile.into(),
        });
        let request = self.request(Method::POST, &["keys"]);
        let request = request.header(header::CONTENT_TYPE, "application/json");
        self.json(request, &body.expect("a string always serialises"))
    }

    pub fn key_set(&self, token: &str) -> Result<KeySet, Error> {
        self.json(
            self.request(Method::GET, &["keys"])
                .header(TOKEN_HEADER, token),
            &[],
        )
    }

    pub fn put_key_part(&self, token: &str, part: usize, file: &[u8]) -> Result<(), Error> {
        let request = self.request(Method::PUT, &["keys", "parts", &part.to_string()]);
        self.send(request.header(TOKEN_HEADER, token), file, MAX_JSON_BYTES)
            .map(drop)
    }

    pub fn submit(&self, token: &str, model: &str, input: &[u8]) -> Result<Job, Error> {
        // Every encryption is fresh, so the input's hash names this submission and no other.
        let request = (self.request(Method::POST, &["models", model, "jobs"]))
            .header(IDEMPOTENCY_HEADER, blake3::hash(input).to_string());
        self.json(request.header(TOKEN_HEADER, token), input)
    }

    pub fn poll(&self, token: &str, job: &str) -> Result<Job, Error> {
        let url = format!("{}?{POLL_QUERY}", self.url(&["jobs", job]));
        let request = self.request(Method::GET, &[]).uri(url);
        self.json(request.header(TOKEN_HEADER, token), &[])
    }

    pub fn result(&self, token: &str, job: &str, limit: usize) -> Result<Vec<u8>, Error> {
        let request = self.request(Method::GET, &["jobs", job, "result"]);
        self.send(
            request.header(TOKEN_HEADER, token),
            &[],
            limit.max(MAX_JSON_BYTES),
        )
    }

    /// Cancels or removes a job. It is tried once: a job that stays behind expires.
    pub fn delete_job(&self, token: &str, job: &str) {
        let request = self
            .request(Method::DELETE, &["jobs", job])
            .header(TOKEN_HEADER, token);
        if let Ok(request) = request.body(()) {
            let _ = self.agent.run(request);
        }
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.server.clone();
        let path = url.path_segments_mut();
        path.expect("an http address has a path")
            .pop_if_empty()
            .push("v2")
            .extend(segments);
        url
    }

    fn request(&self, method: Method, segments: &[&str]) -> Builder {
        let request = Request::builder().method(method);
        let request = request.uri(self.url(segments).as_str());
        match &self.authorization {
            Some(token) => request.header(header::AUTHORIZATION, token),
            None => request,
        }
    }

    fn json<T: DeserializeOwned>(&self, request: Builder, body: &[u8]) -> Result<T, Error> {
        let answer = self.send(request, body, MAX_JSON_BYTES)?;
        serde_json::from_slice(&answer).map_err(|error| self.foreign(error))
    }

    /// Sends a request until it is met, is refused for good, or patience runs out.
    fn send(&self, request: Builder, body: &[u8], limit: usize) -> Result<Vec<u8>, Error> {
        let request = request.body(body).map_err(|error| self.foreign(error))?;
        let (start, mut backoff) = (Instant::now(), FIRST_PAUSE);
        loop {
            let (error, asked) = match self.exchange(request.clone(), limit) {
                Ok(answer) if answer.status().is_success() => return Ok(answer.into_body()),
                Ok(answer) if is_passing(answer.status()) => {
                    (self.refusal(&answer), retry_after(&answer))
                }
                Ok(answer) => return Err(self.refusal(&answer)),
                Err(error @ ureq::Error::BodyExceedsLimit(_)) => return Err(self.foreign(error)),
                Err(cause) => (
                    Error::Unreachable {
                        server: self.server.to_string(),
                        cause,
                    },
                    None,
                ),
            };
            let patience = match self.has_answered.load(Ordering::Relaxed) {
                true => self.patience,
                false => self.patience.min(FIRST_PATIENCE),
            };
            let pause = asked.unwrap_or_default().max(backoff);
            if pause > patience.saturating_sub(start.elapsed()) {
                return Err(error);
            }
            thread::sleep(pause);
            backoff = (2 * backoff).min(LONGEST_PAUSE);
        }
    }

    fn exchange(
        &self,
        request: Request<&[u8]>,
        limit: usize,
    ) -> Result<Response<Vec<u8>>, ureq::Error> {
        let response = match request.body() {
            [] => self.agent.run(request.map(drop))?,
            _ => self.agent.run(request)?,
        };
        self.has_answered.store(true, Ordering::Relaxed);
        let (head, body) = response.into_parts();
        // The limit is exclusive.
        let body = body
            .into_with_config()
            .limit(limit as u64 + 1)
            .read_to_vec()?;
        Ok(Response::from_parts(head, body))
    }

    fn refusal(&self, answer: &Response<Vec<u8>>) -> Error {
        let challenge = answer.headers().get(header::WWW_AUTHENTICATE);
        match serde_json::from_slice(answer.body()) {
            Ok(ErrorBody { error }) if challenge.is_some_and(|scheme| scheme == "Bearer") => {
                Error::NotAdmitted(error)
            }
            Ok(ErrorBody { error }) => Error::Refused {
                status: answer.status(),
                message: error,
            },
            Err(_) => self.foreign(answer.status()),
        }
    }

    pub fn foreign(&self, detail: impl ToString) -> Error {
        Error::Foreign {
            server: self.server.to_string(),
            detail: detail.to_string(),
        }
    }
}

/// Whether a status says "not now". A proxy gives 502 and 504 while its server restarts.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 502 | 503 | 504)
}

fn retry_after<T>(answer: &Response<T>) -> Option<Duration> {
    let seconds = answer.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}
