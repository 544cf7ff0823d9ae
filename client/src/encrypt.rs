//! From a model's inputs to an encrypted input file.

use blindsight_shared::{Origin, envelope::Kind};
use zeroize::Zeroizing;

use crate::{Error, Key};

impl Key {
    /// Encrypts one input, or several stacked, as a whole file.
    pub fn encrypt(&self, values: &[f32], origin: Origin) -> Result<Vec<u8>, Error> {
        let items = self.encrypt_items(values, origin)?;
        Ok(items.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Checks every input, and then encrypts them one at a time. The items in order are the file.
    pub fn encrypt_items(
        &self,
        values: &[f32],
        origin: Origin,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, Error>>, Error> {
        let spec = &self.params().input;
        let count = spec.check_batch(origin, values)?;
        let header = self.header(Kind::Input, count as u32);
        let inputs = (0..).zip(values.chunks(spec.value_count()));
        Ok(inputs.map(move |(index, input)| Ok(header.seal(index, &self.encrypt_item(input)?))))
    }

    fn encrypt_item(&self, input: &[f32]) -> Result<Vec<u8>, Error> {
        let slots = Zeroizing::new(self.params().input.to_slots(input));
        let mut item = Vec::new();
        for part in slots.chunks(self.secret.profile().slots()) {
            item.extend(self.secret.encrypt(part)?.to_bytes());
        }
        Ok(item)
    }
}
