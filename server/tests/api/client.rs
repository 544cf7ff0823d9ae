//! Plain requests, and what to expect of their answers.

use std::{
    io::Write,
    net::{SocketAddr, TcpStream},
};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::{
    double::{PROFILE, key_file},
    harness::TestServer,
};

#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            headers: Vec::new(),
        }
    }

    /// The same client, with a new and empty key set.
    pub fn with_key_set(&self) -> Self {
        let created = self.create_key_set(PROFILE).expect(201).json();
        self.with("key-set-token", created["token"].as_str().unwrap())
    }

    /// The same client, with a new key set that holds this key.
    pub fn with_key(&self, key: u8) -> Self {
        let client = self.with_key_set();
        client
            .send("PUT", "/v2/keys/parts", &key_file(key))
            .expect(200);
        client
    }

    /// The same client, with this header in place of any of its name.
    pub fn with(&self, name: &'static str, value: impl ToString) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| *other != name);
        client.headers.push((name, value.to_string()));
        client
    }

    /// The same client, at another node's address.
    pub fn at(&self, server: &TestServer) -> Self {
        Self {
            address: server.address,
            ..self.clone()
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
            format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n");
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
