//! Commands that run in the background: a server with its log, and clients to interrupt.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// How long a test waits for what should come at once, before it gives up.
const PATIENCE: Duration = Duration::from_secs(300);

/// A command in the sandbox, which is also its user's home, that reaches loopback without a proxy.
pub fn command(here: &Sandbox, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(here.path(""));
    command
        .env("HOME", here.path(""))
        .env_remove("XDG_DATA_HOME");
    command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")));
    for setting in ["DATABASE", "STORE", "TOKEN"] {
        command.env_remove(format!("BLINDSIGHT_{setting}"));
    }
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// `blindsight` with the words of `line`.
pub fn blindsight(here: &Sandbox, line: &str) -> Command {
    let mut command = command(here, env!("CARGO_BIN_EXE_blindsight"));
    command.args(line.split_whitespace());
    command
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

/// Puts the scene's calibrated networks in the folder `models`, under the given names.
pub fn install_models(here: &Sandbox, models: &[(&str, &str)]) {
    fs::create_dir(here.path("models")).unwrap();
    for (network, name) in models {
        let onnx = here.read(&format!("../scene/{network}_calibrated.onnx"));
        here.write(&format!("models/{name}_calibrated.onnx"), onnx);
    }
}

/// `blindsight serve` or `worker`, which is killed when this is dropped.
pub struct Server {
    /// What it printed once it was listening.
    pub report: Value,
    /// Its host and port.
    pub address: String,
    child: Child,
    log: Receiver<Value>,
}

impl Server {
    /// Serves the sandbox's `models` on a free port.
    pub fn start(here: &Sandbox) -> Self {
        Self::with(here, "models --data data --listen 127.0.0.1:0")
    }

    pub fn with(here: &Sandbox, options: &str) -> Self {
        Self::spawn(blindsight(here, &format!("serve {options}")))
    }

    /// Runs a command that ends in `serve` or `worker` with its options.
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command
            .arg("--json")
            .env("RUST_LOG", "warn,blindsight_server=debug")
            .spawn()
            .unwrap();
        let (sender, log) = mpsc::channel();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        thread::spawn(move || {
            let mut events = lines.filter_map(|line| serde_json::from_str(&line.ok()?).ok());
            events.try_for_each(|event| sender.send(event))
        });

        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let report: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        assert!(report["error"].is_null(), "{report}");
        let url = report["url"].as_str().unwrap_or_default();
        let address = url.rsplit('/').next().unwrap().to_owned();
        Self {
            report,
            address,
            child,
            log,
        }
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Sends the server a signal and waits for its end.
    pub fn stop(&mut self, signal_name: &str) -> ExitStatus {
        signal(&self.child, signal_name);
        self.child.wait().unwrap()
    }

    /// Starts a stopped server again, at its address and on its data.
    pub fn restart(&mut self, here: &Sandbox) {
        *self = Self::with(
            here,
            &format!("models --data data --listen {}", self.address),
        );
    }

    /// Waits for the next event in the log that has this message.
    pub fn next_event(&self, message: &str) -> Value {
        let mut events = std::iter::repeat_with(|| self.log.recv_timeout(PATIENCE).unwrap());
        events.find(|event| event["message"] == message).unwrap()
    }

    /// Waits for a request that starts like `start`, as in `PUT /v2/keys`, and gives all up to it.
    pub fn requests_until(&self, start: &str) -> Vec<String> {
        let mut requests: Vec<String> = Vec::new();
        while !requests.last().is_some_and(|last| last.starts_with(start)) {
            let event = self.next_event("request");
            requests.push(format!("{} {}", event["method"], event["path"]).replace('"', ""));
        }
        requests
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
