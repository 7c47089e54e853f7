//! Writes a file whole or not at all.

use std::fs::File;
use std::path::Path;

use crate::{Error, Result};

/// Lets `write` fill a temporary file, which then takes the place of `path`.
///
/// After a failure, `path` is as it was.
pub fn write_atomically<E: From<Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let located = |error: std::io::Error| Error::from(error).at(path.display());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // `File::create_new` gives the usual permissions, where `tempfile` would make the file private.
    let mut temporary = tempfile::Builder::new()
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))
        .map_err(located)?;
    write(temporary.as_file_mut())?;
    temporary.as_file().sync_all().map_err(located)?;
    temporary.persist(path).map_err(|failure| located(failure.error))?;
    Ok(())
}
