//! What a model's owner publishes beside the key parameters, for the data owner to run in the clear.

use serde::{Deserialize, Serialize};

use super::{InputSpec, KeyParams, ParamsError, require};

/// The parts of a model that run on the data owner's side. Most models have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// The first part of a split model. Its output is what gets encrypted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<FrontSpec>,
    /// Present if the model turns an aligned face into an embedding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub faces: Option<FaceSpec>,
}

/// The published front of a split model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontSpec {
    /// Its ONNX file.
    pub file: PublicFile,
    /// What it takes.
    pub input: InputSpec,
}

/// How faces are found for a model, and how its embeddings are compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaceSpec {
    /// The ONNX file of a detector with YuNet's outputs.
    pub detector: PublicFile,
    /// The least cosine at which two embeddings show one person.
    pub threshold: f64,
}

/// Names a file by its contents, so that a copy from anywhere can be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicFile {
    #[serde(with = "hex")]
    blake3: [u8; 32],
    bytes: usize,
}

/// A file is not the one that the key parameters name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "this is not the file that was published with the key parameters; \
     get both from the model's owner again"
)]
pub struct WrongFile;

impl KeyParams {
    /// What the data owner brings: the input of the front if there is one, or else the model's.
    pub fn given_input(&self) -> &InputSpec {
        (self.published.front.as_ref()).map_or(&self.input, |front| &front.input)
    }
}

impl Published {
    /// Whether nothing is published.
    pub fn is_empty(&self) -> bool {
        self.files().next().is_none()
    }

    /// Every file that is published.
    pub fn files(&self) -> impl Iterator<Item = PublicFile> {
        let front = self.front.iter().map(|front| front.file);
        front.chain(self.faces.iter().map(|faces| faces.detector))
    }

    /// `given` is what the data owner brings.
    pub(super) fn validate(&self, given: &InputSpec) -> Result<(), ParamsError> {
        require(
            self.files().all(|file| file.bytes <= PublicFile::MAX_BYTES),
            format_args!(
                "a published file has at most {} MiB",
                PublicFile::MAX_BYTES >> 20
            ),
        )?;
        if let Some(front) = &self.front {
            front.input.validate()?;
        }
        let Some(faces) = &self.faces else {
            return Ok(());
        };
        require(
            0.0 < faces.threshold && faces.threshold < 1.0,
            "the threshold of a face model must lie between 0 and 1",
        )?;
        require(given.picture.is_some(), "a face model must take pictures")
    }
}

impl FrontSpec {
    /// The name under which the front is written and looked for.
    pub fn file_name(&self) -> String {
        format!("front-{:.12}.onnx", self.file.id())
    }
}

impl PublicFile {
    /// The largest file that is published.
    pub const MAX_BYTES: usize = 512 << 20;

    /// The name of these contents.
    pub fn of(contents: &[u8]) -> Self {
        Self {
            blake3: blake3::hash(contents).into(),
            bytes: contents.len(),
        }
    }

    /// The hash in hexadecimal, by which a server and a calibrated model know the file.
    pub fn id(&self) -> String {
        hex::encode(self.blake3)
    }

    /// The file's length.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Refuses any other `contents`.
    pub fn check(&self, contents: &[u8]) -> Result<(), WrongFile> {
        (Self::of(contents) == *self).then_some(()).ok_or(WrongFile)
    }
}
