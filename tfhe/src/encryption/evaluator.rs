//! What the evaluation key does: look-ups, and results that are fit to leave the server.

use tfhe::core_crypto::prelude::{
    CiphertextCount, ComputationBuffers, Fft, FourierLweBootstrapKeyOwned, GlweCiphertextList,
    LweCiphertext, LweKeyswitchKeyOwned, PolynomialSize,
    batch_programmable_bootstrap_lwe_ciphertext_mem_optimized_requirement,
    keyswitch_lwe_ciphertext_with_scalar_change, lwe_ciphertext_centered_binary_modulus_switch,
};

use super::part::{Expanded, blank_bootstrap_key};
use super::{
    Generator, KeyPart, MODULUS, PublicKey, RING_SIZE, SMALL_MODULUS, Sample, system_seed, torus,
};
use crate::{Error, Profile};

/// An expanded evaluation key. Any number of threads may use it at once.
pub struct Evaluator {
    public_key: PublicKey,
    look_up_keys: Option<(LweKeyswitchKeyOwned<u32>, FourierLweBootstrapKeyOwned)>,
}

impl Evaluator {
    /// So many look-ups are best made in one call: they share one pass over the key, and their
    /// accumulators still fit the cache.
    pub const BATCH: usize = 4;

    /// Joins all parts of a key of `profile`, in order.
    pub fn new(profile: &'static Profile, parts: Vec<KeyPart>) -> Result<Self, Error> {
        const MALFORMED: Error = Error::Malformed("evaluation key");
        if parts.len() != profile.key_part_count() {
            return Err(MALFORMED);
        }
        let mut parts = parts.into_iter().map(|part| part.0);
        let Some(Expanded::PublicKey(public_key)) = parts.next() else {
            return Err(MALFORMED);
        };
        let mut look_up_keys = None;
        if let Some(look_up) = &profile.look_up {
            let Some(Expanded::KeySwitch(key_switch)) = parts.next() else {
                return Err(MALFORMED);
            };
            let mut bootstrap = blank_bootstrap_key(profile, look_up, look_up.dimension);
            let mut rest = bootstrap.as_mut_view().data();
            for part in parts {
                let Expanded::Bootstrap(part) = part else {
                    return Err(MALFORMED);
                };
                let part = part.as_view().data();
                let place = rest.split_off_mut(..part.len()).ok_or(MALFORMED)?;
                place.copy_from_slice(part);
            }
            look_up_keys = Some((key_switch, bootstrap));
        }
        Ok(Self {
            public_key,
            look_up_keys,
        })
    }

    /// The profile that it belongs to.
    pub fn profile(&self) -> &'static Profile {
        self.public_key.profile
    }

    /// For each sample, the entry of its table whose [`Profile::entry_phase`] is nearest to the
    /// sample's phase. Half a turn further, the entry is negated. It runs on this thread.
    ///
    /// # Panics
    /// If the profile has no look-ups, or a table does not have `degree` entries.
    pub fn look_up(&self, tasks: Vec<(Sample, Vec<f64>)>) -> Vec<Sample> {
        let (key_switch, bootstrap) = (self.look_up_keys.as_ref()).expect("the profile looks up");
        let size = PolynomialSize(self.profile().degree);
        let (mut accumulators, mut rotations) = (Vec::new(), Vec::new());
        for (mut sample, table) in tasks {
            assert_eq!(table.len(), size.0);
            accumulators.resize(accumulators.len() + size.0, 0);
            accumulators.extend(table.into_iter().map(torus::word));

            sample.add_constant(0.25);
            let mut small = LweCiphertext::new(0, key_switch.output_lwe_size(), SMALL_MODULUS);
            keyswitch_lwe_ciphertext_with_scalar_change(key_switch, &sample.0, &mut small);
            // It rounds down, so entry i is for the phases from i to i + 1 over 2N.
            rotations.push(
                lwe_ciphertext_centered_binary_modulus_switch::<_, usize, _>(
                    small,
                    size.to_blind_rotation_input_modulus_log(),
                ),
            );
        }

        let (fft, mut buffers) = (Fft::new(size), ComputationBuffers::new());
        let scratch = batch_programmable_bootstrap_lwe_ciphertext_mem_optimized_requirement::<u64>(
            RING_SIZE,
            size,
            CiphertextCount(rotations.len()),
            fft.as_view(),
        );
        buffers.resize(scratch.unaligned_bytes_required());
        bootstrap.as_view().batch_blind_rotate_assign(
            GlweCiphertextList::from_container(&mut accumulators[..], RING_SIZE, size, MODULUS),
            &rotations,
            fft.as_view(),
            buffers.stack(),
        );
        let accumulators = accumulators.chunks(RING_SIZE.0 * size.0);
        accumulators.map(Sample::constant_coefficient).collect()
    }

    /// Writes a sample as [`Profile::extract_bytes`] bytes, which
    /// [`SecretKey::open`](super::SecretKey::open) reads as its phase times `period`, plus fresh
    /// noise that is uniform within `±flooding`.
    ///
    /// A fresh encryption of zero is added, since a sum's mask would tell its weights.
    pub fn extract(
        &self,
        mut sample: Sample,
        period: f64,
        flooding: f64,
    ) -> Result<Vec<u8>, Error> {
        let mut generator = Generator::new(system_seed()?);
        let zero = Sample::constant_coefficient(&self.public_key.zero(&mut generator));
        sample.add_multiple(1, &zero);
        sample.add_constant(2.0 * torus::phase(generator.random_uniform()) * flooding / period);
        let mut bytes = period.to_le_bytes().to_vec();
        torus::write(sample.0.as_ref(), self.profile().result_width, &mut bytes);
        Ok(bytes)
    }
}
