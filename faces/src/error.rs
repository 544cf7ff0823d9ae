use crate::MIN_FACE_WIDTH;

/// Why no face can be given. A message about a photo reads well after its name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is no readable picture.
    #[error(transparent)]
    Picture(#[from] blindsight_inputs::Error),

    /// The photo shows no face.
    #[error("no face was found; use a sharp photo of someone who is near the camera and faces it")]
    NoFace,

    /// Every face is narrower than [`MIN_FACE_WIDTH`].
    #[error(
        "the face is too small to compare: it is {0} pixels wide, and {MIN_FACE_WIDTH} are needed; \
         use a closer or larger photo"
    )]
    TooSmall(u32),

    /// The detector's file is refused.
    #[error(transparent)]
    Model(#[from] blindsight_onnx::Error),

    /// The detector's input or outputs are not YuNet's.
    #[error("this is not a YuNet face detector: {0}")]
    NotADetector(String),
}
