//! From an encrypted result file to a model's outputs.

use std::io::Read;

use blindsight_shared::OutputSpec;
use blindsight_shared::envelope::{Kind, Reader};
use serde::Serialize;

use crate::{Error, Key};

/// What the model gave for one input.
///
/// Neither field may reach whoever holds the ciphertext: together they can give the key away.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Output {
    /// The output tensor in row-major order, rounded above the noise.
    pub values: Vec<f64>,
    /// Whether the input drove the network out of its calibrated ranges. The values may then be
    /// arbitrarily wrong.
    pub flagged: bool,
}

/// One value of an output, read as a class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Class {
    /// The value's place in the output.
    pub index: usize,
    /// Its label, or `class 7` and so on where the model has none.
    pub label: String,
    /// Its probability or score.
    pub value: f64,
}

impl Output {
    /// Each of the model's output tensors, with its own values.
    pub fn tensors<'a>(
        &self,
        spec: &'a OutputSpec,
    ) -> impl Iterator<Item = (&'a OutputSpec, Self)> {
        spec.tensors().map(|(tensor, place)| {
            let (values, flagged) = (self.values[place].to_vec(), self.flagged);
            (tensor, Self { values, flagged })
        })
    }

    /// The `count` largest values, largest first, and in the model's order where they are equal.
    pub fn top(&self, spec: &OutputSpec, count: usize) -> Vec<Class> {
        let mut ranked: Vec<_> = self.values.iter().copied().enumerate().collect();
        ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let class = |(index, value): (usize, f64)| Class {
            index,
            label: (spec.labels.get(index).cloned()).unwrap_or_else(|| format!("class {index}")),
            value,
        };
        ranked.into_iter().take(count).map(class).collect()
    }
}

impl Key {
    /// Decrypts a result file, which must be this key's and this model's: one output an input.
    pub fn decrypt(&self, file: impl Read) -> Result<Vec<Output>, Error> {
        let items = self.open(file, Kind::Output)?;
        items
            .map(|item| self.secret.output(&self.params().output, &item?))
            .collect()
    }

    /// Opens a file of ciphertexts, which must be this key's and this model's.
    pub(crate) fn open<R: Read>(&self, file: R, kind: Kind) -> Result<Reader<R>, Error> {
        let items = Reader::new(file, kind)?;
        items.header().expect_profile(&self.params().profile)?;
        items.header().expect_key(self.fingerprint())?;
        items.header().expect_model(self.params().model_id)?;
        Ok(items)
    }
}
