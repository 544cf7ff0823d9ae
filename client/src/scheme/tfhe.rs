//! Inputs and results under TFHE. An input's values are packed in their own order.

use blindsight_shared::{GUARD_ALARM, InputSpec, OutputSpec};
use blindsight_tfhe::{INPUT_UNIT, Packed, Profile, PublicKey, SecretKey};
use zeroize::Zeroizing;

use super::{Encrypt, Scheme, Secret};
use crate::{Error, Output};

impl Scheme for Profile {
    fn generate(&'static self) -> Result<Box<dyn Secret>, Error> {
        Ok(Box::new(SecretKey::generate(self)?))
    }

    fn secret(&'static self, seed: &[u8; 32]) -> Box<dyn Secret> {
        Box::new(SecretKey::from_seed(self, seed))
    }

    fn public(&'static self, part: &[u8]) -> Result<Box<dyn Encrypt>, Error> {
        Ok(Box::new(PublicKey::from_bytes(self, part)?))
    }
}

impl Encrypt for PublicKey {
    fn item(&self, spec: &InputSpec, input: &[f32]) -> Result<Vec<u8>, Error> {
        Ok(self.encrypt(&Zeroizing::new(spec.scaled(input)))?)
    }
}

impl Encrypt for SecretKey {
    fn item(&self, spec: &InputSpec, input: &[f32]) -> Result<Vec<u8>, Error> {
        Ok(self.encrypt(&Zeroizing::new(spec.scaled(input)))?)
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

    /// An item is an extract for each value, and then any number of guards.
    fn output(&self, spec: &OutputSpec, item: &[u8]) -> Result<Output, Error> {
        let each = self.profile().extract_bytes();
        let (outputs, guards) = (item.split_at_checked(spec.value_count() * each))
            .filter(|(_, guards)| guards.len().is_multiple_of(each))
            .ok_or(Error::ResultLength)?;
        let mut flagged = false;
        for guard in guards.chunks(each) {
            flagged |= self.open(guard)?.abs() > GUARD_ALARM;
        }
        // Rounded in place: before that, a decryption and its ciphertext are an equation in the key.
        let mut values = Zeroizing::new(vec![0.0; spec.value_count()]);
        for (value, extract) in values.iter_mut().zip(outputs.chunks(each)) {
            *value = self.open(extract)?;
        }
        spec.finish_scores(&mut values);
        Ok(Output {
            values: values.to_vec(),
            flagged,
        })
    }

    fn input(&self, spec: &InputSpec, item: &[u8]) -> Result<Zeroizing<Vec<f64>>, Error> {
        let count = spec.value_count();
        let packed = Packed::from_bytes(self.profile(), count, item).or(Err(Error::InputLength))?;
        let mut values = self.decrypt(&packed);
        values.truncate(count);
        Ok(values)
    }

    fn input_noise(&self) -> f64 {
        self.profile().input_noise() / INPUT_UNIT
    }
}
