//! Points of the plane as complex numbers `x + iy`, with pixel centres at the integers.

use num_complex::Complex32;

pub type Point = Complex32;

/// The eyes, the tip of the nose and the corners of the mouth, each pair left first as it is seen.
pub type Landmarks = [Point; 5];

/// Where ArcFace's crop, of side [`TEMPLATE_SIDE`], has the landmarks.
const TEMPLATE: Landmarks = [
    Point::new(38.2946, 51.6963),
    Point::new(73.5318, 51.5014),
    Point::new(56.0252, 71.7366),
    Point::new(41.5493, 92.3655),
    Point::new(70.7299, 92.2041),
];
const TEMPLATE_SIDE: f32 = 112.0;

/// The map `z ↦ factor · z + shift` from the pixels of a view to those of a photo.
#[derive(Clone, Copy, Debug)]
pub struct View {
    factor: Complex32,
    shift: Point,
    pub width: u32,
    pub height: u32,
}

impl View {
    /// A whole photo of this `size` in the middle of a view, turned by so many right angles, and
    /// shrunk if need be.
    pub fn whole(size: (u32, u32), quarter_turns: u32, (width, height): (u32, u32)) -> Self {
        let (across, down) = match quarter_turns % 2 {
            0 => size,
            _ => (size.1, size.0),
        };
        let scale = (across as f32 / width as f32).max(down as f32 / height as f32);
        let factor = Complex32::I.powu(quarter_turns) * scale.max(1.0);
        Self {
            factor,
            shift: middle(size) - factor * middle((width, height)),
            width,
            height,
        }
    }

    /// The view that brings a face's landmarks nearest to the template, by least squares. The
    /// template lies in the view's middle, and takes this `share` of its shorter side.
    pub fn aligned(landmarks: &Landmarks, share: f32, (width, height): (u32, u32)) -> Self {
        let zoom = share * width.min(height) as f32 / TEMPLATE_SIDE;
        let centre = Point::new(1.0, 1.0) * (TEMPLATE_SIDE - 1.0) / 2.0;
        let template = TEMPLATE.map(|point| (point - centre) * zoom + middle((width, height)));
        let mean = |points: &Landmarks| points.iter().sum::<Point>() / points.len() as f32;
        let (from, to) = (mean(landmarks), mean(&template));
        let pairs = (landmarks.iter().zip(template)).map(|(p, t)| (p - from, t - to));
        // The fit is from the photo to the template, as in training: Σ p̄t / Σ |p|². This inverts it.
        let spread: f32 = pairs.clone().map(|(p, _)| p.norm_sqr()).sum();
        let factor = spread / pairs.map(|(p, t)| p.conj() * t).sum::<Complex32>();
        Self {
            factor,
            shift: from - factor * to,
            width,
            height,
        }
    }

    /// Where a point of the view lies in the photo.
    pub fn place(&self, point: Point) -> Point {
        self.factor * point + self.shift
    }

    /// The photo's pixels across one of the view's.
    pub fn scale(&self) -> f32 {
        self.factor.norm()
    }
}

fn middle((width, height): (u32, u32)) -> Point {
    Point::new(width as f32 - 1.0, height as f32 - 1.0) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(a: Point, b: Point) {
        assert!((a - b).norm() < 1e-2, "{a} and {b}");
    }

    #[test]
    fn alignment_undoes_any_turn_zoom_and_shift() {
        let moved = TEMPLATE.map(|point| point * Point::new(-1.5, 2.0) + Point::new(700.0, 90.0));
        let view = View::aligned(&moved, 1.0, (112, 112));
        (TEMPLATE.into_iter().zip(moved)).for_each(|(t, p)| assert_near(view.place(t), p));
        assert!((view.scale() - 2.5).abs() < 1e-4);
    }

    #[test]
    fn a_turned_photo_fills_the_view() {
        let view = View::whole((400, 200), 1, (50, 100));
        assert_near(view.place(Point::new(-0.5, -0.5)), Point::new(399.5, -0.5));
        assert_near(view.place(Point::new(49.5, 99.5)), Point::new(-0.5, 199.5));
    }
}
