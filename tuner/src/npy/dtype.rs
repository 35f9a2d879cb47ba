//! NumPy's numeric types, as far as padding needs to know them.

use half::f16;

#[derive(Clone, Copy)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

#[derive(Clone, Copy)]
pub(super) struct Dtype {
    kind: Kind,
    /// A power of two, up to 32.
    pub bytes: usize,
    big_endian: bool,
}

impl Dtype {
    /// Reads a descriptor such as `<f4`.
    pub fn parse(descriptor: &str) -> Option<Self> {
        let (letter, bytes) =
            descriptor.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
        let bytes = bytes.parse().ok()?;
        let kind = match (letter, bytes) {
            ("b", 1) => Kind::Bool,
            ("i", 1 | 2 | 4 | 8) => Kind::Signed,
            ("u", 1 | 2 | 4 | 8) => Kind::Unsigned,
            ("f", 2 | 4 | 8 | 16) => Kind::Float,
            ("c", 8 | 16 | 32) => Kind::Complex,
            _ => return None,
        };
        Some(Self { kind, bytes, big_endian: descriptor.starts_with('>') })
    }

    /// The bytes of a real number, unless the type cannot hold it. Floats are rounded.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = text.trim();
        let span = 1i128 << (8 * self.bytes.min(8));
        let integer = |range: std::ops::Range<i128>| {
            let value = whole_number(text).filter(|value| range.contains(value))?;
            Some(value.to_le_bytes()[..self.bytes].to_vec())
        };
        let mut bytes = match self.kind {
            Kind::Bool => integer(0..2)?,
            Kind::Signed => integer(-span / 2..span / 2)?,
            Kind::Unsigned => integer(0..span)?,
            Kind::Float => float(text, self.bytes)?,
            Kind::Complex => float(text, self.bytes / 2)?,
        };
        if self.big_endian {
            bytes.reverse();
        }
        // A complex number's imaginary part.
        bytes.resize(self.bytes, 0);
        Some(bytes)
    }
}

/// Parses an integer, also when it is written as `3.0`, `true` or `False`.
fn whole_number(text: &str) -> Option<i128> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    digits.parse().ok().or_else(|| text.to_lowercase().parse::<bool>().ok().map(i128::from))
}

/// Encodes a float, little-endian. A long double can only be 0, since the format of its other
/// values depends on the machine.
fn float(text: &str, bytes: usize) -> Option<Vec<u8>> {
    let value: f64 = text.parse().ok()?;
    let (half, single) = (f16::from_f64(value), value as f32);
    match bytes {
        2 if half.is_finite() == value.is_finite() => Some(half.to_le_bytes().to_vec()),
        4 if single.is_finite() == value.is_finite() => Some(single.to_le_bytes().to_vec()),
        8 => Some(value.to_le_bytes().to_vec()),
        16 if value == 0.0 => Some(vec![0; 16]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_encoded_only_if_it_fits() {
        let encode = |descriptor, text| Dtype::parse(descriptor).unwrap().encode(text);
        assert_eq!(encode(">i2", "-2"), Some(vec![0xff, 0xfe]));
        assert_eq!(encode("<u8", "18446744073709551615"), Some(vec![0xff; 8]));
        assert_eq!(encode(">c8", "1"), Some(vec![0x3f, 0x80, 0, 0, 0, 0, 0, 0]));
        assert_eq!(encode("<f2", "-inf"), Some(vec![0, 0xfc]));
        for (descriptor, text) in [("|i1", "128"), ("|u1", "-1"), ("<i4", "1.5"), ("<f2", "1e6")] {
            assert_eq!(encode(descriptor, text), None, "{text} as {descriptor}");
        }
    }
}
