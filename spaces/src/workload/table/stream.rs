//! A workload that arrives line by line, from a program that waits for each answer.

use std::{
    collections::VecDeque,
    io::{self, BufRead},
};

use encoding_rs::{Decoder, UTF_8};

use super::{
    super::{names::Roster, parse_summary, shape},
    Cause, Header, Item, LIMIT_MIB, Place, Warning, WorkloadError,
    header::TITLE_LIMIT,
    records, row,
};

/// Reads CSV, or a shape a line, and never waits for more than the next line.
pub struct Stream<R> {
    lines: Lines<R>,
    place: Place,
    header: Option<Header>,
    /// The lines that were no header, while there is none.
    titles: String,
    items: Vec<Item>,
    roster: Roster,
}

impl<R: BufRead> Stream<R> {
    /// Messages call the input `source`.
    pub fn new(input: R, source: &str) -> Self {
        let lines = Lines {
            input: Some(input),
            decoder: UTF_8.new_decoder(),
            partial: String::new(),
            complete: VecDeque::new(),
            follows_return: false,
        };
        let (titles, items, roster) = Default::default();
        Self { lines, place: Place::whole(source).at(0), header: None, titles, items, roster }
    }

    /// The number of the latest line.
    pub fn line(&self) -> usize {
        self.place.line.unwrap_or_default()
    }

    /// The next item; `None` at the end. A bad row gives an error, and the stream goes on.
    pub fn read(&mut self, mut warn: impl FnMut(Warning)) -> Option<Result<Item, WorkloadError>> {
        loop {
            self.place = self.place.at(self.line() + 1);
            let line = match self.lines.next() {
                Ok(Some(line)) if line.contains('\0') => {
                    return Some(Err(self.give_up(self.place.error(Cause::Binary))));
                }
                Ok(Some(line)) => line,
                Ok(None) => return self.finish().map(Err),
                Err(cause) => return Some(Err(self.give_up(self.place.error(cause)))),
            };
            if let Some(outcome) = self.interpret(&line, &mut warn).transpose() {
                return Some(outcome.map(|item| {
                    self.items.push(item.clone());
                    self.roster.admit(item)
                }));
            }
        }
    }

    fn interpret(
        &mut self,
        line: &str,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<Option<Item>, WorkloadError> {
        let place = &self.place;
        if let Some(header) = &self.header {
            let Some((_, record)) = records::read(line, header.delimiter).next() else {
                return Ok(None);
            };
            let record = record.map_err(|cause| place.error(cause))?;
            return row(header, &record, &self.items, place, warn);
        }
        if line.split_whitespace().next().is_some_and(shape::resembles) {
            let problem = parse_summary(line).map_err(|cause| place.error(cause))?;
            return Ok(Some(Item::new("", problem)));
        }
        if !self.items.is_empty() && !line.trim().is_empty() && !line.starts_with('#') {
            let found = line.trim().to_owned();
            return Err(place.error(Cause::Value { expected: "a shape, as before", found }));
        }
        self.look_for_header(line, warn).map(|()| None)
    }

    fn look_for_header(
        &mut self,
        line: &str,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), WorkloadError> {
        self.titles += line;
        match Header::find(line, &self.place) {
            Ok((header, _)) => {
                header.ignored().for_each(|message| warn(self.place.warning(message)));
                self.header = Some(header);
            }
            Err(error) if matches!(*error.cause, Cause::RepeatedColumn(_)) => {
                return Err(self.give_up(self.place.error(*error.cause)));
            }
            Err(_) if self.line() > TITLE_LIMIT && self.items.is_empty() => {
                return self.finish().map_or(Ok(()), Err);
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// Text in which no header was found is an error. No text at all is none.
    fn finish(&mut self) -> Option<WorkloadError> {
        if self.header.is_some() || !self.items.is_empty() || self.titles.trim().is_empty() {
            return None;
        }
        let error = Header::find(&self.titles, &Place::whole(&self.place.source)).err()?;
        Some(self.give_up(error))
    }

    fn give_up(&mut self, error: WorkloadError) -> WorkloadError {
        self.lines.input = None;
        self.lines.complete.clear();
        self.titles.clear();
        error
    }
}

/// Decoded lines, each ended by `\n` alone.
struct Lines<R> {
    /// `None` after the end.
    input: Option<R>,
    decoder: Decoder,
    partial: String,
    complete: VecDeque<String>,
    follows_return: bool,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> Result<Option<String>, Cause> {
        while let (true, Some(input)) = (self.complete.is_empty(), &mut self.input) {
            let bytes = match input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            // A byte gives at most one replacement character, and a few may be held over.
            let (mut text, is_last) =
                (String::with_capacity(3 * bytes.len() + 16), bytes.is_empty());
            let (_, used, _) = self.decoder.decode_to_string(bytes, &mut text, is_last);
            input.consume(used);
            if is_last {
                self.input = None;
                text.push('\n');
            }
            text.chars().try_for_each(|c| self.push(c))?;
        }
        Ok(self.complete.pop_front())
    }

    fn push(&mut self, c: char) -> Result<(), Cause> {
        match (std::mem::replace(&mut self.follows_return, c == '\r'), c) {
            (true, '\n') => {}
            (_, '\n' | '\r') => self.complete.push_back(std::mem::take(&mut self.partial) + "\n"),
            _ if self.partial.len() as u64 > LIMIT_MIB << 20 => {
                return Err(Cause::TooLong(LIMIT_MIB));
            }
            _ => self.partial.push(c),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: impl AsRef<[u8]>) -> Vec<String> {
        let mut stream = Stream::new(io::BufReader::with_capacity(1, input.as_ref()), "in");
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
    fn a_byte_that_is_no_text_ends_the_stream_at_its_line() {
        let outcomes = read("2x3x4\n\0\n2x3x4\n");
        assert!(outcomes.len() == 2 && outcomes[1].starts_with("in, line 2: this is not a text"));
    }

    #[test]
    fn a_missing_header_is_one_error() {
        assert!(read("").is_empty());
        assert_eq!(read("1,2,3\n".repeat(500)), ["in: no header names the columns m, n and k"]);
        assert_eq!(read("m,n,k,m\n1,2,3,4\n"), ["in, line 1: the header has column m twice"]);
    }
}
