//! Putting a table's columns in the model's order.

use std::collections::HashMap;

use crate::Error;

/// Reorders each row of `values` to follow `names`, by the first of the `headers` that has them
/// all, and returns the names of the columns as they then stand.
///
/// Without names, or without a header of as many, the order stays.
pub(crate) fn arrange(
    values: &mut [f32],
    headers: &[Vec<String>],
    names: &[String],
) -> Result<Vec<String>, Error> {
    let Some(first) = headers.first().filter(|header| header.len() == names.len()) else {
        return Ok(headers
            .iter()
            .find(|header| positions(header).len() == header.len())
            .cloned()
            .unwrap_or_default());
    };
    let order = match headers.iter().find_map(|header| order(header, names).ok()) {
        Some(order) => order,
        None => order(first, names)?,
    };
    let mut original = Vec::new();
    for row in values.chunks_mut(names.len()) {
        row.clone_into(&mut original);
        row.iter_mut()
            .zip(&order)
            .for_each(|(value, &column)| *value = original[column]);
    }
    Ok(names.to_vec())
}

/// The column of each name.
fn order(header: &[String], names: &[String]) -> Result<Vec<usize>, Error> {
    let positions = positions(header);
    let find = |name: &String| {
        positions
            .get(&name.to_lowercase())
            .copied()
            .ok_or_else(|| Error::MissingColumn { name: name.clone() })
    };
    names.iter().map(find).collect()
}

fn positions(header: &[String]) -> HashMap<String, usize> {
    header
        .iter()
        .map(|name| name.to_lowercase())
        .zip(0..)
        .collect()
}
