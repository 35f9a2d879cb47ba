//! Adds winners to a lock file.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io,
    path::Path,
};

use tilewright_kernels::Problem;

use super::{
    FORMAT, FormatLine, LIMIT_MIB, LockError, LockFault, LockKey, MACHINE_LIMIT, MachineLine,
    WinnerLine, read,
};
use crate::{
    export::{lock_folder, replace_file},
    winners::{Best, Winners},
};

impl Winners {
    /// Writes every machine's winners for these problems to a lock file, and gives their number.
    /// The file keeps its other entries. If it does not parse, it stays as it is.
    pub fn write_lock(&self, path: &Path, problems: &[Problem]) -> Result<usize, LockError> {
        let at = |fault| LockError { path: path.into(), line: None, fault };
        let _turn = lock_folder(path).map_err(|error| at(error.into()))?;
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
        lock.save(path).map_err(at)?;
        Ok(count)
    }

    /// Writes no file that could not be read again.
    fn save(&self, path: &Path) -> Result<(), LockFault> {
        let text = self.to_text()?;
        if text.len() as u64 > LIMIT_MIB << 20 {
            return Err(LockFault::TooLong);
        } else if self.machines.len() > MACHINE_LIMIT {
            return Err(LockFault::TooManyMachines);
        }
        Ok(replace_file(path, text.as_bytes())?)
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
