//! The engine that computes on CKKS ciphertexts.

use blindsight_ckks::Profile;
use blindsight_runtime::{self as runtime, Keys, Model};

use super::{BoxError, Engine, Footprint, Interface, Progress, RunError};

/// Compiles calibrated ONNX files and runs them on the CPU, on rayon's threads.
pub struct Ckks;

impl Engine for Ckks {
    type Model = Model;
    type Keys = Keys;

    fn describe(&self, onnx: &[u8]) -> Result<Interface, BoxError> {
        let key_params = blindsight_compiler::key_params(onnx)?;
        let profile = Profile::named(&key_params.profile)?;
        let parts = 0..profile.key_part_count();
        let ciphertexts = key_params.input.slots.div_ceil(profile.slots());
        let ciphertext_bytes = [profile.fresh_bytes(), profile.public_fresh_bytes()];
        Ok(Interface {
            key_part_bytes: parts.map(|part| profile.key_part_bytes(part)).collect(),
            item_bytes: ciphertext_bytes.map(|each| ciphertexts * each).into(),
            key_params,
        })
    }

    fn prepare(
        &self,
        onnx: &[u8],
        reserve: impl FnOnce(Footprint) -> Result<(), BoxError>,
    ) -> Result<Model, BoxError> {
        let program = blindsight_compiler::load(onnx)?;
        let cost = program.cost()?;
        reserve(Footprint {
            model: cost.model_bytes,
            keys: program.profile.key_memory_bytes(),
            work: cost.working_bytes,
        })?;
        Ok(Model::new(&program)?)
    }

    fn read_keys(
        &self,
        profile: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, BoxError>> + Send,
    ) -> Result<Keys, BoxError> {
        Keys::read(Profile::named(profile)?, parts)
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
