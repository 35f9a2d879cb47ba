//! Reads the verbose logs of MKL and oneDNN, with any other output mixed in.
//!
//! A log repeats a few calls very often. So each record is first reduced to a *signature*, its text
//! without times and addresses, and only counted. Each distinct signature is then parsed once.

mod mkl;
mod onednn;

use std::{collections::HashMap, io::Read};

use self::onednn::Template;
use super::{
    Cause, Item, Place, Warning, WorkloadError, findings::Findings, items::ITEM_LIMIT, lines,
};

/// A longer signature counts as garbled. No real one is nearly as long.
const SIGNATURE_LIMIT: usize = 800;

const GARBLED: &str = "a record that is cut off or garbled";

#[derive(Clone, Copy)]
enum Library {
    Mkl,
    OneDnn,
}

/// The records of a line, each from after its marker. Processes that share a log may put several
/// on one line, or a prefix before them.
fn records(line: &str) -> impl Iterator<Item = (Library, &str)> {
    let mkl = line.split(mkl::MARKER).skip(1).map(|record| (Library::Mkl, record));
    let pieces = line.split(onednn::MARKER);
    let onednn = pieces.clone().zip(pieces.skip(1)).filter(|(before, _)| onednn::is_named(before));
    mkl.chain(onednn.map(|(_, record)| (Library::OneDnn, record)))
}

pub(super) fn resembles(head: &str) -> bool {
    head.split(['\n', '\r']).flat_map(records).any(|(library, record)| match library {
        Library::Mkl => mkl::is_genuine(record),
        Library::OneDnn => true,
    })
}

/// The calls that share a signature.
struct Calls {
    library: Library,
    /// How many other signatures came before the first of these.
    order: usize,
    first_line: usize,
    count: u64,
}

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut seen: HashMap<String, Calls> = HashMap::new();
    let (mut template, mut signature) = (Template::default(), String::new());
    lines::for_each(input, place, |line, first_line| {
        for (library, record) in records(line) {
            signature.clear();
            let is_call = match library {
                Library::Mkl => mkl::write_signature(record, &mut signature),
                Library::OneDnn => template.write_signature(record, &mut signature),
            };
            if signature.len() > SIGNATURE_LIMIT {
                signature.clear();
            }
            match seen.get_mut(&signature) {
                _ if !is_call => {}
                Some(calls) => calls.count += 1,
                None => {
                    let calls = Calls { library, order: seen.len(), first_line, count: 1 };
                    seen.insert(signature.clone(), calls);
                }
            }
            if seen.len() > ITEM_LIMIT {
                return Err(place.at(first_line).error(Cause::TooVaried(ITEM_LIMIT)));
            }
        }
        Ok(())
    })?;
    interpret(seen, place).map_err(|cause| place.error(cause))?.finish(warn)
}

fn interpret(seen: HashMap<String, Calls>, place: &Place) -> Result<Findings<'_>, Cause> {
    let (mut seen, mut findings) = (Vec::from_iter(seen), Findings::new(place));
    seen.sort_by_key(|(_, calls)| calls.order);
    for (signature, Calls { library, first_line, count, .. }) in seen {
        let outcomes = match library {
            Library::Mkl => mkl::interpret(&signature),
            Library::OneDnn => vec![onednn::interpret(&signature)],
        };
        outcomes.into_iter().try_for_each(|it| findings.add("", it, first_line, count))?;
    }
    Ok(findings)
}
