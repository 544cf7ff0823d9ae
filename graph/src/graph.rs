//! The network itself.

use crate::{Affine, Function, Interval, Port, UNBOUNDED};

/// A network from one flat input to one flat output; a [`Port`] may join several tensors.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Source 0.
    pub input: Port,
    /// `layers[i]` is source `i + 1`, and reads only sources before it.
    pub layers: Vec<Layer>,
    /// Names and shapes the values of the readout.
    pub output: Port,
    /// The output.
    pub readout: Affine,
    /// The input of the closing Softmax, if the only output is one along its last axis.
    pub scores: Option<Affine>,
}

/// The tensor `function(affine(sources))`, in row-major order.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The node of the model that this layer comes from. Several layers may share one.
    pub name: String,
    /// The tensor's shape.
    pub shape: Vec<usize>,
    /// The function's arguments.
    pub affine: Affine,
    /// Applied to each value alone.
    pub function: Function,
    /// Holds the values of `affine` for every input; infinite where the maths guarantees nothing.
    pub bounds: Interval,
    /// Whether the layer squares `[a + b; a − b]`, and only the difference of its halves is read.
    pub is_product: bool,
}

impl Layer {
    /// A layer with no bounds.
    pub fn new(
        name: impl Into<String>,
        shape: &[usize],
        affine: Affine,
        function: Function,
    ) -> Self {
        Self {
            name: name.into(),
            shape: shape.to_vec(),
            affine,
            function,
            bounds: UNBOUNDED,
            is_product: false,
        }
    }
}

impl Graph {
    /// Removes the layers that neither the readout nor the scores depend on.
    pub fn drop_dead_layers(&mut self) {
        let mut is_live = vec![false; self.layers.len() + 1];
        is_live[0] = true;
        for term in self.results().flat_map(|affine| &affine.terms) {
            is_live[term.source] = true;
        }
        for (index, layer) in self.layers.iter().enumerate().rev() {
            if is_live[index + 1] {
                for term in &layer.affine.terms {
                    is_live[term.source] = true;
                }
            }
        }

        let survivors: Vec<usize> = (0..is_live.len()).filter(|&s| is_live[s]).collect();
        let mut keep = is_live[1..].iter();
        self.layers.retain(|_| keep.next() == Some(&true));
        let affines = (self.layers.iter_mut().map(|layer| &mut layer.affine))
            .chain([&mut self.readout])
            .chain(&mut self.scores);
        for term in affines.flat_map(|affine| &mut affine.terms) {
            term.source = survivors.partition_point(|&source| source < term.source);
        }
    }

    /// For each source, the index of the last layer that reads it: `layers.len()` if the readout or
    /// the scores do, and 0 if nothing does.
    pub fn last_uses(&self) -> Vec<usize> {
        let mut last_uses = vec![0; self.layers.len() + 1];
        let layers = self.layers.iter().map(|layer| &layer.affine).enumerate();
        for (index, affine) in layers.chain(self.results().map(|a| (self.layers.len(), a))) {
            for term in &affine.terms {
                last_uses[term.source] = index;
            }
        }
        last_uses
    }

    fn results(&self) -> impl Iterator<Item = &Affine> {
        [&self.readout].into_iter().chain(&self.scores)
    }
}
