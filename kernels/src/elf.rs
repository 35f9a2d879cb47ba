//! Writes kernels as a relocatable ELF file.

use object::{
    BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    write::{Object, StandardSection, Symbol, SymbolSection},
};

use crate::{Architecture, Isa, Kernel, kernel::CODE_ALIGNMENT};

/// Why kernels do not make an object file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ObjectError {
    #[error("{0:?} cannot be a symbol, or is one twice")]
    Symbol(String),
    #[error("cannot write the object file: {0}")]
    Write(#[from] object::write::Error),
}

/// An object file with a global function for each entry of each named kernel.
pub fn object_file(isa: Isa, kernels: &[(&str, &Kernel)]) -> Result<Vec<u8>, ObjectError> {
    let architecture = match isa.architecture() {
        Architecture::X86_64 => object::Architecture::X86_64,
        Architecture::Aarch64 => object::Architecture::Aarch64,
    };
    let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let text = file.section_id(StandardSection::Text);
    for (name, kernel) in kernels {
        let start = file.append_section_data(text, &kernel.bytes, CODE_ALIGNMENT as u64);
        for &(entry, offset, len) in &kernel.entries {
            let symbol = format!("{name}{}", entry.suffix());
            if symbol.contains('\0') || file.symbol_id(symbol.as_bytes()).is_some() {
                return Err(ObjectError::Symbol(symbol));
            }
            file.add_symbol(Symbol {
                name: symbol.into_bytes(),
                value: start + offset as u64,
                size: len as u64,
                kind: SymbolKind::Text,
                scope: SymbolScope::Dynamic,
                weak: false,
                section: SymbolSection::Section(text),
                flags: SymbolFlags::None,
            });
        }
    }
    // Without this empty section, the linker makes the stack executable.
    file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    Ok(file.write()?)
}
