//! The data owner's keys, preprocessing, encryption and decryption, as WebAssembly.
//!
//! These functions are the `client` and `inputs` crates seen from JavaScript, so a browser reads
//! and writes the command line's files. They keep no state: each call is given the secret key
//! file and wipes its copy, so any worker can serve any call. Pages use them through the client in
//! `web/site/client`, whose `types.d.ts` describes the objects that are named here.

#[cfg(feature = "files")]
pub mod files;

use blindsight_client::{Key, Output};
use blindsight_shared::envelope::{Envelope, Kind};
use blindsight_shared::{Fingerprint, KeyParams, Origin, OutputSpec};
use js_sys::{JSON, Uint8Array};
use serde::Serialize;
use serde_wasm_bindgen::to_value;
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

/// How many classes an output lists.
const TOP_CLASSES: usize = 5;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str =
    r#"import type { Bytes, KeyInfo, KeyParams, Output, Preview } from "../types.js";"#;

#[wasm_bindgen]
extern "C" {
    /// The contents of `keyparams.json`, parsed by JavaScript and not yet validated.
    #[wasm_bindgen(typescript_type = "KeyParams")]
    pub type JsKeyParams;
}

impl JsKeyParams {
    fn validated(&self) -> Result<KeyParams, JsError> {
        let json = JSON::stringify(self).ok().and_then(|json| json.as_string());
        Ok(KeyParams::from_json(json.unwrap_or_default().as_bytes())?)
    }
}

/// Draws a new key from the browser's randomness, and returns the secret key file.
#[wasm_bindgen(js_name = generateKey, unchecked_return_type = "Bytes")]
pub fn generate_key(params: &JsKeyParams) -> Result<Uint8Array, JsError> {
    let file = Key::generate(params.validated()?)?.to_bytes();
    Ok(file.as_slice().into())
}

/// The profile that a secret key file names, which tells the module that can use it.
#[wasm_bindgen(js_name = keyProfile)]
pub fn key_profile(secret: Vec<u8>) -> Result<String, JsError> {
    Ok(Envelope::open(&Zeroizing::new(secret), Kind::SecretKey)?
        .header
        .profile)
}

/// Checks a secret key file, and returns what is public about it.
#[wasm_bindgen(js_name = describeKey, unchecked_return_type = "KeyInfo")]
pub fn describe_key(secret: Vec<u8>) -> Result<JsValue, JsError> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct KeyInfo<'a> {
        profile: &'a str,
        fingerprint: Fingerprint,
        part_bytes: Vec<usize>,
    }

    let key = read_key(secret)?;
    let parts = 0..key.part_count();
    Ok(to_value(&KeyInfo {
        profile: &key.params().profile,
        fingerprint: key.fingerprint(),
        part_bytes: parts.map(|part| key.part_bytes(part)).collect(),
    })?)
}

/// One part of the evaluation key, in its envelope.
#[wasm_bindgen(js_name = keyPart)]
pub fn key_part(secret: Vec<u8>, part: usize) -> Result<Vec<u8>, JsError> {
    let key = read_key(secret)?;
    if part >= key.part_count() {
        return Err(JsError::new(&format!(
            "the server asks for part {part} of an evaluation key that has {} parts; \
             use the page that belongs to its version",
            key.part_count()
        )));
    }
    Ok(key.evaluation_part(part))
}

/// What follows the parts in an evaluation key's file.
#[wasm_bindgen(js_name = keyAppendix, unchecked_return_type = "Bytes")]
pub fn key_appendix(secret: Vec<u8>) -> Result<Vec<u8>, JsError> {
    Ok(read_key(secret)?.evaluation_appendix())
}

/// Checks and encrypts one input or several stacked, and returns the encrypted input file.
#[wasm_bindgen]
pub fn encrypt(
    secret: Vec<u8>,
    params: &JsKeyParams,
    values: &[f32],
    from_picture: bool,
) -> Result<Vec<u8>, JsError> {
    let key = read_key(secret)?.with_params(params.validated()?)?;
    let origin = if from_picture {
        Origin::Picture
    } else {
        Origin::Numbers
    };
    Ok(key.encrypt(values, origin)?)
}

/// Decrypts a result file: one output for each input.
#[wasm_bindgen(unchecked_return_type = "Output[]")]
pub fn decrypt(secret: Vec<u8>, params: &JsKeyParams, file: &[u8]) -> Result<JsValue, JsError> {
    #[derive(Serialize)]
    struct RankedOutput<'a> {
        flagged: bool,
        classes: Vec<RankedClass>,
        tensors: Vec<Tensor<'a>>,
        values: Vec<f64>,
    }

    let key = read_key(secret)?.with_params(params.validated()?)?;
    let spec = &key.params().output;
    let rank = |output: Output| RankedOutput {
        flagged: output.flagged,
        classes: top_classes(&output, spec),
        tensors: output.tensors(spec).map(Tensor::new).collect(),
        values: output.values,
    };
    let outputs: Vec<_> = key.decrypt(file)?.into_iter().map(rank).collect();
    Ok(to_value(&outputs)?)
}

fn read_key(file: Vec<u8>) -> Result<Key, JsError> {
    Ok(Key::from_bytes(&Zeroizing::new(file))?)
}

#[derive(Serialize)]
struct Tensor<'a> {
    name: &'a str,
    shape: &'a [usize],
    classes: Vec<RankedClass>,
    values: Vec<f64>,
}

impl<'a> Tensor<'a> {
    fn new((spec, output): (&'a OutputSpec, Output)) -> Self {
        Self {
            name: &spec.name,
            shape: &spec.shape,
            classes: top_classes(&output, spec),
            values: output.values,
        }
    }
}

#[derive(Serialize)]
struct RankedClass {
    label: String,
    probability: f64,
}

/// The likeliest classes of a classifier. One that ends in scores gets their softmax, unless they
/// are all from 0 to 1, as a sigmoid for each label gives.
fn top_classes(output: &Output, spec: &OutputSpec) -> Vec<RankedClass> {
    if !spec.is_classifier() {
        return Vec::new();
    }
    // exp(x) / Σ exp(y) = 1 / Σ exp(y - x), which is right even where a term overflows.
    let softmax = |x: f64| 1.0 / output.values.iter().map(|y| (y - x).exp()).sum::<f64>();
    let is_share = |value: &f64| (-0.01..=1.01).contains(value);
    let are_probabilities = spec.probabilities || output.values.iter().all(is_share);
    let classes = output.top(spec, TOP_CLASSES).into_iter();
    classes
        .map(|class| RankedClass {
            label: class.label,
            probability: if are_probabilities {
                class.value.clamp(0.0, 1.0)
            } else {
                softmax(class.value)
            },
        })
        .collect()
}
