//! One data owner's evaluation keys.

use blindsight_ckks::{Evaluator, KeyPart, Profile};
use rayon::prelude::*;

/// An evaluation key, expanded for use with any model of its profile.
pub struct Keys(pub(crate) Evaluator);

impl Keys {
    /// Reads the parts, in order. Each is expanded while the next is fetched.
    pub fn read<E>(
        profile: &'static Profile,
        parts: impl Iterator<Item = Result<Vec<u8>, E>> + Send,
    ) -> Result<Self, E>
    where
        E: From<blindsight_ckks::Error> + Send,
    {
        let expand = |(index, bytes): (usize, Result<Vec<u8>, E>)| {
            Ok((index, KeyPart::from_bytes(profile, index, &bytes?)?))
        };
        // Past its first error, a reader may only report the consequences.
        let mut failed = false;
        let parts = parts.take_while(move |part| !std::mem::replace(&mut failed, part.is_err()));
        let mut parts = parts
            .enumerate()
            .par_bridge()
            .map(expand)
            .collect::<Result<Vec<_>, E>>()?;
        parts.sort_by_key(|&(index, _)| index);
        Ok(Self(Evaluator::new(
            profile,
            parts.into_iter().map(|(_, part)| part).collect(),
        )?))
    }

    /// The memory that they take.
    pub fn memory_bytes(&self) -> usize {
        self.0.memory_bytes()
    }
}
