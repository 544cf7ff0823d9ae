//! The envelope round-trips, keeps its layout, and names every way in which a file can be wrong.

use base64::Engine;
use blindsight_shared::envelope::{Envelope, Error, Header, Kind, OVERHEAD_BYTES, Reader};
use blindsight_shared::{Fingerprint, ModelId};

const PAYLOADS: [&[u8]; 3] = [b"first", b"", b"the third"];

fn header(kind: Kind) -> Header {
    Header {
        kind,
        profile: "toy".into(),
        key: Fingerprint([0xaa; 16]),
        model: ModelId([0xbb; 16]),
        count: 3,
    }
}

fn envelopes(header: &Header) -> Vec<Vec<u8>> {
    let numbered = (0..).zip(PAYLOADS);
    numbered.map(|(i, bytes)| header.seal(i, bytes)).collect()
}

fn file() -> Vec<u8> {
    envelopes(&header(Kind::Input)).concat()
}

fn read(file: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    Reader::new(file, Kind::Input)?.collect()
}

#[test]
fn a_file_round_trips() {
    let file = file();
    let reader = Reader::new(file.as_slice(), Kind::Input).unwrap();
    assert_eq!(reader.header(), &header(Kind::Input));
    assert_eq!(read(&file).unwrap(), PAYLOADS);
    assert_eq!(file.len(), 3 * OVERHEAD_BYTES + PAYLOADS.concat().len());
}

#[test]
fn the_layout_is_the_documented_one() {
    let mut expected = b"\x89BLIND\r\n\x01\x00\x03\x00toy".to_vec();
    expected.resize(44, 0);
    expected.extend([0xaa; 16]);
    expected.extend([0xbb; 16]);
    expected.extend([2, 0, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0]);
    expected.extend(&blake3::hash(&expected).as_bytes()[..8]);
    expected.extend(b"hi");
    expected.extend(blake3::hash(&expected).as_bytes());
    assert_eq!(header(Kind::Input).seal(2, b"hi"), expected);
}

#[test]
fn a_part_opens_alone() {
    let part = &envelopes(&header(Kind::EvaluationKey))[2];
    let open = |bytes| Envelope::open(bytes, Kind::EvaluationKey).map(|e| (e.index, e.payload));
    assert_eq!(open(part).unwrap(), (2, PAYLOADS[2]));
    assert!(matches!(open(&part[..100]), Err(Error::Truncated)));

    let longer = [part.as_slice(), b"\n"].concat();
    assert!(matches!(open(&longer), Err(Error::TrailingBytes)));
    let mut altered = part.clone();
    altered[97] ^= 1;
    assert!(matches!(open(&altered), Err(Error::Altered)));
}

#[test]
fn every_cut_is_a_truncation() {
    let file = file();
    for length in 0..file.len() {
        let result = read(&file[..length]);
        assert!(matches!(result, Err(Error::Truncated)), "at {length}");
    }
}

#[test]
fn every_flipped_bit_is_noticed() {
    for at in 0..file().len() {
        for bit in 0..8 {
            let mut file = file();
            file[at] ^= 1 << bit;
            match (at, read(&file).unwrap_err()) {
                (0..8, Error::Foreign { .. })
                | (8..10, Error::NewerFormat { .. })
                | (8.., Error::Altered) => {}
                (_, error) => panic!("bit {bit} of byte {at}: {error}"),
            }
        }
    }
}

#[test]
fn parts_must_be_in_order_and_of_one_file() {
    let ours = envelopes(&header(Kind::Input));
    let theirs = envelopes(&Header {
        key: Fingerprint([0xcc; 16]),
        ..header(Kind::Input)
    });
    for second in [&ours[0], &ours[2], &theirs[1]] {
        let spliced = [ours[0].as_slice(), second, &ours[2]].concat();
        let result = read(&spliced);
        assert!(matches!(result, Err(Error::OutOfSequence { index: 1 })));
    }
    assert!(matches!(read(&file().repeat(2)), Err(Error::TrailingBytes)));
}

#[test]
fn a_reader_ends_at_an_error() {
    let file = file();
    assert_eq!(Reader::new(&file[..100], Kind::Input).unwrap().count(), 1);
}

#[test]
fn a_secret_key_is_refused_before_its_payload_is_read() {
    let secret = header(Kind::SecretKey).seal(0, b"seed");
    let mut unread = secret.as_slice();
    let result = Reader::new(&mut unread, Kind::EvaluationKey).map(drop);
    assert!(matches!(result, Err(Error::SecretForEvaluationKey)));
    assert!(unread.starts_with(b"seed"));
    assert_eq!(Kind::of(&secret[..12]), Some(Kind::SecretKey));
}

#[test]
fn other_files_are_named() {
    let message = |file: &[u8]| read(file).unwrap_err().to_string();
    let text = base64::engine::general_purpose::STANDARD.encode(file());
    assert!(message(text.as_bytes()).contains("base64"));
    assert!(message(format!("\"{text}\"").as_bytes()).contains("base64"));
    assert!(message(b"\x93NUMPY").contains("not an encrypted input"));
    assert!(
        message(&header(Kind::Output).seal(0, b""))
            .contains("an encrypted result, where an encrypted input belongs")
    );
}

#[test]
fn other_keys_models_and_profiles_are_named() {
    let header = header(Kind::Input);
    header.expect_profile("toy").unwrap();
    header.expect_key(Fingerprint([0xaa; 16])).unwrap();
    header.expect_model(ModelId([0xbb; 16])).unwrap();

    let message = |result: Result<(), Error>| result.unwrap_err().to_string();
    assert!(message(header.expect_profile("big")).contains("another profile (toy, not big)"));
    assert!(
        message(header.expect_key(Fingerprint([1; 16])))
            .contains("another key (fingerprint aaaaaaaa, not 01010101)")
    );
    assert!(message(header.expect_model(ModelId([1; 16]))).contains("another model"));
}

#[test]
fn only_an_evaluation_key_may_end_in_its_own_appendix() {
    let header = |kind, key| Header {
        kind,
        profile: "toy".into(),
        key: Fingerprint([key; 16]),
        model: ModelId::default(),
        count: 1,
    };
    let read = |kind, rest: &[u8]| {
        let file = [&header(kind, 1).seal(0, b"part"), rest].concat();
        let mut reader = Reader::new(file.as_slice(), kind)?;
        reader.next().unwrap()?;
        Ok::<_, Error>(reader.appendix().map(Vec::from))
    };
    let [own, foreign] = [1, 2].map(|key| header(Kind::EvaluationKey, key).seal_appendix(b"{}"));
    assert_eq!(read(Kind::EvaluationKey, &own).unwrap().unwrap(), b"{}");
    assert_eq!(read(Kind::EvaluationKey, &[]).unwrap(), None);
    assert!(matches!(
        read(Kind::EvaluationKey, &own[..100]),
        Err(Error::Truncated)
    ));
    for (kind, rest) in [(Kind::EvaluationKey, &foreign), (Kind::Input, &own)] {
        assert!(matches!(read(kind, rest), Err(Error::TrailingBytes)));
    }
}
