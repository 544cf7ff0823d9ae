//! The inputs that a face model is calibrated on.

use std::array;
use std::path::Path;

use anyhow::{Result, ensure};
use blindsight_compiler::MIN_INPUTS;
use blindsight_faces::{Error, Finder};
use blindsight_inputs::{Crop, Target, decode_upright};
use rayon::prelude::*;

use crate::console::Progress;
use crate::files::{self, About};

/// More photos than this add time and no accuracy.
const MAX_PHOTOS: usize = 512;
const DRAWN_PICTURES: usize = 128;

/// The faces in a folder of photos. A picture of the model's own size is an aligned crop already.
pub fn from_photos(folder: &Path, finder: &Finder, target: Target<'_>) -> Result<Vec<Vec<f32>>> {
    let _progress = Progress::spinner("Finding faces");
    let (_, frame) = target.preprocessing()?;
    let faces_in = |path: &Path| {
        let file = files::read(path)?;
        if decode_upright(&file)?.dimensions() == (frame.width as u32, frame.height as u32) {
            return Ok(vec![Crop::decode(&file, target)?.values]);
        }
        match finder.find(&file, target) {
            Err(Error::NoFace | Error::TooSmall(_)) => Ok(Vec::new()),
            faces => anyhow::Ok(faces?.into_iter().map(|face| face.crop.values).collect()),
        }
    };
    // Evenly through the folder, whose order often follows the people in it.
    let paths = files::under(folder)?;
    let paths = paths
        .par_iter()
        .step_by(paths.len().div_ceil(MAX_PHOTOS).max(1));
    let faces: Vec<_> = paths
        .map(|path| faces_in(path).about(path))
        .collect::<Result<_>>()?;
    let faces = faces.concat();
    ensure!(
        faces.len() >= MIN_INPUTS,
        "{}: calibration takes at least {MIN_INPUTS} faces, and better a few hundred, but this \
         folder shows {}; add photos",
        folder.display(),
        faces.len()
    );
    Ok(faces)
}

/// Random blotches, coarse and fine. They will do for a linear tail after a bounded activation,
/// for which calibration only has to learn the size of the embeddings.
pub fn drawn(target: Target<'_>) -> Result<Vec<Vec<f32>>> {
    let (_, frame) = target.preprocessing()?;
    let mut noise = blake3::Hasher::new().finalize_xof();
    let draw = |index: usize| {
        let side = 3 + index % (frame.width / 4).max(1);
        let mut rgba = vec![[0; 4]; side * side];
        noise.fill(rgba.as_flattened_mut());
        let opaque =
            |pixel: [u8; 4]| array::from_fn::<_, 4, _>(|c| if c < 3 { pixel[c] } else { u8::MAX });
        let rgba: Vec<u8> = rgba.into_iter().flat_map(opaque).collect();
        Ok(Crop::from_rgba(side as u32, side as u32, &rgba, target)?.values)
    };
    (0..DRAWN_PICTURES).map(draw).collect()
}
