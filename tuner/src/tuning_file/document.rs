//! A tuning file as TOML: its keys and their types, each with its line.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde::{Deserialize, de::DeserializeOwned};
use toml::{Spanned, Value as Toml};

use super::error::Mistake;

const FORMAT_VERSION: u32 = 1;

/// Parsing can take 300 times as much memory.
const LIMIT_MIB: u64 = 2;

pub(super) type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    #[serde(rename = "version")]
    _version: u32,
    pub name: Option<Spanned<String>>,
    #[serde(default)]
    pub sources: Vec<Spanned<String>>,
    #[serde(default)]
    pub constraints: Vec<Spanned<String>>,
    pub commands: Option<Commands>,
    pub knobs: Option<Spanned<Table<Toml>>>,
    #[serde(default)]
    pub default: Table<Toml>,
    #[serde(default)]
    pub problems: Table<Table<Toml>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Commands {
    pub build: Option<Spanned<Vec<Spanned<String>>>>,
    pub run: Spanned<Vec<Spanned<String>>>,
    pub timeout: Option<Spanned<Toml>>,
}

/// Read first, since the rest of a file of another version may mean something else.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

/// The offset at which each line of a text starts.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    fn new(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// Counted from 1.
    pub fn of<T>(&self, item: &Spanned<T>) -> usize {
        self.at(item.span().start)
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }

    /// A table's entries in the order of the file, each with its line.
    pub fn in_order<T>(&self, table: Table<T>) -> Vec<(usize, String, T)> {
        let mut entries = Vec::from_iter(table);
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().map(|(key, value)| (self.of(&key), key.into_inner(), value)).collect()
    }
}

/// Whether a path is meant as a tuning file: it ends in `.toml`, or has a `[commands]` table.
/// Only a regular file is looked into, since a pipe can be read only once.
pub fn is_tuning_file(path: &Path) -> bool {
    let is_table = |line: &str| line.split('#').next().is_some_and(|it| it.trim() == "[commands]");
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        || path.is_file() && start_of(path).is_ok_and(|(text, _)| text.lines().any(is_table))
}

/// The text up to the limit, and whether that is all of it.
fn start_of(path: &Path) -> io::Result<(String, bool)> {
    let (mut bytes, limit) = (Vec::new(), LIMIT_MIB << 20);
    let size = File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((encoding_rs::UTF_8.decode(&bytes).0.into_owned(), size as u64 <= limit))
}

impl Document {
    pub fn read(path: &Path) -> Result<(Self, Lines), Mistake> {
        let (text, is_whole) = start_of(path).map_err(Mistake::general)?;
        if !is_whole {
            return Err(Mistake::general(format!("a tuning file has at most {LIMIT_MIB} MiB")));
        }
        let lines = Lines::new(&text);
        let version = parse::<Versioned>(&text, &lines)?.version;
        if let Some(other) = version.filter(|version| *version.get_ref() != FORMAT_VERSION) {
            let cause = format!("this release reads version {FORMAT_VERSION}, not {other}");
            return Err(Mistake::at(lines.of(&other), cause));
        }
        Ok((parse(&text, &lines)?, lines))
    }
}

/// Errors speak of TOML's keys and lists, not of Rust's fields and sequences.
fn parse<T: DeserializeOwned>(text: &str, lines: &Lines) -> Result<T, Mistake> {
    toml::from_str(text).map_err(|error| {
        let cause = error.message().replace(" field `", " key `").replace("a sequence", "a list");
        let cause = cause.replace("u32", "an integer");
        Mistake::at(lines.at(error.span().unwrap_or_default().start), cause)
    })
}
