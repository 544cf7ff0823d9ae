//! Inputs and results under CKKS.

use blindsight_ckks::{Extract, Fresh, Profile, PublicKey, SecretKey, noise};
use blindsight_shared::{GUARD_ALARM, InputSpec, KeyParams, OutputSpec};
use zeroize::{Zeroize, Zeroizing};

use super::{Encrypt, Scheme, Secret};
use crate::{Error, Output};

pub(super) fn profile_of(params: &KeyParams) -> Result<&'static Profile, Error> {
    let profile = Profile::named(&params.profile)?;
    let (slots, capacity) = (params.input.slots, profile.slots());
    if (slots.is_power_of_two() && slots <= capacity) || slots.is_multiple_of(capacity) {
        Ok(profile)
    } else {
        Err(Error::Slots { slots, capacity })
    }
}

impl Scheme for Profile {
    fn generate(&'static self) -> Result<Box<dyn Secret>, Error> {
        Ok(Box::new(SecretKey::generate(self)?))
    }

    fn secret(&'static self, seed: &[u8; 32]) -> Box<dyn Secret> {
        Box::new(SecretKey::from_seed(self, seed))
    }

    fn public(&'static self, part: &[u8]) -> Result<Box<dyn Encrypt>, Error> {
        Ok(Box::new((self, PublicKey::from_bytes(self, part)?)))
    }
}

/// An item is its ciphertexts one after another. `encrypt` is given the slots of each.
fn item(
    profile: &Profile,
    slots: Vec<f64>,
    encrypt: impl Fn(&[f64]) -> Result<Fresh, blindsight_ckks::Error>,
) -> Result<Vec<u8>, Error> {
    let mut item = Vec::new();
    for slots in Zeroizing::new(slots).chunks(profile.slots()) {
        item.extend(encrypt(slots)?.to_bytes());
    }
    Ok(item)
}

impl Encrypt for (&'static Profile, PublicKey) {
    fn item(&self, spec: &InputSpec, input: &[f32]) -> Result<Vec<u8>, Error> {
        item(self.0, spec.to_slots(input), |slots| self.1.encrypt(slots))
    }
}

impl Encrypt for SecretKey {
    fn item(&self, spec: &InputSpec, input: &[f32]) -> Result<Vec<u8>, Error> {
        item(self.profile(), spec.to_slots(input), |slots| {
            self.encrypt(slots)
        })
    }
}

impl Secret for SecretKey {
    fn seed(&self) -> &[u8; 32] {
        self.seed()
    }

    fn fingerprint(&self) -> [u8; 16] {
        self.fingerprint()
    }

    fn part_count(&self) -> usize {
        self.profile().key_part_count()
    }

    fn part_bytes(&self, part: usize) -> usize {
        self.profile().key_part_bytes(part)
    }

    fn part(&self, part: usize) -> Vec<u8> {
        self.key_part(part)
    }

    /// An item is the guard, and then the values in runs of at most one ciphertext's slots.
    fn output(&self, spec: &OutputSpec, mut item: &[u8]) -> Result<Output, Error> {
        let profile = self.profile();
        let mut open = |count: usize| -> Result<_, Error> {
            let bytes = item.split_off(..profile.extract_bytes(count));
            let extract = Extract::from_bytes(profile, count, bytes.ok_or(Error::ResultLength)?)?;
            // Before rounding, a decryption and its ciphertext are an equation in the key.
            Ok(Zeroizing::new(self.open(&extract)))
        };
        let is_reliable = open(1)?[0].abs() <= GUARD_ALARM;
        let mut values = vec![0.0; spec.value_count()];
        for run in values.chunks_mut(profile.slots()) {
            run.copy_from_slice(&open(run.len())?);
        }
        if !item.is_empty() {
            return Err(Error::ResultLength);
        }
        spec.finish(&mut values);
        Ok(Output {
            values,
            flagged: !is_reliable,
        })
    }

    fn input(&self, spec: &InputSpec, item: &[u8]) -> Result<Zeroizing<Vec<f64>>, Error> {
        let profile = self.profile();
        let count = spec.slots.div_ceil(profile.slots());
        let length = [profile.fresh_bytes(), profile.public_fresh_bytes()]
            .into_iter()
            .find(|length| length * count == item.len());
        let ciphertexts = item.chunks(length.ok_or(Error::InputLength)?);
        let mut slots = Zeroizing::new(Vec::with_capacity(count * profile.slots()));
        for bytes in ciphertexts {
            for slot in &mut self.decrypt(&Fresh::from_bytes(profile, bytes)?.expand()) {
                slots.push(slot.re);
                slot.re.zeroize();
                slot.im.zeroize();
            }
        }
        let values = (0..spec.value_count()).map(|element| slots[spec.slot_of(element)]);
        Ok(Zeroizing::new(values.collect()))
    }

    fn input_noise(&self) -> f64 {
        noise::rescale(self.profile()) / self.profile().scale()
    }
}
