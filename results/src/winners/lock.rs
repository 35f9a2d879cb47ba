//! Lock files: winners as sorted JSON Lines, so that a diff shows one line for each that changed.
//!
//! The first line gives the format. Then come the machines, and then the winners, which refer to
//! them by name. Fields that this version does not know are ignored.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::File,
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value as Json;
use tilewright_kernels::{Isa, Problem, Size};
use tilewright_spaces::workload::parse_summary;

use super::{Best, Store, Winners};
use crate::{CacheMode, Machine, export::replace_file};

const FORMAT: u64 = 1;

const LIMIT_MIB: u64 = 64;

const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// A fault, and where it is.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {fault}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
pub struct LockError {
    /// The lock file.
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub fault: LockFault,
}

/// Why a lock file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum LockFault {
    #[error("no such lock file")]
    Missing,
    #[error("a lock file may have at most {LIMIT_MIB} MiB")]
    TooLong,
    #[error("this is not a lock file, which starts with {{\"tilewright_lock\":{FORMAT}}}")]
    NotALock,
    #[error("the lock file has format {0}, and this version of Tilewright reads {FORMAT}")]
    Format(u64),
    #[error("a merge conflict; keep either side, or both without repeats, and run lock again")]
    Conflict,
    #[error("the same {0} is on line {1}; remove one of the two")]
    Repeated(&'static str, usize),
    #[error("no line above describes the machine {0:?}")]
    UnknownMachine(String),
    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Serialize, Deserialize)]
struct FormatLine {
    tilewright_lock: u64,
}

#[derive(Serialize, Deserialize)]
struct MachineLine {
    machine: String,
    #[serde(flatten)]
    definition: Machine,
}

#[derive(Serialize, Deserialize)]
struct WinnerLine {
    problem: String,
    machine: String,
    isa: Isa,
    threads: u32,
    cache: String,
    config: BTreeMap<String, Json>,
    code_hash: String,
    seconds: f64,
}

type LockKey = (Problem, usize, Isa, u32, CacheMode);

impl Best {
    fn key(&self) -> LockKey {
        (self.problem.clone(), self.machine, self.isa, self.threads, self.cache)
    }
}

pub(super) fn read(path: &Path) -> Result<Winners, LockError> {
    let at = |line, fault| LockError { path: path.to_owned(), line, fault };
    let text = text_of(path).map_err(|fault| at(None, fault))?;
    let lines = text.split('\n').map(str::trim).zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let is_mark = |line: &str| CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark));
    if let Some((_, number)) = lines.clone().find(|(line, _)| is_mark(line)) {
        return Err(at(Some(number), LockFault::Conflict));
    }
    let (first, number) = lines.next().ok_or_else(|| at(None, LockFault::NotALock))?;
    match serde_json::from_str(first) {
        Ok(FormatLine { tilewright_lock: FORMAT }) => {}
        Ok(other) => return Err(at(Some(number), LockFault::Format(other.tilewright_lock))),
        Err(_) => return Err(at(Some(number), LockFault::NotALock)),
    }
    let mut reader = Reader::default();
    for (line, number) in lines {
        reader.add(line, number).map_err(|fault| at(Some(number), fault))?;
    }
    Ok(Winners { store: Store::Lock(path.to_owned()), ..reader.winners })
}

fn text_of(path: &Path) -> Result<String, LockFault> {
    let file = File::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => LockFault::Missing,
        _ => error.into(),
    })?;
    let mut bytes = Vec::new();
    if file.take((LIMIT_MIB << 20) + 1).read_to_end(&mut bytes)? as u64 > LIMIT_MIB << 20 {
        return Err(LockFault::TooLong);
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Default)]
struct Reader {
    winners: Winners,
    /// The index and the line of each machine, by the name that the file gives it.
    machines: HashMap<String, (usize, usize)>,
    lines: HashMap<LockKey, usize>,
}

impl Reader {
    fn add(&mut self, line: &str, number: usize) -> Result<(), LockFault> {
        if parse::<Json>(line)?.get("model").is_some() {
            let MachineLine { machine, definition } = parse(line)?;
            let index = self.winners.intern(&definition);
            let earlier = self.machines.insert(machine, (index, number));
            return earlier.map_or(Ok(()), |(_, line)| Err(LockFault::Repeated("machine", line)));
        }
        let best = self.best(parse(line)?)?;
        if let Some(earlier) = self.lines.insert(best.key(), number) {
            return Err(LockFault::Repeated("problem and target", earlier));
        }
        self.winners.entries.push(best);
        Ok(())
    }

    fn best(&self, line: WinnerLine) -> Result<Best, LockFault> {
        let wrong = |field, expected| LockFault::Malformed(format!("{field}: {expected}"));
        let Some(&(machine, _)) = self.machines.get(&line.machine) else {
            return Err(LockFault::UnknownMachine(line.machine));
        };
        let code_hash = u64::from_str_radix(&line.code_hash, 16);
        Ok(Best {
            problem: parse_summary(&line.problem).map_err(|c| wrong("problem", c.to_string()))?,
            machine,
            isa: line.isa,
            threads: line.threads,
            cache: line.cache.parse().map_err(|_| wrong("cache", "expected hot or cold".into()))?,
            config: Json::from_iter(line.config).to_string(),
            code_hash: code_hash.map_err(|cause| wrong("code_hash", cause.to_string()))?,
            seconds: line.seconds,
        })
    }
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, LockFault> {
    // The parser sees one line, so its own count of lines would mislead.
    let describe =
        |error: serde_json::Error| error.to_string().replace(" line 1 column", " column");
    serde_json::from_str(line).map_err(|error| LockFault::Malformed(describe(error)))
}

impl Winners {
    /// Writes every machine's winners for these problems to a lock file, and gives their number.
    /// The file keeps its other entries. If it does not parse, it stays as it is.
    pub fn write_lock(&self, path: &Path, problems: &[Problem]) -> Result<usize, LockError> {
        let mut lock = match read(path) {
            Err(LockError { fault: LockFault::Missing, .. }) => Self::default(),
            // As `touch` or `mktemp` leaves it.
            Err(_) if path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) => {
                Self::default()
            }
            other => other?,
        };
        let mut entries: HashMap<LockKey, Best> =
            lock.entries.drain(..).map(|best| (best.key(), best)).collect();
        let (wanted, mut count) = (HashSet::<&Problem>::from_iter(problems), 0);
        for best in self.entries.iter().filter(|best| wanted.contains(&best.problem)) {
            let mut best =
                Best { machine: lock.intern(&self.machines[best.machine]), ..best.clone() };
            // Timing the same code again is no change worth a diff.
            if let Some(old) = entries.get(&best.key()).filter(|e| e.code_hash == best.code_hash) {
                best.seconds = old.seconds;
            }
            entries.insert(best.key(), best);
            count += 1;
        }
        lock.entries = entries.into_values().collect();
        let written = lock.to_text().and_then(|text| replace_file(path, text.as_bytes()));
        written.map_err(|error| LockError {
            path: path.into(),
            line: None,
            fault: error.into(),
        })?;
        Ok(count)
    }

    /// Whether any machine has a winner for the problem.
    pub fn has(&self, problem: &Problem) -> bool {
        self.entries.iter().any(|best| best.problem == *problem)
    }

    fn intern(&mut self, machine: &Machine) -> usize {
        self.machines.iter().position(|known| known == machine).unwrap_or_else(|| {
            self.machines.push(machine.clone());
            self.machines.len() - 1
        })
    }

    /// The place of a winner in a lock file.
    pub(super) fn rank(&self, best: &Best) -> ([Size; 4], String, String, Isa, u32, &'static str) {
        let Best { problem, machine, isa, threads, cache, .. } = best;
        let machine = self.machines[*machine].name();
        (problem.dimensions(), problem.to_string(), machine, *isa, *threads, cache.into())
    }

    fn to_text(&self) -> io::Result<String> {
        let mut lines = vec![serde_json::to_string(&FormatLine { tilewright_lock: FORMAT })?];
        let used: HashSet<usize> = self.entries.iter().map(|best| best.machine).collect();
        let machines = used.into_iter().map(|index| &self.machines[index]);
        for (machine, definition) in BTreeMap::from_iter(machines.map(|m| (m.name(), m.clone()))) {
            lines.push(serde_json::to_string(&MachineLine { machine, definition })?);
        }
        let mut entries: Vec<&Best> = self.entries.iter().collect();
        entries.sort_by_cached_key(|best| self.rank(best));
        for best in entries {
            lines.push(serde_json::to_string(&WinnerLine {
                problem: best.problem.to_string(),
                machine: self.machines[best.machine].name(),
                isa: best.isa,
                threads: best.threads,
                cache: best.cache.to_string(),
                config: serde_json::from_str(&best.config)?,
                code_hash: format!("{:016x}", best.code_hash),
                seconds: best.seconds,
            })?);
        }
        Ok(lines.join("\n") + "\n")
    }
}
