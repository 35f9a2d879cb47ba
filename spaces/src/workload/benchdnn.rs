//! Reads the shape files of oneDNN's benchdnn: `[Bx]MxK:[Bx]KxN` or a convolution's [`Descriptor`],
//! each perhaps followed by a name and a count, as `n"NAME*COUNT"`. Options are ignored, with a
//! warning.

use std::io::Read;

use tilewright_kernels::ImageLayout;

use super::{
    Cause, Item, Place, Warning, WorkloadError,
    descriptor::{self, Descriptor},
    findings::{Findings, Skip, Translation},
    lines,
    tensor::{self, Tensor},
};

/// Whether the first word that is no comment or option starts like a shape.
pub(super) fn resembles(head: &str) -> bool {
    let first = head.split(['\n', '\r']).flat_map(words).find(|word| !is_option(word));
    let start = first.and_then(|word| word.split_once(':'));
    start.is_some_and(|(sizes, _)| tensor::numbers(sizes).is_some())
        || first.is_some_and(is_convolution)
}

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut reader = Reader { findings: Findings::new(place), is_transposed: false };
    lines::for_each(input, place, |line, number| {
        words(line).try_for_each(|word| {
            reader.add(word, number).map_err(|cause| place.at(number).error(cause))
        })
    })?;
    reader.findings.finish(warn)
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

fn is_convolution(word: &str) -> bool {
    descriptor::resembles(sizes_and_name(word).0)
}

fn sizes_and_name(word: &str) -> (&str, &str) {
    word.split_once(['n', 'N']).unwrap_or((word, ""))
}

struct Reader<'a> {
    findings: Findings<'a>,
    /// The driver is `--deconv`, whose descriptors look like those of convolutions.
    is_transposed: bool,
}

impl Reader<'_> {
    fn add(&mut self, word: &str, line: usize) -> Result<(), Cause> {
        if is_option(word) {
            match word {
                "--conv" | "--deconv" => self.is_transposed = word == "--deconv",
                _ => self.findings.remark(format!("ignored the option {word}"), line, 1),
            }
            return Ok(());
        }
        let (sizes, name) = sizes_and_name(word);
        let outcome = if is_convolution(word) { self.convolution(sizes) } else { product(sizes) };
        let outcome =
            outcome.map_err(|expected| Cause::Value { expected, found: word.to_owned() })?;
        let name = name.trim_matches('"');
        let weighted =
            name.rsplit_once('*').and_then(|(name, count)| Some((name, count.parse().ok()?)));
        let (label, count) = weighted.filter(|&(_, count)| count > 0).unwrap_or((name, 1));
        self.findings.add(label, outcome, line, count)
    }

    fn convolution(&self, sizes: &str) -> Parsed {
        let descriptor = Descriptor::parse(sizes).ok_or("a convolution such as mb1ic3ih8oc4kh3")?;
        if self.is_transposed {
            return Ok(Err(Skip::new("a deconvolution")));
        }
        Ok(descriptor.problem(ImageLayout::Nhwc).map(Translation::from))
    }
}

/// An operation, which may have to be skipped; or else what was expected in its place.
type Parsed = Result<Result<Translation, Skip>, &'static str>;

fn product(shape: &str) -> Parsed {
    let sizes = shape.trim_end_matches('_').split(':').map(tensor::numbers);
    let sizes = sizes.collect::<Option<Vec<_>>>().unwrap_or_default();
    let ([a, b] | [a, b, _]) = &sizes[..] else {
        return Err("[Bx]MxK:[Bx]KxN, or a convolution such as mb1ic3ih8oc4kh3");
    };
    let c = tensor::result_sizes(a, b).filter(|c| sizes.get(2).is_none_or(|given| given == c));
    let c = c.ok_or("sizes that agree in K and in the batch")?;
    Ok(tensor::product([a, b, &c].map(|sizes| Tensor::row_major(sizes))))
}
