//! People's files to a model's inputs.

use blindsight_inputs::Crop;
use js_sys::{Float32Array, Uint8ClampedArray};
use serde::Serialize;
use serde_wasm_bindgen::{preserve, to_value};
use wasm_bindgen::prelude::*;

use crate::JsKeyParams;

/// The inputs in a table or an array file, one after another.
#[wasm_bindgen(js_name = readNumbers)]
pub fn read_numbers(params: &JsKeyParams, file: &[u8]) -> Result<Vec<f32>, JsError> {
    Ok(blindsight_inputs::read(file, params.validated()?.given_input().into())?.values)
}

/// Decodes and crops a picture file: the model's input, and the same pixels for display.
#[wasm_bindgen(
    js_name = readPicture,
    unchecked_return_type = "{ values: Float32Array, preview: Preview }"
)]
pub fn read_picture(params: &JsKeyParams, file: &[u8]) -> Result<JsValue, JsError> {
    #[derive(Serialize)]
    struct Picture {
        #[serde(with = "preserve")]
        values: Float32Array,
        preview: Preview,
    }

    #[derive(Serialize)]
    struct Preview {
        width: usize,
        height: usize,
        #[serde(with = "preserve")]
        rgba: Uint8ClampedArray,
    }

    let crop = Crop::decode(file, params.validated()?.given_input().into())?;
    Ok(to_value(&Picture {
        values: crop.values.as_slice().into(),
        preview: Preview {
            width: crop.width,
            height: crop.height,
            rgba: crop.rgba.as_slice().into(),
        },
    })?)
}
