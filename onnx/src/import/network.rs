//! The layers made so far, and the rules by which functions of one value share a layer.

use std::rc::Rc;

use blindsight_graph::{Affine, Function, Graph, Interval, Layer, Port, UNBOUNDED, Unary};

use super::{Element, Tensor, shape};
use crate::error::Fault;

/// A chain of functions is cut once its formula has this many steps, to keep the import linear.
const LONGEST_FORMULA: usize = 64;

/// Says that a tensor is `function(base)`, value by value. Whatever is computed from tensors with
/// one base is again a function of that base, and takes one layer: `x · sigmoid(x)`, say.
#[derive(Clone)]
pub struct Formula {
    base: Rc<Affine>,
    /// What is known of the base beyond interval arithmetic.
    bounds: Interval,
    pub function: Function,
    /// Whether `function` only scales and shifts.
    pub is_linear: bool,
}

impl Formula {
    /// The tensor's formula, or else the tensor itself as a base.
    pub fn of(tensor: &Tensor) -> Self {
        let formula = tensor.formula.clone();
        let short = formula.filter(|formula| formula.function.size() < LONGEST_FORMULA);
        short.unwrap_or_else(|| Self::bounded(tensor, UNBOUNDED))
    }

    /// The tensor as a base whose values are known to lie within `bounds`.
    pub fn bounded(tensor: &Tensor, bounds: Interval) -> Self {
        Self {
            base: tensor.affine.clone(),
            bounds,
            function: Function::identity(),
            is_linear: true,
        }
    }

    /// The formula of the tensor that copies this one's values at `offsets`.
    pub fn picked(&self, offsets: &[usize]) -> Result<Self, Fault> {
        let base = self.base.select(offsets.iter().copied().map(Some))?;
        Ok(Self {
            base: Rc::new(base),
            ..self.clone()
        })
    }

    /// `tensor` as a function of this base, if it is one with `len` values or a single constant.
    pub fn express(&self, tensor: &Tensor, len: usize) -> Option<Self> {
        match tensor.uniform_value() {
            Some(value) => Some(self.with(value.into(), true)),
            None => Some(Self::of(tensor))
                .filter(|own| Rc::ptr_eq(&own.base, &self.base) && tensor.len() == len),
        }
    }

    /// Another function of the same base.
    pub fn with(&self, function: Function, is_linear: bool) -> Self {
        Self {
            base: self.base.clone(),
            bounds: self.bounds,
            function,
            is_linear,
        }
    }
}

/// A graph under construction. Layers are made eagerly; those that a longer formula replaces are
/// dropped at the end.
pub struct Network {
    input: Port,
    layers: Vec<Layer>,
    /// Holds the values of each source.
    images: Vec<Interval>,
    /// The node being lowered, which names new layers.
    pub node: String,
    /// Each Softmax along a last axis.
    softmaxes: Vec<Softmax>,
}

struct Softmax {
    scores: Rc<Affine>,
    probabilities: Rc<Affine>,
    classes: usize,
}

impl Network {
    /// A network with no layers, and a tensor for each of its inputs.
    pub fn new(inputs: &[(Port, Element)]) -> Result<(Self, Vec<Tensor>), Fault> {
        let input = Port::joined(inputs.iter().map(|(port, _)| port.clone()).collect());
        let whole = Affine::source(0, shape::checked_len(&input.shape)?);
        let mut tensors = Vec::new();
        for ((port, range), (_, element)) in input.tensors().zip(inputs) {
            let affine = whole.select(range.map(Some))?;
            tensors.push(Tensor::new(port.shape.clone(), *element, affine));
        }
        let network = Self {
            input,
            layers: Vec::new(),
            images: vec![UNBOUNDED],
            node: String::new(),
            softmaxes: Vec::new(),
        };
        Ok((network, tensors))
    }

    /// `function` of each value of `x`.
    pub fn activate(&mut self, x: &Tensor, function: impl Into<Function>) -> Tensor {
        let function = function.into();
        if let Some(values) = x.values() {
            let values = values
                .iter()
                .map(|&value| x.element.convert(function.apply(value)));
            return Tensor::constant(x.shape.clone(), x.element, values.collect());
        }
        let inner = Formula::of(x);
        let whole = inner.with(inner.function.clone().then(function.clone()), false);
        if !inner.is_linear {
            return self.realise(x, whole);
        }
        // Scaling and shifting stay in the affine part, so that a ReLU remains a plain ReLU.
        let plain = Formula::bounded(x, inner.function.image(inner.bounds)).with(function, false);
        Tensor {
            formula: Some(whole),
            ..self.realise(x, plain)
        }
    }

    /// Adds the layer that computes `formula`, as a tensor shaped like `like`.
    pub fn realise(&mut self, like: &Tensor, formula: Formula) -> Tensor {
        let deduced = formula.base.bounds(&self.images);
        let bounds = (
            deduced.0.max(formula.bounds.0),
            deduced.1.min(formula.bounds.1),
        );
        self.images.push(formula.function.image(bounds));
        let (arguments, function) = (Affine::clone(&formula.base), formula.function.clone());
        self.layers.push(Layer {
            bounds,
            ..Layer::new(&self.node, &like.shape, arguments, function)
        });
        let affine = Affine::source(self.layers.len(), like.len());
        Tensor {
            formula: Some(formula),
            ..like.with(like.shape.clone(), affine)
        }
    }

    /// Makes `x` a layer of its own if it mixes values, so that its readers do not repeat that work.
    pub fn settle(&mut self, x: &mut Tensor) {
        let products = x.affine.terms.iter().map(|term| term.matrix.nonzeros());
        if products.sum::<usize>() > x.len() {
            *x = Tensor {
                formula: Some(Formula::of(x)),
                ..self.realise(x, Formula::bounded(x, UNBOUNDED))
            };
        }
    }

    /// `ab = ((a + b)² − (a − b)²) / 4`, with broadcasting.
    pub fn product(&mut self, a: &Tensor, b: &Tensor) -> Result<Tensor, Fault> {
        let first = self.layers.len();
        let [sum, difference] = self.activate_both([&a.plus(b)?, &a.minus(b)?], Unary::Square)?;
        (self.layers[first..].iter_mut()).for_each(|layer| layer.is_product = true);
        sum.minus(&difference)?.scaled(0.25)
    }

    /// An interval that holds every value of `x`, whatever the input.
    pub fn bounds(&self, x: &Tensor) -> Interval {
        x.affine.bounds(&self.images)
    }

    /// Records that each run of `classes` values of `probabilities` is the Softmax of `scores`.
    pub fn note_softmax(&mut self, scores: &Tensor, probabilities: &Tensor, classes: usize) {
        self.softmaxes.push(Softmax {
            scores: scores.affine.clone(),
            probabilities: probabilities.affine.clone(),
            classes,
        });
    }

    /// The scores of which `x` is the Softmax along its last axis, if it is one.
    pub fn scores_of(&self, x: &Tensor) -> Option<&Affine> {
        let gives_x = |softmax: &&Softmax| Rc::ptr_eq(&softmax.probabilities, &x.affine);
        let softmax = self.softmaxes.iter().rfind(gives_x)?;
        (x.shape.last() == Some(&softmax.classes)).then_some(&softmax.scores)
    }

    /// The graph that computes the named `outputs`.
    pub fn finish(self, outputs: &[(&str, &Tensor)]) -> Result<Graph, Fault> {
        let port = |&(name, tensor): &(&str, &Tensor)| Port::new(name, &tensor.shape);
        let output = Port::joined(outputs.iter().map(port).collect());
        let (readout, scores) = match outputs {
            [(_, only)] => (Affine::clone(&only.affine), self.scores_of(only).cloned()),
            _ => {
                shape::checked_len(&output.shape)?;
                let affines: Vec<&Affine> = outputs.iter().map(|(_, x)| &*x.affine).collect();
                (Affine::stack(&affines)?, None)
            }
        };
        let mut graph = Graph {
            input: self.input,
            layers: self.layers,
            output,
            readout,
            scores,
        };
        graph.drop_dead_layers();
        Ok(graph)
    }
}
