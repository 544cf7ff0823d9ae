//! Bodies, read within limits of size, memory and time.

use std::{error::Error as _, io, iter, time::Duration};

use axum::{
    body::{Body, BodyDataStream},
    extract::{Request, State},
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::{Instant, error::Elapsed, timeout},
};
use tokio_util::io::StreamReader;
use utoipa::ToSchema;

use super::room::Room;
use crate::{engine::BoxError, error::Error, key_sets::KeySet};

/// How long the rest of a refused upload is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// A body that brings less than this within the stall limit has stalled, or as good as.
const HEADWAY_BYTES: usize = 64 << 10;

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
    /// Its length, if it says, or else the limit.
    most: usize,
    limit: usize,
    what: &'static str,
}

impl Upload {
    /// Refuses at once a body that says it is larger than `what` may be.
    pub fn new(request: Request, limit: usize, what: &'static str) -> Result<Self, Error> {
        let declared = request.headers().get(header::CONTENT_LENGTH);
        let declared = declared.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
        let most = declared.unwrap_or(limit as u64);
        if most > limit as u64 {
            return Err(Error::TooLarge { what, limit });
        }
        let chunks = request.into_body().into_data_stream().map_err(|error| {
            let mut causes = iter::successors(error.source(), |&cause| cause.source());
            match causes.any(|cause| cause.is::<Elapsed>()) {
                true => io::ErrorKind::TimedOut.into(),
                false => io::Error::other(error),
            }
        });
        Ok(Self {
            reader: Box::new(StreamReader::new(chunks)),
            most: most as usize,
            limit,
            what,
        })
    }

    /// The next `count` bytes, or fewer if the body ends first. They hold their room while they live.
    pub async fn next(
        &mut self,
        count: usize,
        room: &Room,
        owner: &KeySet,
    ) -> Result<Bytes, Error> {
        let count = count.min(self.most);
        let space = room.reserve(owner, count).await?;
        Ok(space.fill(self.read(count).await?))
    }

    /// Checks that the body ends here.
    pub async fn finish(mut self) -> Result<(), Error> {
        if self.read(1).await?.is_empty() {
            return Ok(());
        }
        Err(Error::TooLarge {
            what: self.what,
            limit: self.limit,
        })
    }

    /// The whole body.
    pub async fn all(mut self, room: &Room, owner: &KeySet) -> Result<Bytes, Error> {
        let bytes = self.next(self.limit, room, owner).await?;
        self.finish().await?;
        Ok(bytes)
    }

    async fn read(&mut self, count: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(count);
        match (&mut self.reader)
            .take(count as u64)
            .read_to_end(&mut bytes)
            .await
        {
            Ok(_) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Error::Stalled),
            Err(error) => Err(error.into()),
        }
    }
}

/// Ends a body that stalls or trickles, and reads on for a while in one that its route has dropped.
pub(super) async fn supervise(State(stall): State<Duration>, request: Request) -> Request {
    request.map(|body| {
        let body = Supervised {
            chunks: Some(body.into_data_stream()),
            stall,
            waited: Duration::ZERO,
            received: 0,
        };
        let chunks = stream::unfold(body, async |mut body| Some((body.next().await?, body)));
        Body::from_stream(chunks.fuse())
    })
}

struct Supervised {
    /// `None` once the body is over.
    chunks: Option<BodyDataStream>,
    stall: Duration,
    /// The time spent waiting for the client, and the bytes that came, since the last headway.
    waited: Duration,
    received: usize,
}

impl Supervised {
    async fn next(&mut self) -> Option<Result<Bytes, BoxError>> {
        let (start, patience) = (Instant::now(), self.stall.saturating_sub(self.waited));
        let last = match timeout(patience, self.chunks.as_mut()?.next()).await {
            Ok(Some(Ok(chunk))) => {
                self.waited += start.elapsed();
                self.received += chunk.len();
                if self.received >= HEADWAY_BYTES {
                    (self.waited, self.received) = (Duration::ZERO, 0);
                }
                return Some(Ok(chunk));
            }
            Ok(None) => None,
            Ok(Some(Err(error))) => Some(Err(error.into())),
            Err(elapsed) => Some(Err(elapsed.into())),
        };
        self.chunks = None;
        last
    }
}

impl Drop for Supervised {
    /// Closing the connection on a client that is still sending would show it a network error in
    /// place of the refusal.
    fn drop(&mut self) {
        if let Some(chunks) = self.chunks.take() {
            let discard = chunks.try_for_each(async |_| Ok(()));
            tokio::spawn(timeout(LINGER, discard));
        }
    }
}
