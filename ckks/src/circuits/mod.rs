//! Larger computations, built from the evaluator's operations.

mod bootstrap;
mod exponential;
mod linear;
mod polynomial;

pub use bootstrap::{Bootstrapper, Coefficients, Phase};
pub use linear::{Hoisting, LinearTransform, Place, Plan};
pub use polynomial::{Family, Powers};
