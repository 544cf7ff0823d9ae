//! Checks that an uploaded file is the one that belongs in its place.

use blindsight_shared::{
    Fingerprint,
    envelope::{Envelope, Header, Kind, OVERHEAD_BYTES, Reader},
};

use crate::{engine::Interface, error::Error};

/// The most ciphertext that one job takes, unless a single item is larger.
pub(crate) const MAX_INPUT_BYTES: usize = 32 << 20;

/// Checks part number `part` of an evaluation key, and tells whose key it is.
pub(crate) fn check_key_part(
    file: &[u8],
    profile: &str,
    part_bytes: &[usize],
    part: usize,
) -> Result<Fingerprint, Error> {
    // The profile first: another profile's file is cut into parts at the wrong places.
    Reader::new(file, Kind::EvaluationKey)?
        .header()
        .expect_profile(profile)?;
    let Envelope {
        header,
        index,
        payload,
    } = Envelope::open(file, Kind::EvaluationKey)?;
    if index as usize != part {
        return Err(Error::Mismatched(format!(
            "this is part {index} of its key, not part {part}: send it under its own number"
        )));
    }
    if header.count as usize != part_bytes.len() || payload.len() != part_bytes[part] {
        return Err(Error::Mismatched(format!(
            "part {part} does not have the size that its profile gives it: make the key again"
        )));
    }
    Ok(header.key)
}

impl Interface {
    /// The largest batch that one job takes.
    pub(crate) fn max_items(&self) -> usize {
        (MAX_INPUT_BYTES / self.largest_item_bytes()).max(1)
    }

    /// The size of the largest encrypted input that one job takes.
    pub(crate) fn max_input_bytes(&self) -> usize {
        self.max_items() * (OVERHEAD_BYTES + self.largest_item_bytes())
    }

    fn largest_item_bytes(&self) -> usize {
        self.item_bytes.iter().copied().fold(1, usize::max)
    }
}

/// An encrypted input that fits its model.
pub(crate) struct Input {
    pub header: Header,
    pub items: Vec<Vec<u8>>,
}

impl Input {
    pub fn open(file: &[u8], model: &Interface) -> Result<Self, Error> {
        let reader = Reader::new(file, Kind::Input)?;
        let header = reader.header().clone();
        header.expect_profile(&model.key_params.profile)?;
        header.expect_model(model.key_params.model_id)?;
        let items: Vec<_> = reader.collect::<Result<_, _>>()?;
        if items.len() > model.max_items() {
            return Err(Error::TooManyItems(model.max_items()));
        }
        if items
            .iter()
            .any(|item| !model.item_bytes.contains(&item.len()))
        {
            return Err(Error::Mismatched(
                "an item does not have the size of this model's input: encrypt it again".into(),
            ));
        }
        Ok(Self { header, items })
    }
}
