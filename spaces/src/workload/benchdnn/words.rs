//! Splits a file into words as benchdnn does: `#` starts a comment, and a backslash at the end of a
//! word joins it to the next.

/// A backslash that stands alone joins only after one of these. Elsewhere it is a shell's line
/// break.
const JOINERS: [char; 5] = [',', '+', ':', ';', '='];

/// Each word, with the line on which it starts. Every line of the text ends with `\n` alone.
pub(super) fn words(text: &str) -> impl Iterator<Item = (String, usize)> {
    let lines = text.lines().zip(1..);
    let mut pieces = lines.flat_map(|(line, at)| pieces(line).map(move |it| (it, at))).peekable();
    std::iter::from_fn(move || {
        let (first, line) = pieces.find(|&(piece, _)| piece != "\\")?;
        let mut word = first.to_owned();
        loop {
            if word.ends_with('\\') {
                word.pop();
            } else if !word.ends_with(JOINERS) || pieces.next_if(|it| it.0 == "\\").is_none() {
                return Some((word, line));
            }
            word.extend(pieces.next().map(|(piece, _)| piece));
        }
    })
}

/// What stands between spaces, before any comment. Quotes keep spaces within a name.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = line.split(move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    parts.filter(|piece| !piece.is_empty()).take_while(|piece| !piece.starts_with('#'))
}
