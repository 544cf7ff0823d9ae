//! Connections: how many, how long they may idle, and TLS.

use std::{io, sync::Arc, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::engine::BoxError;

/// More wait in the kernel's backlog. With the storage's files, these fit the usual limit of 1,024.
const MAX_CONNECTIONS: usize = 800;

/// What a connection buffers, and so the limit of a request's headers.
const BUFFER_BYTES: usize = 64 << 10;

/// The most memory that the connections take.
pub(super) const MEMORY_BYTES: usize = MAX_CONNECTIONS * 2 * BUFFER_BYTES;

/// How long a stopping server waits for the requests that are under way.
const GRACE: Duration = Duration::from_secs(5);

/// The pause after a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Listener {
    pub(super) socket: TcpListener,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) router: Router,
    /// How long a handshake or a request's headers may take, or an answer lie unread.
    pub(super) stall: Duration,
    pub(super) stopping: CancellationToken,
}

impl Listener {
    /// Serves until the node stops.
    pub async fn serve(self) {
        let (places, open) = (
            Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            GracefulShutdown::new(),
        );
        while let Some(next) = self
            .stopping
            .run_until_cancelled(self.accept(&places))
            .await
        {
            match next {
                Ok((stream, place)) => {
                    let connection = self.connection(stream, open.watcher());
                    tokio::spawn(async move {
                        if let Err(error) = connection.await {
                            tracing::trace!(%error, "connection lost");
                        }
                        drop(place);
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "a connection was not accepted");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        drop(self.socket);
        if timeout(GRACE, open.shutdown()).await.is_err() {
            tracing::warn!("some requests were cut off");
        }
    }

    async fn accept(
        &self,
        places: &Arc<Semaphore>,
    ) -> io::Result<(TcpStream, OwnedSemaphorePermit)> {
        let place = places.clone().acquire_owned().await;
        let (stream, _) = self.socket.accept().await?;
        Ok((stream, place.map_err(io::Error::other)?))
    }

    fn connection(
        &self,
        stream: TcpStream,
        watcher: Watcher,
    ) -> impl Future<Output = Result<(), BoxError>> + use<> {
        let (tls, router, stall) = (self.tls.clone(), self.router.clone(), self.stall);
        async move {
            // Without it, a response that takes two writes may wait 40 ms for an acknowledgement.
            stream.set_nodelay(true)?;
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(stall));
            let stream = Box::pin(stream);
            match tls {
                Some(tls) => {
                    let stream = timeout(stall, tls.accept(stream)).await??;
                    converse(stream, router, stall, watcher).await
                }
                None => converse(stream, router, stall, watcher).await,
            }
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    stall: Duration,
    watcher: Watcher,
) -> Result<(), BoxError> {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(stall)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    Ok(watcher.watch(connection).await?)
}
