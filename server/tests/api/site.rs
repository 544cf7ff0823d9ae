//! Where a test's nodes keep their data: a folder or, under `cargo xtask cluster`, a database and
//! a prefix of its own on PostgreSQL and S3, each behind a relay that the test can cut.

use std::{env, fs};

use blindsight_server::{Clients, DatabaseAddress, Settings, StoreAddress};
use futures::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt, aws::AmazonS3Builder, local::LocalFileSystem, path::Path,
    prefix::PrefixStore,
};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    sync::watch,
};
use url::Url;

const ENDPOINT: &str = "aws_endpoint_url_s3";

pub struct Site {
    pub folder: TempDir,
    pub database: DatabaseAddress,
    pub store: StoreAddress,
    pub runtime: Runtime,
    is_database_away: watch::Sender<bool>,
    is_store_away: watch::Sender<bool>,
}

impl Site {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut site = Self {
            database: DatabaseAddress::Folder(folder.path().into()),
            store: StoreAddress::Folder(folder.path().join("store")),
            folder,
            runtime: Runtime::new().unwrap(),
            is_database_away: watch::Sender::new(false),
            is_store_away: watch::Sender::new(false),
        };
        let address = |name| env::var(name).ok().map(|url| Url::parse(&url).unwrap());
        let services = address("BLINDSIGHT_TEST_DATABASE").zip(address("BLINDSIGHT_TEST_STORE"));
        if let Some((database, store)) = services {
            site.move_to(database, store);
        }
        site
    }

    fn move_to(&mut self, mut database: Url, mut store: Url) {
        let name = format!("test_{}", getrandom::u64().unwrap());
        self.database = DatabaseAddress::Postgres(database.clone());
        self.execute(&format!("CREATE DATABASE {name}"));
        database.set_path(&name);
        self.relay(&mut database, &self.is_database_away);
        self.database = DatabaseAddress::Postgres(database);

        let mut options: Vec<_> = store.query_pairs().into_owned().collect();
        let (_, endpoint) = options.iter_mut().find(|(key, _)| key == ENDPOINT).unwrap();
        let mut url = endpoint.parse().unwrap();
        self.relay(&mut url, &self.is_store_away);
        *endpoint = url.into();
        store.query_pairs_mut().clear().extend_pairs(options);
        store.set_path(&name);
        self.store = StoreAddress::S3(store);
    }

    /// Turns `url` into the address of a relay to it, which drops every connection while `is_away`.
    fn relay(&self, url: &mut Url, is_away: &watch::Sender<bool>) {
        let target = url.socket_addrs(|| None).unwrap()[0];
        let listener = self
            .runtime
            .block_on(TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        let is_away = is_away.subscribe();
        self.runtime.spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let mut is_away = is_away.clone();
                let pass = async move {
                    let mut far = TcpStream::connect(target).await?;
                    near.set_nodelay(true).and(far.set_nodelay(true))?;
                    copy_bidirectional(&mut near, &mut far).await
                };
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = is_away.wait_for(|is_away| *is_away) => {}
                        _ = pass => {}
                    }
                });
            }
        });
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.database, DatabaseAddress::Postgres(_))
    }

    pub fn settings(&self) -> Settings {
        Settings::with(self.database.clone(), self.store.clone())
    }

    /// Only PostgreSQL can be away.
    pub fn set_database_away(&self, is_away: bool) {
        self.is_database_away.send_replace(is_away);
    }

    /// A folder is away while a file stands in its place.
    pub fn set_store_away(&self, is_away: bool) {
        self.is_store_away.send_replace(is_away);
        if let StoreAddress::Folder(store) = &self.store {
            let aside = store.with_extension("aside");
            match is_away {
                true => fs::rename(store, aside).and_then(|()| fs::write(store, "")),
                false => fs::remove_file(store).and_then(|()| fs::rename(aside, store)),
            }
            .unwrap();
        }
    }

    pub fn with_clients<T>(&self, action: impl AsyncFnOnce(&Clients) -> T) -> T {
        (self.runtime)
            .block_on(async { action(&Clients::open(&self.database).await.unwrap()).await })
    }

    /// Runs SQL behind the nodes' backs, and tells how many rows it changed.
    pub fn execute(&self, statement: &str) -> u64 {
        let statement = || sqlx::raw_sql(AssertSqlSafe(statement));
        let changed = self.runtime.block_on(async {
            Ok::<_, sqlx::Error>(match &self.database {
                DatabaseAddress::Postgres(url) => {
                    let mut connection = PgConnection::connect(url.as_str()).await?;
                    statement().execute(&mut connection).await?.rows_affected()
                }
                DatabaseAddress::Folder(folder) => {
                    let url = format!("sqlite:{}", folder.join("blindsight.sqlite").display());
                    let mut connection = SqliteConnection::connect(&url).await?;
                    statement().execute(&mut connection).await?.rows_affected()
                }
            })
        });
        changed.unwrap()
    }

    /// Whether a text is in the tables of key sets and clients, or in a blob's path.
    pub fn holds(&self, text: &str) -> bool {
        let columns = [("key_sets", "id"), ("clients", "token_digest")];
        let is_in = |(table, column)| {
            let matching = format!("WHERE {column} LIKE '%{text}%'");
            self.execute(&format!(
                "UPDATE {table} SET {column} = {column} {matching}"
            )) > 0
        };
        columns.into_iter().any(is_in)
            || self.blobs().iter().any(|path| path.as_ref().contains(text))
    }

    /// The paths of the keys and ciphertexts in the store.
    pub fn blobs(&self) -> Vec<Path> {
        let blobs = self
            .runtime
            .block_on(self.open_store().list(None).try_collect::<Vec<_>>());
        let paths = blobs.unwrap().into_iter().map(|blob| blob.location);
        paths.filter(|path| path.parts().count() > 1).collect()
    }

    pub fn put_blob(&self, path: &str) {
        let (store, path) = (self.open_store(), path.into());
        self.runtime.block_on(store.put(&path, "x".into())).unwrap();
    }

    pub fn delete_blob(&self, path: &Path) {
        self.runtime
            .block_on(self.open_store().delete(path))
            .unwrap();
    }

    fn open_store(&self) -> Box<dyn ObjectStore> {
        match &self.store {
            StoreAddress::Folder(folder) => {
                Box::new(LocalFileSystem::new_with_prefix(folder).unwrap())
            }
            StoreAddress::S3(url) => {
                let bucket = AmazonS3Builder::new().with_bucket_name(url.host_str().unwrap());
                let bucket = (url.query_pairs()).fold(bucket, |bucket, (key, value)| {
                    bucket.with_config(key.parse().unwrap(), value)
                });
                Box::new(PrefixStore::new(bucket.build().unwrap(), url.path()))
            }
        }
    }
}
