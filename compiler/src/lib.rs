//! From an ONNX model and typical inputs to a program that runs under encryption.
//!
//! [`Source::calibrate`] measures the range of every activation, tries plans on inputs that it
//! held out, and writes its choices into the model's metadata. [`load`] derives the program from
//! that file: slot layouts, activation fits and scalings are not stored.

mod activation;
mod atoms;
mod calibration;
mod error;
mod fit;
mod inspect;
mod interface;
mod judge;
mod layouts;
mod lower;
mod method;
mod plan;
mod publish;
mod ranges;
mod report;
mod rewrite;
mod sample;
mod search;
mod source;
mod tfhe;

use blindsight_graph::Graph;
use blindsight_onnx::Model;
use blindsight_program::Compiled;
pub use blindsight_program::Progress;
use blindsight_shared::KeyParams;
use calibration::Calibration;
pub use error::Error;
pub use inspect::{Fit, Inspection, LayerInspection, inspect};
pub use judge::{Accuracy, Agreement};
pub use method::{Backend, DomainMode, Method, ModeError, ReluMode, Security};
pub use publish::{Disclosure, published_file};
pub use report::Report;
pub use sample::{MIN_INPUTS, Sample};
pub use source::{Calibrated, Options, Source};
pub use tfhe::LookUps;

/// The program of a calibrated ONNX file.
pub fn load(calibrated_onnx: &[u8]) -> Result<Compiled, Error> {
    let (calibration, graph) = Calibration::with_graph(calibrated_onnx)?;
    compile(&graph, &calibration)
}

fn compile(graph: &Graph, calibration: &Calibration) -> Result<Compiled, Error> {
    if blindsight_tfhe::Profile::is_tfhe(&calibration.key_params.profile) {
        tfhe::load(graph, calibration).map(Compiled::Tfhe)
    } else {
        lower::lower(graph, calibration).map(Compiled::Ckks)
    }
}

/// The key parameters of a calibrated ONNX file, without compiling it.
pub fn key_params(calibrated_onnx: &[u8]) -> Result<KeyParams, Error> {
    Ok(Calibration::read(&Model::from_bytes(calibrated_onnx)?)?.key_params)
}
