//! From a photo to the aligned crop of each face in it.

use blindsight_inputs::{Crop, Target, decode_upright};
use serde::Serialize;

use crate::Error;
use crate::detector::{Detection, Detector};
use crate::geometry::View;
use crate::photo::Photo;

/// The narrowest face that is compared, in the photo's pixels. Blurred faces resemble one another.
pub const MIN_FACE_WIDTH: u32 = 40;
/// A photo with a face of this score is upright. Any other is tried on each of its sides.
const UPRIGHT_SCORE: f32 = 0.8;
/// Of a crowd, only so many of the largest faces are offered.
const MAX_FACES: usize = 16;
/// In a second look, the crop takes this share of the detector's input.
const CLOSE_UP: f32 = 0.5;

/// Finds faces with a YuNet detector.
pub struct Finder(Detector);

/// A face in a photo.
#[derive(Clone, Serialize)]
pub struct Face {
    /// Its middle, in pixels from the left of the photo as that is displayed.
    pub x: u32,
    /// Its middle, in pixels from the top.
    pub y: u32,
    /// Its width in the photo's pixels.
    pub width: u32,
    /// The face as the model takes it.
    #[serde(skip)]
    pub crop: Crop,
}

impl Finder {
    /// Prepares a detector's ONNX file, which must have a fixed input size.
    pub fn new(detector: &[u8]) -> Result<Self, Error> {
        Detector::new(detector).map(Self)
    }

    /// The faces in a PNG, JPEG or WebP file that are large enough, from left to right, as inputs
    /// of `target`. There is at least one.
    pub fn find(&self, file: &[u8], target: Target<'_>) -> Result<Vec<Face>, Error> {
        let (_, frame) = target.preprocessing()?;
        let photo = Photo::new(decode_upright(file)?);
        let mut glimpses = self.survey(&photo);
        glimpses.sort_by(|a, b| b.width.total_cmp(&a.width));
        glimpses.truncate(MAX_FACES);

        let mut found: Vec<Detection> = Vec::new();
        for face in glimpses
            .iter()
            .filter_map(|face| self.look_closer(&photo, face))
        {
            if (face.width as u32) < MIN_FACE_WIDTH {
                // The rest are smaller still.
                match found.is_empty() {
                    true => return Err(Error::TooSmall(face.width as u32)),
                    false => break,
                }
            }
            if found.iter().all(|known| !known.overlaps(&face)) {
                found.push(face);
            }
        }
        if found.is_empty() {
            return Err(Error::NoFace);
        }
        found.sort_by(|a, b| a.centre.re.total_cmp(&b.centre.re));

        let size = (frame.width as u32, frame.height as u32);
        let align = |face: Detection| {
            let pixels = photo.render(&View::aligned(&face.landmarks, 1.0, size));
            let opaque = |[r, g, b]: [f32; 3]| [r, g, b, 255.0].map(|value| value.round() as u8);
            let rgba: Vec<u8> = pixels.into_iter().flat_map(opaque).collect();
            Ok(Face {
                x: face.centre.re as u32,
                y: face.centre.im as u32,
                width: face.width as u32,
                crop: Crop::from_rgba(size.0, size.1, &rgba, target)?,
            })
        };
        found.into_iter().map(align).collect()
    }

    /// The faces in the whole photo, turned as gives the most certain one: a photo may have lost
    /// the EXIF data that say which way is up.
    fn survey(&self, photo: &Photo) -> Vec<Detection> {
        let top_score = |faces: &[Detection]| faces.first().map_or(0.0, |face| face.score);
        let turned = |turns| {
            self.0
                .detect(photo, &View::whole(photo.size(), turns, self.0.size))
        };
        let upright = turned(0);
        if top_score(&upright) >= UPRIGHT_SCORE {
            return upright;
        }
        (1..4).map(turned).fold(upright, |best, other| {
            if top_score(&other) > top_score(&best) {
                other
            } else {
                best
            }
        })
    }

    /// Detects a face again, upright and at a good size. In the survey it may be tilted or only a
    /// few pixels wide, which misplaces its landmarks. What is not found again was no face.
    fn look_closer(&self, photo: &Photo, glimpse: &Detection) -> Option<Detection> {
        let view = View::aligned(&glimpse.landmarks, CLOSE_UP, self.0.size);
        let is_same =
            |face: &Detection| (face.centre - glimpse.centre).norm() < glimpse.width / 2.0;
        self.0.detect(photo, &view).into_iter().find(is_same)
    }
}
