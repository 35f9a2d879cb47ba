//! Exports kernels as files that a program builds with, preloads or imports, or that a model in
//! IREE or ONNX Runtime calls.
//!
//! Each format is one folder, with one function from [`Member`]s to [`Files`]. The formats share
//! [`fleet`], which checks the answers and their symbols, [`object`] and [`manifest`]. Those that
//! are shared libraries also share [`native`]. Only [`Files::write`] touches the user's folder.
//!
//! Exported code needs no run-time library, and no text of a user's appears in it except as a
//! checked identifier.

mod blas;
mod c;
mod convolution;
#[cfg(test)]
mod example;
mod files;
mod fleet;
mod fortran;
mod iree;
mod manifest;
mod native;
mod object;
#[cfg(feature = "onnx")]
mod onnxruntime;
mod python;
mod rust;

use std::{io, path::PathBuf};

use tilewright_kernels::{Architecture, Illegal, Isa, ObjectError};

#[cfg(feature = "onnx")]
pub use self::onnxruntime::{
    ONNX_LIBRARY_FILE, ONNX_MODEL_FILE, export_onnxruntime, onnx_obstacle,
};
pub use self::{
    blas::{BlasObstacle, INTERPOSER_HEADERS, export_blas},
    c::export_c,
    files::Files,
    fleet::Member,
    fortran::export_fortran,
    iree::{IREE_FLAGS_FILE, IREE_SPEC_FILE, IreeObstacle, export_iree},
    native::{CompileError, shared_library},
    python::{export_python, is_python_name, run_python},
    rust::export_rust,
};

/// Why kernels cannot be exported.
// The hidden variants come only from formats that the program alone writes.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ExportError {
    #[error("a prefix has only letters, digits and _, and starts with no digit; {0:?} does not")]
    Prefix(String),
    #[error("a C program cannot have a function named {0:?}; choose another name or prefix")]
    Reserved(String),
    #[error("the Rust module cannot have a kernel named {0:?}; choose another name or a prefix")]
    ReservedInRust(String),
    #[doc(hidden)]
    #[error(
        "a Fortran module's name starts with a letter, and has at most {most} letters, digits and \
         _; {0:?} does not, so choose another with --module, or FORTRAN_MODULE in CMake",
        most = fortran::LONGEST_MODULE
    )]
    FortranModule(String),
    #[doc(hidden)]
    #[error(
        "the Fortran module cannot be named {0}, as a function is; choose another name with \
         --module, or FORTRAN_MODULE in CMake"
    )]
    FortranModuleTaken(String),
    #[error("two kernels would have the symbol {0}")]
    Collision(String),
    #[error("the targets of one export need one architecture, but {0} and {1} differ in theirs")]
    Architectures(Isa, Isa),
    #[error("an export needs at least one target, and an answer of each to the same problems")]
    Members,
    #[error("IREE cannot call {0}: {1}")]
    Iree(String, IreeObstacle),
    #[error("a flag for IREE cannot name the folder {0:?}; choose one whose path is plain text")]
    IreePath(PathBuf),
    #[doc(hidden)]
    #[error("no BLAS call is {0}: {1}")]
    Blas(String, BlasObstacle),
    #[doc(hidden)]
    #[error("a Python package cannot have a module named {0:?}; choose another name")]
    ReservedInPython(String),
    #[doc(hidden)]
    #[error(
        "this needs the C headers of Python 3.11 or later, which {} does not give; install them \
         (python3-dev), or name another interpreter in PYTHON",
        .0.display()
    )]
    PythonHeaders(PathBuf),
    #[doc(hidden)]
    #[error(
        "this needs Python, but {} does not start: {}; install it, or name an interpreter in PYTHON",
        .0.display(), .1
    )]
    Python(PathBuf, io::Error),
    #[doc(hidden)]
    #[error("{} is not from an export, and would be overwritten; choose another folder", .0.display())]
    ForeignFile(PathBuf),
    #[doc(hidden)]
    #[error("{} belongs to the original model, and would be overwritten; choose another folder", .0.display())]
    Original(PathBuf),
    #[doc(hidden)]
    #[error("{0} has no kernel for other sizes or threads: {1}")]
    General(String, Illegal),
    #[cfg(feature = "onnx")]
    #[doc(hidden)]
    #[error(transparent)]
    Model(#[from] tilewright_spaces::workload::onnx::ModelError),
    #[doc(hidden)]
    #[error("a library for {0} needs a C compiler for it; name one in CC")]
    CrossCompiler(Architecture),
    #[doc(hidden)]
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Object(#[from] ObjectError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}
