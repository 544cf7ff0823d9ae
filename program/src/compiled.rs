//! A program of either scheme.

use blindsight_shared::KeyParams;

use crate::{Program, Progress, Simulation, tfhe};

/// What the compiler makes of a calibrated model.
#[derive(Clone, Debug)]
pub enum Compiled {
    /// Under CKKS.
    Ckks(Program),
    /// Under TFHE.
    Tfhe(tfhe::Program),
}

/// The memory that serving a model takes, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The model, ready to run.
    pub model: usize,
    /// One evaluation key, ready to use.
    pub keys: usize,
    /// What one run holds at most, beyond those.
    pub work: usize,
}

impl Compiled {
    /// Predicts its memory, before anything is encoded.
    pub fn footprint(&self) -> Result<Footprint, blindsight_ckks::Error> {
        Ok(match self {
            Self::Ckks(program) => {
                let cost = program.cost()?;
                Footprint {
                    model: cost.model_bytes,
                    keys: program.profile.key_memory_bytes(),
                    work: cost.working_bytes,
                }
            }
            Self::Tfhe(program) => Footprint {
                model: program.memory_bytes(),
                keys: program.profile.key_memory_bytes(),
                work: program.working_bytes(),
            },
        })
    }

    /// What the data owner knows of it.
    pub fn key_params(&self) -> &KeyParams {
        match self {
            Self::Ckks(program) => &program.key_params,
            Self::Tfhe(program) => &program.key_params,
        }
    }

    /// Simulates stacked inputs on all threads. The noise is the same from run to run.
    ///
    /// # Panics
    /// If `inputs` is not a whole number of inputs.
    pub fn simulate(&self, inputs: &[f32], progress: Progress) -> Simulation {
        match self {
            Self::Ckks(program) => program.simulate(inputs, progress),
            Self::Tfhe(program) => program.simulate(inputs, progress),
        }
    }

    /// The program, if it is one for CKKS.
    pub fn ckks(&self) -> Option<&Program> {
        match self {
            Self::Ckks(program) => Some(program),
            Self::Tfhe(_) => None,
        }
    }
}
