//! The Fortran format: the files of the C format, and a Fortran 2008 module that binds to them.
//!
//! The interfaces come from each [`Entry`]'s parameters, as the header's declarations do.
//! `procedures.f90` is the module's fixed part, with `MODULE` for its name.

mod interface;
mod names;
mod source;

use std::fmt;

use tilewright_kernels::Entry;
use tilewright_spaces::workload::internal::CPU_CHOICE;

pub(super) use self::names::LONGEST_MODULE;
use self::{interface::Interface, names::Names, source::Source};
use super::{
    ExportError, Files, Member, c::Header, fleet::Fleet, manifest::manifest,
    object::object_with_choice,
};

const CONVENTIONS: &str = include_str!("conventions.txt");
const PROCEDURES: &str = include_str!("procedures.f90");

/// `kernels.f90`, and the files of [`export_c`](super::export_c). The module's default name is
/// `kernels` with the prefix.
pub fn export_fortran(
    members: &[Member],
    prefix: &str,
    module: Option<&str>,
) -> Result<Files, ExportError> {
    let fleet = Fleet::new(members, prefix)?;
    let module = module.map_or_else(|| format!("{prefix}kernels"), str::to_owned);
    // Fortran cannot call the header's inline test of the CPU, so one target has a chooser too.
    let choice = match members {
        [_] => format!("{module}_target"),
        _ => format!("{prefix}{CPU_CHOICE}"),
    };
    let names = Names::new(&fleet, module, &choice)?;
    Ok(Files(vec![
        ("kernels.o", object_with_choice(&fleet, &choice)?),
        ("kernels.h", Header(&fleet).to_string().into()),
        ("kernels.f90", Module { fleet: &fleet, names, choice }.to_string().into()),
        ("kernels.json", manifest(&fleet)?),
    ]))
}

struct Module<'a> {
    fleet: &'a Fleet<'a>,
    names: Names,
    /// The symbol of the chooser.
    choice: String,
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let module = &self.names.module;
        Source::new(f, 0).comment(&(Header(self.fleet).introduction() + CONVENTIONS))?;
        writeln!(f, "module {module}\n  implicit none\n\n  interface")?;
        let source = &mut Source::new(f, 2);
        self.cpu_choice(source)?;
        (0..self.fleet.symbols.len()).try_for_each(|index| self.kernel(source, index))?;
        let procedures = PROCEDURES.replace("MODULE", module);
        writeln!(f, "  end interface\n\ncontains\n\n{procedures}\nend module")
    }
}

impl Module<'_> {
    fn cpu_choice(&self, source: &mut Source) -> fmt::Result {
        source.comment(&self.fleet.choice_purpose())?;
        let name = format!("{}_target", self.names.module);
        Interface { name, symbol: self.choice.clone(), result: Some("c_int"), parameters: &[] }
            .write(source)
    }

    fn kernel(&self, source: &mut Source, index: usize) -> fmt::Result {
        let (name, symbol) = (&self.names.kernels[index], &self.fleet.symbols[index]);
        let problem = &self.fleet.answers(index)[0].problem;
        let remarks = self.fleet.remarks(index).join("\n");
        source.gap()?;
        source.comment(&format!("---- {symbol}: {problem} ----\n{remarks}"))?;
        for entry in Entry::of(problem) {
            let (suffix, parameters) = (entry.suffix(), &entry.parameters(problem));
            source.gap()?;
            source.comment(&interface::documentation(entry, problem))?;
            let (name, symbol) = (format!("{name}{suffix}"), format!("{symbol}{suffix}"));
            Interface { name, symbol, result: interface::result(entry), parameters }
                .write(source)?;
        }
        Ok(())
    }
}
