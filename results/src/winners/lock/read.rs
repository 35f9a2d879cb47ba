//! Reads a lock file, and names the line of any fault.

use std::{
    collections::HashMap,
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tilewright_kernels::Problem;

use super::{
    FORMAT, FormatLine, LIMIT_MIB, LockError, LockFault, LockKey, MACHINE_LIMIT, MachineLine,
    WinnerLine,
};
use crate::winners::{Best, Store, Winners};

/// Ten times what a config with every variant takes.
const LINE_LIMIT: usize = 65_536;
const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

pub(in crate::winners) fn read(path: &Path) -> Result<Winners, LockError> {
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
    let Winners { machines, entries, .. } = reader.winners;
    Ok(Winners::new(Store::Lock(path.to_owned()), machines, entries))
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
        if line.len() > LINE_LIMIT {
            return Err(LockFault::Malformed(format!(
                "a line may have at most {LINE_LIMIT} bytes"
            )));
        }
        if parse::<Json>(line)?.get("model").is_some() {
            let MachineLine { machine, definition } = parse(line)?;
            if self.machines.len() == MACHINE_LIMIT {
                return Err(LockFault::TooManyMachines);
            }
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
        if line.threads == 0 || line.seconds <= 0.0 {
            return Err(wrong("threads and seconds", "expected numbers above 0".into()));
        }
        let code_hash = u64::from_str_radix(&line.code_hash, 16);
        Ok(Best {
            problem: line
                .problem
                .parse::<Problem>()
                .map_err(|c| wrong("problem", c.to_string()))?,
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
