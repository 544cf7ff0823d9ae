//! The engine that computes on CKKS ciphertexts.

use blindsight_ckks::Profile;
use blindsight_runtime::{self as runtime, Keys, Model};

use super::{BoxError, Engine, Interface, Progress, RunError};

/// Compiles calibrated ONNX files and runs them on the CPU, on rayon's threads.
pub struct Ckks;

impl Engine for Ckks {
    type Model = Model;
    type Keys = Keys;

    fn prepare(&self, onnx: &[u8]) -> Result<(Model, Interface), BoxError> {
        let model = Model::new(&blindsight_compiler::load(onnx)?)?;
        let key_params = model.key_params().clone();
        let profile = Profile::named(&key_params.profile)?;
        let parts = 0..profile.key_part_count();
        let interface = Interface {
            key_part_bytes: parts.map(|part| profile.key_part_bytes(part)).collect(),
            item_bytes: key_params.input.slots.div_ceil(profile.slots()) * profile.fresh_bytes(),
            key_params,
        };
        Ok((model, interface))
    }

    fn read_keys(
        &self,
        profile: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, BoxError>> + Send,
    ) -> Result<Keys, BoxError> {
        Keys::read(Profile::named(profile)?, parts)
    }

    fn key_bytes(&self, keys: &Keys) -> usize {
        keys.memory_bytes()
    }

    fn run(
        &self,
        model: &Model,
        keys: &Keys,
        items: &[Vec<u8>],
        progress: Progress,
    ) -> Result<Vec<Vec<u8>>, RunError> {
        model
            .run_batch(keys, items, progress)
            .map(|run| run.results)
            .map_err(|error| match error {
                runtime::Error::Cancelled => RunError::Stopped,
                error => RunError::BadInput(error.into()),
            })
    }
}
