//! Why a model is refused.

use blindsight_program::tfhe::MAX_VALUES;

use crate::MIN_INPUTS;

/// A model, calibration data or calibrated file that cannot be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ONNX file itself.
    #[error(transparent)]
    Onnx(#[from] blindsight_onnx::Error),
    /// The model cannot be split where it was asked.
    #[error(transparent)]
    Split(#[from] blindsight_onnx::SplitError),
    /// A matrix outgrew its limits.
    #[error(transparent)]
    Graph(#[from] blindsight_graph::Error),
    /// Labels or preprocessing that do not suit the model.
    #[error(transparent)]
    Params(#[from] blindsight_shared::ParamsError),
    /// The file names a profile that this version lacks.
    #[error(transparent)]
    Scheme(#[from] blindsight_ckks::Error),
    /// The same for TFHE.
    #[error(transparent)]
    Tfhe(#[from] blindsight_tfhe::Error),
    /// The file has no calibration.
    #[error(
        "this model is not calibrated; run `blindsight keyparams` on it, and use the file ending in _calibrated.onnx that it writes"
    )]
    NotCalibrated,
    /// The calibration is from a later version.
    #[error(
        "the model's calibration has format version {0}, which this program does not read; update Blindsight"
    )]
    NewerFormat(u32),
    /// The calibration is damaged, or belongs to another graph.
    #[error(
        "the calibration in this file does not fit its model ({0}); run `blindsight keyparams` on the original again"
    )]
    Mismatch(String),
    /// Calibration values that are no whole number of inputs.
    #[error(
        "the calibration data have {found} values, which is no multiple of the {expected} of one input"
    )]
    InputLength {
        /// All values.
        found: usize,
        /// Those of one input.
        expected: usize,
    },
    /// Too little calibration data.
    #[error(
        "{0} calibration input(s) are too few to judge the model's ranges by; bring at least {MIN_INPUTS}, and better a few hundred"
    )]
    TooFewInputs(usize),
    /// NaN or infinity in the calibration data.
    #[error(
        "calibration input {0}, counting from 0, has a value that is NaN or infinite; remove or repair it"
    )]
    InputNotFinite(usize),
    /// Calibration data that the stated preprocessing cannot have made.
    #[error("the stated preprocessing gives values from {} to {}, but the calibration data run from {} to {}; they must be what the model takes, so correct --scale, --mean and --std, or apply them to the data", .stated[0], .stated[1], .found[0], .found[1])]
    Preprocessing {
        /// What pixels from 0 to 255 become.
        stated: [f32; 2],
        /// The calibration data's range.
        found: [f32; 2],
    },
    /// NaN or infinity inside the model.
    #[error(
        "on the calibration data, the values at {0:?} become NaN or overflow; check that the data are scaled as in training"
    )]
    NotFinite(String),
    /// Weights that would not fit in memory.
    #[error("the encoded weights would take {:.0} GiB, over the limit of {} GiB, and those at {node:?} take the most; use a smaller model or input", *.bytes as f64 / f64::from(1 << 30), .limit >> 30)]
    TooLarge {
        /// All weights.
        bytes: u64,
        /// The most that is accepted.
        limit: u64,
        /// The node with the most.
        node: String,
    },
    /// No plan is accurate enough.
    #[error("under encryption the outputs would be off by up to {:.1} % of the largest, over the limit of {:.0} %; the activation at {node:?} is the least precise; {remedy}", 100.0 * .error, 100.0 * .limit)]
    Inaccurate {
        /// The worst error, as a share of the largest output.
        error: f64,
        /// The most that is accepted.
        limit: f64,
        /// The node whose error is the largest share of its values.
        node: String,
        /// What may help.
        remedy: &'static str,
    },
    /// A model that is too deep or too wide for its profile.
    #[error("the model outgrows the profile {0}; run `blindsight keyparams` on the original again")]
    Outgrown(&'static str),
    /// No profile of the security that was asked for serves the model.
    #[error(
        "no profile at 192 bits fits this model, which takes at least {levels} levels up to {node:?}: they have at most 14, a scale of 28 bits, and no bootstrap, for which no bound is published; leave --security out"
    )]
    NoProfile {
        /// The levels that the model needs.
        levels: usize,
        /// Its last activation.
        node: String,
    },
    /// CKKS was asked for, and a function is not continuous.
    #[error("the function at {0:?} jumps, which CKKS cannot follow; use --backend tfhe")]
    Jumps(String),
    /// The model goes to TFHE, and an option that belongs to CKKS was given.
    #[error("{0} applies to CKKS only, and this model runs under TFHE; leave it out")]
    CkksOption(&'static str),
    /// A sum that TFHE cannot hold precisely enough.
    #[error(
        "the sums of up to {width} terms at {node:?} are too wide for any TFHE profile: they can reach too far beyond their usual range; split or narrow that layer, or use --backend ckks if no function of the model jumps"
    )]
    TooWide {
        /// The activation or the output that takes the sums.
        node: String,
        /// The most terms of one.
        width: usize,
    },
    /// A model that would take TFHE many hours.
    #[error(
        "under TFHE the model takes {count} look-ups and outputs, over the limit of {MAX_VALUES}, and {node:?} takes the most; use a smaller model, or --backend ckks if none of its functions jumps"
    )]
    TooManyLookUps {
        /// Of one inference.
        count: usize,
        /// The node with the most.
        node: String,
    },
    /// A scale that no profile has.
    #[error("no levelled plan has a scale of {asked} bits; ask for at most {most}")]
    Scale {
        /// What was asked for.
        asked: u32,
        /// That of the finest profile.
        most: u32,
    },
    /// Bounds that are no interval.
    #[error(
        "the calibration bounds {0} and {1} are no range; give a finite lower bound, and then an upper one"
    )]
    Bounds(f64, f64),
    /// Interval arithmetic gives up.
    #[error(
        "the calibration bounds set no limit to the values at {0:?}; calibrate on real inputs, or on narrower bounds"
    )]
    Unbounded(String),
}

impl Error {
    /// Whether the file is not ONNX at all, or is damaged.
    pub fn is_corrupt_model(&self) -> bool {
        matches!(self, Self::Onnx(blindsight_onnx::Error::Corrupt(_)))
    }
}
