//! Changes to a graph that depend on its calibration data.

use blindsight_graph::{Function, Graph, Interval, LANES, Layer, UNBOUNDED, Unary};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::method::MAX_RELU_DEGREE;
use crate::{DomainMode, Error, Method, fit};

/// The inputs on which products are balanced.
const BALANCING_INPUTS: usize = 4 * LANES;

/// All changes to one graph, as they are stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rewrites {
    /// Those of [`Graph::product_balances`].
    balances: Vec<i8>,
    pub replacements: Vec<Replacement>,
}

/// A layer's ReLU becomes the polynomial that is nearest to it on `domain`, in the mean square.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Replacement {
    layer: usize,
    domain: Interval,
    degree: usize,
    /// Whether the polynomial keeps its constant term.
    offset: bool,
}

impl Rewrites {
    /// Those that a graph needs on these stacked inputs, and those that `method` asks for. Beside
    /// them is the graph in which ranges are to be measured, if the rewritten one overflows.
    pub fn choose(
        graph: &Graph,
        method: &Method,
        inputs: &[f32],
    ) -> Result<(Self, Option<Graph>), Error> {
        let balances = graph
            .product_balances(&inputs[..inputs.len().min(BALANCING_INPUTS * graph.input.len())])?;
        let mut rewrites = Self {
            balances,
            replacements: Vec::new(),
        };

        // In either mode, a layer is measured behind polynomials that were fitted on min-max.
        if let Some((degree, offset, mode)) = method.replacement() {
            let mut measured = rewrites.apply(graph.clone())?;
            for layer in (0..graph.layers.len()).filter(|&layer| is_relu(&graph.layers[layer])) {
                let [extremes, bulk] = domains(&measured, layer, inputs)?;
                let on = |domain| Replacement {
                    layer,
                    domain,
                    degree,
                    offset,
                };
                on(extremes).apply(&mut measured)?;
                rewrites
                    .replacements
                    .push(on(if mode == DomainMode::MinMax {
                        extremes
                    } else {
                        bulk
                    }));
            }
            let outputs = rewrites.apply(graph.clone())?.run(inputs).values;
            if !outputs.iter().all(|value| value.is_finite()) {
                return Ok((rewrites, Some(measured)));
            }
        }
        Ok((rewrites, None))
    }

    pub fn apply(&self, mut graph: Graph) -> Result<Graph, Error> {
        graph.balance_products(&self.balances)?;
        (self.replacements.iter()).try_for_each(|replacement| replacement.apply(&mut graph))?;
        Ok(graph)
    }
}

impl Replacement {
    fn apply(self, graph: &mut Graph) -> Result<(), Error> {
        let Self {
            layer,
            domain,
            degree,
            offset,
        } = self;
        let is_range = domain.0 <= domain.1 && (domain.1 - domain.0).is_finite();
        if !(graph.layers.get(layer).is_some_and(is_relu) && degree <= MAX_RELU_DEGREE && is_range)
        {
            return Err(Error::Mismatch(
                "a replacement of ReLU is invalid".to_owned(),
            ));
        }
        graph.layers[layer].function = relu_polynomial(domain, degree, offset);
        // A polynomial may be negative, so what followed from ReLU no longer holds.
        graph.layers[layer + 1..]
            .iter_mut()
            .for_each(|later| later.bounds = UNBOUNDED);
        Ok(())
    }
}

fn is_relu(layer: &Layer) -> bool {
    layer.function == Function::from(Unary::Relu)
}

/// The extremes of a layer's arguments, and their mean give or take three standard deviations.
fn domains(graph: &Graph, layer: usize, inputs: &[f32]) -> Result<[Interval; 2], Error> {
    let len = graph.input.len();
    let statistics = |batch: &[f32]| {
        let mut found = Statistics::NONE;
        graph.run_with(batch, |index, block| {
            if index == layer {
                let values = block
                    .chunks(LANES)
                    .flat_map(|lanes| &lanes[..batch.len() / len]);
                found = values
                    .map(|&value| Statistics::of(value.into()))
                    .fold(Statistics::NONE, Statistics::merge);
            }
            graph.layers[index].function.apply_block(block);
        });
        found
    };
    // Summed in order, so that the result does not depend on the threads.
    let batches: Vec<_> = inputs.par_chunks(LANES * len).map(statistics).collect();
    let Statistics {
        extremes,
        sums: [count, sum, squares],
    } = batches
        .into_iter()
        .fold(Statistics::NONE, Statistics::merge);
    if !squares.is_finite() {
        return Err(Error::NotFinite(graph.layers[layer].name.clone()));
    }
    let mean = sum / count;
    let reach = 3.0 * (squares / count - mean * mean).max(0.0).sqrt();
    Ok([extremes, (mean - reach, mean + reach)])
}

struct Statistics {
    extremes: Interval,
    /// Of 1, of the values, and of their squares.
    sums: [f64; 3],
}

impl Statistics {
    const NONE: Self = Self {
        extremes: (f64::INFINITY, f64::NEG_INFINITY),
        sums: [0.0; 3],
    };

    fn of(value: f64) -> Self {
        Self {
            extremes: (value, value),
            sums: [1.0, value, value * value],
        }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            extremes: (
                self.extremes.0.min(other.extremes.0),
                self.extremes.1.max(other.extremes.1),
            ),
            sums: [0, 1, 2].map(|power| self.sums[power] + other.sums[power]),
        }
    }
}

fn relu_polynomial((lower, upper): Interval, degree: usize, offset: bool) -> Function {
    if lower >= 0.0 || upper <= 0.0 {
        return Function::identity() * f64::from(lower >= 0.0);
    }
    let (centre, half) = ((lower + upper) / 2.0, (upper - lower) / 2.0);
    let points = fit::sample(
        |u| (centre + half * u).max(0.0),
        &fit::even((-1.0, 1.0)),
        1.0,
    );
    let mut polynomial = fit::polynomial(&points, degree);
    if !offset {
        polynomial.0[0] -= polynomial.at(-centre / half);
    }
    // Clenshaw's rule.
    let u = (Function::identity() - centre) / half;
    let (mut last, mut before) = (Function::from(polynomial.0[degree]), Function::from(0.0));
    for (k, &coefficient) in polynomial.0.iter().enumerate().rev().skip(1) {
        let factor = u.clone() * if k == 0 { 1.0 } else { 2.0 };
        (last, before) = (factor * last.clone() - before + coefficient, last);
    }
    last
}
