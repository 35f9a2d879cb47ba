//! Reads the two formats of recordings: Kernel Tuner's cache, and T4 results.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read},
};

use flate2::bufread::MultiGzDecoder;
use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value as Json, error::Category};

use crate::{
    memory::{self, Shortage},
    search::Outcome,
};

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
    #[error("config {entry} of the recording has no value for the knob {knob:?}")]
    MissingKnob { entry: usize, knob: String },
    #[error("the recording has no valid config with a time")]
    NoValidConfig,
}

/// One recorded config.
pub(super) struct Entry {
    pub config: BTreeMap<String, Json>,
    pub outcome: Outcome,
}

/// The keys of both formats.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Document {
    tune_params: Option<BTreeMap<String, IgnoredAny>>,
    cache: Option<IndexMap<String, BTreeMap<String, Json>>>,
    results: Option<Vec<T4Result>>,
}

#[derive(Deserialize)]
struct T4Result {
    configuration: BTreeMap<String, Json>,
    invalidity: String,
    #[serde(default)]
    measurements: Vec<T4Measurement>,
}

#[derive(Deserialize)]
struct T4Measurement {
    name: String,
    value: Json,
}

pub(super) fn read(file: impl Read) -> Result<Vec<Entry>, RecordingError> {
    let bytes = decompress(file, SIZE_LIMIT_MIB << 20)?;
    memory::check(bytes.iter().map(parsed_bytes).sum())?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let document = serde_json::from_str(&text).map_err(|error| match error.classify() {
        Category::Eof if text.trim().is_empty() => RecordingError::Empty,
        Category::Eof => RecordingError::Truncated,
        _ => RecordingError::Format(error.to_string()),
    })?;
    match document {
        Document { tune_params: Some(knobs), cache: Some(cache), .. } => {
            cache.into_values().zip(1..).map(|(it, entry)| cache_entry(it, entry, &knobs)).collect()
        }
        Document { results: Some(results), .. } => {
            Ok(results.into_iter().filter_map(t4_entry).collect())
        }
        _ => Err(RecordingError::Format("expected tune_params and cache, or results".to_owned())),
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

/// Beside its knobs, an entry has its time and other measurements.
fn cache_entry(
    mut fields: BTreeMap<String, Json>,
    entry: usize,
    knobs: &BTreeMap<String, IgnoredAny>,
) -> Result<Entry, RecordingError> {
    let outcome = outcome(fields.get("time"));
    let value = |knob: &String| {
        fields
            .remove_entry(knob)
            .ok_or_else(|| RecordingError::MissingKnob { entry, knob: knob.clone() })
    };
    Ok(Entry { config: knobs.keys().map(value).collect::<Result<_, _>>()?, outcome })
}

/// `None` for a config that breaks the space's constraints, which is illegal, not failed.
fn t4_entry(result: T4Result) -> Option<Entry> {
    let time = result.measurements.iter().find(|measurement| measurement.name == "time");
    let outcome = match result.invalidity.as_str() {
        "constraints" => return None,
        "correct" => outcome(time.map(|time| &time.value)),
        _ => Outcome::Failed,
    };
    Some(Entry { config: result.configuration, outcome })
}

/// A failed config has the name of its failure in place of a time.
fn outcome(time: Option<&Json>) -> Outcome {
    time.and_then(number).map_or(Outcome::Failed, Outcome::Cost)
}

/// A number, whether it is in quotes or not.
pub(super) fn number(value: &Json) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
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
