//! The WebAssembly modules, which are checked in so that a plain build needs no second target.
//!
//! Compilers differ from machine to machine, so a rebuild would not give the same bytes. Instead a
//! record holds one hash of all that went into them and one of what came out.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use blake3::Hasher;
use xshell::{Shell, cmd};

use crate::rust::add_target;

const TARGET: &str = "wasm32-unknown-unknown";

/// A module: the name of its files, its package, and Cargo's words for its features.
struct Module(&'static str, &'static str, &'static [&'static str]);

const MODULES: [Module; 3] = [
    Module("blindsight", "blindsight-wasm-client", &[]),
    Module("clear", "blindsight-wasm-clear", &[]),
    Module(
        "tfhe",
        "blindsight-wasm-client",
        &["--no-default-features", "--features=tfhe"],
    ),
];

impl Module {
    fn selection(&self) -> Vec<&'static str> {
        let Self(_, package, features) = *self;
        [
            &["--locked", "--target", TARGET, "--package", package],
            features,
        ]
        .concat()
    }
}

const CONFIG: &str = "wasm-client/cargo-config.toml";
const COMPILED: &str = "target/wasm32-unknown-unknown/wasm";
const OUTPUT: &str = "web/site/client/wasm";
const RECORD: &str = "wasm-client/module.lock";

/// Builds the modules and their bindings, and records their sources.
pub fn build(shell: &Shell) -> Result<()> {
    add_target(shell, TARGET)?;
    let remap = remap_paths()?;
    for module @ Module(name, package, _) in &MODULES {
        let selection = module.selection();
        cmd!(shell, "cargo build {selection...} --profile wasm --target-dir target --config {CONFIG} --config {remap}")
            // Either would take the place of the configured flags.
            .env_remove("RUSTFLAGS")
            .env_remove("CARGO_ENCODED_RUSTFLAGS")
            .run()?;
        let file = package.replace('-', "_");
        cmd!(shell, "cargo run --locked --package blindsight-xtask --features bindings --bin bindings -- {COMPILED}/{file}.wasm {OUTPUT} {name}").run()?;
        shell.remove_path(format!("{OUTPUT}/{name}_bg.wasm.d.ts"))?;
    }
    Ok(shell.write_file(RECORD, record(shell)?)?)
}

/// Checks that the modules are current, and that their crates pass Clippy for WebAssembly.
pub fn lint(shell: &Shell) -> Result<()> {
    ensure!(
        shell.read_file(RECORD)?.lines().eq(record(shell)?.lines()),
        "{OUTPUT} was not built from these sources; run `cargo xtask wasm` and commit the result"
    );
    add_target(shell, TARGET)?;
    // One run with every feature checks the code of all modules.
    let packages = MODULES.map(|Module(_, package, _)| format!("--package={package}"));
    Ok(cmd!(shell, "cargo clippy --locked --target {TARGET} {packages...} --all-features --config {CONFIG} -- -D warnings").run()?)
}

/// Configuration that keeps this machine's folders out of the module's panic locations.
///
/// Cargo already names the workspace's own files by relative paths.
fn remap_paths() -> Result<String> {
    let cargo_home = match env::var_os("CARGO_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => env::home_dir().context("set CARGO_HOME")?.join(".cargo"),
    };
    // Each registry has a folder, named after its host, with one folder for each crate.
    let mut flags = Vec::new();
    for registry in cargo_home.join("registry").join("src").read_dir()? {
        flags.push(format!(
            "--remap-path-prefix={}=crates",
            registry?.path().display()
        ));
    }
    Ok(format!("target.{TARGET}.rustflags = {flags:?}"))
}

fn record(shell: &Shell) -> Result<String> {
    let mut sources = Hasher::new();
    hash_files(shell, Path::new(CONFIG), &mut sources)?;
    // Each line is `name version [(folder)]|features`, for one crate that is linked into the module.
    let format = "{p}|{f}";
    let mut lines = BTreeSet::new();
    for selection in MODULES.iter().map(Module::selection) {
        let tree = cmd!(shell, "cargo tree {selection...} --edges normal,no-proc-macro --prefix none --no-dedupe --format {format}").read()?;
        lines.extend(tree.lines().map(str::to_owned));
    }
    for line in &lines {
        let (package, features) = line
            .rsplit_once('|')
            .context("unexpected `cargo tree` output")?;
        let (name, folder) = package.split_once(" (").unwrap_or((package, ""));
        sources.update(format!("{name} {features}\n").as_bytes());
        if let Some(folder) = folder.strip_suffix(')') {
            for part in ["Cargo.toml", "src"] {
                hash_files(shell, &Path::new(folder).join(part), &mut sources)?;
            }
        }
    }
    let mut module = Hasher::new();
    hash_files(shell, Path::new(OUTPUT), &mut module)?;
    Ok(format!(
        "# Written by `cargo xtask wasm` and checked by `cargo xtask lint`.\n\
         sources = \"{}\"\nmodule = \"{}\"\n",
        sources.finalize(),
        module.finalize()
    ))
}

/// Hashes a file, or a folder's files in order. Line endings and hidden files make no difference.
fn hash_files(shell: &Shell, path: &Path, hash: &mut Hasher) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with('.') {
        return Ok(());
    }
    hash.update(name.as_bytes());
    if shell.current_dir().join(path).is_dir() {
        // `read_dir` sorts.
        return (shell.read_dir(path)?.iter()).try_for_each(|entry| hash_files(shell, entry, hash));
    }
    match String::from_utf8(shell.read_binary_file(path)?) {
        Ok(text) => hash.update(text.replace("\r\n", "\n").as_bytes()),
        Err(binary) => hash.update(binary.as_bytes()),
    };
    Ok(())
}
