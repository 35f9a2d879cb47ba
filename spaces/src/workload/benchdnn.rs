//! Reads the shape files of oneDNN's benchdnn: `[Bx]MxK:[Bx]KxN`, each perhaps followed by a name
//! and a count, as `n"NAME*COUNT"`. Options are ignored, with a warning.

use std::io::Read;

use super::{
    Cause, Item, Place, Warning, WorkloadError,
    findings::Findings,
    lines,
    tensor::{self, Tensor},
};

/// Whether the first word that is no comment or option starts like a shape.
pub(super) fn resembles(head: &str) -> bool {
    let first = head.split(['\n', '\r']).flat_map(words).find(|word| !is_option(word));
    let start = first.and_then(|word| word.split_once(':'));
    start.is_some_and(|(sizes, _)| tensor::numbers(sizes).is_some())
}

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut findings = Findings::new(place);
    lines::for_each(input, place, |line, number| {
        words(line).try_for_each(|word| {
            add(&mut findings, word, number).map_err(|cause| place.at(number).error(cause))
        })
    })?;
    findings.finish(warn)
}

/// The words before any comment. Quotes keep spaces within a name.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = line.split(move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    parts.filter(|word| !["", "\\"].contains(word)).take_while(|word| !word.starts_with('#'))
}

fn is_option(word: &str) -> bool {
    word.starts_with("--")
}

fn add(findings: &mut Findings, word: &str, line: usize) -> Result<(), Cause> {
    if is_option(word) {
        findings.remark(format!("ignored the option {word}"), line, 1);
        return Ok(());
    }
    let wrong = |expected| Cause::Value { expected, found: word.to_owned() };
    let (shape, name) = word.split_once(['n', 'N']).unwrap_or((word, ""));
    let sizes = shape.trim_end_matches('_').split(':').map(tensor::numbers);
    let sizes = sizes.collect::<Option<Vec<_>>>().unwrap_or_default();
    let ([a, b] | [a, b, _]) = &sizes[..] else { return Err(wrong("[Bx]MxK:[Bx]KxN")) };
    let c = tensor::result_sizes(a, b).filter(|c| sizes.get(2).is_none_or(|given| given == c));
    let c = c.ok_or_else(|| wrong("sizes that agree in K and in the batch"))?;

    let name = name.trim_matches('"');
    let weighted =
        name.rsplit_once('*').and_then(|(name, count)| Some((name, count.parse().ok()?)));
    let (label, count) = weighted.filter(|&(_, count)| count > 0).unwrap_or((name, 1));
    findings.add(
        label,
        tensor::product([a, b, &c].map(|sizes| Tensor::row_major(sizes))),
        line,
        count,
    )
}
