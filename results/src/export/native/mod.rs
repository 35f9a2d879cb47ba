//! What the formats share that are a shared library: fixed C code, a generated table, and kernels.
//!
//! The fixed code knows no problem. It finds each in the table, and calls it through *adapters*,
//! which all take one `struct arguments`. No symbol of a kernel leaves the library.

mod compiler;

use std::{env, ffi::OsString};

use tilewright_kernels::{
    Entry, Problem, Size,
    internal::{ArgumentKind, Ld, Parameter, Role},
};
use tilewright_spaces::workload::internal::{CPU_CHECK, CPU_CHOICE};

pub use self::compiler::{CompileError, shared_library};
use super::{ExportError, Member, c::Header, fleet::Fleet, object::object};

/// It keeps users' names apart from those of the fixed code.
const PREFIX: &str = "tilewright_kernel_";

/// The kernels of a library.
pub(super) fn fleet(members: &[Member]) -> Result<Fleet<'_>, ExportError> {
    let fleet = Fleet::new(members, PREFIX)?;
    if fleet.architecture.to_string() != env::consts::ARCH && compiler::named_compiler().is_none() {
        return Err(ExportError::CrossCompiler(fleet.architecture));
    }
    Ok(fleet)
}

/// How a format's fixed code calls a kernel. It gets adapters only for that.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Calls {
    Whole,
    /// Also part by part, on a pool of threads.
    InParts,
}

/// Builds the library. The format's `files` include a `table.h`, for the definitions in `table`.
pub(super) fn build(
    fleet: &Fleet,
    files: &[(&str, &str)],
    table: &str,
    flag: OsString,
    calls: Calls,
) -> Result<Vec<u8>, ExportError> {
    let choice = match fleet.members {
        [_] => format!("{PREFIX}{CPU_CHECK}() ? 0 : -1"),
        _ => format!("{PREFIX}{CPU_CHOICE}()"),
    };
    let table = format!(
        "#include \"kernels.h\"\n#include \"table.h\"\n\n\
         int chosen_target(void) {{ return {choice}; }}\n\n{}{table}",
        adapters(fleet, calls)
    );
    let (header, object) = (Header(fleet).to_string(), object(fleet)?);
    let hidden = format!("{{ local: {PREFIX}*; }};\n");
    let own = [
        ("arguments.h", include_str!("arguments.h")),
        ("kernels.h", &header),
        ("table.c", &table),
        ("symbols.map", &hidden),
    ];
    let texts = files.iter().chain(&own).map(|&(name, text)| (name, text.as_bytes()));
    let files = Vec::from_iter(texts.chain([("kernels.o", &object[..])]));
    Ok(shared_library(&files, &["-Wl,--version-script=symbols.map".into(), flag])?)
}

/// The name of the adapter for a function of the fleet's `index`-th problem.
pub(super) fn adapter(index: usize, entry: Entry) -> String {
    format!("adapter_{index}{}", entry.suffix())
}

/// The place of a matrix in `lds` of `struct arguments`.
pub(super) fn ld_index(role: Role) -> Option<usize> {
    [Role::A, Role::B, Role::C].iter().position(|&it| it == role)
}

/// The batch, M, N and K, as a table has them.
pub(super) fn sizes_text(sizes: [Size; 4]) -> String {
    braced(&sizes.map(|it| it.fixed().map_or("DYNAMIC".into(), |it| it.to_string())))
}

/// A leading dimension, as a table has it.
pub(super) fn ld_text(ld: Ld) -> String {
    match ld {
        Ld::Dense => "DENSE".into(),
        Ld::Static(elements) => elements.to_string(),
        Ld::Dynamic => "DYNAMIC".into(),
    }
}

/// A batch stride, as a table has it.
pub(super) fn stride_text(stride: Option<u64>) -> String {
    stride.map_or("CONSECUTIVE".into(), |elements| elements.to_string())
}

/// A C initialiser with these values.
pub(super) fn braced(values: &[impl ToString]) -> String {
    format!("{{{}}}", Vec::from_iter(values.iter().map(ToString::to_string)).join(", "))
}

fn adapters(fleet: &Fleet, calls: Calls) -> String {
    let of_problem = |(index, symbol): (usize, &String)| {
        let problem = &fleet.answers(index)[0].problem;
        let is_used = |it: &Entry| match it {
            Entry::Parts | Entry::Part => calls == Calls::InParts,
            other => *other != Entry::PackedBId,
        };
        let entries = Entry::of(problem).into_iter().filter(is_used);
        String::from_iter(entries.map(|entry| definition(index, symbol, entry, problem)))
    };
    fleet.symbols.iter().enumerate().map(of_problem).collect()
}

fn definition(index: usize, symbol: &str, entry: Entry, problem: &Problem) -> String {
    let mut operands = 0..;
    let field = |Parameter { kind, name, .. }| match kind {
        ArgumentKind::Operand(_) => format!("it->operands[{}]", operands.next().unwrap_or(0)),
        ArgumentKind::Size(dimension) => format!("it->sizes[{}]", dimension as usize),
        ArgumentKind::Ld(operand) => format!("it->lds[{}]", ld_index(operand.role).unwrap_or(0)),
        ArgumentKind::PackedB => "it->packed".into(),
        _ => format!("it->{name}"),
    };
    let fields = Vec::from_iter(entry.parameters(problem).into_iter().map(field)).join(", ");
    let (result, name) = (entry.c_return_type(), adapter(index, entry));
    let keyword = if result == "void" { "" } else { "return " };
    format!(
        "static {result} {name}(const struct arguments *it) {{\n    \
         (void)it;\n    {keyword}{symbol}{}({fields});\n}}\n\n",
        entry.suffix()
    )
}
