//! The arrays are NumPy's own, from `make_arrays.py`.

use std::fs::{self, File};

use crate::*;

const ARRAYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/arrays");

pub fn array(name: &str) -> Vec<u8> {
    fs::read(format!("{ARRAYS}/{name}.npy")).unwrap()
}

#[test]
fn every_type_byte_order_and_layout_gives_the_same_rows() {
    let (model, options) = (unnamed(3), options(|o| o.batch_rows = 2));
    let expected = "1 2 3 / 40 50 60 / 0 100 7 / 8 9 10 / 11 0 127";
    let entries = fs::read_dir(ARRAYS).unwrap().map(Result::unwrap);
    let tables: Vec<_> =
        entries.filter(|e| e.file_name().to_string_lossy().starts_with("table")).collect();
    assert_eq!(tables.len(), 13);
    for path in tables.iter().map(|entry| entry.path()) {
        let reader = Reader::from_file(File::open(&path).unwrap(), "file", &model, &options);
        assert_eq!(rows_of(&model, reader).unwrap().join(" / "), expected, "{path:?}");
        let bytes = fs::read(&path).unwrap();
        assert_eq!(read_with(&model, gzip(&bytes), &options), expected, "{path:?}");
        refused(read(&model, &bytes[..bytes.len() - 1]), "ends before the last of its 5 rows");
        refused(read(&model, bytes.repeat(2)), "more data follows the array");
    }
    assert_eq!(read(&model, array("bool")), "1 0 1 / 0 0 0");
}

#[test]
fn a_vector_is_a_row_or_the_only_column() {
    assert_eq!(read(&unnamed(3), array("row")), "1 2 3");
    assert_eq!(read(&unnamed(1), array("row")), "1 / 2 / 3");
    refused(read(&unnamed(2), array("row")), "2 features, but there are 3 columns");
}

#[test]
fn columns_are_kept_and_give_the_base_margin() {
    let options = options(|o| {
        (o.keep, o.base_margin, o.missing) = (strings(&["1"]), strings(&["3"]), strings(&["50"]));
    });
    let rows = read_with(&unnamed(1), array("table-big-f8-fortran"), &options);
    assert!(rows.starts_with("<1> 2 +3 / <40> _ +60 / "), "{rows}");
}

#[test]
fn other_arrays_are_refused_by_name() {
    let cases = [
        ("cube", "[1, 5, 3]"),
        ("complex", "'<c16'"),
        ("text", "'<U1'"),
        ("fields", "named fields"),
    ];
    for (name, cause) in cases {
        refused(read(&unnamed(3), array(name)), cause);
    }
}

#[test]
fn no_count_in_the_header_is_trusted() {
    let with_shape = |shape: &str, order: &str| {
        let text = format!("{{'descr': '<f8', 'fortran_order': {order}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\0", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
    };
    let cases = [
        ("(99999999999999999, 3)", "ends before"),
        ("(3, 99999999999999999)", "more than 2000000 columns"),
        ("(99999999999, 99999999999)", "header is cut off or corrupt"),
        ("(99999999999999999, 0)", "shape is"),
        (&"(".repeat(1000), "header is cut off or corrupt"),
    ];
    for (shape, cause) in cases {
        refused(read(&unnamed(3), with_shape(shape, "False")), cause);
        refused(read(&unnamed(3), with_shape(shape, "True")), cause);
    }
    refused(read(&unnamed(3), b"\x93NUMPY\x02\0\xff\xff\xff\xff{"), "header is cut off or corrupt");
}
