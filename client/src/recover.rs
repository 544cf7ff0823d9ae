//! From an encrypted input file back to the inputs, with no model in between.

use std::io::Read;

use blindsight_ckks::{Fresh, noise};
use blindsight_shared::envelope::Kind;
use zeroize::{Zeroize, Zeroizing};

use crate::{Error, Key};

/// A value is rounded to a power of ten that is at least this many deviations of its noise.
const ROUNDED_DEVIATIONS: f64 = 12.0;

impl Key {
    /// Decrypts an encrypted input file: its inputs one after another, rounded above the noise.
    pub fn decrypt_inputs(&self, file: impl Read) -> Result<Vec<f64>, Error> {
        let (spec, profile) = (&self.params().input, self.secret.profile());
        // That of the public key, which is the larger.
        let noise = noise::rescale(profile) / profile.scale();
        let mut values = Vec::new();
        for item in self.open(file, Kind::Input)? {
            let slots = self.decrypt_slots(&item?)?;
            values.extend((0..spec.value_count()).map(|element| {
                let [lower, upper] = spec.ranges[spec.channel_of(element)];
                let half_width = (upper - lower) / 2.0;
                let value = lower + half_width * (1.0 + slots[spec.slot_of(element)]);
                let step = 10f64.powf((ROUNDED_DEVIATIONS * noise * half_width).log10().ceil());
                // Adding 0 turns -0 into 0, whose sign would tell of the noise.
                (value / step).round() * step + 0.0
            }));
        }
        Ok(values)
    }

    /// Before rounding, these and their ciphertexts are an equation in the key.
    fn decrypt_slots(&self, item: &[u8]) -> Result<Zeroizing<Vec<f64>>, Error> {
        let profile = self.secret.profile();
        let count = self.params().input.slots.div_ceil(profile.slots());
        let length = [profile.fresh_bytes(), profile.public_fresh_bytes()]
            .into_iter()
            .find(|length| length * count == item.len());
        let ciphertexts = item.chunks(length.ok_or(Error::InputLength)?);
        let mut slots = Zeroizing::new(Vec::with_capacity(count * profile.slots()));
        for bytes in ciphertexts {
            for slot in &mut self
                .secret
                .decrypt(&Fresh::from_bytes(profile, bytes)?.expand())
            {
                slots.push(slot.re);
                slot.re.zeroize();
                slot.im.zeroize();
            }
        }
        Ok(slots)
    }
}
