//! Finding the model's columns in a table.

use std::collections::HashMap;

use crate::{Error, Target};

/// The columns of a table that hold an input.
pub(crate) struct Columns {
    /// In the model's order.
    pub places: Vec<usize>,
    /// Their names, or none.
    pub names: Vec<String>,
    /// How many columns the table has.
    pub width: usize,
}

impl Columns {
    /// Decides by the `headers` above the first row of numbers, which has `width` cells.
    ///
    /// If the model's columns have names and the table has a header, they are taken by name, and
    /// other columns are ignored. Otherwise the order stays.
    pub fn find(headers: &[Vec<String>], width: usize, target: Target<'_>) -> Result<Self, Error> {
        let names = target.columns;
        let mut missing = None;
        for header in headers.iter().filter(|_| !names.is_empty()) {
            match Self::named(header, names) {
                Ok(columns) => return Ok(columns),
                // One column may be the values of a single input, under any title.
                Err(error) if header.len() == width && (width > 1 || names.len() == 1) => {
                    missing = missing.or(Some(error));
                }
                Err(_) => {}
            }
        }
        if let Some(error) = missing {
            return Err(error);
        }

        let is_header =
            |header: &&Vec<String>| header.len() == width && places(header).len() == width;
        let header = headers
            .iter()
            .find(is_header)
            .map_or(&[][..], Vec::as_slice);
        // pandas and R write their row labels in a first column that has no name.
        let has_row_labels =
            width == target.value_count() + 1 && header.first().is_some_and(String::is_empty);
        let first = usize::from(has_row_labels);
        Ok(Self {
            places: (first..width).collect(),
            names: header.iter().skip(first).cloned().collect(),
            width,
        })
    }

    fn named(header: &[String], names: &[String]) -> Result<Self, Error> {
        let places = places(header);
        let find = |name: &String| match places.get(&name.to_lowercase()) {
            Some(&Some(place)) => Ok(place),
            Some(None) => Err(Error::RepeatedColumn { name: name.clone() }),
            None => Err(Error::MissingColumn { name: name.clone() }),
        };
        Ok(Self {
            places: names.iter().map(find).collect::<Result<_, _>>()?,
            names: names.to_vec(),
            width: header.len(),
        })
    }
}

/// The place of each name in lower case, or `None` if it has several.
fn places(header: &[String]) -> HashMap<String, Option<usize>> {
    let mut places = HashMap::new();
    for (place, name) in header.iter().enumerate() {
        (places.entry(name.to_lowercase()))
            .and_modify(|place| *place = None)
            .or_insert(Some(place));
    }
    places
}
