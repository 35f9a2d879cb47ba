//! Reads a recording's file, and tells its format: Kernel Tuner's cache, or T4 results.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read},
};

use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    entries::{Cache, Entry, Knobs, MissingKnob, T4Result, cache_entries, members},
    repair,
};
use crate::memory::{self, Shortage};

/// The most that a recording may unpack to, in MiB.
const SIZE_LIMIT_MIB: u64 = 500;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Why a file cannot be replayed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RecordingError {
    #[error("cannot read the recording: {0}")]
    Read(io::Error),
    #[error("the recording is empty")]
    Empty,
    #[error("the recording is truncated")]
    Truncated,
    #[error("the recording unpacks to more than the limit of {SIZE_LIMIT_MIB} MiB")]
    TooLarge,
    #[error("the recording is too large for memory: {0}")]
    Memory(#[from] Shortage),
    #[error("neither a Kernel Tuner cache nor T4 results: {0}")]
    Format(String),
    #[error(transparent)]
    MissingKnob(#[from] MissingKnob),
    #[error("the recording has no valid config with a time")]
    NoValidConfig,
    #[error("the recording has no valid config with a time; its objective is {0}")]
    OtherObjective(String),
}

/// What a user should know about a recording that can be replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// A cache was not closed, and has this many whole entries.
    Unfinished(usize),
    /// It was tuned for this, as JSON, and not for time alone.
    OtherObjective(String),
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfinished(count) => write!(
                f,
                "the cache was not closed, so it may lack configs; its {count} whole entries count"
            ),
            Self::OtherObjective(name) => write!(f, "its objective is {name}, but time is scored"),
        }
    }
}

/// The keys of both formats.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Document {
    tune_params: Option<Knobs>,
    tune_params_keys: Option<Vec<String>>,
    /// A name, or a list of them.
    #[serde(default)]
    objective: Json,
    cache: Option<Cache>,
    results: Option<Vec<T4Result>>,
}

/// The legal configs, of which at least one has a time.
pub(super) fn read(file: impl Read) -> Result<(Vec<Entry>, Vec<Caveat>), RecordingError> {
    let bytes = decompress(file, SIZE_LIMIT_MIB << 20)?;
    memory::check(bytes.iter().map(parsed_bytes).sum())?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let (document, unfinished) = parse(&repair::quote_non_finite(&text))?;
    let objective = document.other_objective();
    let entries = document.entries()?;
    if entries.iter().all(|entry| entry.outcome.cost().is_none()) {
        return Err(objective.map_or(RecordingError::NoValidConfig, RecordingError::OtherObjective));
    }
    Ok((entries, unfinished.into_iter().chain(objective.map(Caveat::OtherObjective)).collect()))
}

fn parse(text: &str) -> Result<(Document, Option<Caveat>), RecordingError> {
    match serde_json::from_str(text) {
        Ok(document) => Ok((document, None)),
        Err(error) if !error.is_eof() => Err(RecordingError::Format(error.to_string())),
        Err(_) if text.trim().is_empty() => Err(RecordingError::Empty),
        Err(_) => parse_open_cache(text).ok_or(RecordingError::Truncated),
    }
}

/// Kernel Tuner writes the knobs before the first entry, so a file without them was cut otherwise.
fn parse_open_cache(text: &str) -> Option<(Document, Option<Caveat>)> {
    let document: Document = serde_json::from_str(&repair::close_cache(text)?).ok()?;
    let caveat = Caveat::Unfinished(document.cache.as_ref()?.len());
    document.knobs().map(|_| (document, Some(caveat)))
}

impl Document {
    fn knobs(&self) -> Option<Vec<String>> {
        let with_values = || Some(self.tune_params.as_ref()?.keys().cloned().collect());
        self.tune_params_keys.clone().or_else(with_values)
    }

    fn entries(self) -> Result<Vec<Entry>, RecordingError> {
        match (self.knobs(), self.cache, self.results) {
            (Some(knobs), Some(cache), _) => Ok(cache_entries(cache, &knobs)?),
            (.., Some(results)) => Ok(results.into_iter().filter_map(T4Result::entry).collect()),
            _ => Err(RecordingError::Format("expected tune_params and cache, or results".into())),
        }
    }

    fn other_objective(&self) -> Option<String> {
        let first = self.results.as_ref().and_then(|results| results.first());
        let names = members(first.map_or(&self.objective, |result| &result.objectives));
        let is_other = names.iter().any(|name| name.as_str().is_some_and(|name| name != "time"));
        is_other.then(|| Vec::from_iter(names.iter().map(Json::to_string)).join(" and "))
    }
}

/// A rough upper bound on the memory that one byte of JSON takes once parsed, including the map,
/// list or value that it starts.
fn parsed_bytes(byte: &u8) -> u64 {
    match byte {
        b'{' => 800,
        b'[' | b':' => 128,
        b',' => 64,
        _ => 3,
    }
}

fn decompress(file: impl Read, limit: u64) -> Result<Vec<u8>, RecordingError> {
    let mut file = BufReader::new(file);
    let mut bytes = Vec::new();
    let read = if file.fill_buf().map_err(RecordingError::Read)?.starts_with(&GZIP_MAGIC) {
        MultiGzDecoder::new(file).take(limit + 1).read_to_end(&mut bytes)
    } else {
        file.take(limit + 1).read_to_end(&mut bytes)
    };
    match read {
        Ok(size) if size as u64 > limit => Err(RecordingError::TooLarge),
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(RecordingError::Truncated)
        }
        Err(error) => Err(RecordingError::Read(error)),
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, read::GzEncoder};

    use super::*;

    #[test]
    fn the_limit_is_on_the_unpacked_size() {
        let gzipped = |size| GzEncoder::new(io::repeat(b' ').take(size), Compression::fast());
        assert_eq!(decompress(gzipped(5000), 5000).unwrap().len(), 5000);
        assert!(matches!(decompress(gzipped(5001), 5000), Err(RecordingError::TooLarge)));
        assert!(matches!(decompress(io::repeat(b' '), 5000), Err(RecordingError::TooLarge)));
    }
}
