//! The parsers of request bodies, without a server around them, for `fuzz/`.

use bytes::Bytes;

use crate::{
    api::NewKeySet,
    engine::Interface,
    files::{Input, check_key_part},
    http::parse_inference,
};

/// Reads some bytes as the body of each route that takes one.
#[doc(hidden)]
pub fn parse_as_every_body(body: &[u8], model: &Interface) {
    let _ = serde_json::from_slice::<NewKeySet>(body);
    let _ = check_key_part(body, &model.key_params.profile, &model.key_part_bytes, 0);
    let _ = Input::open(body, model);
    let json_end = body.iter().rposition(|&byte| byte == b'}');
    for json_length in [None, json_end.map(|end| (end + 1).into())] {
        if let Ok((_, input)) = parse_inference(Bytes::copy_from_slice(body), json_length) {
            let _ = Input::open(&input, model);
        }
    }
}
