//! Clients and their API tokens, of which only hashes are kept.

use crate::{
    DatabaseAddress,
    engine::BoxError,
    error::{Error, StartError},
    storage::{Database, digest, random_name, sql},
};

/// Tells an API token from a key set's, for people and for scanners of leaked secrets.
const TOKEN_PREFIX: &str = "blindsight_";

/// Shorter than a key set's id, so that no account is both.
const MAX_NAME_BYTES: usize = 60;

/// The clients of a deployment. Running servers obey a change from their next request on.
pub struct Clients(pub(crate) Database);

/// Someone who has been given an API token.
#[derive(Debug, serde::Serialize, sqlx::FromRow)]
pub struct Client {
    /// What the operator calls them.
    pub name: String,
    /// Whether the token has been taken back.
    pub revoked: bool,
    /// How many key sets they have.
    pub key_sets: i64,
}

/// Why a token was not made or revoked.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    /// The name is not fit for logs and tables.
    #[error("a client's name is 1 to {MAX_NAME_BYTES} letters, digits and characters of `-_.@`")]
    Name,
    /// The client has a token.
    #[error("{0} has a token: revoke it first, or choose another name")]
    Taken(String),
    /// There is no such client.
    #[error("there is no client {0:?}: `blindsight token list` shows those that there are")]
    Unknown(String),
    /// The database does not answer.
    #[error("the database does not answer: {0}")]
    Database(BoxError),
}

impl From<Error> for TokenError {
    fn from(error: Error) -> Self {
        Self::Database(error.cause())
    }
}

impl Clients {
    /// Connects, and makes or migrates the tables.
    pub async fn open(database: &DatabaseAddress) -> Result<Self, StartError> {
        Database::open(database).await.map(Self)
    }

    /// Makes a client's token, which cannot be told again. A revoked client gets its key sets back.
    pub async fn create(&self, name: &str) -> Result<String, TokenError> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(TokenError::Name);
        }
        // A token is 256 random bits, so its hash needs neither a salt nor to be slow.
        let token = format!("{TOKEN_PREFIX}{}", random_name::<32>()?);
        let insert = sql("INSERT INTO clients (name, token_digest) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET token_digest = $2 WHERE clients.token_digest IS NULL
             RETURNING name");
        let insert = insert.bind(name).bind(digest(token.as_bytes()));
        match insert.finds(&self.0).await? {
            true => Ok(token),
            false => Err(TokenError::Taken(name.into())),
        }
    }

    /// Shuts a client out. Its record stays, so that revoking the last token opens no server.
    pub async fn revoke(&self, name: &str) -> Result<(), TokenError> {
        let update = sql("UPDATE clients SET token_digest = NULL WHERE name = $1 RETURNING name");
        match update.bind(name).finds(&self.0).await? {
            true => Ok(()),
            false => Err(TokenError::Unknown(name.into())),
        }
    }

    /// All of them, by name.
    pub async fn list(&self) -> Result<Vec<Client>, TokenError> {
        let select = sql("SELECT name, token_digest IS NULL AS revoked,
             (SELECT count(*) FROM key_sets WHERE client = name) AS key_sets
             FROM clients ORDER BY name");
        Ok(select.rows(&self.0).await?)
    }

    /// Closes the connections, which leaves an SQLite database in its one file.
    pub async fn close(self) {
        self.0.close().await;
    }

    /// The name of the client that has this token.
    pub(crate) async fn identify(&self, token: &str) -> Result<String, Error> {
        let select = sql("SELECT name FROM clients WHERE token_digest = $1");
        let found = select.bind(digest(token.as_bytes())).optional(&self.0);
        let (name,) = found.await?.ok_or(Error::WrongApiToken)?;
        Ok(name)
    }

    /// Whether a token has ever been made.
    pub(crate) async fn exist(&self) -> Result<bool, Error> {
        sql("SELECT 1 FROM clients LIMIT 1").finds(&self.0).await
    }
}
