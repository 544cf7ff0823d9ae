//! YuNet: boxes and landmarks from grids of cells at three strides.

use blindsight_graph::Graph;
use blindsight_onnx::Model;

use crate::Error;
use crate::geometry::{Landmarks, Point, View};
use crate::photo::Photo;

const STRIDES: [u32; 3] = [8, 16, 32];
/// The outputs at each stride, with their values for one cell.
const HEADS: [(&str, usize); 4] = [("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10)];
const LEAST_SCORE: f32 = 0.5;
/// Of two boxes whose intersection is more than this share of their union, the weaker is dropped.
const MOST_OVERLAP: f32 = 0.45;

/// A face, in the photo's pixels.
#[derive(Clone, Debug)]
pub struct Detection {
    /// From [`LEAST_SCORE`] to 1.
    pub score: f32,
    pub centre: Point,
    /// Along the axes of the view in which it was found.
    pub width: f32,
    pub height: f32,
    pub landmarks: Landmarks,
}

pub struct Detector {
    graph: Graph,
    /// The width and height of its input.
    pub size: (u32, u32),
    /// For each stride, where each head starts among the outputs.
    starts: Vec<[usize; HEADS.len()]>,
}

impl Detector {
    pub fn new(onnx: &[u8]) -> Result<Self, Error> {
        let graph = Model::from_bytes(onnx)?.clear_graph()?;
        let size = match graph.input.shape[..] {
            [1, 3, height, width] if height % 32 == 0 && width % 32 == 0 => {
                (width as u32, height as u32)
            }
            _ => {
                return Err(Error::NotADetector(
                    "its input is no colour picture whose sides are multiples of 32".to_owned(),
                ));
            }
        };
        let mut starts = vec![[0; HEADS.len()]; STRIDES.len()];
        for (starts, stride) in starts.iter_mut().zip(STRIDES) {
            let cells = (size.0 / stride * (size.1 / stride)) as usize;
            for (start, (head, values)) in starts.iter_mut().zip(HEADS) {
                let (name, shape) = (format!("{head}_{stride}"), [1, cells, values]);
                let mut outputs = graph.output.tensors();
                let found = outputs.find(|(port, _)| port.name == name && port.shape == shape);
                let lack = || Error::NotADetector(format!("it has no output {name} of {shape:?}"));
                *start = found.ok_or_else(lack)?.1.start;
            }
        }
        Ok(Self {
            graph,
            size,
            starts,
        })
    }

    /// The faces in a view of the detector's size, the most certain first.
    pub fn detect(&self, photo: &Photo, view: &View) -> Vec<Detection> {
        let pixels = photo.render(view);
        let plane = |channel: usize| pixels.iter().map(move |pixel| pixel[channel]);
        // Blue, green, red.
        let input: Vec<f32> = [2, 1, 0].into_iter().flat_map(plane).collect();
        let mut candidates = self.decode(&self.graph.run_one(&input));
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));

        let mut faces: Vec<Detection> = Vec::new();
        for candidate in candidates {
            if faces.iter().all(|face| !face.overlaps(&candidate)) {
                faces.push(candidate);
            }
        }
        faces.into_iter().map(|face| face.placed(view)).collect()
    }

    /// The cells that score enough, in the view's pixels.
    fn decode(&self, outputs: &[f32]) -> Vec<Detection> {
        let mut found = Vec::new();
        for (&[class, object, boxes, points], stride) in self.starts.iter().zip(STRIDES) {
            let (columns, rows) = (
                (self.size.0 / stride) as usize,
                (self.size.1 / stride) as usize,
            );
            for cell in 0..columns * rows {
                let score = outputs[class + cell] * outputs[object + cell];
                if score >= LEAST_SCORE {
                    let (bounds, marks) =
                        (&outputs[boxes + 4 * cell..], &outputs[points + 10 * cell..]);
                    let origin = Point::new((cell % columns) as f32, (cell / columns) as f32);
                    let at = |offset: &[f32]| {
                        (origin + Point::new(offset[0], offset[1])) * stride as f32
                    };
                    found.push(Detection {
                        score,
                        centre: at(bounds),
                        width: bounds[2].exp() * stride as f32,
                        height: bounds[3].exp() * stride as f32,
                        landmarks: std::array::from_fn(|index| at(&marks[2 * index..])),
                    });
                }
            }
        }
        found
    }
}

impl Detection {
    /// Whether both boxes are of one face.
    pub fn overlaps(&self, other: &Self) -> bool {
        let common =
            |apart: f32, a: f32, b: f32| ((a + b) / 2.0 - apart.abs()).min(a.min(b)).max(0.0);
        let apart = self.centre - other.centre;
        let intersection =
            common(apart.re, self.width, other.width) * common(apart.im, self.height, other.height);
        let union = self.width * self.height + other.width * other.height - intersection;
        intersection > MOST_OVERLAP * union
    }

    fn placed(self, view: &View) -> Self {
        Self {
            centre: view.place(self.centre),
            width: self.width * view.scale(),
            height: self.height * view.scale(),
            landmarks: self.landmarks.map(|point| view.place(point)),
            ..self
        }
    }
}
