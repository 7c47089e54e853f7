//! Gives the linker the board's memory map.

fn main() {
    println!("cargo::rerun-if-changed=../memory.x");
    if std::env::var("TARGET").is_ok_and(|target| target.starts_with("thumb")) {
        println!("cargo::rustc-link-search={}/..", env!("CARGO_MANIFEST_DIR"));
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
}
