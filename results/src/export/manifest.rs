//! `kernels.json`, which every format has: the answer behind each exported kernel.

use serde::Serialize;

use super::fleet::Fleet;
use crate::NamedAnswer;

/// An answer, and the symbol of its kernel.
#[derive(Serialize)]
struct Exported<'a> {
    symbol: &'a str,
    #[serde(flatten)]
    named: &'a NamedAnswer,
}

pub(super) fn manifest(fleet: &Fleet) -> serde_json::Result<Vec<u8>> {
    let pairs = fleet.members.iter().flat_map(|member| fleet.symbols.iter().zip(&member.answers));
    let exported: Vec<Exported> = pairs.map(|(symbol, named)| Exported { symbol, named }).collect();
    Ok((serde_json::to_string_pretty(&exported)? + "\n").into())
}
