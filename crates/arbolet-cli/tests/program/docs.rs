//! Runs the manual's `console` blocks: each `$` line must print the lines below it.
//! A page's first C example is there as `main.c`.

use std::path::Path;
use std::process::Command;

use crate::{Folder, PROGRAM};

fn check(page: &str) {
    let folder = Folder::new();
    folder.copy_in("../../examples", "examples");
    if let Some(program) = page.split("```c\n").nth(1).and_then(|rest| rest.split("```").next()) {
        folder.write("main.c", program);
    }
    let bin = Path::new(PROGRAM).parent().unwrap().display();
    let blocks = page.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let examples: Vec<_> =
        blocks.flat_map(|block| block.trim_end().split("\n$ ").skip(1)).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
        let script = format!("PATH='{bin}':$PATH; exec 2>&1; {command}");
        let output = Command::new("sh").args(["-c", &script]).current_dir(&folder.0).output();
        let printed = String::from_utf8(output.unwrap().stdout).unwrap();
        assert_eq!(printed.trim_end(), expected, "$ {command}");
    }
}

#[test]
fn the_command_line_page_is_true() {
    check(include_str!("../../../../docs/command-line.md"));
}

#[test]
fn the_data_files_page_is_true() {
    check(include_str!("../../../../docs/data-files.md"));
}

#[test]
fn the_compiled_models_page_is_true() {
    check(include_str!("../../../../docs/compiled-models.md"));
}

#[test]
fn the_firmware_page_is_true() {
    check(include_str!("../../../../docs/firmware.md"));
}
