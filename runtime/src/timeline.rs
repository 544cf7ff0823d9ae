//! Where an inference's time goes.

use std::fmt;
use std::time::{Duration, Instant};

use blindsight_ckks::Profile;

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
        let result = work();
        self.spans.push(Span {
            layer: self.layer,
            stage,
            time: start.elapsed(),
            transforms: self.profile.ring().transform_count() - before,
        });
        result
    }
}
