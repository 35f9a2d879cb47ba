//! Tells a file's format from its contents, since logs and dumps have no fixed names.
//!
//! A reader's `resembles` sees only the head of the input, which is then put back in front of the
//! rest. So standard input works too. What resembles nothing else must have a table's header.

use std::io::Read;

use super::{Cause, Item, Place, Warning, WorkloadError, benchdnn, lines, log, mlir, table};

/// The size of the head. A list of shapes must end within it, and a log or a model must begin.
const HEAD_MIB: u64 = lines::TEXT_MIB;

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut input = lines::decoded(input);
    let (mut head, limit) = (Vec::new(), HEAD_MIB << 20);
    input.by_ref().take(limit + 1).read_to_end(&mut head).map_err(|error| place.error(error))?;
    let (text, whole) = (String::from_utf8_lossy(&head), head.chain(input));
    if log::resembles(&text) {
        log::read(whole, place, warn)
    } else if text.contains('\0') {
        Err(place.error(Cause::Binary))
    } else if mlir::resembles(&text) {
        mlir::read(whole, place, warn)
    } else if head.len() as u64 > limit {
        Err(place.error(Cause::TooLong(HEAD_MIB)))
    } else {
        read_short(&lines::whole_text(whole).map_err(|cause| place.error(cause))?, place, warn)
    }
}

fn read_short(
    text: &str,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    if benchdnn::resembles(text) {
        return benchdnn::read(text, place, warn);
    }
    table::read_text(text, place, warn).map_err(|error| match *error.cause {
        Cause::NoHeader => place.error(Cause::UnknownFormat),
        _ => error,
    })
}
