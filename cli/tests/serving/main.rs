//! `serve` and `predict` from end to end: real processes, loopback, and ciphertexts at full security.

// Each test binary uses its own share of these two.
#[allow(dead_code)]
#[path = "../verbs/sandbox.rs"]
mod sandbox;
#[allow(dead_code)]
#[path = "../verbs/scene.rs"]
mod scene;

mod deployed;
mod faces;
mod manual;
mod predict;
mod process;
mod serve;
mod split;
