//! The server on loopback, with an engine that does no cryptography and can be held still.
//!
//! `cargo xtask test` runs these on the embedded storage, and again on PostgreSQL and S3.

mod access;
mod admission;
mod client;
mod double;
mod faults;
mod harness;
mod infer;
mod jobs;
mod key_sets;
mod operation;
mod site;
mod surface;
mod workers;
