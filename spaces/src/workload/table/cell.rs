//! The values of cells, in the spellings that spreadsheets and frameworks give them.

use std::str::FromStr;

use strum::VariantNames;
use tilewright_kernels::{
    Coefficient, ElementType, ImageLayout, Problem, Scale, Size, UnknownName,
};

use super::{Cause, types};
use crate::workload::error::excerpt;

/// Keeps every sum of weighted times finite.
const WEIGHT_LIMIT: f64 = 1e15;

/// Thousands separators that no locale uses as its decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];

const TRANSPOSE_PREFIXES: [&str; 4] = ["cblas", "cublasop", "hipblasop", "rocblasoperation"];

/// What R, pandas, databases, spreadsheets and people write where there is no value.
const MISSING: [&str; 11] =
    ["", "NA", "NaN", "<NA>", "None", "null", "\\N", "N/A", "#N/A", "-", "—"];

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    /// That of the file. If it is a comma, the decimal mark must be a point.
    pub delimiter: u8,
}

impl Cell<'_> {
    /// Whether it is empty, or stands for an empty one.
    pub fn is_missing(self) -> bool {
        MISSING.iter().any(|it| it.eq_ignore_ascii_case(self.text))
    }

    pub fn size(self) -> Result<Size, Cause> {
        Ok(match self.integer()? {
            Some(size) => size.to_string().parse()?,
            None => self.text.replace('…', "..").parse()?,
        })
    }

    pub fn leading_dimension(self) -> Result<Option<u64>, Cause> {
        if self.text == "?" { Ok(Some(Problem::DYNAMIC_LD)) } else { self.stride() }
    }

    /// `None` for the default.
    pub fn stride(self) -> Result<Option<u64>, Cause> {
        if self.text.eq_ignore_ascii_case("dense") {
            return Ok(None);
        }
        self.integer()?.map(Some).ok_or_else(|| self.expected("a number of elements"))
    }

    pub fn count(self) -> Result<u32, Cause> {
        self.integer()?
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| self.expected("a whole number"))
    }

    /// The whole number, if a cell that may also hold a list reads as one. In a comma-separated
    /// file, `"3,0"` is always a list.
    pub fn lone_count(self) -> Option<u32> {
        self.count().ok().filter(|_| self.delimiter != b',' || self.read_with(('.', ',')).is_some())
    }

    /// Other tools write -1 for one group in each column.
    pub fn group_size(self) -> Result<Option<u32>, Cause> {
        let expected = "16, 32, 64, 128, 256 or none; one scale for each column is b_scale";
        self.unless_none(Self::count).map_err(|_| self.expected(expected))
    }

    pub fn scale_type(self) -> Result<ElementType, Cause> {
        self.element_type().map_err(|_| self.expected("f32 or f16"))
    }

    /// The type that A is quantised to, for `a_quant`.
    pub fn rounded_type(self) -> Result<Option<ElementType>, Cause> {
        self.unless_none(Self::element_type).map_err(|_| self.expected("none or i8"))
    }

    fn unless_none<T>(self, read: fn(Self) -> Result<T, Cause>) -> Result<Option<T>, Cause> {
        (!self.text.eq_ignore_ascii_case("none")).then(|| read(self)).transpose()
    }

    pub fn positive(self) -> Result<f64, Cause> {
        let number = self.number()?.filter(|&number| number > 0.0 && number <= WEIGHT_LIMIT);
        number.ok_or_else(|| self.expected("a number above 0 and at most 1e15"))
    }

    /// Fortran writes `-1.0D0`, and a typeset table has a minus sign of its own.
    pub fn coefficient(self) -> Result<Coefficient, Cause> {
        if self.text == "?" {
            return Ok(Coefficient::Dynamic);
        }
        let text = self.text.replace('−', "-").replace(['d', 'D'], "e");
        let (sign, digits) = text.strip_prefix('-').map_or((1.0, &*text), |digits| (-1.0, digits));
        let number = Cell { text: digits, ..self }.number()?.filter(|it| it.is_sign_positive());
        number
            .map(|it| Coefficient::Static(sign * it))
            .ok_or_else(|| self.expected("a number or ?"))
    }

    /// It may be spelt as CBLAS does.
    pub fn is_column_major(self) -> Result<bool, Cause> {
        let word = self.text.to_lowercase().replace(['_', '-', ' '], "");
        match word.trim_start_matches("cblas").trim_end_matches("major") {
            "row" => Ok(false),
            "column" | "col" => Ok(true),
            _ => Err(self.expected("row or column")),
        }
    }

    /// It may be spelt as PyTorch and Keras do.
    pub fn image_layout(self) -> Result<ImageLayout, Cause> {
        match self.text.to_lowercase().replace(['_', '-', ' '], "").as_str() {
            "nhwc" | "channelslast" => Ok(ImageLayout::Nhwc),
            "nchw" | "channelsfirst" => Ok(ImageLayout::Nchw),
            _ => Err(self.expected("nhwc or nchw")),
        }
    }

    /// `N`, `T` and `C` are how BLAS spells a transposition, and its C interfaces likewise.
    pub fn flag(self) -> Result<bool, Cause> {
        let word = self.text.to_lowercase().replace(['_', '.', '\'', ' '], "");
        let word = word.rsplit("::").next().unwrap_or_default();
        let word = TRANSPOSE_PREFIXES.iter().find_map(|it| word.strip_prefix(it)).unwrap_or(word);
        match (word, self.integer()?) {
            ("true" | "yes" | "y", _) | (_, Some(1)) => Ok(true),
            ("false" | "f" | "no", _) | (_, Some(0)) => Ok(false),
            ("t" | "c" | "trans" | "transpose" | "conjtrans", _) => Ok(true),
            ("n" | "none" | "notrans" | "nontrans" | "nottrans" | "notranspose", _) => Ok(false),
            _ => Err(self.expected("0, 1, true, false, yes or no")),
        }
    }

    /// Those of A and B, as in `NT`.
    pub fn transposes(self) -> Result<[bool; 2], Cause> {
        match self.text.to_uppercase().as_bytes() {
            &[a @ (b'N' | b'T'), b @ (b'N' | b'T')] => Ok([a == b'T', b == b'T']),
            _ => Err(self.expected("NN, NT, TN or TT; one operand's goes in trans_a or trans_b")),
        }
    }

    /// Whether it is a type, even one that no product has.
    pub fn names_type(self) -> bool {
        types::canonical(self.text).is_some()
    }

    pub fn element_type(self) -> Result<ElementType, Cause> {
        self.named("type", types::canonical(self.text).unwrap_or_default())
    }

    pub fn scale(self) -> Result<Scale, Cause> {
        self.named("scale", &self.text.to_lowercase())
    }

    fn named<T: FromStr + VariantNames>(self, kind: &str, name: &str) -> Result<T, Cause> {
        name.parse().map_err(|_| UnknownName::new(kind, self.text, T::VARIANTS).into())
    }

    fn integer(self) -> Result<Option<u64>, Cause> {
        let exact = 0.0..(1u64 << f64::MANTISSA_DIGITS) as f64;
        let number = self.number_if(|n| n.fract() == 0.0 && exact.contains(n))?;
        Ok(number.map(|number| number as u64))
    }

    /// The number, if the cell holds one: `1024`, `1024.0`, `1,024`, `1 024`, `0,5`, `1.024E+03`.
    fn number(self) -> Result<Option<f64>, Cause> {
        self.number_if(|_| true)
    }

    /// Tries both decimal marks, and drops a reading that does not fit. So where a whole number is
    /// needed, `4,096` is not ambiguous.
    fn number_if(self, fits: impl Fn(&f64) -> bool) -> Result<Option<f64>, Cause> {
        let [with_point, with_comma] = [('.', ','), (',', '.')].map(|marks| self.read_with(marks));
        let [with_point, with_comma] = match self.delimiter {
            b',' => [with_point.or(with_comma), None],
            _ => [with_point, with_comma],
        }
        .map(|number| number.filter(&fits));
        match (with_point, with_comma) {
            (Some(a), Some(b)) if a != b => Err(Cause::AmbiguousNumber(self.text.to_owned())),
            _ => Ok(with_point.or(with_comma)),
        }
    }

    /// The number under one convention. Thousands must come in groups of three.
    fn read_with(self, (decimal, thousands): (char, char)) -> Option<f64> {
        let (whole, fraction) = self.text.split_once(decimal).unwrap_or((self.text, ""));
        let groups: Vec<&str> = whole.split(|c| c == thousands || SPACERS.contains(&c)).collect();
        let (first, rest) = groups.split_first()?;
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        let is_group =
            |group: &&str| group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit());
        let is_grouped = rest.is_empty() || leads && rest.iter().all(is_group);
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{}{point}{fraction}", groups.concat()).parse().ok().filter(|_| is_grouped)
    }

    pub fn expected(self, expected: &'static str) -> Cause {
        Cause::Value { expected, found: excerpt(self.text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_either_locale() {
        let number = |text, delimiter| Cell { text, delimiter }.number().unwrap();
        for text in ["1024", "1024.0", "1,024", "1 024", "1,024.00", "1.024E+03"] {
            assert_eq!(number(text, b','), Some(1024.0), "{text}");
        }
        assert_eq!(number("0,125", b';'), Some(0.125));
        assert_eq!(number("1.024,5", b';'), Some(1024.5));
        assert_eq!(number("1.5e3", b';'), Some(1500.0));
        assert_eq!(number("12 34", b','), None);
        assert_eq!(number("1..512", b','), None);
    }

    #[test]
    fn a_lone_separator_is_ambiguous_where_the_locale_is_unknown() {
        let size = Cell { text: "1.000", delimiter: b';' }.size();
        assert!(matches!(size, Err(Cause::AmbiguousNumber(_))));
    }
}
