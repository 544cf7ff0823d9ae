//! Calibration data, taken in as they come.

use std::sync::atomic::{AtomicUsize, Ordering};

use blindsight_graph::{Graph, Interval, Outputs};
use blindsight_ring::Sampler;

use crate::interface::InputStatistics;
use crate::ranges::Extremes;
use crate::rewrite::Rewrites;
use crate::{Error, Method, Progress, layouts};

/// The fewest calibration inputs that are accepted.
pub const MIN_INPUTS: usize = 32;
/// A quarter of the inputs, but at most this many, judge the plans.
const MAX_HELD_OUT: usize = 256;
/// Beyond this many values, if they are of enough inputs, the older half is measured and let go.
const KEPT_VALUES: usize = 1 << 25;
const KEPT_INPUTS: usize = 128;
/// The inputs that are drawn to judge the plans where only bounds are known.
const DRAWN_INPUTS: usize = 128;

/// The calibration inputs of one model so far. Its memory does not grow with their number.
pub struct Sample<'a> {
    /// What a split model's inputs pass through first, and what is known of them.
    front: Option<(&'a Graph, InputStatistics)>,
    original: &'a Graph,
    method: Method,
    statistics: InputStatistics,
    /// The latest inputs.
    kept: Vec<f32>,
    count: usize,
    /// What is known of the inputs that were let go.
    earlier: Option<(Measurer, Extremes)>,
    /// Set if the inputs were only drawn from these bounds.
    bounds: Option<Interval>,
}

/// The graph that is calibrated.
struct Measurer {
    rewrites: Rewrites,
    graph: Graph,
    /// Measured in its place if it overflows. The guard then flags the inputs on which it does.
    stand_in: Option<Graph>,
    channel_axes: Vec<usize>,
}

/// All that calibration learnt, whatever the plan.
pub(crate) struct Survey {
    pub rewrites: Rewrites,
    /// With the rewrites.
    pub graph: Graph,
    pub statistics: InputStatistics,
    /// Of the inputs of a split model's front.
    pub given: Option<InputStatistics>,
    /// Some of the inputs that are not held out, stacked.
    pub seen: Vec<f32>,
    /// The inputs that judge the plans, and the graph's outputs for them.
    pub held_out: Vec<f32>,
    pub clear: Outputs,
    /// Without the inputs that are held out, and with them.
    pub partial: Extremes,
    pub whole: Extremes,
}

impl<'a> Sample<'a> {
    pub(crate) fn new(front: Option<&'a Graph>, original: &'a Graph, method: Method) -> Self {
        Self {
            front: front.map(|graph| (graph, InputStatistics::new(&graph.input))),
            original,
            method,
            statistics: InputStatistics::new(&original.input),
            kept: Vec::new(),
            count: 0,
            earlier: None,
            bounds: None,
        }
    }

    pub(crate) fn within(mut self, (lower, upper): Interval) -> Result<Self, Error> {
        if !(lower <= upper && ((upper - lower) as f32).is_finite()) {
            return Err(Error::Bounds(lower, upper));
        }
        let (len, mut sampler) = (self.given().0, Sampler::new(&[0; 32]));
        let corners = [lower, upper]
            .into_iter()
            .flat_map(|bound| vec![bound as f32; len]);
        self.add(&corners.collect::<Vec<_>>())?;
        // Bounds that are equal have been widened, and all that `encrypt` calls in range counts.
        let (lower, upper) = self.given().1.hull();
        let mut draw =
            || (lower + (upper - lower) * f64::from(sampler.word()) / f64::from(u32::MAX)) as f32;
        for _ in 0..DRAWN_INPUTS {
            self.add(&(0..len).map(|_| draw()).collect::<Vec<_>>())?;
        }
        self.given().1.admit_any_scale();
        Ok(Self {
            // What a front gives is known only from the inputs that were drawn.
            bounds: self.front.is_none().then(|| self.statistics.hull()),
            ..self
        })
    }

    /// The length and the statistics of the inputs as they are added.
    fn given(&mut self) -> (usize, &mut InputStatistics) {
        match &mut self.front {
            Some((graph, statistics)) => (graph.input.len(), statistics),
            None => (self.original.input.len(), &mut self.statistics),
        }
    }

    /// Takes in any number of stacked inputs.
    pub fn add(&mut self, inputs: &[f32]) -> Result<(), Error> {
        let len = self.given().0;
        if !inputs.len().is_multiple_of(len) {
            return Err(Error::InputLength {
                found: inputs.len(),
                expected: len,
            });
        }
        let Some((front, statistics)) = &mut self.front else {
            return self.keep(inputs);
        };
        // A ReLU would hide a NaN.
        if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            return Err(Error::InputNotFinite(self.count + at / len));
        }
        inputs.chunks(len).for_each(|input| statistics.add(input));
        let front = *front;
        (inputs.chunks(KEPT_INPUTS * len)).try_for_each(|inputs| self.keep(&front.run_each(inputs)))
    }

    /// Takes in whole inputs of the graph that is calibrated.
    fn keep(&mut self, inputs: &[f32]) -> Result<(), Error> {
        let len = self.original.input.len();
        let most = (KEPT_VALUES / len).max(KEPT_INPUTS);
        for input in inputs.chunks(len) {
            if !input.iter().all(|value| value.is_finite()) {
                return Err(Error::InputNotFinite(self.count));
            }
            if self.kept.len() == most * len {
                let earlier = self.measure(most / 2, &|_| ())?;
                self.earlier = Some(earlier);
                self.kept.drain(..most / 2 * len);
            }
            self.statistics.add(input);
            self.kept.extend(input);
            self.count += 1;
        }
        Ok(())
    }

    /// Runs the graph on the first `count` of the inputs that are kept, and adds the earlier ones.
    fn measure(
        &mut self,
        count: usize,
        tick: &(dyn Fn(usize) + Sync),
    ) -> Result<(Measurer, Extremes), Error> {
        let (measurer, earlier) = match self.earlier.take() {
            Some((measurer, extremes)) => (measurer, Some(extremes)),
            None => (
                Measurer::new(self.original, &self.method, &self.kept)?,
                None,
            ),
        };
        let len = self.original.input.len();
        let first = self.count - self.kept.len() / len;
        let extremes = measurer.observe(&self.kept[..count * len], first, tick)?;
        Ok((measurer, earlier.iter().fold(extremes, Extremes::merge)))
    }

    pub(crate) fn survey(mut self, progress: Progress) -> Result<Survey, Error> {
        if self.count < MIN_INPUTS {
            return Err(Error::TooFewInputs(self.count));
        }
        let len = self.original.input.len();
        let kept = self.kept.len() / len;
        let held = (self.count / 4).min(MAX_HELD_OUT).min(kept * 3 / 4);
        let done = AtomicUsize::new(0);
        let tick =
            |more| progress((done.fetch_add(more, Ordering::Relaxed) + more) as f64 / kept as f64);

        let (measurer, mut partial) = self.measure(kept - held, &tick)?;
        let held_out = self.kept.split_off((kept - held) * len);
        let mut whole = measurer
            .observe(&held_out, self.count - held, &tick)?
            .merge(&partial);
        let Measurer {
            rewrites,
            graph,
            stand_in,
            channel_axes,
        } = measurer;
        if let Some(bounds) = self.bounds {
            whole = Extremes::deduce(&graph, &channel_axes, bounds)?;
            partial = whole.clone();
        }
        let clear = stand_in.as_ref().unwrap_or(&graph).run(&held_out);
        if !clear.values.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite(graph.output.name.clone()));
        }
        Ok(Survey {
            rewrites,
            graph,
            statistics: self.statistics,
            given: self.front.map(|(_, statistics)| statistics),
            seen: self.kept,
            held_out,
            clear,
            partial,
            whole,
        })
    }
}

impl Measurer {
    fn new(original: &Graph, method: &Method, inputs: &[f32]) -> Result<Self, Error> {
        let (rewrites, stand_in) = Rewrites::choose(original, method, inputs)?;
        let graph = rewrites.apply(original.clone())?;
        Ok(Self {
            channel_axes: layouts::channel_axes(&graph),
            rewrites,
            graph,
            stand_in,
        })
    }

    fn observe(
        &self,
        inputs: &[f32],
        first: usize,
        tick: &(dyn Fn(usize) + Sync),
    ) -> Result<Extremes, Error> {
        let graph = self.stand_in.as_ref().unwrap_or(&self.graph);
        Extremes::observe(graph, &self.channel_axes, inputs, first, tick)
    }
}
