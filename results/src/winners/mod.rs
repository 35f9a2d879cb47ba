//! The best config for each key, from a database or a lock file: all that a query needs.
//!
//! Every winner is kept as the text that was stored, whichever provider or release made it. Those
//! that this release reads as matrix products are also indexed, for [`Winners::answer`].

mod products;
mod remarks;
mod targets;
#[cfg(test)]
mod tests;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use self::products::ProductWinner;
pub use self::remarks::listed;
use crate::{
    lock::{LockError, LockFile},
    machine::Machine,
    record::{CacheMode, Conditions, Entry},
};

/// Winners as they were when they were read. Nothing stays open, and threads may share them.
///
/// The default has none, so that every answer is the default config.
///
/// ```no_run
/// use tilewright_results::{Query, Winners, kernels::Problem};
///
/// let winners = Winners::from_lock("tilewright.lock")?;
/// let query = Query::new(winners.platform("host")?);
/// let answer = winners.answer(&Problem::new(128, 768, 768), &query)?;
/// println!("{}: {}, {} bytes", answer.source, answer.config, answer.kernel.code().len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Winners {
    /// Where they were read from, unless that was a database.
    lock_file: Option<PathBuf>,
    machines: Vec<Machine>,
    /// Sorted by their problems' text.
    entries: Vec<Entry>,
    /// Sorted by their dimensions.
    products: Vec<ProductWinner>,
}

impl Winners {
    fn new(lock_file: Option<PathBuf>, machines: Vec<Machine>, mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.problem.cmp(&b.problem));
        Self { products: products::index(&entries), lock_file, machines, entries }
    }

    /// Reads a database, without creating or changing any file.
    #[cfg(feature = "sqlite")]
    pub fn from_database(path: impl AsRef<Path>) -> Result<Self, crate::DatabaseError> {
        let (machines, entries) = crate::Database::open(path)?.winners()?;
        Ok(Self::new(None, machines, entries))
    }

    /// Reads a lock file.
    pub fn from_lock(path: impl AsRef<Path>) -> Result<Self, LockError> {
        let (machines, entries) = LockFile::read(path.as_ref())?.into_winners();
        Ok(Self::new(Some(path.as_ref().to_owned()), machines, entries))
    }

    /// Writes every machine's winners for the problems with these texts to a lock file, and gives
    /// their number.
    #[doc(hidden)]
    pub fn lock(&self, path: &Path, problems: &HashSet<String>) -> Result<usize, LockError> {
        // The lock file's format has no other cache modes.
        let fits = |it: &Conditions| it.cache.parse::<CacheMode>().is_ok();
        let wanted = problems.iter().flat_map(|problem| self.entries_for(problem));
        let wanted = Vec::from_iter(wanted.filter(|it| it.1.conditions.as_ref().is_none_or(fits)));
        LockFile::update(path, &wanted).map(|()| wanted.len())
    }

    /// Every machine's winners for the problem with this text.
    #[doc(hidden)]
    pub fn entries_for(&self, problem: &str) -> impl Iterator<Item = (&Machine, &Entry)> {
        let first = self.entries.partition_point(|entry| *entry.problem < *problem);
        let entries = self.entries[first..].iter().take_while(move |it| it.problem == problem);
        entries.map(|entry| (&self.machines[entry.machine], entry))
    }

    /// The lock file that they were read from, if any.
    #[doc(hidden)]
    pub fn lock_file(&self) -> Option<&Path> {
        self.lock_file.as_deref()
    }
}
