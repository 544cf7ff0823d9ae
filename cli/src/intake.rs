//! From what a data owner brings to what gets encrypted, through the front if the model is split.

use std::path::Path;

use anyhow::{Context, Result};
use blindsight_inputs::Batch;
use blindsight_shared::{FrontSpec, KeyParams, Origin};
use blindsight_split::Front;

use crate::files::{self, About};

pub struct Intake<'a> {
    params: &'a KeyParams,
    front: Option<Front>,
}

impl<'a> Intake<'a> {
    /// `fetch` gives the front's file, and is called only for a split model.
    pub fn new(
        params: &'a KeyParams,
        fetch: impl FnOnce(&FrontSpec) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let prepare = |spec| Front::new(params, &fetch(spec)?).context("the model's front");
        let front = params.published.front.as_ref().map(prepare).transpose()?;
        Ok(Self { params, front })
    }

    /// For whoever holds the calibrated model, which has its front inside.
    pub fn of_model(params: &'a KeyParams, onnx: &[u8]) -> Result<Self> {
        Self::new(params, |front| {
            Ok(blindsight_compiler::published_file(onnx, front.file)?)
        })
    }

    /// Reads a file's inputs, and [admits](Self::admit) them.
    pub fn read(&self, path: &Path) -> Result<Batch> {
        let batch = files::read_inputs(path, self.params.given_input().into())?;
        self.admit(batch).about(path)
    }

    /// Checks inputs, so that a bad one is found before anything is sent, and runs the front.
    pub fn admit(&self, batch: Batch) -> Result<Batch> {
        let Some(front) = &self.front else {
            self.params.input.check_batch(batch.origin, &batch.values)?;
            return Ok(batch);
        };
        Ok(Batch {
            values: front.run(&batch.values, batch.origin)?,
            origin: Origin::Front,
            ..batch
        })
    }
}
