//! Reads a lock file, and names the line of any fault.

use std::{
    collections::HashMap,
    fmt::Display,
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{
    LockFile, LockKey,
    error::{LockError, LockFault},
    lines::{
        FormatLine, LATEST_FORMAT, LIMIT_MIB, LINE_LIMIT, MACHINE_LIMIT, MachineLine, WinnerLine,
    },
};
use crate::{
    product::normalized_text,
    record::{CacheMode, Conditions},
};

const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

impl LockFile {
    pub fn read(path: &Path) -> Result<Self, LockError> {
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
            Ok(FormatLine { tilewright_lock: 1..=LATEST_FORMAT }) => {}
            Ok(other) => return Err(at(Some(number), LockFault::Format(other.tilewright_lock))),
            Err(_) => return Err(at(Some(number), LockFault::NotALock)),
        }
        let mut reader = Reader::default();
        for (line, number) in lines {
            reader.add(line, number).map_err(|fault| at(Some(number), fault))?;
        }
        Ok(reader.file)
    }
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
    file: LockFile,
    /// The index and the line of each machine, by the name that the file gives it.
    machines: HashMap<String, (usize, usize)>,
    lines: HashMap<LockKey, usize>,
}

impl Reader {
    fn add(&mut self, line: &str, number: usize) -> Result<(), LockFault> {
        if line.len() > LINE_LIMIT {
            Err(LockFault::long_line())
        } else if parse::<Json>(line)?.get("model").is_some() {
            self.add_machine(parse(line)?, number)
        } else {
            self.add_winner(parse(line)?, number)
        }
    }

    fn add_machine(&mut self, line: MachineLine, number: usize) -> Result<(), LockFault> {
        if self.machines.len() == MACHINE_LIMIT {
            return Err(LockFault::TooManyMachines);
        }
        let earlier = self.machines.insert(line.machine.clone(), (self.file.intern(line), number));
        earlier.map_or(Ok(()), |(_, line)| Err(LockFault::Repeated("machine", line)))
    }

    fn add_winner(&mut self, line: WinnerLine, number: usize) -> Result<(), LockFault> {
        let Some(&(machine, _)) = self.machines.get(&line.machine) else {
            return Err(LockFault::UnknownMachine(line.machine));
        };
        if line.threads == Some(0) || line.seconds <= 0.0 {
            return Err(wrong("threads and seconds", "expected numbers above 0"));
        } else if !line.config.is_object() {
            return Err(wrong("config", "expected an object of knobs and their values"));
        }
        let (problem, conditions) = problem_and_conditions(&line)?;
        let key = (problem, machine, conditions);
        if let Some(earlier) = self.lines.insert(key.clone(), number) {
            return Err(LockFault::Repeated("problem and target", earlier));
        }
        self.file.winners.insert(key, line);
        Ok(())
    }
}

fn problem_and_conditions(line: &WinnerLine) -> Result<(String, Option<Conditions>), LockFault> {
    match (line.isa.clone(), line.threads, line.cache.clone()) {
        (None, None, None) => Ok((line.problem.clone(), None)),
        (Some(isa), Some(threads), Some(cache)) => {
            cache.parse::<CacheMode>().map_err(|_| wrong("cache", "expected hot or cold"))?;
            let problem = normalized_text(&line.problem).map_err(|it| wrong("problem", it))?;
            Ok((problem, Some(Conditions { isa, threads, cache })))
        }
        _ => Err(wrong("isa, threads and cache", "expected all three, or none")),
    }
}

fn wrong(field: &str, cause: impl Display) -> LockFault {
    LockFault::Malformed(format!("{field}: {cause}"))
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, LockFault> {
    // The parser sees one line, so its own count of lines would mislead.
    let describe =
        |error: serde_json::Error| error.to_string().replace(" line 1 column", " column");
    serde_json::from_str(line).map_err(|error| LockFault::Malformed(describe(error)))
}
