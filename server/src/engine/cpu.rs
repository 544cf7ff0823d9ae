//! The engine that computes on ciphertexts, under CKKS or TFHE.

use blindsight_runtime::{self as runtime, Keys, Model, Sizes};
use blindsight_shared::PublicFile;

use super::{BoxError, Engine, Footprint, Interface, Progress, RunError};

/// Compiles calibrated ONNX files and runs them on the CPU, on rayon's threads.
pub struct Cpu;

impl Engine for Cpu {
    type Model = Model;
    type Keys = Keys;

    fn describe(&self, onnx: &[u8]) -> Result<Interface, BoxError> {
        let key_params = blindsight_compiler::key_params(onnx)?;
        let sizes = Sizes::of(&key_params)?;
        let read = |file: PublicFile| {
            let bytes = blindsight_compiler::published_file(onnx, file)?;
            Ok::<_, BoxError>((file.id(), bytes.into()))
        };
        let published = key_params.published.files().map(read);
        Ok(Interface {
            published: published.collect::<Result<_, _>>()?,
            key_part_bytes: sizes.key_parts,
            item_bytes: sizes.items.into(),
            key_params,
        })
    }

    fn prepare(
        &self,
        onnx: &[u8],
        reserve: impl FnOnce(Footprint) -> Result<(), BoxError>,
    ) -> Result<Model, BoxError> {
        let program = blindsight_compiler::load(onnx)?;
        let predicted = program.footprint()?;
        reserve(Footprint {
            model: predicted.model,
            keys: predicted.keys,
            work: predicted.work,
        })?;
        Ok(Model::new(&program)?)
    }

    fn read_keys(
        &self,
        profile: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, BoxError>> + Send,
    ) -> Result<Keys, BoxError> {
        Keys::read(profile, parts)
    }

    fn run(
        &self,
        model: &Model,
        keys: &Keys,
        items: &[Vec<u8>],
        room: &mut dyn FnMut(usize) -> bool,
        progress: Progress,
    ) -> Result<Vec<Vec<u8>>, RunError> {
        model
            .run_batch(keys, items, room, progress)
            .map(|run| run.results)
            .map_err(|error| match error {
                runtime::Error::Cancelled => RunError::Stopped,
                error => RunError::BadInput(error.into()),
            })
    }
}
