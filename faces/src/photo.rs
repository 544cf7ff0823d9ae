//! A photo that can be seen at any angle and scale.

use std::array;

use image::RgbImage;

use crate::geometry::{Point, View};

/// The photo and its halvings. A view is sampled from the one nearest above its own scale, so a
/// large photo shrinks without aliasing, and in time proportional to the view.
pub struct Photo(Vec<RgbImage>);

impl Photo {
    pub fn new(pixels: RgbImage) -> Self {
        Self(std::iter::successors(Some(pixels), halved).collect())
    }

    pub fn size(&self) -> (u32, u32) {
        self.0[0].dimensions()
    }

    /// The view's pixels row by row, interpolated bilinearly, and black outside the photo.
    pub fn render(&self, view: &View) -> Vec<[f32; 3]> {
        // The cast saturates, so an enlargement takes level 0.
        let level = (view.scale().log2() as usize).min(self.0.len() - 1);
        let (image, shrink) = (&self.0[level], 0.5f32.powi(level as i32));
        let corner = Point::new(0.5, 0.5);
        let pixel = |index: u32| {
            let point = Point::new((index % view.width) as f32, (index / view.width) as f32);
            interpolate(image, (view.place(point) + corner) * shrink - corner)
        };
        (0..view.width * view.height).map(pixel).collect()
    }
}

/// The mean of each 2 × 2 pixels, unless a side is too short.
fn halved(image: &RgbImage) -> Option<RgbImage> {
    let (width, height) = (image.width() / 2, image.height() / 2);
    if width == 0 || height == 0 {
        return None;
    }
    let line = 3 * image.width() as usize;
    let mut half = Vec::with_capacity(3 * width as usize * height as usize);
    for lines in image.chunks_exact(2 * line) {
        let [upper, lower] = [&lines[..line], &lines[line..]].map(|line| line.as_chunks::<6>().0);
        for (a, b) in upper.iter().zip(lower) {
            let mean = |c: usize| {
                [a[c], a[c + 3], b[c], b[c + 3]]
                    .map(u16::from)
                    .iter()
                    .sum::<u16>()
            };
            half.extend([0, 1, 2].map(|channel| ((mean(channel) + 2) / 4) as u8));
        }
    }
    RgbImage::from_raw(width, height, half)
}

fn interpolate(image: &RgbImage, point: Point) -> [f32; 3] {
    let (left, top) = (point.re.floor(), point.im.floor());
    let (right_share, lower_share) = (point.re - left, point.im - top);
    let mut sum = [0.0; 3];
    for (y, row_weight) in [(top, 1.0 - lower_share), (top + 1.0, lower_share)] {
        for (x, weight) in [(left, 1.0 - right_share), (left + 1.0, right_share)] {
            if x >= 0.0
                && y >= 0.0
                && let Some(pixel) = image.get_pixel_checked(x as u32, y as u32)
            {
                sum = array::from_fn(|c| sum[c] + row_weight * weight * f32::from(pixel[c]));
            }
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fine_stripes_shrink_to_grey_and_the_margin_is_black() {
        let stripes =
            RgbImage::from_fn(96, 48, |x, _| [if x % 2 == 0 { 200 } else { 0 }; 3].into());
        let photo = Photo::new(stripes);
        let pixels = photo.render(&View::whole(photo.size(), 0, (32, 32)));
        assert!((pixels[16 * 32 + 5][0] - 100.0).abs() < 1e-3);
        assert_eq!(pixels[5], [0.0; 3]);
    }
}
