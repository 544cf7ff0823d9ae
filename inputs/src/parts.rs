//! The files of a model that has several inputs.

use blindsight_shared::{InputPart, Origin};

use crate::{Batch, Data, Error, MAX_VALUES, Target};

/// For each of the model's inputs, the files that hold it: `NAME.npy` or the like, or those in the
/// folder `NAME`. Arrays that NumPy saved without names go by position.
///
/// With `None`, no file is named after an input, and each must hold whole inputs laid end to end.
pub(crate) fn files_by_part(
    names: &[String],
    target: Target<'_>,
) -> Result<Option<Vec<Vec<usize>>>, Error> {
    let count = target.parts.len();
    let is_unnamed = |(index, name): (usize, &String)| *name == format!("arr_{index}.npy");
    if count > 0 && names.len() == count && names.iter().enumerate().all(is_unnamed) {
        return Ok(Some((0..count).map(|index| vec![index]).collect()));
    }
    let mut files = vec![Vec::new(); count];
    for (index, name) in names.iter().enumerate() {
        // An input's own name may have slashes, so the longest that fits is meant.
        let owners = (0..count).filter(|&part| belongs(name, &target.parts[part].name));
        if let Some(part) = owners.max_by_key(|&part| target.parts[part].name.len()) {
            files[part].push(index);
        }
    }
    match files.iter().position(Vec::is_empty) {
        _ if files.iter().all(Vec::is_empty) => Ok(None),
        Some(part) => Err(Error::MissingPart {
            name: target.parts[part].name.clone(),
        }),
        None => Ok(Some(files)),
    }
}

/// Whether `path`, below any folders, is `part` with an ending or lies in a folder named `part`.
fn belongs(path: &str, part: &str) -> bool {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    format!("/{stem}/").contains(&format!("/{part}/"))
}

/// Reads each input's files, and lays the tensors of each run of the model end to end.
pub(crate) fn read(
    data: &mut Data<'_>,
    files: &[Vec<usize>],
    target: Target<'_>,
) -> Result<Batch, Error> {
    let mut batches: Vec<Batch> = Vec::new();
    for (InputPart { name, shape }, files) in target.parts.iter().zip(files) {
        let batch = data.read_files(files, Target::numbers(shape))?;
        if batch.count.saturating_mul(target.value_count()) > MAX_VALUES {
            return Err(Error::TooManyValues);
        }
        if let Some(first) = batches.first().filter(|first| first.count != batch.count) {
            return Err(Error::UnevenParts {
                counts: [
                    (target.parts[0].name.clone(), first.count),
                    (name.clone(), batch.count),
                ],
            });
        }
        batches.push(batch);
    }
    let count = batches[0].count;
    let tensor = |batch: &'_ Batch, run: usize| {
        let len = batch.values.len() / count;
        run * len..(run + 1) * len
    };
    let mut values = Vec::with_capacity(count * target.value_count());
    for run in 0..count {
        (batches.iter()).for_each(|batch| values.extend(&batch.values[tensor(batch, run)]));
    }
    Ok(Batch {
        values,
        count,
        origin: Origin::Numbers,
        columns: Vec::new(),
    })
}
