//! What a data owner runs in the clear, as WebAssembly: a split model's front, and a face detector.
//!
//! These are the `split` and `faces` crates seen from JavaScript. They are a module of their own,
//! which sees no key and which a page loads only for a model that publishes such a part. Key
//! parameters are given as the text of `keyparams.json`.

use blindsight_faces::{Face, Verdict};
use blindsight_inputs::Crop;
use blindsight_shared::{FaceSpec, KeyParams, Origin};
use js_sys::Uint8ClampedArray;
use serde::Serialize;
use serde_wasm_bindgen::{preserve, to_value};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"import type { Face, Verdict } from "../types.js";"#;

/// The front of a split model.
#[wasm_bindgen]
pub struct Front(blindsight_split::Front);

#[wasm_bindgen]
impl Front {
    /// Prepares the file, if it is the one that the key parameters name.
    #[wasm_bindgen(constructor)]
    pub fn new(params: &str, file: &[u8]) -> Result<Self, JsError> {
        Ok(Self(blindsight_split::Front::new(&parse(params)?, file)?))
    }

    /// Checks one input or several stacked, and turns them into what is encrypted.
    pub fn run(&self, values: &[f32], from_picture: bool) -> Result<Vec<f32>, JsError> {
        let origin = match from_picture {
            true => Origin::Picture,
            false => Origin::Numbers,
        };
        Ok(self.0.run(values, origin)?)
    }
}

/// The detector of a face model.
#[wasm_bindgen]
pub struct Finder(blindsight_faces::Finder);

#[wasm_bindgen]
impl Finder {
    /// Prepares the file, if it is the one that the key parameters name.
    #[wasm_bindgen(constructor)]
    pub fn new(params: &str, file: &[u8]) -> Result<Self, JsError> {
        face_spec(params)?.detector.check(file)?;
        Ok(Self(blindsight_faces::Finder::new(file)?))
    }

    /// The faces in a picture file, from left to right. There is at least one.
    #[wasm_bindgen(unchecked_return_type = "Face[]")]
    pub fn find(&self, params: &str, photo: &[u8]) -> Result<JsValue, JsError> {
        #[derive(Serialize)]
        struct Pixels {
            width: usize,
            height: usize,
            #[serde(with = "preserve")]
            rgba: Uint8ClampedArray,
        }

        let pixels = |Face { crop, .. }| Pixels {
            width: crop.width,
            height: crop.height,
            rgba: crop.rgba.as_slice().into(),
        };
        let faces = self.0.find(photo, parse(params)?.given_input().into())?;
        Ok(to_value(&Vec::from_iter(faces.into_iter().map(pixels)))?)
    }
}

/// The model's input for an aligned face.
#[wasm_bindgen]
pub fn preprocess(params: &str, width: u32, height: u32, rgba: &[u8]) -> Result<Vec<f32>, JsError> {
    let params = parse(params)?;
    Ok(Crop::from_rgba(width, height, rgba, params.given_input().into())?.values)
}

/// Whether two decrypted embeddings show one person.
#[wasm_bindgen(unchecked_return_type = "Verdict")]
pub fn compare(params: &str, first: &[f64], second: &[f64]) -> Result<JsValue, JsError> {
    Ok(to_value(&Verdict::new(
        first,
        second,
        face_spec(params)?.threshold,
    ))?)
}

fn parse(params: &str) -> Result<KeyParams, JsError> {
    Ok(KeyParams::from_json(params.as_bytes())?)
}

fn face_spec(params: &str) -> Result<FaceSpec, JsError> {
    let spec = parse(params)?.published.faces;
    spec.ok_or_else(|| JsError::new("this model does not compare faces"))
}
