//! Reads a problem back from the way it prints: `128x768x768 f32 const_b bias+relu`.

use tilewright_kernels::{Problem, UnknownName};

use super::{Cause, shape};

const SETTINGS: [&str; 8] =
    ["b_dtype", "lda", "ldb", "ldc", "stride_a", "stride_b", "stride_c", "b_scale"];

/// The problem that prints as this text. After the shape, any word may be left out.
pub fn parse_summary(text: &str) -> Result<Problem, Cause> {
    let mut words = text.split_whitespace().peekable();
    let mut problem = shape::sizes(words.next().unwrap_or_default())?;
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
            None if word == "accumulate" => problem.accumulate = true,
            None if problem.epilogue.0.is_empty() => problem.epilogue = word.parse()?,
            None => return Err(Cause::Value { expected: "one epilogue", found: word.into() }),
        }
    }
    Ok(problem.normalized()?)
}

fn set(problem: &mut Problem, setting: &str, value: &str) -> Result<(), Cause> {
    let wrong = |expected| Cause::Value { expected, found: value.to_owned() };
    let number = || value.parse().map(Some).map_err(|_| wrong("a whole number"));
    match setting {
        "b_dtype" => problem.b_dtype = value.parse().map_err(|_| wrong("a type"))?,
        "lda" => problem.lda = number()?,
        "ldb" => problem.ldb = number()?,
        "ldc" => problem.ldc = number()?,
        "stride_a" => problem.stride_a = number()?,
        "stride_b" => problem.stride_b = number()?,
        "stride_c" => problem.stride_c = number()?,
        "b_scale" => problem.b_scale = value.parse().map_err(|_| wrong("const or runtime"))?,
        _ => return Err(UnknownName::new("setting", setting, SETTINGS).into()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_reads_back() {
        for text in [
            "1..9x2x3 f64 accumulate",
            "2x3x4x5 u8 b_dtype=i8 trans_a trans_b lda=7 ldb=8 ldc=9 bias+requant",
            "2x3x4x5 f32 b_dtype=bf16 stride_a=99 stride_b=0 stride_c=50 const_b b_scale=const \
             clamp(-1e30:6)+gelu",
        ] {
            assert_eq!(parse_summary(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn nothing_is_ignored() {
        for text in ["", "2x2", "2x2x2 f33", "2x2x2 lda=1", "2x2x2 ldx=4", "2x2x2 bias relu"] {
            assert!(parse_summary(text).is_err(), "{text}");
        }
    }
}
