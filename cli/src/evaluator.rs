//! The model owner's side of an inference, which holds no secret.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use blindsight_runtime::{Keys, Model, Span};
use blindsight_shared::envelope::{Header, Reader};

use crate::console::Progress;
use crate::files::About;

/// A batch shares slots only if that takes at most this much more memory.
const MAX_BATCH_BYTES: usize = 2 << 30;

/// A model and an evaluation key, ready to run.
pub struct Evaluator {
    model: Model,
    keys: Keys,
}

impl Evaluator {
    /// Prepares a calibrated model and a key side by side. Each comes with its name, for errors.
    pub fn load(
        (onnx, model_name): (&[u8], &Path),
        (key, key_name): (Reader<impl Read + Send>, &Path),
    ) -> Result<Self> {
        let _progress = Progress::spinner("Loading the model and the evaluation key");
        let profile = key.header().profile.clone();
        let (model, keys) = rayon::join(
            || anyhow::Ok(Model::new(&blindsight_compiler::load(onnx)?)?),
            || Keys::read(&profile, key.map(|part| anyhow::Ok(part?))),
        );
        Ok(Self {
            model: model.about(model_name)?,
            keys: keys.about(key_name)?,
        })
    }

    /// Turns the `items` of an encrypted input file that has this `header` into a result file, and
    /// tells where the time went.
    pub fn run(&self, header: &Header, items: &[Vec<u8>]) -> Result<(Vec<u8>, Vec<Span>)> {
        let progress = Progress::bar("Running the model on encrypted data");
        let run = self.model.run_batch(
            &self.keys,
            items,
            &mut |bytes| bytes <= MAX_BATCH_BYTES,
            &|fraction| {
                progress.set(fraction);
                ControlFlow::Continue(())
            },
        )?;
        Ok((header.seal_results(&run.results), run.spans))
    }
}
