//! From an encrypted input file back to the inputs, with no model in between.

use std::io::Read;

use blindsight_shared::envelope::Kind;

use crate::{Error, Key};

/// A value is rounded to a power of ten that is at least this many deviations of its noise.
const ROUNDED_DEVIATIONS: f64 = 12.0;

impl Key {
    /// Decrypts an encrypted input file: its inputs one after another, rounded above the noise.
    pub fn decrypt_inputs(&self, file: impl Read) -> Result<Vec<f64>, Error> {
        let (spec, noise) = (&self.params().input, self.secret.input_noise());
        let mut values = Vec::new();
        for item in self.open(file, Kind::Input)? {
            let scaled = self.secret.input(spec, &item?)?;
            values.extend((0..spec.value_count()).map(|element| {
                let [lower, upper] = spec.ranges[spec.channel_of(element)];
                let half_width = (upper - lower) / 2.0;
                let value = lower + half_width * (1.0 + scaled[element]);
                let step = 10f64.powf((ROUNDED_DEVIATIONS * noise * half_width).log10().ceil());
                // Adding 0 turns -0 into 0, whose sign would tell of the noise.
                (value / step).round() * step + 0.0
            }));
        }
        Ok(values)
    }
}
