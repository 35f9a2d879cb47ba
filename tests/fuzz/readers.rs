//! Feeds the reader that `TILEWRIGHT_READER` names. `scripts/fuzz` runs it.

#![no_main]

#[path = "../program/readers/table.rs"]
mod table;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = std::env::var("TILEWRIGHT_READER").unwrap();
    let (_, reader) = table::READERS.into_iter().find(|(known, _)| *known == name).unwrap();
    table::feed(reader, bytes);
});
