//! The line between serving and computing.

mod cpu;

use std::{collections::BTreeMap, ops::ControlFlow};

use axum::body::Bytes;
use blindsight_shared::KeyParams;

pub use cpu::Cpu;

/// An error whose type the server has no use for.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Told the fraction done; answers whether to go on.
pub type Progress<'a> = &'a (dyn Fn(f64) -> ControlFlow<()> + Sync);

/// Evaluates models on ciphertexts. Every method may block; none is called on an async thread.
pub trait Engine: Send + Sync + 'static {
    /// A model that is ready to run.
    type Model: Send + Sync;
    /// An evaluation key that is ready to use.
    type Keys: Send + Sync;

    /// Reads what the API needs from a calibrated ONNX file, without compiling it.
    fn describe(&self, onnx: &[u8]) -> Result<Interface, BoxError>;

    /// Prepares such a file. Before it takes the memory for that it calls `reserve`, once, and
    /// passes on a refusal as it is.
    fn prepare(
        &self,
        onnx: &[u8],
        reserve: impl FnOnce(Footprint) -> Result<(), BoxError>,
    ) -> Result<Self::Model, BoxError>;

    /// Prepares an evaluation key from the payloads of its parts, in order.
    fn read_keys(
        &self,
        profile: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, BoxError>> + Send,
    ) -> Result<Self::Keys, BoxError>;

    /// Turns the items of an encrypted input into those of the encrypted result. To be faster, it
    /// may ask `room` for so many bytes in place of [`Footprint::work`].
    fn run(
        &self,
        model: &Self::Model,
        keys: &Self::Keys,
        items: &[Vec<u8>],
        room: &mut dyn FnMut(usize) -> bool,
        progress: Progress,
    ) -> Result<Vec<Vec<u8>>, RunError>;
}

/// All that the API knows of a model. It tells nothing of the private layers.
#[derive(Clone, Debug)]
pub struct Interface {
    /// What the data owner needs.
    pub key_params: KeyParams,
    /// The files that those name, by their ids.
    pub published: BTreeMap<String, Bytes>,
    /// The payload size of each part of an evaluation key of the model's profile.
    pub key_part_bytes: Vec<usize>,
    /// The sizes that one item of an encrypted input may have: one for each way to encrypt it.
    pub item_bytes: Vec<usize>,
}

/// The memory that serving a model is predicted to take, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The prepared model.
    pub model: usize,
    /// One prepared evaluation key of its profile.
    pub keys: usize,
    /// One run, beyond those two.
    pub work: usize,
}

/// Why [`Engine::run`] gave no result.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The progress callback asked to stop.
    #[error("stopped")]
    Stopped,
    /// An item is not made of well-formed ciphertexts.
    #[error(transparent)]
    BadInput(BoxError),
}
