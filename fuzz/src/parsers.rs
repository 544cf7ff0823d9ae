//! Each function gives arbitrary bytes to a group of parsers, and uses what they accept.
//!
//! A fuzzer cannot guess a checksum or an exact size, so payloads are also sealed and stretched.
//! `cli/tests/formats` compiles this file too, and replays what fuzzing has found.

use std::sync::LazyLock;

use blindsight_ckks::{Extract, Fresh, KeyPart, Profile, PublicKey};
use blindsight_client::Key;
use blindsight_onnx::Model;
use blindsight_server::engine::{Cpu, Engine, Interface};
use blindsight_shared::envelope::{Envelope, Header, Kind, Reader};
use blindsight_shared::{KeyParams, Origin};
use blindsight_tfhe as tfhe;

const KINDS: [Kind; 4] = [
    Kind::SecretKey,
    Kind::EvaluationKey,
    Kind::Input,
    Kind::Output,
];

/// What parses is also run if it has no more values than this. More would only be slow.
const MAX_VALUES_RUN: usize = 1 << 12;

static KEY: LazyLock<Key> = LazyLock::new(|| Key::from_bytes(&fixture("ckks/secret.key")).unwrap());

static TFHE_KEY: LazyLock<Key> =
    LazyLock::new(|| Key::from_bytes(&fixture("tfhe/secret.key")).unwrap());

static MODEL: LazyLock<Interface> = LazyLock::new(|| {
    Cpu.describe(&fixture("ckks/model_calibrated.onnx"))
        .unwrap()
});

/// A file of `tests/fixtures`.
pub fn fixture(name: &str) -> Vec<u8> {
    let path = format!("{}/../tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(path).unwrap()
}

pub fn envelope(data: &[u8]) {
    for kind in KINDS {
        let _ = Envelope::open(data, kind);
        let _ = Reader::new(data, kind).map(Iterator::count);
    }

    // A sound file reads back as it was written, and no longer once a byte is changed or cut off.
    let Some((&[place, change], rest)) = data.split_first_chunk() else {
        return;
    };
    let payloads: Vec<_> = rest.splitn(4, |&byte| byte == 0).collect();
    let header = header(Kind::Input, payloads.len());
    let sealed = (0..)
        .zip(&payloads)
        .map(|(index, payload)| header.seal(index, payload));
    let mut file = sealed.collect::<Vec<_>>().concat();
    let read = |file: &[u8]| Reader::new(file, Kind::Input)?.collect::<Result<Vec<_>, _>>();
    assert_eq!(read(&file).unwrap(), payloads);
    let place = usize::from(place) * file.len() / 256;
    assert!(read(&file[..place]).is_err());
    file[place] ^= change;
    assert_eq!(read(&file).is_ok(), change == 0);
}

pub fn keys(data: &[u8]) {
    for file in [data, &header(Kind::SecretKey, 1).seal(0, data)] {
        if let Ok(key) = Key::from_bytes(file) {
            assert_eq!(
                Key::from_bytes(&key.to_bytes()).unwrap().fingerprint(),
                key.fingerprint()
            );
        }
    }
    let Some((&[part, mode], rest)) = data.split_first_chunk() else {
        return;
    };
    if mode >= 128 {
        return tfhe_key_part(part.into(), rest, mode);
    }
    let (profile, part) = (profile(), usize::from(part));
    let size = profile.key_part_bytes(part % profile.key_part_count());
    let payload = stretched(rest, size, mode);
    let _ = KeyPart::from_bytes(profile, part, &payload);
    if part == 0 {
        let _ = PublicKey::from_bytes(profile, &payload).and_then(|key| key.encrypt(&[0.5]));
    }
}

/// Under the smallest profile that has every kind of part. One in eight has its true size, since
/// expanding it is slow.
fn tfhe_key_part(part: usize, data: &[u8], mode: u8) {
    let profile = tfhe::Profile::named("tfhe-n11-v1").unwrap();
    let size = profile.key_part_bytes(part % profile.key_part_count());
    let payload = stretched(data, size, if part == 0 || mode >= 240 { mode } else { 0 });
    let _ = tfhe::KeyPart::from_bytes(profile, part, &payload);
    let _ = tfhe::PublicKey::from_bytes(profile, &payload).and_then(|key| key.encrypt(&[0.5]));
}

fn tfhe_ciphertexts(count: usize, data: &[u8], mode: u8) {
    let (params, profile) = (
        TFHE_KEY.params(),
        tfhe::Profile::named(&TFHE_KEY.params().profile).unwrap(),
    );
    for size in [
        profile.packed_bytes(count),
        profile.public_packed_bytes(count),
    ] {
        let packed = tfhe::Packed::from_bytes(profile, count, &stretched(data, size, mode));
        let _ = packed.map(|packed| packed.weighted_sum([(count - 1, 3)]));
    }
    let size = profile.extract_bytes() * (params.output.value_count() + count % 2);
    let header = header_of(&TFHE_KEY, Kind::Output, 1);
    let _ = TFHE_KEY.decrypt(&header.seal(0, &stretched(data, size, mode))[..]);
}

pub fn ciphertexts(data: &[u8]) {
    static RESULT_BYTES: LazyLock<usize> = LazyLock::new(|| {
        Envelope::open(&fixture("ckks/output.enc"), Kind::Output)
            .unwrap()
            .payload
            .len()
    });
    let Some((&[parser, mode], rest)) = data.split_first_chunk() else {
        return;
    };
    if mode >= 128 {
        return tfhe_ciphertexts(
            1 + 16 * usize::from(parser) + usize::from(mode % 2),
            rest,
            mode,
        );
    }
    let profile = profile();
    let read_input = |size| {
        let bytes = stretched(rest, size, mode);
        let _ = Fresh::from_bytes(profile, &bytes).map(Fresh::expand);
    };
    match parser {
        0 => read_input(profile.fresh_bytes()),
        1 => read_input(profile.public_fresh_bytes()),
        2 => {
            let payload = stretched(rest, *RESULT_BYTES, mode);
            let _ = KEY.decrypt(&header(Kind::Output, 1).seal(0, &payload)[..]);
        }
        _ => {
            let count = usize::from(parser - 2).pow(2).min(profile.slots());
            let bytes = stretched(rest, profile.extract_bytes(count), mode);
            let _ = Extract::from_bytes(profile, count, &bytes);
        }
    }
}

pub fn key_params(data: &[u8]) {
    let Ok(params) = KeyParams::from_json(data) else {
        return;
    };
    assert_eq!(
        KeyParams::from_json(params.to_json().as_bytes()).unwrap(),
        params
    );
    let (input, output) = (&params.input, &params.output);
    let values = input.value_count();
    if [values, input.slots, output.value_count()]
        .iter()
        .all(|&size| size <= MAX_VALUES_RUN)
    {
        let values = vec![0.5; values];
        let _ = input.check_batch(Origin::Numbers, &values);
        input.to_slots(&values);
        output.finish(&mut vec![0.5; output.value_count()]);
    }
}

pub fn onnx(data: &[u8]) {
    let Ok(model) = Model::from_bytes(data) else {
        return;
    };
    model.class_labels();
    let _ = blindsight_compiler::key_params(data);
    if let Ok(graph) = model.graph()
        && graph.input.len() <= MAX_VALUES_RUN
    {
        graph.run_one(&vec![0.5; graph.input.len()]);
        let _ = blindsight_compiler::load(data);
    }
}

pub fn requests(data: &[u8]) {
    let sealed = [Kind::EvaluationKey, Kind::Input].map(|kind| header(kind, 1).seal(0, data));
    for body in [data, &sealed[0], &sealed[1]] {
        blindsight_server::parse_as_every_body(body, &MODEL);
    }
}

/// The fixtures' profile. The parsers are the same for all, and this is the quickest.
fn profile() -> &'static Profile {
    Profile::named(&KEY.params().profile).unwrap()
}

fn header(kind: Kind, count: usize) -> Header {
    header_of(&KEY, kind, count)
}

fn header_of(key: &Key, kind: Kind, count: usize) -> Header {
    Header {
        kind,
        profile: key.params().profile.clone(),
        key: key.fingerprint(),
        model: key.params().model_id,
        count: count as u32,
    }
}

/// By the `mode`: the bytes as they are, or made `size` long by repetition or with zeros.
fn stretched(bytes: &[u8], size: usize, mode: u8) -> Vec<u8> {
    let mut stretched = match mode % 3 {
        0 => return bytes.to_vec(),
        1 => bytes.repeat(size / bytes.len().max(1)),
        _ => bytes.to_vec(),
    };
    stretched.resize(size, 0);
    stretched
}
