//! Pictures, as files and as raw pixels.

use std::sync::LazyLock;

use blindsight_inputs::{Crop, Error, Target, read};
use blindsight_shared::{Origin, Picture};

use crate::{FILES, files, refusal, target};

const COLOUR: &[usize] = &[1, 3, 8, 12];
const GREY: &[usize] = &[1, 1, 8, 12];

static UNSCALED: LazyLock<Picture> = LazyLock::new(|| Picture {
    scale: 1.0,
    mean: vec![0.0],
    std: vec![1.0],
});

fn taking_pictures(shape: &[usize]) -> Target<'_> {
    Target {
        picture: Some(&UNSCALED),
        ..target(shape)
    }
}

#[test]
fn a_photo_gives_pillows_crop_however_it_was_saved() {
    let cases = [
        ("colour/", COLOUR, "colour-crop"),
        ("colour/png", GREY, "grey-crop"),
        ("grey/", GREY, "grey-crop"),
        ("grey/", COLOUR, "grey-crop"),
    ];
    for (prefix, shape, reference) in cases {
        for (name, bytes) in files(prefix) {
            let crop = Crop::decode(bytes, taking_pictures(shape)).expect(name);
            assert_eq!(crop.rgba.len(), FILES[reference].len());
            let pairs = crop.rgba.iter().zip(&FILES[reference]);
            let worst = pairs.map(|(a, b)| a.abs_diff(*b)).max().unwrap();
            // Pillow lets the filter see past the crop's edge, which moves edge pixels by 2 levels.
            assert!(worst <= 5, "{name} is off by {worst} of 255");
        }
    }
}

#[test]
fn a_picture_of_the_models_size_is_preprocessed_pixel_for_pixel() {
    let rgba = [10, 20, 30, 255, 40, 50, 60, 255];
    let picture = Picture {
        scale: 0.5,
        mean: vec![1.0, 2.0, 3.0],
        std: vec![2.0],
    };
    let crop = |shape, channel_axis| {
        let target = Target {
            channel_axis,
            picture: Some(&picture),
            ..target(shape)
        };
        Crop::from_rgba(2, 1, &rgba, target).unwrap()
    };
    let (first, last) = (crop(&[1, 3, 1, 2], 1), crop(&[1, 1, 2, 3], 3));
    assert_eq!(first.values, [2.0, 9.5, 4.0, 11.5, 6.0, 13.5]);
    assert_eq!(last.values, [2.0, 4.0, 6.0, 9.5, 11.5, 13.5]);
    assert_eq!(first.rgba, rgba);
}

#[test]
fn the_centre_is_kept_and_laid_over_white() {
    let column = [[9; 4], [1, 2, 3, 0], [0, 0, 0, 51], [9; 4]];
    let crop = Crop::from_rgba(1, 4, column.as_flattened(), taking_pictures(&[1, 1, 2, 1]));
    assert_eq!(crop.unwrap().values, [255.0, 204.0]);
}

#[test]
fn a_zip_of_pictures_is_a_batch() {
    let batch = read(&FILES["album"], taking_pictures(COLOUR)).unwrap();
    let first = Crop::decode(&FILES["colour/png"], taking_pictures(COLOUR)).unwrap();
    assert_eq!((batch.count, batch.origin), (2, Origin::Picture));
    assert!(batch.values.starts_with(&first.values));
}

#[test]
fn preprocessing_is_never_guessed() {
    assert!(refusal(&FILES["colour/png"], target(COLOUR)).contains("keyparams --scale"));
    let result = Crop::from_rgba(1, 1, &[0; 4], target(COLOUR));
    assert!(matches!(result, Err(Error::NoPreprocessing)));
}

#[test]
fn cut_pictures_are_refused() {
    for kind in ["png", "jpeg", "jpeg-progressive", "webp", "webp-lossless"] {
        let bytes = &FILES[&format!("colour/{kind}")];
        for length in [20, bytes.len() / 2, bytes.len() * 9 / 10] {
            let result = Crop::decode(&bytes[..length], taking_pictures(COLOUR)).map(drop);
            let is_refused = matches!(result, Err(Error::Damaged { .. }));
            assert!(is_refused, "{kind} cut at {length}: {result:?}");
        }
    }
}

#[test]
fn other_bad_pictures_are_named() {
    let target = taking_pictures(COLOUR);
    assert!(refusal(&FILES["gif"], target).contains("PNG, JPEG, WebP"));
    let result = Crop::from_rgba(2, 2, &[0; 12], target);
    assert!(matches!(result, Err(Error::PixelCount { .. })));

    let mut huge = FILES["colour/jpeg"].clone();
    // The height and width follow the start-of-frame marker, its length and the precision.
    let frame = huge.windows(2).position(|w| w == b"\xff\xc0").unwrap();
    huge[frame + 5..frame + 9].fill(0xee);
    assert!(refusal(&huge, target).contains("61166×61166, over the limit"));
}
