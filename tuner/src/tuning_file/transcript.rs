//! What is kept of a command's output: its end, and its last `seconds=` line.
//!
//! The memory that this takes is fixed, however much the command prints.

use std::collections::VecDeque;

/// Leaves room for the cause in a trial's detail.
const TAIL_BYTES: usize = 560;

/// A longer line is not `seconds=NUMBER`.
const LINE_BYTES: usize = 200;

/// The output of one command.
#[derive(Default)]
pub struct Transcript {
    /// Of both streams, in the order of arrival.
    tail: VecDeque<u8>,
    /// Standard output, then standard error.
    streams: [Stream; 2],
}

#[derive(Default)]
struct Stream {
    /// The start of the line that has not ended yet.
    line: Vec<u8>,
    seconds: Option<String>,
}

impl Transcript {
    /// Takes the next bytes of standard output (0) or standard error (1).
    pub fn add(&mut self, stream: usize, bytes: &[u8]) {
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        let stream = &mut self.streams[stream];
        for (index, piece) in bytes.split(|byte| b"\n\r".contains(byte)).enumerate() {
            if index > 0 {
                stream.end_line();
            }
            stream.line.extend(piece.iter().take(LINE_BYTES - stream.line.len()));
        }
    }

    /// What follows the last `seconds=` on standard output or, without any, on standard error.
    pub fn seconds(&mut self) -> Option<&str> {
        self.streams.iter_mut().for_each(Stream::end_line);
        self.streams.iter().find_map(|stream| stream.seconds.as_deref())
    }

    /// The end of the output, as text that is short enough for the detail of a trial.
    pub fn tail(&mut self) -> String {
        let text = String::from_utf8_lossy(self.tail.make_contiguous());
        let text = text.trim();
        text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..].to_owned()
    }
}

impl Stream {
    fn end_line(&mut self) {
        let line = self.line.trim_ascii();
        if let Some((key, rest)) = line.split_at_checked("seconds".len())
            && key.eq_ignore_ascii_case(b"seconds")
            && let Some(number) = rest.trim_ascii().strip_prefix(b"=")
        {
            self.seconds = Some(String::from_utf8_lossy(number.trim_ascii()).into_owned());
        }
        self.line.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_counts_however_the_output_is_cut() {
        let output = b"seconds=1\nmilliseconds=7\n 50%\r Seconds = 2.5e-3 \r\nseconds to go: 9";
        for size in 1..output.len() {
            let mut transcript = Transcript::default();
            for piece in output.chunks(size) {
                transcript.add(0, piece);
                transcript.add(1, b"seconds=4\n");
            }
            assert_eq!(transcript.seconds(), Some("2.5e-3"), "{size}");
        }
    }

    #[test]
    fn endless_output_leaves_only_its_end() {
        let mut transcript = Transcript::default();
        (0..100).for_each(|_| transcript.add(1, &[0xff; 1000]));
        transcript.add(1, b"the end\n");
        let tail = transcript.tail();
        assert!(tail.ends_with("the end") && tail.len() <= TAIL_BYTES, "{tail}");
        assert_eq!(transcript.seconds(), None);
    }
}
