//! The folder of models that `models add` fills, and that `serve` and `verify` read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The face model that is split before its last linear layers.
pub const FAST_FACE: &str = "face";
/// The face model that runs encrypted from its first layer on.
pub const WHOLE_FACE: &str = "face-whole";

/// The folder that was `chosen`, or else the user's own.
pub fn folder(chosen: Option<PathBuf>) -> Result<PathBuf> {
    let own = || Some(dirs::data_local_dir()?.join("blindsight/models"));
    (chosen.or_else(own)).context("you have no data folder; name a folder of models")
}

/// The name and file of each model in the user's own folder.
pub fn present() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let models = |folder: PathBuf| [FAST_FACE, WHOLE_FACE].map(|name| (name, path(&folder, name)));
    (folder(None).into_iter().flat_map(models)).filter(|(_, path)| path.exists())
}

/// Where the model that is served under `name` lies.
pub fn path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}_calibrated.onnx"))
}
