//! Binary bodies, read within a limit.

use std::{io, time::Duration};

use axum::{
    body::{Body, BodyDataStream},
    extract::Request,
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::StreamReader;
use utoipa::ToSchema;

use crate::error::Error;

/// How long the rest of a refused upload is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// A key or a ciphertext, as the bytes of its file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct File(pub Bytes);

impl IntoResponse for File {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

/// A request's body, of which at most `limit` bytes are taken.
pub(super) struct Upload {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    limit: usize,
    what: &'static str,
}

impl Upload {
    /// Refuses at once a body that says it is larger than `what` may be.
    pub fn new(request: Request, limit: usize, what: &'static str) -> Result<Self, Error> {
        let declared = request.headers().get(header::CONTENT_LENGTH);
        let declared = declared.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
        if declared.is_some_and(|length| length > limit as u64) {
            return Err(Error::TooLarge { what, limit });
        }
        let chunks = request
            .into_body()
            .into_data_stream()
            .map_err(io::Error::other);
        Ok(Self {
            reader: Box::new(StreamReader::new(chunks)),
            limit,
            what,
        })
    }

    /// The next `count` bytes, or fewer if the body ends first.
    pub async fn next(&mut self, count: usize) -> Result<Bytes, Error> {
        let mut bytes = Vec::new();
        (&mut self.reader)
            .take(count as u64)
            .read_to_end(&mut bytes)
            .await?;
        Ok(bytes.into())
    }

    /// Checks that the body ends here.
    pub async fn finish(mut self) -> Result<(), Error> {
        if self.next(1).await?.is_empty() {
            return Ok(());
        }
        Err(Error::TooLarge {
            what: self.what,
            limit: self.limit,
        })
    }

    /// The whole body.
    pub async fn all(mut self) -> Result<Bytes, Error> {
        let bytes = self.next(self.limit).await?;
        self.finish().await?;
        Ok(bytes)
    }
}

/// Keeps reading a body that its route has dropped. Closing the connection on a client that is still
/// sending would show it a network error in place of the refusal.
pub(super) async fn linger(request: Request) -> Request {
    request.map(|body| {
        let mut unread = Unread(Some(body.into_data_stream()));
        Body::from_stream(stream::poll_fn(move |context| {
            let chunks = unread.0.as_mut();
            chunks.map_or(None.into(), |chunks| chunks.poll_next_unpin(context))
        }))
    })
}

struct Unread(Option<BodyDataStream>);

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(chunks) = self.0.take() {
            let discard = chunks.try_for_each(async |_| Ok(()));
            tokio::spawn(tokio::time::timeout(LINGER, discard));
        }
    }
}
