//! Keeps a command's output off its inputs, and off any database: one wrong name would otherwise
//! cost a night's results.

use std::{fs::File, io::Read, path::Path};

use same_file::is_same_file;

use super::Failure;

/// How every SQLite file starts.
const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";

/// Refuses an output that is a database, or, with this cause, one of the inputs under any name.
pub fn check_output(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    cause: &str,
) -> Result<(), Failure> {
    // Comparing opens both files, and opening a named pipe again would wait for ever.
    let is_output = |input: &Path| input.is_file() && is_same_file(input, output).unwrap_or(false);
    if !output.is_file() {
        Ok(())
    } else if inputs.into_iter().any(|input| is_output(input.as_ref())) {
        Err(Failure::bad_file(output, cause))
    } else if is_database(output) {
        Err(Failure::bad_file(output, "this is a database, and would be overwritten"))
    } else {
        Ok(())
    }
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; SQLITE_MAGIC.len()];
    File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == *SQLITE_MAGIC
}
