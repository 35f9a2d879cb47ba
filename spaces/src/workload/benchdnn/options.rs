//! The options that describe benchdnn's problems.
//!
//! An option holds until it is given again, or until `--reset`. Its value is a list, and each
//! problem is run with every combination of the lists' members.

use std::collections::BTreeMap;

use crate::workload::{
    Cause,
    error::excerpt,
    findings::{Skip, Translation},
    onednn::{Attributes, Memory, Primitive, Shape},
};

/// Those that are read, with `-` for `_`.
const READ: &str = "dt stag wtag dtag strides bia-dt bia-mask dir mb attr-scales attr-oscale \
                    attr-zero-points attr-post-ops attr-dropout attr-rounding-mode";

/// A problem with one of these is skipped.
const UNSUPPORTED: &str = "attr encoding grouped ld-src ld-wei ld-dst";

/// The longest member of a list, problem or driver. Each is handled once for every combination of
/// a problem and its options, so this bounds the time.
const VALUE_LIMIT: usize = 1024;

pub(super) fn check_length(value: &str) -> Result<(), Cause> {
    if value.len() > VALUE_LIMIT {
        return Err(Cause::Value { expected: "a value of at most 1 KiB", found: excerpt(value) });
    }
    Ok(())
}

#[derive(Default)]
pub(super) struct Options(BTreeMap<&'static str, Vec<String>>);

/// A member of each list.
pub(super) struct Combination<'a>(BTreeMap<&'static str, &'a str>);

impl Options {
    /// Says whether it is one that is read.
    pub fn set(&mut self, name: &str, list: &str) -> Result<bool, Cause> {
        let name = if name == "cfg" { "dt".to_owned() } else { name.replace('_', "-") };
        let mut all = READ.split(' ').chain(UNSUPPORTED.split(' '));
        let Some(known) = all.find(|&known| known == name) else { return Ok(false) };
        let values = Vec::from_iter(list.split(',').map(|it| it.trim_matches('"').to_owned()));
        values.iter().try_for_each(|value| check_length(value))?;
        self.0.insert(known, values);
        Ok(true)
    }

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).fold(1, usize::saturating_mul)
    }

    pub fn combinations(&self) -> impl Iterator<Item = Combination<'_>> {
        (0..self.count()).map(|mut number| {
            let members = self.0.iter().rev().map(|(&name, list)| {
                let member = &list[number % list.len()];
                number /= list.len();
                (name, member.as_str())
            });
            Combination(members.filter(|(_, member)| !member.is_empty()).collect())
        })
    }
}

impl<'a> Combination<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).copied()
    }

    /// What replaces the batch of a convolution or an inner product.
    pub fn batch(&self) -> Option<&str> {
        self.get("mb").filter(|&batch| batch != "0")
    }

    pub fn check(&self) -> Result<(), Skip> {
        let untunable = UNSUPPORTED.split(' ').find(|it| self.get(it).is_some());
        match (untunable, self.get("dir").filter(|it| !it.to_uppercase().starts_with("FWD"))) {
            (Some(name), _) => Err(Skip(format!("a problem with the option --{name}"))),
            (_, Some(direction)) => Err(Skip(format!("a problem of the direction {direction}"))),
            _ => Ok(()),
        }
    }

    pub fn translate(&self, shape: &Shape) -> Result<Translation, Skip> {
        let types = self.get("dt").unwrap_or("f32");
        let types =
            split_types(types).ok_or_else(|| Skip(format!("a problem of the types {types}")))?;
        let mut strides = self.get("strides").unwrap_or_default().split(':');
        let memories = [0, 1, 2].map(|at| Memory {
            dtype: types[at],
            tag: self.get(["stag", "wtag", "dtag"][at]).unwrap_or(Memory::ANY),
            strides: strides.next().unwrap_or_default(),
            mask: None,
        });
        let mut attributes = Attributes::default();
        let given = self.0.iter().filter(|(name, _)| name.starts_with("attr-"));
        given.for_each(|(name, value)| attributes.add(name, value));
        let (bias, is_inference) = (self.bias(shape), self.has_direction("FWD_I"));
        Primitive { shape, memories, bias, attributes, is_inference }.translate()
    }

    /// benchdnn's default direction has a bias too, but a file of shapes does not mean to say so.
    fn bias(&self, shape: &Shape) -> Option<Memory<'a>> {
        let dtype = self.get("bia-dt").filter(|&dtype| dtype != "undef");
        let dtype = dtype.or(self.has_direction("FWD_B").then_some("f32"))?;
        let mask = self.get("bia-mask").and_then(|mask| mask.parse().ok()).unwrap_or(2);
        let mask = matches!(shape, Shape::Matmul(_)).then_some(mask);
        Some(Memory { dtype, tag: Memory::ANY, strides: "", mask })
    }

    fn has_direction(&self, direction: &str) -> bool {
        self.get("dir").is_some_and(|it| it.eq_ignore_ascii_case(direction))
    }
}

/// Those of the source, the weights and the destination, from `f32`, `u8:s8:f32` or the older
/// `u8s8f32`.
fn split_types(text: &str) -> Option<[&str; 3]> {
    let mut types = Vec::from_iter(text.trim_end_matches("_wino").split(':'));
    if let [mut rest] = types[..] {
        types.clear();
        while let Some(first) =
            ["f32", "f16", "bf16", "u8", "s8"].iter().find(|it| rest.starts_with(**it))
        {
            types.push(first);
            rest = &rest[first.len()..];
        }
        types.extend(Some(rest).filter(|rest| !rest.is_empty()));
    }
    if let [all] = types[..] { Some([all; 3]) } else { types.try_into().ok() }
}
