//! Saves a model's inputs or outputs as NumPy files.

use std::path::{Path, PathBuf};

use blindsight_inputs::{write_npy, write_npz};
use blindsight_shared::{InputSpec, OutputSpec};

/// The tensors at one end of a model.
pub struct Tensors<'a> {
    shape: &'a [usize],
    /// The name and shape of each, whether there is one or several.
    parts: Vec<(&'a str, &'a [usize])>,
}

impl<'a> Tensors<'a> {
    pub fn of_input(spec: &'a InputSpec) -> Self {
        let parts = spec.parts.iter().map(|part| (&*part.name, &*part.shape));
        Self::new("input", &spec.shape, parts.collect())
    }

    pub fn of_output(spec: &'a OutputSpec) -> Self {
        let parts = spec.parts.iter().map(|part| (&*part.name, &*part.shape));
        Self::new("output", &spec.shape, parts.collect())
    }

    fn new(name: &'a str, shape: &'a [usize], mut parts: Vec<(&'a str, &'a [usize])>) -> Self {
        if parts.is_empty() {
            parts.push((name, shape));
        }
        Self { shape, parts }
    }

    /// The file for `path` of one or more runs of the model: an array for each tensor if its name
    /// ends in `.npz`, and else one array.
    pub fn to_file(&self, path: &Path, values: &[f64]) -> Vec<u8> {
        if !has_ending(path, "npz") {
            return stacked(self.shape, values);
        }
        let mut runs: Vec<&[f64]> = values.chunks(self.shape.iter().product()).collect();
        write_npz(self.parts.iter().map(|&(name, shape)| {
            let len = shape.iter().product();
            let tensors = runs.iter_mut().filter_map(|run| run.split_off(..len));
            (name, stacked(shape, &Vec::from_iter(tensors).concat()))
        }))
    }
}

/// The shapes in words: `[1, 10]`, or `"boxes" [1, 4], "class" [1, 3]`.
impl std::fmt::Display for Tensors<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.parts.len() == 1 {
            return write!(f, "{:?}", self.shape);
        }
        let parts = (self.parts.iter()).map(|(name, shape)| format!("{name:?} {shape:?}"));
        f.write_str(&Vec::from_iter(parts).join(", "))
    }
}

/// `path`, with `.npy` added unless it ends in that or in `.npz`.
pub fn with_ending(path: &Path) -> PathBuf {
    match has_ending(path, "npy") || has_ending(path, "npz") {
        true => path.to_owned(),
        false => path.with_added_extension("npy"),
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    (path.extension()).is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// One tensor in its own shape, or several stacked on its batch axis.
fn stacked(shape: &[usize], values: &[f64]) -> Vec<u8> {
    let shape = match (values.len() / shape.iter().product::<usize>(), shape) {
        (1, shape) => shape.to_vec(),
        (count, [1, shape @ ..] | shape) => [&[count], shape].concat(),
    };
    write_npy(&shape, values)
}
