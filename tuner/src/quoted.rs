//! Quoted strings, which Jinja and JSON both write with backslash escapes.

/// The bytes of the string that the text starts with, both quotes included. A string that is never
/// closed takes the whole text.
pub fn quoted_length(text: &str, quote: char) -> usize {
    let mut rest = text.char_indices().skip(1);
    while let Some((at, c)) = rest.next() {
        if c == quote {
            return at + quote.len_utf8();
        } else if c == '\\' {
            rest.next();
        }
    }
    text.len()
}
