//! Several inputs side by side in each ciphertext.
//!
//! A layer that fills a quarter of a ciphertext pays for a whole bootstrap. With the slots cut into
//! *lanes*, one for each input, a batch pays only for the slots that it uses. A tensor keeps its
//! layout, and what no longer fits a lane goes to further ciphertexts. Every lane has the same
//! diagonals, so they take no more memory, and all lanes share each rotation.
//!
//! Inputs arrive in ciphertexts of their own, with no modulus to spare for masks. So a map that reads
//! the input is an *entry*: it runs for each input, fills only the first lane, and is rotated from there.

use blindsight_graph::Affine;

use crate::guard::periodic::DEGREE;
use crate::{Encoding, Layout, Map, Program, Source, Step};

/// Narrower lanes would cut up the planes of small pictures.
const MAX_LANES: usize = 16;
/// Lanes are not worth a second encoding of the model unless they leave at most this share of the
/// bootstraps' work.
const WORTHWHILE: f64 = 0.8;
/// Nor are they if they raise the noise in the layers' arguments by more than this factor.
const MAX_NOISE_RATIO: f64 = 1.1;

/// How the first inputs of a batch share slots. Any others go alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sharing {
    /// How many go at once.
    pub lanes: usize,
    /// How many go so in all. The last run may have lanes to spare.
    pub inputs: usize,
}

impl Program {
    /// How many inputs it evaluates at once.
    pub fn lanes(&self) -> usize {
        self.readouts[0].output.lanes()
    }

    /// How often a map runs: once for each lane if it is an entry, and otherwise once.
    pub fn runs_of(&self, map: &Map) -> usize {
        self.lanes() / map.output.lanes()
    }

    /// The ways in which a batch of so many inputs would save bootstraps, from the best down.
    pub fn sharings(&self, inputs: usize) -> Vec<Sharing> {
        let Some(settings) = self.profile.bootstrap() else {
            return Vec::new();
        };
        let work = |layouts: &[Layout], runs: usize| -> f64 {
            let work = |layout: &Layout| settings.work(runs * layout.ciphertexts(), DEGREE).0;
            layouts.iter().map(work).sum()
        };
        let alone: Vec<_> = self
            .steps
            .iter()
            .map(|step| step.map.output.clone())
            .collect();
        let best_with = |lanes: usize| {
            let (layouts, _) = self.layouts_in(lanes)?;
            let priced = [inputs / lanes, inputs.div_ceil(lanes)].map(|runs| {
                let shared = inputs.min(runs * lanes);
                let total = work(&layouts, runs) + work(&alone, inputs - shared);
                (
                    total,
                    Sharing {
                        lanes,
                        inputs: shared,
                    },
                )
            });
            priced.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
        };
        // Among equals the most lanes come first: they share the most rotations.
        let candidates = (1..=MAX_LANES.ilog2())
            .rev()
            .filter_map(|bit| best_with(1 << bit));
        let limit = WORTHWHILE * work(&alone, inputs);
        let mut priced: Vec<_> = candidates.filter(|&(total, _)| total < limit).collect();
        priced.sort_by(|a, b| a.0.total_cmp(&b.0));
        priced.into_iter().map(|(_, sharing)| sharing).collect()
    }

    /// This program for so many inputs at once, unless they do not fit or it would be noisier. Its
    /// guard and its readout end at level 2, which leaves one for the mask of a lane.
    pub fn in_lanes(&self, lanes: usize) -> Option<Self> {
        let (layouts, output) = self.layouts_in(lanes)?;
        let mut sources = vec![Source::of_input(self.input.clone())];
        sources.extend(self.steps.iter().zip(layouts).map(|(step, layout)| Source {
            idle: step.activation.idle_values(&layout),
            layout,
        }));
        let layers = self.steps.iter().zip(&self.graph.layers).zip(&sources[1..]);
        let steps = layers.map(|((step, layer), own)| {
            let layout = match is_entry(&layer.affine) {
                true => own.layout.first_lane(),
                false => own.layout.clone(),
            };
            Step {
                map: Map::new(&layer.affine, &sources, layout, step.map.encoding),
                activation: step.activation.clone(),
                units: step.units.clone(),
            }
        });
        let encoding = Encoding {
            basis: self.profile.basis_at(2),
            ..self.readouts[0].encoding
        };
        let wide = Self {
            key_params: self.key_params.clone(),
            profile: self.profile,
            graph: self.graph.clone(),
            input: self.input.clone(),
            steps: steps.collect(),
            readouts: vec![Map::new(&self.graph.readout, &sources, output, encoding)],
        };
        (wide.argument_noise() <= MAX_NOISE_RATIO * self.argument_noise()).then_some(wide)
    }

    /// Those of each layer, and that of the output. It must fit one lane, and only entries may read
    /// the input.
    fn layouts_in(&self, lanes: usize) -> Option<(Vec<Layout>, Layout)> {
        let (graph, slots) = (&self.graph, self.profile.slots());
        let is_later =
            |affine: &Affine| !is_entry(affine) && affine.terms.iter().all(|term| term.source > 0);
        let fits = graph.readout.len() * lanes <= slots
            && is_later(&graph.readout)
            && (graph.layers.iter())
                .all(|layer| is_entry(&layer.affine) || is_later(&layer.affine));
        let output = self.readouts[0].output.in_lanes(lanes).filter(|_| fits)?;
        let layouts = self
            .steps
            .iter()
            .map(|step| step.map.output.in_lanes(lanes));
        Some((layouts.collect::<Option<_>>()?, output))
    }
}

fn is_entry(affine: &Affine) -> bool {
    affine.terms.iter().all(|term| term.source == 0)
}
