//! Nodes that run inside the test, each on a runtime of its own.

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering::SeqCst},
    thread,
    time::Duration,
};

use blindsight_server::{ModelFile, Models, Node, Page, PageFile, Roles, Settings, StartError};
use tokio::{net::TcpListener, runtime::Runtime, sync::oneshot, task::JoinHandle};

use crate::{
    client::Client,
    double::{Double, input},
    site::Site,
};

/// Short, so that a crash is soon made good.
pub const WORKER_SILENCE: Duration = Duration::from_secs(3);

/// The models `one` and `two` are the bytes 1 and 2.
pub fn models() -> Models {
    fixed(&[("two", 2), ("one", 1)])
}

pub fn fixed(models: &[(&str, u8)]) -> Models {
    let file = |&(name, byte): &(&str, u8)| ModelFile {
        name: name.into(),
        onnx: vec![byte],
    };
    Models::Fixed(models.iter().map(file).collect())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Api,
    Worker,
    Both,
}

/// What a node is started from.
#[derive(Clone)]
pub struct Plan {
    pub site: Arc<Site>,
    pub settings: Settings,
    pub role: Role,
}

pub struct TestServer {
    pub engine: Double,
    pub address: SocketAddr,
    pub metrics: SocketAddr,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
    runtime: Runtime,
    pub plan: Plan,
}

impl Plan {
    /// For a node that does everything, on a new site.
    pub fn new() -> Self {
        let site = Arc::new(Site::new());
        let mut settings = site.settings();
        settings.worker_silence = WORKER_SILENCE;
        Self {
            site,
            settings,
            role: Role::Both,
        }
    }

    /// Starts a node in this role.
    pub fn start(&self, role: Role) -> TestServer {
        Self {
            role,
            ..self.clone()
        }
        .launch(models())
        .unwrap()
    }

    pub fn launch(&self, models: Models) -> Result<TestServer, StartError> {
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
        let listeners =
            [(); 2].map(|()| runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap());
        let [address, metrics] = listeners
            .each_ref()
            .map(|socket| socket.local_addr().unwrap());
        let [api, operator] = listeners;
        let roles = Roles {
            api: (self.role != Role::Worker).then_some((api, page)),
            worker: self.role != Role::Api,
            metrics: Some(operator),
        };
        let node = runtime.block_on(Node::open(engine.clone(), models, roles, &self.settings))?;
        let (stop, stopped) = oneshot::channel();
        let serving = runtime.spawn(node.run(async {
            let _ = stopped.await;
        }));
        Ok(TestServer {
            engine,
            address,
            metrics,
            stop,
            serving,
            runtime,
            plan: self.clone(),
        })
    }

    /// Why a node does not start.
    pub fn refusal(&self, models: Models) -> String {
        self.launch(models).err().unwrap().to_string()
    }
}

impl TestServer {
    pub fn start() -> Self {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let mut plan = Plan::new();
        change(&mut plan.settings);
        plan.start(Role::Both)
    }

    pub fn stop(self) -> Plan {
        drop(self.stop);
        self.runtime.block_on(self.serving).unwrap();
        self.plan
    }

    /// Stops gracefully, and starts again on the same data with a fresh engine.
    pub fn restart(self, models: Models) -> Self {
        self.stop().launch(models).unwrap()
    }

    /// Drops every task where it stands, as a kill does.
    pub fn crash(self) -> Plan {
        // The engine's thread cannot be killed, so it is let go once nothing waits for it.
        self.runtime.shutdown_timeout(Duration::from_millis(500));
        self.engine.0.hold.store(false, SeqCst);
        self.plan
    }

    pub fn site(&self) -> &Site {
        &self.plan.site
    }

    pub fn hold(&self, hold: bool) {
        self.engine.0.hold.store(hold, SeqCst);
    }

    /// The first byte of each job that the engine has started, in order.
    pub fn runs(&self) -> Vec<u8> {
        self.engine.0.runs.lock().unwrap().clone()
    }

    /// Submits a job for the key 7, and returns once the engine is held in the middle of it.
    pub fn running_job(&self, client: &Client) -> String {
        self.hold(true);
        let job = client.submit("one", &input(7, 1, &[0]));
        eventually(|| client.get(&job).json()["progress"] == 0.33);
        job
    }

    /// How many keys and ciphertexts are stored.
    pub fn blob_count(&self) -> usize {
        self.site().blobs().len()
    }

    /// The value of a series, such as `key_loads_total`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = Client::new(self.metrics).get("/metrics").expect(200).body;
        let (text, start) = (
            String::from_utf8(text).unwrap(),
            format!("blindsight_{series} "),
        );
        text.lines()
            .find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    pub fn stranger(&self) -> Client {
        Client::new(self.address)
    }

    /// A client with an empty key set.
    pub fn newcomer(&self) -> Client {
        self.stranger().with_key_set()
    }

    /// A client that has uploaded a key.
    pub fn owner(&self, key: u8) -> Client {
        self.stranger().with_key(key)
    }

    /// A client with a new API token.
    pub fn member(&self, name: &str) -> Client {
        let token = self
            .site()
            .with_clients(async |clients| clients.create(name).await);
        self.stranger()
            .with("authorization", format!("Bearer {}", token.unwrap()))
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
