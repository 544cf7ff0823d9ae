//! Arrays and archives of them.

use blindsight_inputs::{Error, read, write_npy};

use crate::{FILES, files, refusal, target};

const SHAPE: &[usize] = &[1, 3, 2, 4];

fn zeros(shape: &[usize]) -> Vec<u8> {
    write_npy(shape, &vec![0.0; shape.iter().product()])
}

pub fn npy_with_header(header: &str) -> Vec<u8> {
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes()].concat()
}

#[test]
fn every_type_order_and_archive_gives_the_same_values() {
    let counting: Vec<f32> = (0..48_u8).map(f32::from).collect();
    for (name, bytes) in [files("types/"), files("archives/")].concat() {
        let batch = read(bytes, target(SHAPE)).expect(name);
        assert_eq!((batch.count, &batch.values), (2, &counting), "{name}");
    }
    let bits = read(&FILES["bool"], target(SHAPE)).unwrap();
    assert_eq!(bits.values, [0.0, 1.0].repeat(24));
}

#[test]
fn what_is_written_is_read_back() {
    let file = write_npy(&[2, 2], &[0.5, -1.0, 1e-300, 3.0]);
    let batch = read(&file, target(&[1, 2])).unwrap();
    assert_eq!((batch.count, batch.values), (2, vec![0.5, -1.0, 0.0, 3.0]));
}

#[test]
fn shapes_are_matched_to_the_model() {
    let cases: [(&[usize], &[usize], Option<usize>); 16] = [
        (SHAPE, &[1, 3, 2, 4], Some(1)),
        (SHAPE, &[3, 2, 4], Some(1)),
        (SHAPE, &[24], Some(1)),
        (SHAPE, &[5, 3, 2, 4], Some(5)),
        (SHAPE, &[5, 1, 3, 2, 4], Some(5)),
        (SHAPE, &[5, 24], Some(5)),
        (SHAPE, &[48], None),
        (SHAPE, &[3, 4, 2], None),
        (SHAPE, &[3, 1, 2, 4], None),
        (SHAPE, &[0, 3, 2, 4], None),
        (&[1, 1, 6, 6], &[6, 6], Some(1)),
        (&[1, 1, 6, 6], &[6, 6, 6], Some(6)),
        (&[1, 1, 6, 6], &[5, 6, 6, 1], Some(5)),
        (&[1, 1], &[], Some(1)),
        (&[1, 1], &[7], Some(7)),
        (&[2, 3], &[4, 2, 3], Some(4)),
    ];
    for (model, shape, count) in cases {
        let batch = read(&zeros(shape), target(model)).ok();
        assert_eq!(batch.map(|b| b.count), count, "{shape:?} for {model:?}");
    }
}

#[test]
fn a_wrong_layout_is_named() {
    let message = |shape, model| refusal(&zeros(shape), target(model));
    assert!(message(&[5, 2, 4, 3], SHAPE).contains("[5, 2, 4, 3], with channels last (NHWC)"));
    assert!(message(&[3, 2, 4], &[1, 2, 4, 3]).contains("[3, 2, 4], with channels first (NCHW)"));
    assert!(message(&[3, 4, 4], SHAPE).contains("[3, 4, 4], but the model takes [1, 3, 2, 4]"));
}

#[test]
fn only_real_numbers_are_read() {
    for (name, bytes) in files("not-numeric/") {
        let result = read(bytes, target(SHAPE));
        assert!(matches!(result, Err(Error::NotNumeric(_))), "{name}");
    }
}

#[test]
fn cut_files_are_refused() {
    for name in ["types/f4", "archives/one-stack"] {
        let bytes = &FILES[name];
        for length in 6..bytes.len() {
            let message = refusal(&bytes[..length], target(SHAPE));
            assert!(message.contains("damaged"), "{name}[..{length}]: {message}");
        }
    }
}

#[test]
fn a_damaged_member_is_refused() {
    let mut bytes = FILES["archives/one-array-each"].clone();
    // This archive is not compressed, and the byte lies among the first member's values.
    bytes[300] ^= 1;
    assert!(refusal(&bytes, target(SHAPE)).contains("in \"arr_0.npy\""));
}

#[test]
fn a_header_cannot_ask_for_unbounded_work() {
    let huge = "{'descr': '<f4', 'fortran_order': True, 'shape': (1000000, 1000000)}";
    let result = read(&npy_with_header(huge), target(SHAPE));
    assert!(matches!(result, Err(Error::TooManyValues)));
    let endless = "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000, 24)}";
    assert!(refusal(&npy_with_header(endless), target(SHAPE)).contains("truncated"));
    let result = read(&npy_with_header(&"(".repeat(5000)), target(SHAPE));
    assert!(matches!(result, Err(Error::NotNumeric(_))));
}

#[test]
fn unpacking_is_bounded_whatever_size_is_declared() {
    let declaring = |size: u32| {
        let mut bytes = FILES["archives/zipped-folder"].clone();
        for at in 0..bytes.len() {
            // Each entry of the central directory has the unpacked size at offset 24.
            if bytes[at..].starts_with(b"PK\x01\x02") {
                bytes[at + 24..at + 28].copy_from_slice(&size.to_le_bytes());
            }
        }
        refusal(&bytes, target(SHAPE))
    };
    assert!(declaring(1 << 28).contains("limit of 250 times its size"));
    assert!(declaring(10).starts_with("in \"data/a.npy\""));
}

#[test]
fn unclear_archives_are_explained() {
    let message = |name: &str| refusal(&FILES[name], target(SHAPE));
    let listing = r#""train_y.npy" [2], "train_x.npy" [2, 3, 2, 4], "test_x.npy" [2, 3, 2, 4]"#;
    assert!(message("data-set").contains(listing));
    assert!(message("two-stacks").contains("not clear which are the inputs"));
    assert!(message("misfit").contains("in \"b.npy\": the data have shape [5]"));
    assert!(message("no-members").contains("no data"));
}
