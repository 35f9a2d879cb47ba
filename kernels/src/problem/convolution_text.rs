//! A convolution as one line: `conv 8x64x56x56 filters=128 kernel=3 stride=2 pad=1 bias+relu`.
//!
//! The shape is the batch, unless that is 1, and then the channels, the height and the width of the
//! input, whatever its layout. Like a product's line, this one never changes its spelling.

use std::fmt;

use super::{Convolution, ImageLayout, Problem, ProblemError, Size, size::TIMES_SIGNS};
use crate::UnknownName;

/// The first word of the line.
pub(super) const OPERATION: &str = "conv";

impl Convolution {
    /// The fields that [`Self::set`] takes, in the order of [`Self::settings`].
    #[doc(hidden)]
    pub const SETTINGS: [&str; 8] =
        ["filters", "kernel", "stride", "dilation", "pad", "groups", "layout", "winograd"];

    /// The shortest text of each of [`Self::SETTINGS`].
    #[doc(hidden)]
    pub fn settings(&self) -> [String; 8] {
        let [top, left, bottom, right] = self.pad;
        let pad = match [top, left] == [bottom, right] {
            true => pair_text([top, left]),
            false => format!("{top}x{left}x{bottom}x{right}"),
        };
        [
            self.filters.to_string(),
            pair_text(self.kernel),
            pair_text(self.stride),
            pair_text(self.dilation),
            pad,
            self.groups.to_string(),
            self.layout.to_string(),
            u8::from(self.winograd).to_string(),
        ]
    }

    /// Sets one of [`Self::SETTINGS`] from its text.
    #[doc(hidden)]
    pub fn set(&mut self, setting: &str, value: &str) -> Result<(), ProblemError> {
        let wrong = |expected| ProblemError::Word { expected, found: value.to_owned() };
        let count = || value.parse().map_err(|_| wrong("a whole number"));
        let pair = || match numbers(value).as_deref() {
            Some(&[both]) => Ok([both; 2]),
            Some(&[down, across]) => Ok([down, across]),
            _ => Err(wrong("a number, or a height and a width such as 1x7")),
        };
        match setting {
            "filters" => self.filters = count()?,
            "kernel" => self.kernel = pair()?,
            "stride" => self.stride = pair()?,
            "dilation" => self.dilation = pair()?,
            "pad" => {
                let expected = "one number, two such as 0x3, or four: top, left, bottom and right";
                self.pad = pad(value).ok_or_else(|| wrong(expected))?
            }
            "groups" => self.groups = count()?,
            "layout" => {
                self.layout = value.to_lowercase().parse().map_err(|_| wrong("nhwc or nchw"))?
            }
            "winograd" if matches!(value, "0" | "1") => self.winograd = value == "1",
            "winograd" => return Err(wrong("0 or 1")),
            _ => return Err(UnknownName::new("setting", setting, Self::SETTINGS).into()),
        }
        Ok(())
    }
}

fn pair_text([down, across]: [u32; 2]) -> String {
    if down == across { down.to_string() } else { format!("{down}x{across}") }
}

/// Numbers between `x`s, or a list as Python or ONNX prints it.
fn numbers(text: &str) -> Option<Vec<u32>> {
    let list = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
    let items = list.split(|c| TIMES_SIGNS.contains(&c) || [',', ';', ':'].contains(&c));
    let words = items.map(|item| Some(item.split_whitespace()).filter(|_| !item.trim().is_empty()));
    words.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(|it| it.parse().ok()).collect()
}

fn pad(text: &str) -> Option<[u32; 4]> {
    let given = numbers(text).filter(|given| matches!(given.len(), 1 | 2 | 4))?;
    Some(std::array::from_fn(|side| given[side % given.len()]))
}

/// Writes the words after the shape.
pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    problem: &Problem,
    conv: &Convolution,
) -> fmt::Result {
    let settings = Convolution::SETTINGS.into_iter().zip(conv.settings());
    for ((name, value), default) in settings.zip(blank([0; 3]).settings()) {
        if value != default {
            write!(f, " {name}={value}")?;
        }
    }
    if problem.epilogue.0.is_empty() { Ok(()) } else { write!(f, " {}", problem.epilogue) }
}

/// Without filters or a kernel, which have no default.
fn blank(input: [u32; 3]) -> Convolution {
    Convolution::new(input, 0, 0)
}

/// Reads the words after [`OPERATION`]. A layout may also stand alone, and so may the one type.
pub(super) fn parse<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Problem, ProblemError> {
    let (batch, input) = shape(words.next().unwrap_or_default())?;
    let (mut conv, mut epilogue, mut given) = (blank(input), None, Vec::new());
    for word in words {
        match (word.split_once('='), word.parse::<ImageLayout>()) {
            (Some((setting, value)), _) => {
                conv.set(setting, value)?;
                given.push(setting);
            }
            (None, Ok(layout)) => conv.layout = layout,
            (None, _) if word == "f32" => {}
            (None, _) if epilogue.is_none() => epilogue = Some(word.parse()?),
            _ => return Err(ProblemError::Word { expected: "one epilogue", found: word.into() }),
        }
    }
    if let Some(needed) = ["filters", "kernel"].into_iter().find(|it| !given.contains(it)) {
        return Err(ProblemError::Needs { field: OPERATION, needed });
    }
    let epilogue = epilogue.unwrap_or_default();
    Problem { batch, epilogue, ..Problem::convolution(conv)? }.normalized()
}

fn shape(text: &str) -> Result<(Size, [u32; 3]), ProblemError> {
    let expected = "an input such as 64x56x56: perhaps a batch, then channels, height and width";
    let wrong = || ProblemError::Word { expected, found: text.to_owned() };
    let sizes = Vec::from_iter(text.split(TIMES_SIGNS));
    let (batch, [channels, height, width]) = sizes.split_last_chunk().ok_or_else(wrong)?;
    let batch = match batch {
        [] => Size::Static(1),
        [batch] => batch.parse()?,
        _ => return Err(wrong()),
    };
    let number = |size: &str| size.parse().map_err(|_| wrong());
    Ok((batch, [number(channels)?, number(height)?, number(width)?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_reads_back() {
        for text in [
            "conv 3x9x7 filters=4 kernel=1",
            "conv 1..8x3x9x7 filters=4 kernel=3 pad=1 layout=nchw winograd=0 bias+relu",
            "conv 2x6x9x7 filters=4 kernel=1x3 stride=2 dilation=1x2 pad=0x1x2x3 groups=2",
        ] {
            let problem: Problem = text.parse().unwrap();
            assert_eq!(problem.to_string(), text);
            assert_eq!(serde_json::from_value(serde_json::json!(problem)).ok(), Some(problem));
        }
    }

    #[test]
    fn other_spellings_give_the_same_problem() {
        let read = |words: &str| format!("conv 1x3x9x7 filters=4 {words}").parse::<Problem>();
        let plain = read("kernel=1x3 pad=0x1 layout=nchw").unwrap();
        assert_eq!(read("kernel=(1,3) dilation=5x1 pad=[0,1,0,1] winograd=0 nchw f32"), Ok(plain));
    }

    #[test]
    fn nothing_is_ignored() {
        for words in ["", "kernel=3x", "kernel=3 pad=1x1x1", "kernel=3 lda=4", "kernel=3 bias relu"]
        {
            assert!(format!("conv 3x9x7 filters=4 {words}").parse::<Problem>().is_err(), "{words}");
        }
    }
}
