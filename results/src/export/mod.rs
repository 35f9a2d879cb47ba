//! Kernels as files that a C, C++ or Rust program, or a model in IREE, builds with.

mod files;
mod fleet;
mod header;
mod iree;
mod rust;

use std::{io, path::PathBuf};

use serde::Serialize;
use tilewright_kernels::{
    Isa, Kernel, ObjectError,
    internal::{fleet_object_file, object_file},
};
use tilewright_spaces::workload::internal::CPU_CHOICE;

use self::fleet::Fleet;
pub use self::{
    files::Files,
    fleet::Member,
    iree::{IREE_FLAGS_FILE, IREE_SPEC_FILE, IreeObstacle, export_iree},
};
use crate::NamedAnswer;

/// Why kernels cannot be exported.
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
    #[error(transparent)]
    Object(#[from] ObjectError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

/// `kernels.o`, `kernels.h` and `kernels.json`. Every symbol starts with `prefix`. With several
/// members, the functions choose among them on the CPU that calls them.
pub fn export_c(members: &[Member], prefix: &str) -> Result<Files, ExportError> {
    let fleet = Fleet::new(members, prefix)?;
    Ok(Files(vec![
        ("kernels.o", object(&fleet)?),
        ("kernels.h", header::Header(&fleet).to_string().into()),
        ("kernels.json", manifest(&fleet)?),
    ]))
}

/// `kernels.rs`, which has a module for each problem, and `kernels.json`.
pub fn export_rust(members: &[Member], prefix: &str) -> Result<Files, ExportError> {
    let fleet = Fleet::new(members, prefix)?;
    if let Some(symbol) = fleet.symbols.iter().find(|name| rust::TAKEN.contains(&name.as_str())) {
        return Err(ExportError::ReservedInRust(symbol.clone()));
    }
    Ok(Files(vec![
        ("kernels.rs", rust::Module(&fleet).to_string().into()),
        ("kernels.json", manifest(&fleet)?),
    ]))
}

fn object(fleet: &Fleet) -> Result<Vec<u8>, ObjectError> {
    let versions = |index| fleet.answers(index).iter().map(|answer| &answer.kernel).collect();
    let named = fleet.symbols.iter().enumerate().map(|(at, name)| (name.as_str(), versions(at)));
    let kernels: Vec<(&str, Vec<&Kernel>)> = named.collect();
    if let [only] = fleet.members {
        let kernels: Vec<_> = kernels.iter().map(|(name, versions)| (*name, versions[0])).collect();
        return object_file(only.platform.target.isa, &kernels);
    }
    fleet_object_file(&fleet.targets(), &format!("{}{CPU_CHOICE}", fleet.prefix), &kernels)
}

/// An answer, and the symbol of its kernel.
#[derive(Serialize)]
struct Exported<'a> {
    symbol: &'a str,
    #[serde(flatten)]
    named: &'a NamedAnswer,
}

fn manifest(fleet: &Fleet) -> serde_json::Result<Vec<u8>> {
    let pairs = fleet.members.iter().flat_map(|member| fleet.symbols.iter().zip(&member.answers));
    let exported: Vec<Exported> = pairs.map(|(symbol, named)| Exported { symbol, named }).collect();
    Ok((serde_json::to_string_pretty(&exported)? + "\n").into())
}
