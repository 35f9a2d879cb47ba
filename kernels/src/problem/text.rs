//! Problems, sizes and epilogues from text, and a problem as one line.
//!
//! Databases and lock files identify a problem by that line. So it reads back as the same problem,
//! and its spelling never changes.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de};
use serde_json::Value as Json;
use strum::VariantNames;

use super::{
    Coefficient, Convolution, Epilogue, Problem, ProblemError, Scale, Size, Step, convolution_text,
    leading_dimension::{self, unquoted},
    quantization::{is_default_bits, is_default_scale_dtype},
    size::TIMES_SIGNS,
};
use crate::{ElementType, UnknownName};

const FLAGS: [&str; 5] = ["trans_a", "trans_b", "const_b", "accumulate", "b_zero"];
const SETTINGS: &str = "b_dtype lda ldb ldc stride_a stride_b stride_c b_scale alpha beta b_group \
                        scale_dtype a_quant b_bits";

impl Problem {
    /// The sizes with which its line starts: `128x768x768`, or `conv 64x56x56`.
    #[doc(hidden)]
    pub fn shape_text(&self) -> String {
        let Self { batch, m, n, k, .. } = self;
        let batch = if *batch == Size::Static(1) { String::new() } else { format!("{batch}x") };
        match &self.conv {
            Some(Convolution { channels, height, width, .. }) => {
                format!("{} {batch}{channels}x{height}x{width}", convolution_text::OPERATION)
            }
            None => format!("{batch}{m}x{n}x{k}"),
        }
    }
}

/// The shape, the type, and whatever differs from a plain product: `128x768x768 f32 const_b`.
/// Distinct problems print differently.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shape_text())?;
        if let Some(conv) = &self.conv {
            return convolution_text::write(f, self, conv);
        }
        write!(f, " {}", self.dtype)?;
        let flag = |name: &str, set: bool| set.then(|| name.to_owned());
        let number = |name: &str, value: Option<u64>| value.map(|value| format!("{name}={value}"));
        let ld = |name: &str, value: Option<u64>| {
            value.map(|value| format!("{name}={}", leading_dimension::text(value)))
        };
        let details = [
            (self.b_dtype != self.dtype).then(|| format!("b_dtype={}", self.b_dtype)),
            flag("trans_a", self.trans_a),
            flag("trans_b", self.trans_b),
            ld("lda", self.lda),
            ld("ldb", self.ldb),
            ld("ldc", self.ldc),
            number("stride_a", self.stride_a),
            number("stride_b", self.stride_b),
            number("stride_c", self.stride_c),
            flag("const_b", self.const_b),
            (self.b_scale != Scale::None).then(|| format!("b_scale={}", self.b_scale)),
            number("b_group", self.b_group.map(u64::from)),
            flag("b_zero", self.b_zero),
            (!is_default_scale_dtype(&self.scale_dtype))
                .then(|| format!("scale_dtype={}", self.scale_dtype)),
            self.a_quant.map(|element| format!("a_quant={element}")),
            (!is_default_bits(&self.b_bits)).then(|| format!("b_bits={}", self.b_bits)),
            flag("accumulate", self.accumulate),
            (!self.alpha.is_one()).then(|| format!("alpha={}", self.alpha)),
            (!self.beta.is_zero()).then(|| format!("beta={}", self.beta)),
            (!self.epilogue.0.is_empty()).then(|| self.epilogue.to_string()),
        ];
        details.iter().flatten().try_for_each(|detail| write!(f, " {detail}"))
    }
}

/// Reads what a problem prints as. After the shape, any word may be left out. The result is
/// [normalized](Problem::normalized).
impl FromStr for Problem {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        let mut words = text.split_whitespace().peekable();
        if words.next_if(|word| word.eq_ignore_ascii_case(convolution_text::OPERATION)).is_some() {
            return convolution_text::parse(words);
        }
        let mut problem = of_shape(words.next().unwrap_or_default())?;
        if let Some(dtype) = words.peek().and_then(|word| word.parse().ok()) {
            (problem.dtype, problem.b_dtype) = (dtype, dtype);
            words.next();
        }
        for word in words {
            match word.split_once('=') {
                Some((setting, value)) => set(&mut problem, setting, value)?,
                None if word == "trans_a" => problem.trans_a = true,
                None if word == "trans_b" => problem.trans_b = true,
                None if word == "const_b" => problem.const_b = true,
                None if word == "b_zero" => problem.b_zero = true,
                None if word == "accumulate" => problem.accumulate = true,
                None if problem.epilogue.0.is_empty() => {
                    problem.epilogue =
                        word.parse().map_err(|error| misspelling(word).unwrap_or(error))?
                }
                None => {
                    return Err(ProblemError::Word {
                        expected: "one epilogue",
                        found: word.into(),
                    });
                }
            }
        }
        problem.normalized()
    }
}

/// A word that is no epilogue may have been meant as a type or a flag.
fn misspelling(word: &str) -> Option<ProblemError> {
    let unknown = UnknownName::new("word", word, ElementType::VARIANTS.iter().chain(&FLAGS));
    unknown.likely().is_some_and(|likely| likely != word).then(|| unknown.into())
}

fn of_shape(text: &str) -> Result<Problem, ProblemError> {
    let sizes: Vec<Size> = text.split(TIMES_SIGNS).map(str::parse).collect::<Result<_, _>>()?;
    match sizes[..] {
        [m, n, k] => Ok(Problem::new(m, n, k)),
        [batch, m, n, k] => Ok(Problem { batch, ..Problem::new(m, n, k) }),
        _ => Err(ProblemError::Rank(sizes.len())),
    }
}

fn set(problem: &mut Problem, setting: &str, value: &str) -> Result<(), ProblemError> {
    let wrong = |expected| ProblemError::Word { expected, found: value.to_owned() };
    let number = || value.parse().map(Some).map_err(|_| wrong("a whole number"));
    let count = || value.parse().map_err(|_| wrong("a whole number"));
    let element = |expected| value.parse().map_err(|_| wrong(expected));
    match setting {
        "b_dtype" => problem.b_dtype = element("a type")?,
        "lda" => problem.lda = Some(leading_dimension::parse(value)?),
        "ldb" => problem.ldb = Some(leading_dimension::parse(value)?),
        "ldc" => problem.ldc = Some(leading_dimension::parse(value)?),
        "stride_a" => problem.stride_a = number()?,
        "stride_b" => problem.stride_b = number()?,
        "stride_c" => problem.stride_c = number()?,
        "b_scale" => problem.b_scale = value.parse().map_err(|_| wrong("const or runtime"))?,
        "alpha" => problem.alpha = value.parse()?,
        "beta" => problem.beta = value.parse()?,
        "b_group" => problem.b_group = (value != "none").then(count).transpose()?,
        "scale_dtype" => problem.scale_dtype = element("f32 or f16")?,
        "a_quant" => {
            problem.a_quant = (value != "none").then(|| element("none or i8")).transpose()?
        }
        "b_bits" => problem.b_bits = count()?,
        _ => return Err(UnknownName::new("setting", setting, SETTINGS.split(' ')).into()),
    }
    Ok(())
}

impl FromStr for Size {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        let number = |digits: &str| digits.trim().parse().ok();
        let size = match text.split_once("..") {
            Some((min, max)) => {
                number(min).zip(number(max)).map(|(min, max)| Self::Dynamic { min, max })
            }
            None if text.trim() == "?" => Some(Self::UNKNOWN),
            None => number(text).map(Self::Static),
        };
        size.filter(|size| size.is_valid()).ok_or_else(|| ProblemError::Size(text.to_owned()))
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        unquoted(Json::deserialize(deserializer)?).parse().map_err(de::Error::custom)
    }
}

impl FromStr for Coefficient {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        let wrong = |_| ProblemError::Word { expected: "a number or ?", found: text.to_owned() };
        if text == "?" { Ok(Self::Dynamic) } else { text.parse().map(Self::Static).map_err(wrong) }
    }
}

impl<'de> Deserialize<'de> for Coefficient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        unquoted(Json::deserialize(deserializer)?).parse().map_err(de::Error::custom)
    }
}

impl FromStr for Step {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        let text = text.trim().to_lowercase();
        if text == "relu6" {
            return Ok(Self::Clamp { low: 0.0, high: 6.0 });
        }
        if let Some(bounds) = text.strip_prefix("clamp") {
            return parse_clamp(bounds).ok_or(ProblemError::Clamp(text));
        }
        let step = Self::NAMES.iter().find(|(name, _)| *name == text).map(|&(_, step)| step);
        let known = Self::NAMES.iter().map(|&(name, _)| name).chain(["clamp(LO:HI)"]);
        step.ok_or_else(|| UnknownName::new("epilogue step", &text, known).into())
    }
}

/// Reads `(LO:HI)`.
fn parse_clamp(bounds: &str) -> Option<Step> {
    let (low, high) = bounds.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(':')?;
    let bound = |text: &str| text.trim().parse::<f64>().ok();
    Some(Step::Clamp { low: bound(low)?, high: bound(high)? }).filter(Step::is_valid)
}

impl FromStr for Epilogue {
    type Err = ProblemError;

    fn from_str(text: &str) -> Result<Self, ProblemError> {
        if text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none") {
            return Ok(Self::default());
        }
        // A plus inside parentheses is the sign of a bound or of its exponent.
        let mut in_bounds = false;
        let steps = text.split(|c: char| {
            in_bounds = c == '(' || (in_bounds && c != ')');
            c == '+' && !in_bounds
        });
        steps.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<String> for Epilogue {
    type Error = ProblemError;

    fn try_from(text: String) -> Result<Self, ProblemError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_reads_back() {
        for text in [
            "1..9x2x3 f64 accumulate",
            "2x3x4 f64 lda=? ldb=9 ldc=? alpha=-0.1 beta=? relu",
            "2x3x4 f32 b_dtype=u4 trans_b const_b b_group=32 b_zero scale_dtype=f16 a_quant=i8 silu+mul",
            "2x3x4 u8 b_dtype=i8 b_bits=7",
            "2x3x4x5 u8 b_dtype=i8 trans_a trans_b lda=7 ldb=8 ldc=9 bias+requant",
            "2x3x4x5 f32 b_dtype=bf16 stride_a=99 stride_b=0 stride_c=50 const_b b_scale=const \
             clamp(-1e30:6)+gelu",
        ] {
            let problem: Problem = text.parse().unwrap();
            assert_eq!(problem.to_string(), text);
            assert_eq!(serde_json::from_value(serde_json::json!(problem)).ok(), Some(problem));
        }
    }

    #[test]
    fn a_misspelt_word_gets_a_suggestion() {
        for (word, meant) in [("f33", "f32?"), ("cnst_b", "const_b?"), ("rleu", "relu?")] {
            let error = format!("2x2x2 {word}").parse::<Problem>().unwrap_err();
            assert!(error.to_string().ends_with(meant), "{error}");
        }
    }

    #[test]
    fn an_epilogue_reads_back() {
        let epilogue: Epilogue = "Bias + clamp(-1e+1:+6)+add_t".parse().unwrap();
        assert_eq!(epilogue.to_string(), "bias+clamp(-10:6)+add_t");
        assert_eq!(epilogue.to_string().parse(), Ok(epilogue));
    }

    #[test]
    fn bad_steps_are_refused() {
        for text in ["clamp(2:1)", "clamp(nan:1)", "clamp", "bias+", "tanh"] {
            assert!(text.parse::<Epilogue>().is_err(), "{text}");
        }
    }

    #[test]
    fn nothing_is_ignored() {
        for text in ["", "2x2", "2x2x2 f33", "2x2x2 lda=1", "2x2x2 ldx=4", "2x2x2 bias relu"] {
            assert!(text.parse::<Problem>().is_err(), "{text}");
        }
    }
}
