//! A neural network in the only two forms that encryption can evaluate: affine maps and functions
//! of one value.
//!
//! A [`Graph`] is a list of [`Layer`]s and a final [`Affine`] readout. Each layer applies one
//! [`Function`] to an affine map of the input and of earlier layers. Convolutions, pooling,
//! normalisation, reshaping and residual sums are all just rows of a sparse [`Matrix`].
//!
//! ```
//! use blindsight_graph::{Affine, Graph, Layer, Matrix, Port, Unary};
//!
//! // max(a, b) = b + relu(a - b)
//! let input = Affine::source(0, 2);
//! let difference = input.mapped(&Matrix::dense(2, &[1.0, -1.0])?)?;
//! let graph = Graph {
//!     input: Port::new("pair", &[1, 2]),
//!     layers: vec![Layer::new("excess", &[1, 1], difference, Unary::Relu.into())],
//!     output: Port::new("larger", &[1, 1]),
//!     readout: input.select([Some(1)])?.plus(&Affine::source(1, 1))?,
//!     scores: None,
//! };
//! assert_eq!(graph.run(&[3.0, 5.0, -1.0, -4.0]).values, [5.0, -1.0]);
//! # Ok::<(), blindsight_graph::Error>(())
//! ```

mod affine;
mod error;
mod evaluate;
mod function;
mod graph;
mod matrix;
mod port;
mod product;
mod single;

pub use affine::{Affine, Term};
pub use error::Error;
pub use evaluate::{LANES, Outputs};
pub use function::{Binary, Function, Unary};
pub use graph::{Graph, Layer};
pub use matrix::{MAX_NONZEROS, MAX_STORED_WEIGHTS, Matrix, MatrixBuilder, Row};
pub use port::Port;

/// A closed interval `(lower, upper)`; either end may be infinite.
pub type Interval = (f64, f64);

/// The interval that says nothing.
pub const UNBOUNDED: Interval = (f64::NEG_INFINITY, f64::INFINITY);
