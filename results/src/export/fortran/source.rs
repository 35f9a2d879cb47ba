//! Writes free-form source, whose lines have at most 132 characters whatever they are given.

use std::{
    fmt::{self, Formatter},
    iter,
};

/// What a line holds beside its indentation and its marks.
const WIDTH: usize = 100;

pub(super) struct Source<'a, 'b> {
    out: &'a mut Formatter<'b>,
    indentation: String,
}

impl<'a, 'b> Source<'a, 'b> {
    pub fn new(out: &'a mut Formatter<'b>, depth: usize) -> Self {
        Self { out, indentation: "  ".repeat(depth) }
    }

    pub fn gap(&mut self) -> fmt::Result {
        writeln!(self.out)
    }

    /// Lines that are indented in the text go on with twice that indentation.
    pub fn comment(&mut self, text: &str) -> fmt::Result {
        for line in text.lines() {
            let hanging = line[..line.len() - line.trim_start().len()].repeat(2);
            for (piece, lead) in wrapped(line).zip(iter::once("").chain(iter::repeat(&*hanging))) {
                writeln!(
                    self.out,
                    "{}{}",
                    self.indentation,
                    format!("! {lead}{piece}").trim_end()
                )?;
            }
        }
        Ok(())
    }

    /// With an `&` on both sides, a statement may break anywhere, even within a string.
    pub fn statement(&mut self, text: &str) -> fmt::Result {
        let Self { out, indentation } = self;
        let lines = Vec::from_iter(wrapped(text)).join(&format!("&\n{indentation}    &"));
        writeln!(out, "{indentation}{lines}")
    }
}

/// The text in one or more pieces, which end after a space where they can.
fn wrapped(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    iter::from_fn(move || {
        let text = rest.take()?;
        if text.len() <= WIDTH {
            return Some(text);
        }
        let head = &text[..text.floor_char_boundary(WIDTH)];
        let (piece, tail) = text.split_at(head.rfind(' ').map_or(head.len(), |space| space + 1));
        rest = Some(tail);
        Some(piece)
    })
}
