//! Space files, which narrow or replace the values that are derived for each knob.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    ops::Range,
    path::Path,
};

use serde::Deserialize;
use tilewright_kernels::{ConfigError, Knob, KnobKind, UnknownName, Value};
use toml::{Spanned, Value as Toml};

use super::choice::{Narrowing, Setting, VALUE_LIMIT};

const FORMAT_VERSION: u32 = 1;
const LIMIT_KIB: u64 = 256;

const BUILT_IN: [(&str, &str); 3] = [
    ("quick", include_str!("../../presets/quick.toml")),
    ("default", include_str!("../../presets/default.toml")),
    ("wide", include_str!("../../presets/wide.toml")),
];

/// What a space file says. The default one keeps every derived value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preset {
    pub(super) narrowed: BTreeMap<Knob, Narrowing>,
    /// No list is empty. A replacement overrules a narrowing.
    pub(super) replaced: BTreeMap<Knob, Vec<Value>>,
}

/// Why a space file cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum PresetError {
    #[error("{0} (there is no file of that name either)")]
    Unknown(UnknownName),
    #[error("{file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("{file}: a space file has at most {LIMIT_KIB} KiB")]
    TooLarge { file: String },
    #[error("{file}, line {line}: {cause}")]
    Content { file: String, line: usize, cause: String },
}

/// What is wrong on a line of a space file.
#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error("{}", .0.message())]
    Toml(#[from] Box<toml::de::Error>),
    #[error("this release reads space files of version {FORMAT_VERSION}, not {0}")]
    Version(u32),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0} is named twice")]
    Repeated(Knob),
    #[error("{0} has no values, so the space is empty")]
    NoValues(Knob),
    #[error("{0} has more than {VALUE_LIMIT} values")]
    TooManyValues(Knob),
    #[error("{0} takes a value or a flat list of values")]
    NotAValue(Knob),
    #[error("min, max and near are for numbers; narrow {0} with only")]
    NotOrdered(Knob),
    #[error("the min of {0} is above its max")]
    EmptyRange(Knob),
}

/// Read first, since the rest of a file of another version may mean something else.
#[derive(Deserialize)]
struct Versioned {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    knobs: BTreeMap<Spanned<String>, Toml>,
}

/// A [`Narrowing`] as the file spells it, before validation.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawNarrowing {
    only: Option<Toml>,
    min: Option<u32>,
    max: Option<u32>,
    near: Option<usize>,
}

impl Preset {
    /// The names of the built-in presets.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The file of a built-in preset.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
    }

    pub(super) fn sets_parts(&self) -> bool {
        self.replaced.keys().any(|knob| knob.is_parts())
    }

    /// The built-in preset of this name, or else the file.
    pub fn load(source: &Path) -> Result<Self, PresetError> {
        let file = source.display().to_string();
        if let Some(text) = Self::built_in_text(&file) {
            return Self::parse(&file, text);
        }
        let mut bytes = Vec::new();
        let limit = LIMIT_KIB << 10;
        match File::open(source).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
            Ok(size) if size as u64 > limit => Err(PresetError::TooLarge { file }),
            Ok(_) => Self::parse(&file, &encoding_rs::UTF_8.decode(&bytes).0),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && !file.contains(['.', '/']) => {
                Err(PresetError::Unknown(UnknownName::new("space", &file, Self::names())))
            }
            Err(cause) => Err(PresetError::Read { file, cause }),
        }
    }

    /// Reads the text of a space file. `file` is its name in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, PresetError> {
        let at = |span: Range<usize>, cause: Mistake| {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            PresetError::Content { file: file.to_owned(), line, cause: cause.to_string() }
        };
        let syntax =
            |error: toml::de::Error| at(error.span().unwrap_or_default(), Box::new(error).into());
        let Versioned { version } = toml::from_str(text).map_err(syntax)?;
        if *version.get_ref() != FORMAT_VERSION {
            return Err(at(version.span(), Mistake::Version(*version.get_ref())));
        }
        let mut preset = Self::default();
        for (name, rule) in toml::from_str::<Document>(text).map_err(syntax)?.knobs {
            preset.add(name.get_ref(), rule).map_err(|cause| at(name.span(), cause))?;
        }
        Ok(preset)
    }

    /// This preset with `--set` applied. Settings for the same knob add up.
    pub fn with(mut self, settings: &[Setting]) -> Self {
        self.replaced.retain(|knob, _| settings.iter().all(|setting| setting.knob != *knob));
        for Setting { knob, values } in settings {
            self.replaced.entry(*knob).or_default().extend(values);
        }
        self
    }

    /// Each value that replaces derived ones, as a setting of its own.
    pub fn chosen_values(&self) -> impl Iterator<Item = Setting> {
        self.replaced.iter().flat_map(|(&knob, values)| {
            values.iter().map(move |&value| Setting { knob, values: vec![value] })
        })
    }

    fn add(&mut self, name: &str, rule: Toml) -> Result<(), Mistake> {
        let knob: Knob = name.parse()?;
        if self.narrowed.contains_key(&knob) || self.replaced.contains_key(&knob) {
            return Err(Mistake::Repeated(knob));
        }
        if rule.is_table() {
            self.narrowed.insert(knob, narrowing(knob, rule.try_into().map_err(Box::new)?)?);
            return Ok(());
        }
        let values = Some(values(knob, rule)?).filter(|values| !values.is_empty());
        self.replaced.insert(knob, values.ok_or(Mistake::NoValues(knob))?);
        Ok(())
    }
}

fn narrowing(knob: Knob, raw: RawNarrowing) -> Result<Narrowing, Mistake> {
    let RawNarrowing { only, min, max, near } = raw;
    if knob.kind() != KnobKind::Number && (min.or(max).is_some() || near.is_some()) {
        return Err(Mistake::NotOrdered(knob));
    } else if min.zip(max).is_some_and(|(min, max)| min > max) {
        return Err(Mistake::EmptyRange(knob));
    }
    Ok(Narrowing { only: only.map(|only| values(knob, only)).transpose()?, min, max, near })
}

fn values(knob: Knob, one_or_list: Toml) -> Result<Vec<Value>, Mistake> {
    let value = |toml| match toml {
        Toml::String(text) => Ok(knob.parse(&text)?),
        Toml::Integer(number) => Ok(knob.parse(&number.to_string())?),
        Toml::Float(number) => Ok(knob.parse(&number.to_string())?),
        Toml::Boolean(flag) => Ok(knob.parse(&flag.to_string())?),
        _ => Err(Mistake::NotAValue(knob)),
    };
    match one_or_list {
        Toml::Array(list) if list.len() > VALUE_LIMIT => Err(Mistake::TooManyValues(knob)),
        Toml::Array(list) => list.into_iter().map(value).collect(),
        one => Ok(vec![value(one)?]),
    }
}
