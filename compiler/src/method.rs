//! What a model owner may say about how a model is evaluated. None of it is needed.

use std::fmt;
use std::str::FromStr;

pub use blindsight_ckks::Security;

/// The highest degree of a polynomial that replaces ReLU.
pub(crate) const MAX_RELU_DEGREE: usize = 31;

/// The constraints on a plan. By default, the compiler chooses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Method {
    /// The scheme. By default it is CKKS, unless one of the model's functions jumps.
    pub backend: Option<Backend>,
    /// How activations are evaluated.
    pub relu: ReluMode,
    /// Where a polynomial that replaces ReLU is fitted. Alone, it asks for one of degree 3.
    pub domain: Option<DomainMode>,
    /// The least scale of a levelled plan, in bits. Results are then rounded that much finer.
    pub least_scale_bits: Option<u32>,
    /// That of the profile.
    pub security: Security,
}

/// A scheme of homomorphic encryption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Thousands of values at a time, through smooth approximations.
    Ckks,
    /// One value at a time, through tables.
    Tfhe,
}

/// How activations are evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReluMode {
    /// In whichever way is the cheapest and accurate enough.
    #[default]
    Auto,
    /// Each inside a bootstrap.
    Periodic,
    /// Every ReLU is replaced by a polynomial, which changes the model.
    Polynomial {
        /// From 1 to 31.
        degree: usize,
        /// Whether it keeps its constant term.
        offset: bool,
    },
}

/// The interval on which a polynomial that replaces ReLU is fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DomainMode {
    /// From the least to the largest calibrated argument.
    #[default]
    MinMax,
    /// Three standard deviations on either side of their mean.
    MeanStd,
}

/// Text that names no mode.
#[derive(Debug, thiserror::Error)]
pub enum ModeError {
    /// No [`Backend`].
    #[error("give ckks or tfhe")]
    Backend,
    /// No [`ReluMode`].
    #[error("give auto, periodic, degN or degN_no_offset, with N from 1 to {MAX_RELU_DEGREE}")]
    Relu,
    /// No [`DomainMode`].
    #[error("give min-max or mean-std")]
    Domain,
}

impl Method {
    /// The degree, the offset and the domain of what replaces ReLU, if anything does.
    pub(crate) fn replacement(&self) -> Option<(usize, bool, DomainMode)> {
        match (self.relu, self.domain) {
            (ReluMode::Polynomial { degree, offset }, domain) => {
                Some((degree, offset, domain.unwrap_or_default()))
            }
            (_, domain) => domain.map(|domain| (3, true, domain)),
        }
    }
}

impl FromStr for Backend {
    type Err = ModeError;

    fn from_str(text: &str) -> Result<Self, ModeError> {
        match text.to_lowercase().as_str() {
            "ckks" => Ok(Self::Ckks),
            "tfhe" => Ok(Self::Tfhe),
            _ => Err(ModeError::Backend),
        }
    }
}

impl FromStr for ReluMode {
    type Err = ModeError;

    fn from_str(text: &str) -> Result<Self, ModeError> {
        let polynomial = |text: &str| {
            let text = text.strip_prefix("deg")?;
            let number = text.strip_suffix("_no_offset");
            let degree = number.unwrap_or(text).parse().ok()?;
            (1..=MAX_RELU_DEGREE)
                .contains(&degree)
                .then_some(Self::Polynomial {
                    degree,
                    offset: number.is_none(),
                })
        };
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "periodic" => Ok(Self::Periodic),
            text => polynomial(text).ok_or(ModeError::Relu),
        }
    }
}

impl FromStr for DomainMode {
    type Err = ModeError;

    fn from_str(text: &str) -> Result<Self, ModeError> {
        let modes = [Self::MinMax, Self::MeanStd];
        let named = modes
            .into_iter()
            .find(|mode| text.eq_ignore_ascii_case(&mode.to_string()));
        named.ok_or(ModeError::Domain)
    }
}

impl fmt::Display for DomainMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::MinMax => "min-max",
            Self::MeanStd => "mean-std",
        })
    }
}
