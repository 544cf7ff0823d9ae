//! A server in a temporary folder, and plain requests to it.

use std::{
    io::Write,
    net::{SocketAddr, TcpStream},
    path::Path,
    sync::atomic::Ordering::SeqCst,
    thread,
    time::Duration,
};

use blindsight_server::{ModelFile, Page, PageFile, Server, Settings};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime, sync::oneshot, task::JoinHandle};
use ureq::http::{HeaderMap, Request};

use crate::double::{Double, PROFILE, key_file};

/// The models `one` and `two` are the bytes 1 and 2.
pub fn models() -> Vec<ModelFile> {
    let file = |(name, byte): (&str, u8)| ModelFile {
        name: name.into(),
        onnx: vec![byte],
    };
    [("two", 2), ("one", 1)].map(file).into()
}

pub struct TestServer {
    pub engine: Double,
    pub settings: Settings,
    pub address: SocketAddr,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<std::io::Result<()>>,
    runtime: Runtime,
    folder: TempDir,
}

impl TestServer {
    pub fn start() -> Self {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut settings = Settings::new(folder.path());
        change(&mut settings);
        Self::launch(folder, settings, models())
    }

    fn launch(folder: TempDir, settings: Settings, models: Vec<ModelFile>) -> Self {
        let index = PageFile {
            path: "/index.html",
            content_type: "text/html",
            body: b"<p>",
        };
        let page = Page {
            files: vec![index],
            content_security_policy: "default-src 'none'",
        };
        let (engine, runtime) = (Double::default(), Runtime::new().unwrap());
        let server = runtime.block_on(Server::new(engine.clone(), models, page, &settings));
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let serving = runtime.spawn(server.unwrap().run(listener, async {
            let _ = stopped.await;
        }));
        Self {
            engine,
            settings,
            address,
            stop,
            serving,
            runtime,
            folder,
        }
    }

    /// Stops gracefully, and starts again on the same data with a fresh engine.
    pub fn restart(self, models: Vec<ModelFile>) -> Self {
        drop(self.stop);
        self.runtime.block_on(self.serving).unwrap().unwrap();
        Self::launch(self.folder, self.settings, models)
    }

    /// Drops every task where it stands, as a kill does, and starts again on the same data.
    pub fn crash_and_restart(self) -> Self {
        // The engine's thread cannot be killed, so it is left behind.
        self.runtime.shutdown_timeout(Duration::from_secs(2));
        Self::launch(self.folder, self.settings, models())
    }

    pub fn hold(&self, hold: bool) {
        self.engine.0.hold.store(hold, SeqCst);
    }

    /// How many keys and ciphertexts are on disk.
    pub fn blob_count(&self) -> usize {
        fn count(path: &Path) -> usize {
            let entries = path.read_dir().into_iter().flatten().flatten();
            usize::from(path.is_file()) + entries.map(|entry| count(&entry.path())).sum::<usize>()
        }
        count(&self.folder.path().join("key-sets"))
    }

    pub fn stranger(&self) -> Client {
        Client {
            address: self.address,
            headers: Vec::new(),
        }
    }

    /// A client with an empty key set.
    pub fn newcomer(&self) -> Client {
        let created = self.stranger().create_key_set(PROFILE).expect(201).json();
        self.stranger()
            .with("key-set-token", created["token"].as_str().unwrap())
    }

    /// A client that has uploaded a key.
    pub fn owner(&self, key: u8) -> Client {
        let client = self.newcomer();
        client
            .send("PUT", "/v2/keys/parts", &key_file(key))
            .expect(200);
        client
    }
}

#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    pub fn with(&self, name: &'static str, value: impl ToString) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_string()));
        client
    }

    /// The same client, at a restarted server's address.
    pub fn at(self, server: &TestServer) -> Self {
        Self {
            address: server.address,
            ..self
        }
    }

    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        let agent = config.build().new_agent();
        let response = match body {
            [] => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.read_to_vec().unwrap(),
        }
    }

    /// Sends a request that promises `length` bytes but has only `body`, and keeps the connection.
    pub fn begin(&self, method: &str, path: &str, length: usize, body: &[u8]) -> TcpStream {
        let mut head =
            format!("{method} {path} HTTP/1.1\r\nhost: test\r\ncontent-length: {length}\r\n");
        head.extend(
            self.headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream
            .write_all(&[head.as_bytes(), b"\r\n", body].concat())
            .unwrap();
        stream
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[])
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, &[])
    }

    pub fn post_json(&self, path: &str, body: impl ToString) -> Reply {
        let client = self.with("content-type", "application/json");
        client.send("POST", path, body.to_string().as_bytes())
    }

    pub fn create_key_set(&self, profile: &str) -> Reply {
        self.post_json("/v2/keys", serde_json::json!({ "profile": profile }))
    }

    pub fn missing(&self) -> Value {
        self.get("/v2/keys").expect(200).json()["missing"].take()
    }

    pub fn try_submit(&self, model: &str, input: &[u8]) -> Reply {
        self.send("POST", &format!("/v2/models/{model}/jobs"), input)
    }

    /// Queues a job and returns its path.
    pub fn submit(&self, model: &str, input: &[u8]) -> String {
        self.try_submit(model, input)
            .expect(202)
            .header("location")
            .into()
    }

    /// The job, once it is over.
    pub fn wait(&self, job: &str) -> Value {
        self.get(&format!("{job}?wait=30")).expect(200).json()
    }

    /// The answer to a request for the job's result, once the job is over.
    pub fn result(&self, job: &str) -> Reply {
        self.wait(job);
        self.get(&format!("{job}/result"))
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(
            self.status,
            status,
            "{}",
            String::from_utf8_lossy(&self.body)
        );
        self
    }

    /// Asserts that this is an error in the API's form, and that its text has these words.
    #[track_caller]
    pub fn expect_error(self, status: u16, words: &str) -> Self {
        let reply = self.expect(status);
        assert_eq!(reply.header("content-type"), "application/json");
        let error = reply.json()["error"].take();
        assert!(error.as_str().unwrap().contains(words), "{error}");
        reply
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// Waits until something has happened that no request waits for.
#[track_caller]
pub fn eventually(mut has_happened: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if has_happened() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("it never happened");
}
