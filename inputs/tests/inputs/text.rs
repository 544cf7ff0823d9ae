//! Tables and lists of labels.

use blindsight_inputs::{Target, read, read_labels};

use crate::{refusal, target};

const SHAPE: &[usize] = &[1, 3];

fn utf16(text: &str) -> Vec<u8> {
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let wide = utf16("größe\tb\tc\r\n1\t2.5\t-3\r\n4\t5\t600\r\n");
    let tables: [&[u8]; 12] = [
        "1,2.5,−3\n4,5,600".as_bytes(),
        b",a,b,c\n0,1,2.5,-3\n1,4,5,600\n",
        b"1,2.5,-3\n4,5,600",
        b"\xef\xbb\xbf1,2.5,-3\r\n4,5,600\r\n\r\n",
        b"gr\xf6\xdfe,b,c\r1,2.5,-3\r4,5,600\r",
        b"Export of 2 rows\n\na,b,c\nkg,m,s\n1, 2.5, -3\n  \n4, 5, 6e2\n,,\n",
        b"\"a\",\"b\",\"c\"\n\"1\",\"2.5\",\"-3\"\n\"4\",\"5\",\"600\"\n",
        b"a,b,c,\n1,2.5,-3,\n4,5,600,\n",
        b"sep=;\na;b;c\n1;2,5;-3\n4;5;600\n",
        b"a;b;c\n1;2.5;-3\n4;5;600\n",
        b"# a b c\n  1.0  2.5  -3.0\n  4.0  5.0 600.0\n",
        &wide,
    ];
    for table in tables {
        let text = String::from_utf8_lossy(table);
        let batch = read(table, target(SHAPE)).expect(&text);
        assert_eq!(batch.values, [1.0, 2.5, -3.0, 4.0, 5.0, 600.0], "{text}");
    }
}

#[test]
fn columns_are_matched_by_name() {
    let calibration = read(b"Export\nage,Mass,height\ny,kg,m\n1,2,3", target(SHAPE)).unwrap();
    assert_eq!(calibration.columns, ["age", "Mass", "height"]);
    let named = Target {
        columns: &calibration.columns,
        ..target(SHAPE)
    };
    for table in [
        "height,AGE,mass\nm,y,kg\n3,1,2\n6,4,5",
        "name,age,mass,height,note\nAda,1,2,3,\nBo,4,5,6,tall",
        "1,2,3\n4,5,6",
    ] {
        assert_eq!(
            read(table.as_bytes(), named).unwrap().values,
            [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
        );
    }
    assert!(refusal(b"age,weight,height\n1,2,3", named).contains("no column named \"Mass\""));
    assert!(refusal(b"age,mass\n1,2", named).contains("no column named \"height\""));
    assert!(refusal(b"age,age,mass,height\n1,1,2,3", named).contains("several columns named"));
    assert!(refusal(b"id,age,mass,height,note\n1,2,3,4", named).contains("line 2 has 4 values"));
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    let cases = [
        ("a,b,c\r\n\r\n1,n/a,3", "line 3, column 2 holds \"n/a\""),
        ("1,2,3\n1,,3", "line 2, column 2 holds \"\""),
        ("1,2,NaN", "line 1, column 3 holds \"NaN\""),
        ("1,\"1,234\",3", "column 2 holds \"1,234\""),
        ("1;1.234;3,5", "column 2 holds \"1.234\""),
        ("1,2,3\n4,5", "line 2 has 2 values"),
        ("0,1,2\n4,5,6", "may be a header"),
        ("1,2,3,4", "shape [1, 4], but the model takes [1, 3]"),
        ("a,b,c\n", "no data"),
        ("", "no data"),
        ("\0\0\0\x18ftypheic", "cannot be read"),
    ];
    for (table, expected) in cases {
        let message = refusal(table.as_bytes(), target(SHAPE));
        assert!(message.contains(expected), "{table:?}: {message}");
    }
}

#[test]
fn labels_come_one_a_line_or_on_one_line() {
    let labels = |bytes: &[u8]| read_labels(bytes).unwrap();
    assert_eq!(labels(b"cat, sea lion\n"), ["cat", "sea lion"]);
    assert_eq!(labels(b"cat, tabby\r\ndog \r\n\r\n"), ["cat, tabby", "dog"]);
    assert_eq!(labels(&utf16("Bär\r\n猫")), ["Bär", "猫"]);
    assert!(read_labels(b" \n").is_err());
}
