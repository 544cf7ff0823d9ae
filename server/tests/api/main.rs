//! The server on loopback, with an engine that does no cryptography and can be held still.

mod double;
mod harness;
mod infer;
mod jobs;
mod key_sets;
mod surface;
