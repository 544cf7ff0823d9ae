//! A model of either scheme, so that callers need not know which.

use std::ops::ControlFlow;

use blindsight_program::Compiled;
use blindsight_shared::KeyParams;

use crate::keys::Evaluator;
use crate::{Error, Keys, Sizes, Span, model};

/// Told the fraction that is done, from any thread; it may cancel the run.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) -> ControlFlow<()> + Sync);

/// Asked whether a batch may take so many bytes in place of the usual working memory, to be faster.
pub(crate) type Room<'a> = &'a mut dyn FnMut(usize) -> bool;

/// A model that is ready to run.
pub struct Model(Scheme);

enum Scheme {
    Ckks(Box<model::Model>),
    #[cfg(feature = "tfhe")]
    Tfhe(Box<blindsight_program::tfhe::Program>),
}

/// The outcome of [`Model::run_batch`].
pub struct Run {
    /// The encrypted result of each input.
    pub results: Vec<Vec<u8>>,
    /// Where the time went.
    pub spans: Vec<Span>,
}

impl Model {
    /// Encodes a program's weights, on all threads.
    pub fn new(program: &Compiled) -> Result<Self, Error> {
        Ok(Self(match program {
            Compiled::Ckks(program) => Scheme::Ckks(Box::new(model::Model::new(program)?)),
            #[cfg(feature = "tfhe")]
            Compiled::Tfhe(program) => Scheme::Tfhe(Box::new(program.clone())),
            #[cfg(not(feature = "tfhe"))]
            Compiled::Tfhe(_) => return Err(blindsight_tfhe::Error::NotBuilt.into()),
        }))
    }

    /// What a data owner needs to know of it.
    pub fn key_params(&self) -> &KeyParams {
        match &self.0 {
            Scheme::Ckks(model) => &model.key_params,
            #[cfg(feature = "tfhe")]
            Scheme::Tfhe(program) => &program.key_params,
        }
    }

    /// The memory that its encoded weights take.
    pub fn memory_bytes(&self) -> usize {
        match &self.0 {
            Scheme::Ckks(model) => model.memory_bytes(),
            #[cfg(feature = "tfhe")]
            Scheme::Tfhe(program) => program.memory_bytes(),
        }
    }

    /// From one encrypted input to its encrypted result.
    pub fn run(&self, keys: &Keys, item: &[u8], progress: Progress) -> Result<Vec<u8>, Error> {
        Ok(self
            .run_batch(keys, &[item], &mut |_| false, progress)?
            .results
            .remove(0))
    }

    /// [`Self::run`] for several inputs under one key, which must be of the model's profile.
    /// They share slots if that is faster and `room` grants the bytes that it takes.
    pub fn run_batch(
        &self,
        keys: &Keys,
        items: &[impl AsRef<[u8]> + Sync],
        room: Room,
        progress: Progress,
    ) -> Result<Run, Error> {
        let expected = Sizes::of(self.key_params())?.items;
        let mut lengths = items.iter().map(|item| item.as_ref().len());
        if let Some(found) = lengths.find(|length| !expected.contains(length)) {
            return Err(Error::InputLength {
                found,
                expected: expected[0],
            });
        }
        match (&self.0, &keys.0) {
            (Scheme::Ckks(model), Evaluator::Ckks(keys)) => {
                let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
                model.run_batch(keys, &items, room, progress)
            }
            #[cfg(feature = "tfhe")]
            (Scheme::Tfhe(program), Evaluator::Tfhe(keys)) if keys.profile() == program.profile => {
                crate::tfhe::run_batch(program, keys, items, progress)
            }
            #[cfg(feature = "tfhe")]
            _ => Err(blindsight_tfhe::Error::Malformed("evaluation key").into()),
        }
    }
}
