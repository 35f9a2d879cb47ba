//! Writes kernels as a relocatable ELF file.
//!
//! The object needs no library, and has relocations only for the variable that caches a fleet's
//! choice.

use std::{collections::BTreeMap, ops::Range};

use object::{
    BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection},
};

use super::{FleetTarget, Image, chooser};
use crate::{Architecture, Isa, Kernel, isa::ChoiceRelocation, kernel::FunctionSpan};

/// A target's index must fit the immediate of an AArch64 comparison.
const TARGET_LIMIT: usize = 4096;

/// The reach of an AArch64 branch.
const FLEET_LIMIT_MIB: usize = 128;

/// Why kernels do not make an object file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ObjectError {
    #[error("{0:?} cannot be a symbol, or is one twice")]
    Symbol(String),
    #[error(
        "a fleet has 1 to {TARGET_LIMIT} targets of one architecture, and for each name \
         a kernel of the same problem for each target"
    )]
    Fleet,
    #[error("a fleet may have at most {FLEET_LIMIT_MIB} MiB of code")]
    TooLarge,
    #[error("cannot write the object file: {0}")]
    Write(String),
}

fn unwritable(error: object::write::Error) -> ObjectError {
    ObjectError::Write(error.to_string())
}

/// An object file with a global function for each entry of each named kernel.
pub fn object_file(isa: Isa, kernels: &[(&str, &Kernel)]) -> Result<Vec<u8>, ObjectError> {
    let mut contents = Contents::default();
    for (name, kernel) in kernels {
        contents.add_named(name, kernel);
    }
    contents.write(isa.architecture())
}

/// An object file with a kernel for each target behind each name. The function `choice` returns the
/// index of the target in use, as [`chooser`] does. A lone target's kernels are called directly.
pub fn fleet_object_file(
    targets: &[FleetTarget],
    choice: &str,
    kernels: &[(&str, Vec<&Kernel>)],
) -> Result<Vec<u8>, ObjectError> {
    let least = check_fleet(targets, kernels)?;
    let architecture = targets[least].isa.architecture();
    let mut contents = Contents::default();
    let chooser = contents.image.add(&chooser(architecture, targets));
    contents.holds_code.insert(chooser, true);
    let cached_chooser = contents.image.bytes.len();
    contents.relocations = architecture.append_cached_chooser(&mut contents.image.bytes, chooser);
    contents.functions.push((choice.to_owned(), cached_chooser..contents.image.bytes.len()));
    for (name, versions) in kernels {
        if let [only] = versions[..] {
            contents.add_named(name, only);
            continue;
        }
        let starts: Vec<usize> = versions.iter().map(|kernel| contents.add(kernel)).collect();
        for (index, (entry, _)) in versions[least].functions().enumerate() {
            let address = |(kernel, start): (&&Kernel, _)| start + kernel.spans[index].span.start;
            let addresses: Vec<usize> = versions.iter().zip(&starts).map(address).collect();
            let text = &mut contents.image.bytes;
            let start = text.len().next_multiple_of(16);
            text.resize(start, 0);
            contents.holds_code.insert(start, true);
            architecture.append_switch(text, cached_chooser, &addresses, addresses[least]);
            contents.functions.push((format!("{name}{}", entry.suffix()), start..text.len()));
        }
    }
    if contents.image.bytes.len() > FLEET_LIMIT_MIB << 20 {
        return Err(ObjectError::TooLarge);
    }
    contents.write(architecture)
}

/// Returns the index of the target that asks least of a CPU.
fn check_fleet(
    targets: &[FleetTarget],
    kernels: &[(&str, Vec<&Kernel>)],
) -> Result<usize, ObjectError> {
    let sets = || targets.iter().map(|target| target.isa);
    let (least, index) = sets().zip(0..).min().ok_or(ObjectError::Fleet)?;
    let fits = |versions: &[&Kernel]| {
        versions.len() == targets.len()
            && sets().zip(versions).all(|(isa, kernel)| isa.includes(kernel.isa))
            && versions.iter().all(|kernel| kernel.problem == versions[0].problem)
    };
    let is_sound = targets.len() <= TARGET_LIMIT
        && sets().all(|isa| isa.architecture() == least.architecture())
        && kernels.iter().all(|(_, versions)| fits(versions));
    is_sound.then_some(index).ok_or(ObjectError::Fleet)
}

/// What goes into the object file.
#[derive(Default)]
struct Contents {
    image: Image,
    functions: Vec<(String, Range<usize>)>,
    relocations: Vec<ChoiceRelocation>,
    /// Where instructions begin (`true`), and where constants or padding do (`false`).
    holds_code: BTreeMap<usize, bool>,
}

impl Contents {
    /// Gives the kernel's offset.
    fn add(&mut self, kernel: &Kernel) -> usize {
        let start = self.image.add(&kernel.bytes);
        for FunctionSpan { span, text_end, .. } in &kernel.spans {
            self.holds_code.insert(start + span.start, true);
            self.holds_code.entry(start + text_end).or_insert(false);
        }
        start
    }

    /// Also gives each of its entries a symbol.
    fn add_named(&mut self, name: &str, kernel: &Kernel) {
        let start = self.add(kernel);
        for FunctionSpan { entry, span, .. } in &kernel.spans {
            let span = start + span.start..start + span.end;
            self.functions.push((format!("{name}{}", entry.suffix()), span));
        }
    }

    fn write(&self, architecture: Architecture) -> Result<Vec<u8>, ObjectError> {
        let machine = match architecture {
            Architecture::X86_64 => object::Architecture::X86_64,
            Architecture::Aarch64 => object::Architecture::Aarch64,
        };
        let mut file = Object::new(BinaryFormat::Elf, machine, Endianness::Little);
        let text = file.section_id(StandardSection::Text);
        file.append_section_data(text, &self.image.bytes, Kernel::ALIGNMENT as u64);
        if architecture == Architecture::Aarch64 {
            self.add_mapping_symbols(&mut file, text);
        }
        self.add_functions(&mut file, text)?;
        self.add_variable(&mut file, text).map_err(unwritable)?;
        // Without this empty section, the linker makes the stack executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        file.write().map_err(unwritable)
    }

    /// Arm's ELF ABI asks for `$x` and `$d`, so that no tool takes a constant for an instruction.
    fn add_mapping_symbols(&self, file: &mut Object, text: SectionId) {
        for (&offset, &is_code) in self.holds_code.range(..self.image.bytes.len()) {
            let symbol = function(if is_code { "$x" } else { "$d" }, text, &(offset..offset));
            file.add_symbol(Symbol {
                kind: SymbolKind::Label,
                scope: SymbolScope::Compilation,
                ..symbol
            });
        }
    }

    fn add_functions(&self, file: &mut Object, text: SectionId) -> Result<(), ObjectError> {
        for (name, span) in &self.functions {
            if name.contains('\0') || file.symbol_id(name.as_bytes()).is_some() {
                return Err(ObjectError::Symbol(name.clone()));
            }
            file.add_symbol(function(name, text, span));
        }
        Ok(())
    }

    /// The variable that holds a fleet's choice. It has a cache line of its own, since every call
    /// of every thread reads it.
    fn add_variable(&self, file: &mut Object, text: SectionId) -> object::write::Result<()> {
        if self.relocations.is_empty() {
            return Ok(());
        }
        let section = file.section_id(StandardSection::UninitializedData);
        file.append_section_bss(section, 64, 64);
        let symbol = file.section_symbol(section);
        self.relocations.iter().try_for_each(|&ChoiceRelocation { offset, elf_type, addend }| {
            let (offset, flags) = (offset as u64, RelocationFlags::Elf { r_type: elf_type });
            file.add_relocation(text, Relocation { offset, symbol, addend, flags })
        })
    }
}

fn function(name: &str, text: SectionId, span: &Range<usize>) -> Symbol {
    Symbol {
        name: name.into(),
        value: span.start as u64,
        size: span.len() as u64,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Section(text),
        flags: SymbolFlags::None,
    }
}
