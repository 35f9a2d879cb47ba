//! A workload that arrives line by line, from a program that waits for each answer.
//!
//! So a line that looks like a request gets an item or an error at once, and a bad row does not end
//! the stream.

use std::io::Read;

use super::{
    super::{
        lines::{self, KEPT_MIB, Lines},
        names::NameRegistry,
        shape,
    },
    Cause, Header, Item, Place, Rows, Warning, WorkloadError,
    header::{DELIMITERS, TITLE_LIMIT},
    records,
};

/// Reads CSV, or a shape a line, and never waits for more than the next line.
pub struct Stream<'a> {
    /// `None` once nothing more can be made of the input.
    lines: Option<Lines<Box<dyn Read + 'a>>>,
    place: Place,
    format: StreamFormat,
    names: NameRegistry,
}

enum StreamFormat {
    /// No header or shape has come yet. It holds the lines so far.
    Unknown(String),
    Shapes,
    Table(Rows),
}

impl StreamFormat {
    /// Before the first shape, a line that starts with `conv` may also be a title.
    fn takes_as_problem(&self, line: &str) -> bool {
        line.split_whitespace().next().is_some_and(shape::resembles)
            || shape::resembles_convolution(line)
            || matches!(self, Self::Shapes) && shape::after_conv(line).is_some()
    }
}

impl<'a> Stream<'a> {
    /// Messages call the input `source`.
    pub fn new(input: impl Read + 'a, source: &str) -> Self {
        Self {
            lines: Some(Lines::new(Box::new(lines::decoded(input)))),
            place: Place::whole(source),
            format: StreamFormat::Unknown(String::new()),
            names: NameRegistry::default(),
        }
    }

    /// The number of the latest line.
    pub fn line(&self) -> usize {
        self.place.line.unwrap_or_default()
    }

    /// The next item; `None` at the end. A bad row gives an error, and the stream goes on.
    pub fn read(&mut self, mut warn: impl FnMut(Warning)) -> Option<Result<Item, WorkloadError>> {
        loop {
            let outcome = match self.next_line()? {
                Ok(Some(line)) => self.interpret(&line, &mut warn),
                Ok(None) => return self.finish().map(Err),
                Err(cause @ Cause::LongLine(_)) => Err(self.place.error(cause)),
                Err(cause) => Err(self.give_up(cause)),
            };
            if let Some(outcome) = outcome.transpose() {
                return Some(outcome.map(|item| self.names.register(item)));
            }
        }
    }

    /// `None` after the stream has given up.
    fn next_line(&mut self) -> Option<Result<Option<String>, Cause>> {
        let lines = self.lines.as_mut()?;
        let has_line = lines.advance();
        self.place.line = Some(lines.number);
        Some(match has_line {
            Ok(true) if lines.text().contains('\0') => Err(Cause::Binary),
            Ok(true) if lines.is_cut => Err(Cause::LongLine(KEPT_MIB)),
            Ok(has_line) => Ok(has_line.then(|| lines.text().into_owned() + "\n")),
            Err(error) => Err(error.into()),
        })
    }

    fn interpret(
        &mut self,
        line: &str,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<Option<Item>, WorkloadError> {
        let place = &self.place;
        let outcome = match &mut self.format {
            StreamFormat::Table(rows) => match records::read(line, rows.header.delimiter).next() {
                Some((_, record)) => record.and_then(|it| {
                    rows.read(&it, place.line.unwrap_or_default(), &mut |text| {
                        warn(place.warning(text))
                    })
                }),
                None => Ok(None),
            },
            format if format.takes_as_problem(line) => {
                let problem = line.parse().map_err(|cause| place.error(Cause::Problem(cause)))?;
                self.format = StreamFormat::Shapes;
                Ok(Some(Item::new("", problem)))
            }
            StreamFormat::Shapes if line.trim().is_empty() || line.starts_with('#') => Ok(None),
            StreamFormat::Shapes => {
                Err(Cause::Value { expected: "a shape, as before", found: line.trim().to_owned() })
            }
            StreamFormat::Unknown(_) if expects_reply(line) => {
                Err(Cause::Value { expected: "a header or a shape", found: line.trim().to_owned() })
            }
            StreamFormat::Unknown(titles) => {
                *titles += line;
                return self.look_for_header(line, warn).map(|()| None);
            }
        };
        outcome.map_err(|cause| place.error(cause))
    }

    fn look_for_header(
        &mut self,
        line: &str,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), WorkloadError> {
        match Header::find(line, &DELIMITERS, &self.place) {
            Ok((header, _)) => {
                let rows = Rows::under(header, &mut |text| warn(self.place.warning(text)));
                self.format = StreamFormat::Table(rows);
                Ok(())
            }
            Err(error) if !is_no_header(&error.cause) => Err(self.give_up(*error.cause)),
            Err(_) if self.line() > TITLE_LIMIT => self.finish().map_or(Ok(()), Err),
            Err(_) => Ok(()),
        }
    }

    /// The error if there was text but no header. Empty input is no error.
    fn finish(&mut self) -> Option<WorkloadError> {
        let StreamFormat::Unknown(titles) = &self.format else { return None };
        let error = Header::find(titles, &DELIMITERS, &Place::whole(&self.place.source)).err();
        let error = error.filter(|error| !matches!(*error.cause, Cause::Empty))?;
        self.lines = None;
        Some(error)
    }

    fn give_up(&mut self, cause: Cause) -> WorkloadError {
        self.lines = None;
        self.place.error(cause)
    }
}

/// Whether the line may be a title above the header, as opposed to a header with a mistake.
fn is_no_header(cause: &Cause) -> bool {
    matches!(cause, Cause::Empty | Cause::NoHeader | Cause::MissingColumn(..))
}

/// Whether a line before the header is a malformed request, not a title: JSON, or bare numbers. Its
/// sender is waiting for a reply.
fn expects_reply(line: &str) -> bool {
    let is_numbers =
        line.contains(|c: char| c.is_ascii_digit()) && !line.contains(char::is_alphabetic);
    is_numbers || line.trim_start().starts_with(['{', '['])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives one byte at a time.
    struct Trickle<'a>(&'a [u8]);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }

    fn read(input: impl AsRef<[u8]>) -> Vec<String> {
        let mut stream = Stream::new(Trickle(input.as_ref()), "in");
        let outcomes = std::iter::from_fn(|| stream.read(drop));
        outcomes.map(|outcome| outcome.map_or_else(|e| e.to_string(), |item| item.name)).collect()
    }

    #[test]
    fn any_spelling_of_a_table_gives_its_rows() {
        let text = "\u{feff}Layers\r\n\r\nName;M;N;K\r\na;1;2;3\r\n\r\nb;1;2\rc;4;5;6";
        let expected = ["a", "in, line 6: column k: a size is required", "c"];
        assert_eq!(read(text), expected);
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(wide), expected);
    }

    #[test]
    fn shapes_need_no_header_and_names_stay_distinct() {
        let names = read("2x3x4\n2x3x4 f64 trans_b\n2x3x4\nm,n,k\n");
        assert_eq!([&names[0], &names[2]], ["mm_2x3x4"; 2]);
        assert!(names[1].starts_with("mm_2x3x4_") && names[3].contains("expected a shape"));
    }

    #[test]
    fn convolutions_come_as_rows_or_as_lines() {
        let name = "conv_3x8x8_f4_k3";
        assert_eq!(read("Conv layers\nchannels,height,width,filters,kernel\n3,8,8,4,3\n"), [name]);
        let outcomes = read("conv 3x8x8\nconv 3x8x8 filters=4 kernel=3\n2x3x4\nconv 3\n");
        assert_eq!(outcomes[..3], ["in, line 1: conv needs filters", name, "mm_2x3x4"]);
        assert!(outcomes[3].starts_with("in, line 4: expected an input such as 64x56x56"));
    }

    #[test]
    fn a_byte_that_is_no_text_ends_the_stream_at_its_line() {
        let outcomes = read("2x3x4\n\0\n2x3x4\n");
        assert!(outcomes.len() == 2 && outcomes[1].starts_with("in, line 2: this is not a text"));
    }

    #[test]
    fn every_question_gets_an_outcome() {
        let outcomes = read(format!("8,8,8\n{{\"m\":8}}\n{}\n8x8x8\n", "9".repeat(1 << 20)));
        assert_eq!(outcomes.len(), 4);
        assert!(outcomes[..2].iter().all(|it| it.contains("expected a header or a shape")));
        assert_eq!(outcomes[2..], ["in, line 3: a line must be shorter than 1 MiB", "mm_8x8x8"]);
    }

    #[test]
    fn a_wrong_header_is_refused_before_its_rows_are_read() {
        let text = "channels,height,width,filters,kernel,stride_h\n3,8,8,4,3,2\n";
        let refusal = Cause::OneSide("stride_h".into(), "stride");
        assert_eq!(read(text), [format!("in, line 1: {refusal}")]);
    }

    #[test]
    fn a_missing_header_is_one_error() {
        assert!(read("").is_empty());
        assert_eq!(read("a,b,c\n".repeat(500)), [format!("in: {}", Cause::NoHeader)]);
        assert_eq!(read("m,n,k,m\n1,2,3,4\n"), ["in, line 1: the header has column m twice"]);
    }
}
