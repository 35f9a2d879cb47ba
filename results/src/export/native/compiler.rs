//! Builds a shared library with the user's C compiler: `$CC`, or else `cc`.
//!
//! It works in an empty folder, with relative names, so the result holds no temporary path.

use std::{env, ffi::OsString, fs, io, process::Command};

/// The code only moves arguments, which vector instructions make slower.
const FLAGS: [&str; 6] =
    ["-std=gnu11", "-O2", "-fno-tree-vectorize", "-shared", "-fPIC", "-fvisibility=hidden"];

/// Older versions of glibc keep these apart.
const LIBRARIES: [&str; 2] = ["-ldl", "-lpthread"];

const OUTPUT: &str = "library.so";

/// Why a shared library was not built.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum CompileError {
    #[error("this needs a C compiler, but {0} does not start: {1}; install one, or name it in CC")]
    Missing(String, io::Error),
    #[error("the C compiler {0} failed: {1}")]
    Failed(String, String),
    #[error("cannot use a temporary folder: {0}")]
    Folder(#[from] io::Error),
}

/// The command in `CC`, unless that is blank.
pub(super) fn named_compiler() -> Option<String> {
    env::var("CC").ok().filter(|command| !command.trim().is_empty())
}

/// The library that the C sources and objects among the files make. The others may be included.
pub fn shared_library(
    files: &[(&str, &[u8])],
    flags: &[OsString],
) -> Result<Vec<u8>, CompileError> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, contents)| fs::write(folder.path().join(name), contents))?;
    let inputs = files.iter().map(|it| it.0).filter(|it| it.ends_with(".c") || it.ends_with(".o"));

    let given = named_compiler().unwrap_or_default();
    let mut words = given.split_whitespace();
    let compiler = words.next().unwrap_or("cc");
    let program =
        if compiler.contains('/') { std::path::absolute(compiler)? } else { compiler.into() };
    let mut command = Command::new(program);
    command.args(words).args(FLAGS).args(flags).args(inputs).args(LIBRARIES).args(["-o", OUTPUT]);
    let output = command.current_dir(&folder).output();
    let output = output.map_err(|error| CompileError::Missing(compiler.into(), error))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        let first = Vec::from_iter(messages.lines().map(str::trim).take(4)).join(" | ");
        return Err(CompileError::Failed(compiler.into(), first));
    }
    let library = fs::read(folder.path().join(OUTPUT));
    library.map_err(|_| CompileError::Failed(compiler.into(), "it wrote no library".into()))
}
