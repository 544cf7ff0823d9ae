//! The fuzz targets, without a fuzzer: on what they have found, and on damaged fixtures.

use std::fs;
use std::path::Path;

use blindsight_shared::envelope::{Envelope, Kind};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::parsers::{self, fixture};

type Parser = fn(&[u8]);

/// Each with a sound input.
fn targets() -> [(&'static str, Parser, Vec<u8>); 6] {
    let payload = |name, kind| {
        Envelope::open(&fixture(name), kind)
            .unwrap()
            .payload
            .to_vec()
    };
    let request = include_bytes!("../../../fuzz/seeds/requests/base64");
    [
        ("ciphertexts", parsers::ciphertexts, vec![2, 2, 0, 0]),
        ("envelope", parsers::envelope, fixture("ckks/secret.key")),
        (
            "key_params",
            parsers::key_params,
            fixture("ckks/keyparams.json"),
        ),
        (
            "keys",
            parsers::keys,
            payload("ckks/secret.key", Kind::SecretKey),
        ),
        ("onnx", parsers::onnx, fixture("ckks/model_calibrated.onnx")),
        ("requests", parsers::requests, request.to_vec()),
    ]
}

#[test]
fn what_fuzzing_has_found_stays_fixed() {
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/findings");
    let mut replayed = 0;
    for (target, parse, _) in targets() {
        for finding in findings.join(target).read_dir().into_iter().flatten() {
            parse(&fs::read(finding.unwrap().path()).unwrap());
            replayed += 1;
        }
    }
    let files = walkdir::WalkDir::new(findings)
        .min_depth(2)
        .into_iter()
        .flatten();
    assert_eq!(replayed, files.count(), "a folder is named after no target");
}

#[test]
fn a_changed_byte_makes_no_parser_panic() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (_, parse, sound) in targets() {
        for _ in 0..200 {
            let mut bytes = sound.clone();
            bytes[rng.random_range(0..sound.len())] ^= 1 << rng.random_range(0..8);
            parse(&bytes);
        }
    }
}
