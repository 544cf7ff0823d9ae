//! Where an inference's time goes.

use std::fmt;
use std::time::{Duration, Instant};

use blindsight_ckks::{Profile, shareable_time};

/// One kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A layer's affine map.
    Linear,
    /// Slots to coefficients.
    ToCoefficients,
    /// The modulus raise, and coefficients to slots.
    ToSlots,
    /// The exponential.
    Exponential,
    /// The activation's series or polynomial.
    Activation,
    /// The range guard.
    Guard,
    /// The last affine map, and the extraction of the result.
    Readout,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Linear => "linear",
            Self::ToCoefficients => "to coefficients",
            Self::ToSlots => "to slots",
            Self::Exponential => "exponential",
            Self::Activation => "activation",
            Self::Guard => "guard",
            Self::Readout => "readout",
        })
    }
}

/// One stage of one or two ciphertexts.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The layer's index. The readout comes after the last.
    pub layer: usize,
    /// The work.
    pub stage: Stage,
    /// The wall-clock time.
    pub time: Duration,
    /// The NTTs of one limb that the whole process did meanwhile.
    pub transforms: u64,
    /// The time that it would take with a thread for each task. It is known if there is one thread.
    pub critical_path: Option<Duration>,
}

/// The spans of one run.
pub(crate) struct Timeline {
    profile: &'static Profile,
    /// The layer that is being worked on.
    pub layer: usize,
    pub spans: Vec<Span>,
}

impl Timeline {
    pub fn new(profile: &'static Profile) -> Self {
        Self {
            profile,
            layer: 0,
            spans: Vec::new(),
        }
    }

    pub fn record<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let (start, before) = (Instant::now(), self.profile.ring().transform_count());
        let shareable = shareable_time();
        let result = work();
        let time = start.elapsed();
        let saved = shareable_time()
            .zip(shareable)
            .map(|(now, before)| now - before);
        self.spans.push(Span {
            layer: self.layer,
            stage,
            time,
            critical_path: saved.map(|saved| time.saturating_sub(saved)),
            transforms: self.profile.ring().transform_count() - before,
        });
        result
    }
}
