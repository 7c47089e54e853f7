//! Keeps the files that are generated from this crate fresh.

use std::fs;

/// Rewrites a stale file and fails, so that the next run passes and the change gets committed.
fn assert_fresh(path: &str, expected: &str) {
    if fs::read_to_string(path).ok().as_deref() != Some(expected) {
        fs::write(path, expected).unwrap();
        panic!("{path} was stale and has been rewritten");
    }
}

#[test]
fn c_header() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs");
    builder.generate().unwrap().write(&mut header);
    let header = String::from_utf8(header)
        .unwrap()
        .replace("{major}", env!("CARGO_PKG_VERSION_MAJOR"))
        .replace("{minor}", env!("CARGO_PKG_VERSION_MINOR"))
        .replace("{patch}", env!("CARGO_PKG_VERSION_PATCH"));
    assert_fresh("../../include/arbolet.h", &header);
}
