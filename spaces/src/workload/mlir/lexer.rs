//! The smallest pieces of MLIR's text: names, literals, and lines without what could mislead.

/// A line without its comment and the locations of its operation. In a string, each character that
/// means something outside one becomes `_`, so that brackets can be counted and names found by
/// their sigils.
pub(super) fn code(line: &str) -> String {
    let (mut code, mut is_quoted, mut is_escaped) =
        (String::with_capacity(line.len()), false, false);
    // The brackets that are open in a `loc(...)`.
    let mut location = 0usize;
    for c in line.chars() {
        let is_text = is_quoted && (is_escaped || c != '"');
        (is_quoted, is_escaped) =
            (is_quoted != (c == '"' && !is_text), is_text && !is_escaped && c == '\\');
        match c {
            _ if location > 0 => {
                location += usize::from(c == '(' && !is_text);
                location -= usize::from(c == ')' && !is_text);
            }
            _ if is_text => code.push(if is_name_character(c) { c } else { '_' }),
            '/' if code.ends_with('/') => {
                code.pop();
                break;
            }
            '(' if code.ends_with(" loc") && !code.ends_with("= loc") => {
                code.truncate(code.len() - " loc".len());
                location = 1;
            }
            _ => code.push(c),
        }
    }
    code
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '-')
}

/// The name at the start of the text.
pub(super) fn name(text: &str) -> &str {
    text.split(|c| !is_name_character(c)).next().unwrap_or_default()
}

/// The names that follow a sigil: `%` for values, `@` for symbols.
pub(super) fn names(text: &str, sigil: char) -> impl Iterator<Item = &str> {
    text.split(sigil).skip(1).map(|rest| name(rest.strip_prefix('"').unwrap_or(rest)))
}

/// Splits a list at its commas, and ends it at a bracket that it did not open.
pub(super) fn list(text: &str) -> Vec<&str> {
    let (mut members, mut start, mut open) = (Vec::new(), 0, 0usize);
    let mut end = text.len();
    for (at, c) in text.char_indices() {
        match c {
            '<' | '[' | '(' | '{' => open += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ']' | ')' | '}' if open == 0 => {
                end = at;
                break;
            }
            '>' | ']' | ')' | '}' => open -= 1,
            ',' if open == 0 => {
                members.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    members.extend(Some(text[start..end].trim()).filter(|last| !last.is_empty()));
    members
}

/// The value of a scalar or a splat, such as `dense<0.5> : tensor<f32>`. One in hexadecimal is the
/// bits of an `f32`.
pub(super) fn literal(text: &str) -> Option<f32> {
    let number = text.trim_start().trim_start_matches("dense<").split(['>', ' ', ':']).next()?;
    match number.strip_prefix("0x") {
        Some(bits) => u32::from_str_radix(bits, 16).ok().map(f32::from_bits),
        None => number.trim().parse().ok(),
    }
}

/// Whether a scalar, a splat, a list or a string of bytes has only zeros.
pub(super) fn is_zero(literal: &str) -> bool {
    let elements = match literal.trim_start().strip_prefix("dense<") {
        Some(rest) => rest.split_once('>').map_or("", |(elements, _)| elements),
        None => literal.split(':').next().unwrap_or_default(),
    };
    let is_zero = |number: &str| match number.strip_prefix("0x") {
        Some(bits) => bits.bytes().all(|digit| digit == b'0'),
        None => number.parse() == Ok(0.0),
    };
    let numbers = elements.split(|c: char| "[],\"".contains(c) || c.is_whitespace());
    let mut numbers = numbers.filter(|number| !number.is_empty()).peekable();
    numbers.peek().is_some() && numbers.all(is_zero)
}
