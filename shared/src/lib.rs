//! What crosses a wire or sits in a file, for server and clients alike.
//!
//! [`KeyParams`] tell a data owner what a model takes and gives. Keys and ciphertexts travel in
//! the [`envelope`], which treats them as opaque bytes: this crate knows no encryption scheme.

pub mod envelope;
mod id;
mod params;
pub mod versioned;

pub use id::{Fingerprint, ModelId};
pub use params::{
    FaceSpec, Frame, FrontSpec, GUARD_ALARM, INPUT_REACH, InputError, InputPart, InputSpec,
    KeyParams, Origin, OutputSpec, ParamsError, Picture, PublicFile, Published, WrongFile,
};
