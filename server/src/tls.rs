//! TLS, on rustls.

use std::{path::PathBuf, sync::Arc};

use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

use crate::{engine::BoxError, error::StartError};

/// What a server proves its name with.
#[derive(Clone)]
pub struct Identity {
    /// A PEM file of certificates, the server's own first.
    pub certificates: PathBuf,
    /// A PEM file with its private key.
    pub key: PathBuf,
}

/// The cryptography of every TLS connection, in either direction.
///
/// It lacks post-quantum key exchange, but needs no CMake, and the data are encrypted anyway.
pub fn provider() -> CryptoProvider {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider()
}

impl Identity {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, StartError> {
        let unusable = |file: &PathBuf, cause: BoxError| StartError::Tls {
            file: file.clone(),
            cause,
        };
        let certificates = CertificateDer::pem_file_iter(&self.certificates)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|cause| unusable(&self.certificates, cause.into()))?;
        let key = PrivateKeyDer::from_pem_file(&self.key)
            .map_err(|cause| unusable(&self.key, cause.into()))?;
        let config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|config| {
                config
                    .with_no_client_auth()
                    .with_single_cert(certificates, key)
            })
            .map_err(|cause| unusable(&self.certificates, cause.into()))?;
        Ok(Arc::new(config).into())
    }
}
