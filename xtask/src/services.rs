//! A PostgreSQL and an S3 server on loopback, for as long as a task needs them.

use std::{
    env, fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use xshell::{Cmd, Shell, cmd};

use crate::debian;

const SEAWEEDFS: &str = "target/seaweedfs";
const BUCKET: &str = "blindsight";
/// The S3 server's one user has this for both its key's id and its secret.
const ACCESS_KEY: &str = "blindsight-test";
const START_PATIENCE: Duration = Duration::from_secs(180);

/// Both are stopped, and their data deleted, when this is dropped.
pub struct Services {
    _postgres: Service,
    _s3: Service,
}

struct Service {
    child: Child,
    /// The signal at which it ends at once, with its own children.
    signal: &'static str,
    folder: TempDir,
}

/// Installs and starts both, and names them in `BLINDSIGHT_TEST_DATABASE` and `BLINDSIGHT_TEST_STORE`.
pub fn start(shell: &Shell) -> Result<Services> {
    let (weed, programs) = (weed(shell)?, postgres_programs(shell)?);
    let [database_port, s3_ports @ ..] = free_ports::<9>()?;
    let mut s3 = start_s3(&weed, s3_ports)?;
    let mut postgres = start_postgres(shell, &programs, database_port)?;

    let (is_ready, port) = (programs.join("pg_isready"), database_port.to_string());
    postgres.wait_until(|| succeeds(cmd!(shell, "{is_ready} --host 127.0.0.1 --port {port}")))?;
    let endpoint = format!("http://127.0.0.1:{}", s3_ports[0]);
    let bucket = format!("{endpoint}/{BUCKET}");
    let put = |url: &str| {
        let signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user"];
        let empty = [
            "--header",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "--data",
            "",
        ];
        let curl = cmd!(shell, "curl --fail --noproxy 127.0.0.1 --request PUT {url}");
        succeeds(
            curl.args(signed)
                .arg(format!("{ACCESS_KEY}:{ACCESS_KEY}"))
                .args(empty),
        )
    };
    s3.wait_until(|| put(&bucket))?;
    s3.wait_until(|| put(&format!("{bucket}/ready")))?;

    let database = format!("postgres://postgres@127.0.0.1:{port}/postgres");
    shell.set_var("BLINDSIGHT_TEST_DATABASE", database);
    // These override the user's own `AWS_` variables, so that no test can reach a real account.
    let store = format!(
        "s3://{BUCKET}?aws_endpoint_url_s3={endpoint}&allow_http=true&region=us-east-1\
         &access_key_id={ACCESS_KEY}&secret_access_key={ACCESS_KEY}"
    );
    shell.set_var("BLINDSIGHT_TEST_STORE", store);
    Ok(Services {
        _postgres: postgres,
        _s3: s3,
    })
}

/// The folder of PostgreSQL's programs. Debian's are installed if there are none.
fn postgres_programs(shell: &Shell) -> Result<PathBuf> {
    const REMEDY: &str = "install PostgreSQL's server, and put initdb on PATH";
    let find = || {
        let versions = shell.read_dir("/usr/lib/postgresql").unwrap_or_default();
        let debian = versions.iter().map(|version| version.join("bin/initdb"));
        let initdb = on_path("initdb").or_else(|| debian.rev().find(|path| path.is_file()))?;
        Some(initdb.canonicalize().ok()?.parent()?.to_owned())
    };
    if find().is_none() {
        debian::install(shell, &["postgresql"]).context(REMEDY)?;
    }
    find().context(REMEDY)
}

/// SeaweedFS's program. It is installed from conda-forge if there is none.
fn weed(shell: &Shell) -> Result<PathBuf> {
    let installed = shell.current_dir().join(SEAWEEDFS).join("bin/weed");
    let weed = on_path("weed").unwrap_or(installed);
    if !weed.is_file() {
        let conda = (["micromamba", "mamba", "conda"]
            .into_iter()
            .find_map(on_path))
        .context("put SeaweedFS's `weed` on PATH, or micromamba, which then installs it")?;
        let prefix = shell.current_dir().join(SEAWEEDFS);
        cmd!(
            shell,
            "{conda} create --yes --quiet --prefix {prefix} --channel conda-forge seaweedfs=4"
        )
        .run()?;
    }
    Ok(weed)
}

fn start_postgres(shell: &Shell, programs: &Path, port: u16) -> Result<Service> {
    let folder = TempDir::new()?;
    // PostgreSQL refuses to run as root.
    let launcher = if cmd!(shell, "id -u").read()? == "0" {
        cmd!(shell, "chown nobody")
            .arg(folder.path())
            .quiet()
            .run()?;
        "setpriv --reuid=nobody --regid=65534 --clear-groups"
    } else {
        ""
    };
    let command = |program: &str, options: &str| {
        let mut command = Command::new("env");
        command
            .args(launcher.split_whitespace())
            .arg(programs.join(program));
        command
            .args(["-D", "data"])
            .args(options.split(' '))
            .current_dir(&folder);
        command
    };
    let options = "--username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync";
    let initdb = command("initdb", options).output()?;
    ensure!(
        initdb.status.success(),
        "{}",
        String::from_utf8_lossy(&initdb.stderr)
    );
    // No socket file, and no flushing of data that will be thrown away.
    let options = format!("-h 127.0.0.1 -p {port} --unix_socket_directories= --fsync=off -N 500");
    Service::spawn(command("postgres", &options), "-QUIT", folder)
}

/// The first port is that of S3.
fn start_s3(weed: &Path, ports: [u16; 8]) -> Result<Service> {
    let folder = TempDir::new()?;
    let mut command = Command::new(weed);
    let options = "server -dir=. -ip=127.0.0.1 -master.telemetry=false \
        -master.volumeSizeLimitMB=1000 -volume.max=100 -s3 -s3.port.iceberg=0 \
        -s3.localSocket=s3.sock -filer.localSocket=filer.sock";
    command.current_dir(&folder).args(options.split(' '));
    for (part, ports) in ["s3", "master", "volume", "filer"]
        .iter()
        .zip(ports.chunks(2))
    {
        command.arg(format!("-{part}.port={}", ports[0]));
        command.arg(format!("-{part}.port.grpc={}", ports[1]));
    }
    command.envs(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, ACCESS_KEY)));
    Service::spawn(command, "-KILL", folder)
}

impl Service {
    fn spawn(mut command: Command, signal: &'static str, folder: TempDir) -> Result<Self> {
        let log = fs::File::create(folder.path().join("log"))?;
        let child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
        Ok(Self {
            child,
            signal,
            folder,
        })
    }

    fn wait_until(&mut self, is_ready: impl Fn() -> bool) -> Result<()> {
        let start = Instant::now();
        while !is_ready() {
            if self.child.try_wait()?.is_some() || start.elapsed() > START_PATIENCE {
                let log = fs::read_to_string(self.folder.path().join("log"))?;
                bail!("a server did not start:\n{log}");
            }
            thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let kill = format!("kill {} {}", self.signal, self.child.id());
            let _ = Command::new("sh").args(["-c", &kill]).status();
            let _ = self.child.wait();
        }
    }
}

fn succeeds(command: Cmd) -> bool {
    command
        .quiet()
        .ignore_stdout()
        .ignore_stderr()
        .run()
        .is_ok()
}

fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

fn free_ports<const N: usize>() -> Result<[u16; N]> {
    // All are held until the last is known, so that no two are the same.
    let (mut ports, mut listeners) = ([0; N], Vec::new());
    for port in &mut ports {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        *port = listener.local_addr()?.port();
        listeners.push(listener);
    }
    Ok(ports)
}
