//! Prints the layers of an ONNX model, and how long it takes to import and to run in the clear.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use blindsight_graph::{Affine, LANES};
use blindsight_onnx::Model;

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("usage: layers MODEL.onnx")?,
    );
    let start = Instant::now();
    let graph = Model::open(&path)
        .and_then(|model| model.graph())
        .map_err(|error| error.to_string())?;
    let import_time = start.elapsed();

    for (source, layer) in (1..).zip(&graph.layers) {
        let (function, reads) = (&layer.function, describe(&layer.affine));
        println!(
            "{source}: {} {:?} = {function} on {:?}, {reads}",
            layer.name, layer.shape, layer.bounds
        );
    }
    println!(
        "output {:?}, {}",
        graph.output.shape,
        describe(&graph.readout)
    );

    let count = 16 * LANES;
    let inputs = vec![0.5; count * graph.input.len()];
    let start = Instant::now();
    graph.run(&inputs);
    println!(
        "import {import_time:.1?}, clear run {:.1?} an input",
        start.elapsed() / count as u32
    );
    Ok(())
}

fn describe(affine: &Affine) -> String {
    let terms = affine.terms.iter();
    let terms: Vec<_> = terms
        .map(|term| format!("{} weights on {}", term.matrix.nonzeros(), term.source))
        .collect();
    terms.join(", ")
}
