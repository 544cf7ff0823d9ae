//! Detection and alignment: of drawn faces with a generated detector, and of real ones with YuNet.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use blindsight_faces::{Error, Face, Finder, Verdict};
use blindsight_inputs::{Crop, Target, decode_upright};
use blindsight_onnx::Model;
use blindsight_shared::Picture;
use image::imageops;
use tempfile::TempDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A detector, and a model's input of `side` pixels.
struct Studio {
    finder: Finder,
    shape: [usize; 4],
    picture: Picture,
}

impl Studio {
    fn new(models: &Path, side: usize) -> Self {
        Self {
            finder: Finder::new(&fs::read(models.join("yunet_n_320_320.onnx")).unwrap()).unwrap(),
            shape: [1, 3, side, side],
            picture: Picture {
                scale: 1.0 / 255.0,
                mean: vec![0.485, 0.456, 0.406],
                std: vec![0.229, 0.224, 0.225],
            },
        }
    }

    fn target(&self) -> Target<'_> {
        Target {
            picture: Some(&self.picture),
            ..Target::numbers(&self.shape)
        }
    }

    fn find(&self, path: PathBuf) -> Result<Vec<Face>, Error> {
        self.finder.find(&fs::read(path).unwrap(), self.target())
    }
}

fn drawn() -> Option<(Studio, TempDir)> {
    let Some(python) = env::var_os("BLINDSIGHT_PYTHON") else {
        eprintln!("skipped: BLINDSIGHT_PYTHON is not set; run `cargo xtask test`");
        return None;
    };
    let folder = TempDir::new().unwrap();
    let mut script = Command::new(python);
    script.args(["-m", "tests.faces"]).arg(folder.path());
    assert!(script.current_dir(root()).status().unwrap().success());
    Some((Studio::new(&folder.path().join("source"), 32), folder))
}

#[test]
fn a_face_gives_its_crop_in_any_pose_and_a_bad_photo_gives_the_cause() {
    let Some((studio, folder)) = drawn() else {
        return;
    };
    let file = |name| folder.path().join(name);
    let exact = Crop::decode(&fs::read(file("crop.png")).unwrap(), studio.target()).unwrap();
    let mean_error = |face: &Face| {
        let errors = face
            .crop
            .rgba
            .iter()
            .zip(&exact.rgba)
            .map(|(a, b)| a.abs_diff(*b));
        errors.map(f64::from).sum::<f64>() / exact.rgba.len() as f64
    };
    for name in ["first.png", "same.png", "sideways.png", "phone.jpg"] {
        let faces = studio.find(file(name)).unwrap();
        assert!(
            faces.len() == 1 && mean_error(&faces[0]) < 3.0,
            "{name}: {}",
            mean_error(&faces[0])
        );
    }

    // Drawn at 4 · (1.5 · (56, 60.4) + (30, 150)), and 6 · 2.4 · 35.2 wide, once it is upright.
    let Face { x, y, width, .. } = studio.find(file("phone.jpg")).unwrap().remove(0);
    assert!(
        x.abs_diff(456) < 6 && y.abs_diff(962) < 6 && width.abs_diff(507) < 10,
        "{x} {y} {width}"
    );

    let two = studio.find(file("two.png")).unwrap();
    assert!(two.len() == 2 && mean_error(&two[0]) > 15.0 && mean_error(&two[1]) < 3.0);
    assert!(matches!(
        studio.find(file("nobody.png")),
        Err(Error::NoFace)
    ));
    assert!(matches!(
        studio.find(file("small.png")),
        Err(Error::TooSmall(28..=30))
    ));
    assert!(matches!(
        studio.find(file("expected.json")),
        Err(Error::Picture(_))
    ));

    let embedder = fs::read(file("source/mobilefacenet.onnx")).unwrap();
    assert!(matches!(
        Finder::new(&embedder),
        Err(Error::NotADetector(_))
    ));
}

#[test]
fn yunet_aligns_real_faces_well_enough_to_tell_them_apart() {
    let (models, photos) = (
        root().join("../shared/models/face"),
        root().join("../shared/data/lfw/unaligned"),
    );
    if !models.exists() {
        return eprintln!("skipped: {} is absent", models.display());
    }
    let studio = Studio::new(&models, 112);
    let embedder = Model::open(&models.join("mobilefacenet.onnx"))
        .unwrap()
        .clear_graph()
        .unwrap();
    let embed = |face: &Face| {
        Vec::from_iter(
            embedder
                .run_one(&face.crop.values)
                .into_iter()
                .map(f64::from),
        )
    };
    let similarity = |a: &Face, b: &Face| Verdict::new(&embed(a), &embed(b), 0.5).similarity;
    let only = |path| {
        let mut faces = studio.find(path).unwrap();
        assert_eq!(faces.len(), 1);
        faces.remove(0)
    };

    let first = only(photos.join("Jacques_Chirac_0001.jpg"));
    assert!(similarity(&first, &only(photos.join("Jacques_Chirac_0002.jpg"))) > 0.48);
    assert!(similarity(&first, &only(photos.join("Hugo_Chavez_0001.jpg"))) < 0.3);

    let folder = TempDir::new().unwrap();
    let photo = decode_upright(&fs::read(photos.join("Jacques_Chirac_0001.jpg")).unwrap()).unwrap();
    let resized = |side| imageops::resize(&photo, side, side, imageops::Triangle);
    let mut far = image::RgbImage::new(1600, 1200);
    imageops::replace(&mut far, &photo, 1100, 200);
    let saved = |photo: image::RgbImage| {
        let path = folder.path().join("photo.png");
        photo.save(&path).map(|()| path).unwrap()
    };
    let turned = [
        imageops::rotate90(&photo),
        imageops::rotate180(&photo),
        imageops::rotate270(&photo),
    ];
    let near = imageops::crop_imm(&resized(750), 200, 170, 350, 420).to_image();
    for (index, variant) in turned.into_iter().chain([far, near]).enumerate() {
        let similarity = similarity(&first, &only(saved(variant)));
        assert!(similarity > 0.9, "{index}: {similarity}");
    }
    assert!(matches!(
        studio.find(saved(resized(70))),
        Err(Error::TooSmall(_))
    ));
    assert!(matches!(
        studio.find(root().join("models/sample.png")),
        Err(Error::NoFace)
    ));
}
