//! The addresses of the database and the store. They are never shown with their credentials.

use std::{fmt, path::PathBuf, str::FromStr};

use url::{Position, Url};

use crate::error::StartError;

/// Where the records and the queue are kept.
#[derive(Clone)]
pub enum DatabaseAddress {
    /// SQLite, in a folder that is made if need be.
    Folder(PathBuf),
    /// PostgreSQL.
    Postgres(Url),
}

/// Where keys and ciphertexts are kept.
#[derive(Clone)]
pub enum StoreAddress {
    /// A folder, which is made if need be.
    Folder(PathBuf),
    /// `s3://BUCKET/PREFIX`. Its query overrides the `AWS_` variables of the environment.
    S3(Url),
}

impl FromStr for DatabaseAddress {
    type Err = StartError;

    /// Parses a PostgreSQL address.
    fn from_str(text: &str) -> Result<Self, StartError> {
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => Ok(Self::Postgres(url)),
            _ => Err(StartError::DatabaseAddress),
        }
    }
}

impl FromStr for StoreAddress {
    type Err = StartError;

    fn from_str(text: &str) -> Result<Self, StartError> {
        match Url::parse(text) {
            Ok(url) if url.scheme() == "s3" && url.has_host() => Ok(Self::S3(url)),
            _ if text.is_empty() || text.contains("://") => Err(StartError::StoreAddress),
            _ => Ok(Self::Folder(text.into())),
        }
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Postgres(url) => write_public(f, url),
        }
    }
}

impl fmt::Display for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::S3(url) => write_public(f, url),
        }
    }
}

/// Leaves out the user, the password and the query.
fn write_public(f: &mut fmt::Formatter<'_>, url: &Url) -> fmt::Result {
    let place = &url[Position::BeforeHost..Position::AfterPath];
    write!(f, "{}://{place}", url.scheme())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_never_shown() {
        let database: DatabaseAddress = "postgres://me:secret@db:5/x?password=secret"
            .parse()
            .unwrap();
        assert_eq!(database.to_string(), "postgres://db:5/x");
        let store: StoreAddress = "s3://bucket/x?secret_access_key=secret".parse().unwrap();
        assert_eq!(store.to_string(), "s3://bucket/x");

        let refusal = "mysql://me:secret@db".parse::<DatabaseAddress>().err();
        assert!(!refusal.unwrap().to_string().contains("secret"));
    }

    #[test]
    fn another_kind_of_address_is_not_taken_for_a_folder() {
        for text in ["gs://bucket", "https://example.org/bucket", "s3://", ""] {
            assert!(text.parse::<StoreAddress>().is_err(), "{text}");
        }
        for text in ["store", "/var/store", r"C:\store"] {
            assert!(matches!(text.parse(), Ok(StoreAddress::Folder(_))));
        }
    }
}
