//! Many files as one batch: the members of an archive, or the files of a folder.

use blindsight_shared::Origin;

use crate::{Batch, Error, MAX_VALUES, Target, read_array};

/// How many members an error lists.
const MEMBERS_NAMED: usize = 8;

/// Whether a file at this `/`-separated path was left by an operating system, and not by the user.
pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|name| match name {
        "." | ".." => false,
        "__MACOSX" | "Thumbs.db" | "desktop.ini" => true,
        _ => name.starts_with('.'),
    })
}

/// Reads named files, in order, as one batch.
///
/// Either each file is one input, or there is a single file. A stack among other files is
/// refused, because only its owner knows whether those are more inputs, labels or test data.
pub fn read_collection(
    members: impl ExactSizeIterator<Item = (String, std::io::Result<Vec<u8>>)>,
    target: Target<'_>,
) -> Result<Batch, Error> {
    let member_count = members.len();
    let mut all = Batch {
        values: Vec::new(),
        count: 0,
        origin: Origin::Picture,
        columns: Vec::new(),
    };
    let mut listing = Vec::new();
    let mut has_stack = false;
    // A member of the wrong shape waits: beside a stack, the ambiguity is the real cause.
    let mut misfit = None;

    for (name, bytes) in members {
        // The first table with a header sets the order for the others.
        let columns = if all.columns.is_empty() {
            target.columns
        } else {
            &all.columns
        };
        let array = bytes
            .map_err(Error::Io)
            .and_then(|bytes| read_array(&bytes, Target { columns, ..target }))
            .map_err(|error| error.in_member(&name))?;
        if listing.len() < MEMBERS_NAMED {
            listing.push(format!("{name:?} {:?}", array.shape));
        }
        has_stack |= array.is_stack(target);
        match array.into_batch(target) {
            Ok(batch) => append(&mut all, batch)?,
            Err(error) => misfit = misfit.or_else(|| Some(error.in_member(&name))),
        }
        if listing.len() == MEMBERS_NAMED && (has_stack || misfit.is_some()) {
            break;
        }
    }

    if member_count > 1 && has_stack {
        if member_count > listing.len() {
            listing.push(format!("and {} more", member_count - listing.len()));
        }
        return Err(Error::Ambiguous { members: listing });
    }
    match misfit {
        Some(error) => Err(error),
        None if all.count == 0 => Err(Error::Empty),
        None => Ok(all),
    }
}

fn append(all: &mut Batch, batch: Batch) -> Result<(), Error> {
    if all.values.len() + batch.values.len() > MAX_VALUES {
        return Err(Error::TooManyValues);
    }
    all.values.extend(batch.values);
    all.count += batch.count;
    if all.columns.is_empty() {
        all.columns = batch.columns;
    }
    if batch.origin == Origin::Numbers {
        all.origin = Origin::Numbers;
    }
    Ok(())
}
