use std::io::{Read, repeat};

use arbolet::data::MAX_COLUMNS;

use crate::*;

#[test]
fn an_endless_row_is_refused() {
    let (model, options) = (unnamed(2), ReadOptions::default());
    for (start, filler) in [("", b'1'), ("1,2\n3,4\n5,6\n", b'1'), ("1,2\n3,\"", b'\n')] {
        let endless = start.as_bytes().chain(repeat(filler));
        let rows = rows_of(&model, Reader::from_stream(endless, "file", &model, &options));
        refused(rows.unwrap_err().to_string(), "longer than 64 MiB");
    }
}

#[test]
fn too_many_columns_are_refused() {
    refused(read(&unnamed(2), "1,".repeat(MAX_COLUMNS) + "1"), "line 1: there are more than");
}

#[test]
fn a_wide_table_is_read_below_its_title() {
    let names: Vec<_> = (0..12_000).map(|feature| format!("f{feature}")).collect();
    let model = named(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let row = vec!["1,5"; names.len()].join(";");
    let file = format!("Title\n{}\n{row}\n", names.join(";"));
    assert_eq!(read(&model, file), vec!["1.5"; names.len()].join(" "));
}
