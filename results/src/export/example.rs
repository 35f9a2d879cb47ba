//! The format that `docs/extending.md` builds: bare machine code, for a program that maps it by
//! itself. It is compiled as a test, so that the page stays true.

use std::fs;

use tilewright_spaces::workload::Item;

use super::{ExportError, Files, Member, fleet::Fleet, manifest::manifest};
use crate::{Query, Winners};

/// `kernels.bin`, and in `kernels.map` the offset of each function for each target.
pub fn export_raw(members: &[Member], prefix: &str) -> Result<Files, ExportError> {
    let fleet = Fleet::new(members, prefix)?;
    let (mut code, mut map) = (Vec::new(), String::new());
    for (index, symbol) in fleet.symbols.iter().enumerate() {
        for answer in fleet.answers(index) {
            code.resize(code.len().next_multiple_of(64), 0);
            for (entry, offset) in answer.kernel.functions() {
                map +=
                    &format!("{} {symbol}{} {}\n", answer.isa, entry.suffix(), code.len() + offset);
            }
            code.extend(answer.kernel.code());
        }
    }
    let manifest = manifest(&fleet)?;
    Ok(Files(vec![("kernels.bin", code), ("kernels.map", map.into()), ("kernels.json", manifest)]))
}

#[test]
fn the_map_leads_to_the_code_that_was_timed() {
    let (winners, folder) = (Winners::default(), tempfile::tempdir().unwrap());
    let query = Query::new(winners.platform("avx2").unwrap());
    let items = [("first", "3x5x7"), ("second", "9x9x9")];
    let items = items.map(|(name, shape)| Item::new(name, shape.parse().unwrap()));
    let answers = items.map(|item| winners.answer(&item.problem, &query).unwrap().named(&item));
    let kernel = answers[1].answer.kernel.clone();

    let files = export_raw(&[Member::new(query.platform, answers.into())], "my_").unwrap();
    files.write(folder.path()).unwrap();

    let code = fs::read(folder.path().join("kernels.bin")).unwrap();
    let map = fs::read_to_string(folder.path().join("kernels.map")).unwrap();
    let start = code.len() - kernel.code().len();
    assert!(start.is_multiple_of(64) && code[start..] == *kernel.code());
    for (entry, offset) in kernel.functions() {
        assert!(map.contains(&format!("avx2 my_second{} {}\n", entry.suffix(), start + offset)));
    }
}
