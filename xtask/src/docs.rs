//! The examples in `docs/`.

use anyhow::{Result, ensure};
use xshell::Shell;

/// The blocks of code in one language on a page. There is at least one.
pub fn examples(sh: &Shell, page: &str, language: &str) -> Result<Vec<String>> {
    let text = sh.read_file(crate::root().join("docs").join(page))?;
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let examples: Vec<_> =
        fenced.filter(|(tag, _)| *tag == language).map(|(_, code)| code.into()).collect();
    ensure!(!examples.is_empty(), "{page} has no example in {language}");
    Ok(examples)
}
