//! The parts of the evaluation key: how each is made, and how it is expanded.
//!
//! A part is the seed of its masks and then its bodies. Masks and errors both follow from the
//! secret seed, so a part that is made again is the same bytes.

use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::prelude::{
    DefaultRandomGenerator, FourierLweBootstrapKey, FourierLweBootstrapKeyOwned, GlweSecretKey,
    LweDimension, LweKeyswitchKeyOwned, LweSecretKey, LweSize, PolynomialSize,
    SeededLweBootstrapKey, SeededLweKeyswitchKey, TUniform,
    convert_standard_lwe_bootstrap_key_to_fourier, generate_seeded_lwe_bootstrap_key,
    generate_seeded_lwe_keyswitch_key,
};

use super::secret::Purpose;
use super::{MODULUS, PublicKey, RING_SIZE, SMALL_MODULUS, SecretKey, seed, torus};
use crate::profile::{COEFFICIENT_BYTES, Content};
use crate::{Error, LookUp, Profile};

/// One part of an evaluation key, expanded for use.
pub struct KeyPart(pub(super) Expanded);

pub(super) enum Expanded {
    PublicKey(PublicKey),
    KeySwitch(LweKeyswitchKeyOwned<u32>),
    Bootstrap(FourierLweBootstrapKeyOwned),
}

impl SecretKey {
    /// One part of the evaluation key, of [`Profile::key_part_bytes`] bytes.
    ///
    /// # Panics
    /// If there is no such part.
    pub fn key_part(&self, part: usize) -> Vec<u8> {
        let (profile, size) = (self.profile, PolynomialSize(self.profile.degree));
        let [mask, errors] =
            [Purpose::KeyMask, Purpose::KeyError].map(|purpose| seed(&self.derive(purpose, part)));
        let seeder = &mut DeterministicSeeder::<DefaultRandomGenerator>::new(errors);
        let large = self.large_secret();
        let small = |look_up: &LookUp| self.bits::<u32>(Purpose::SmallSecret, look_up.dimension);
        let mut bytes = mask.0.to_le_bytes().to_vec();

        match profile.content(part) {
            Content::PublicKey => return self.encrypt_run(&vec![0.0; size.0], mask, errors),
            Content::KeySwitch(look_up) => {
                let mut key = SeededLweKeyswitchKey::new(
                    0,
                    look_up.key_switch.base(),
                    look_up.key_switch.levels(),
                    LweDimension(profile.degree),
                    LweDimension(look_up.dimension),
                    mask.into(),
                    SMALL_MODULUS,
                );
                generate_seeded_lwe_keyswitch_key(
                    &LweSecretKey::from_container(large.as_slice()),
                    &LweSecretKey::from_container(small(look_up).as_slice()),
                    &mut key,
                    TUniform::new(look_up.error_bound),
                    seeder,
                );
                bytes.extend(key.into_container().into_iter().flat_map(u32::to_le_bytes));
            }
            Content::Bootstrap(look_up, bits) => {
                let mut key = SeededLweBootstrapKey::new(
                    0,
                    RING_SIZE,
                    size,
                    look_up.bootstrap.base(),
                    look_up.bootstrap.levels(),
                    LweDimension(bits.len()),
                    mask.into(),
                    MODULUS,
                );
                generate_seeded_lwe_bootstrap_key(
                    &LweSecretKey::from_container(&small(look_up)[bits]),
                    &GlweSecretKey::from_container(large.as_slice(), size),
                    &mut key,
                    TUniform::new(profile.error_bound),
                    seeder,
                );
                torus::write(&key.into_container(), COEFFICIENT_BYTES, &mut bytes);
            }
        }
        bytes
    }
}

impl KeyPart {
    /// Expands what [`SecretKey::key_part`] gave for `part`.
    pub fn from_bytes(profile: &'static Profile, part: usize, bytes: &[u8]) -> Result<Self, Error> {
        let fits = part < profile.key_part_count() && bytes.len() == profile.key_part_bytes(part);
        let (mask, bodies) = (bytes.split_first_chunk())
            .filter(|_| fits)
            .ok_or(Error::Malformed("evaluation key"))?;
        let mask = seed(mask).into();

        Ok(Self(match profile.content(part) {
            Content::PublicKey => Expanded::PublicKey(PublicKey::from_bytes(profile, bytes)?),
            Content::KeySwitch(look_up) => {
                let bodies = bodies.as_chunks().0.iter().copied().map(u32::from_le_bytes);
                let key = SeededLweKeyswitchKey::from_container(
                    bodies.collect::<Vec<_>>(),
                    look_up.key_switch.base(),
                    look_up.key_switch.levels(),
                    LweSize(look_up.dimension + 1),
                    mask,
                    SMALL_MODULUS,
                );
                Expanded::KeySwitch(key.decompress_into_lwe_keyswitch_key())
            }
            Content::Bootstrap(look_up, bits) => {
                let key = SeededLweBootstrapKey::from_container(
                    torus::read(bodies, COEFFICIENT_BYTES),
                    RING_SIZE,
                    PolynomialSize(profile.degree),
                    look_up.bootstrap.base(),
                    look_up.bootstrap.levels(),
                    mask,
                    MODULUS,
                );
                let mut fourier = blank_bootstrap_key(profile, look_up, bits.len());
                let key = key.decompress_into_lwe_bootstrap_key();
                convert_standard_lwe_bootstrap_key_to_fourier(&key, &mut fourier);
                Expanded::Bootstrap(fourier)
            }
        }))
    }
}

pub(super) fn blank_bootstrap_key(
    profile: &Profile,
    look_up: &LookUp,
    bits: usize,
) -> FourierLweBootstrapKeyOwned {
    FourierLweBootstrapKey::new(
        LweDimension(bits),
        RING_SIZE,
        PolynomialSize(profile.degree),
        look_up.bootstrap.base(),
        look_up.bootstrap.levels(),
    )
}
