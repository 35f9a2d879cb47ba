//! A second copy of what one writer has committed, for when its database is overwritten.
//!
//! It is one of SQLite's temporary databases: in memory at first, then in a file without a name.
//! Its size is bounded, and none of its faults ever fails a commit.

use rusqlite::Connection;

use super::{connection::keep_query_plans, error::Fault, schema};

/// Older trials are dropped, but no claim is.
const KEPT_TRIALS: u32 = 200_000;

#[derive(Debug)]
pub(super) struct Spare(pub Connection);

impl Spare {
    pub fn new() -> Result<Self, Fault> {
        let mut connection = Connection::open("")?;
        connection.pragma_update(None, "journal_mode", "MEMORY")?;
        keep_query_plans(&connection)?;
        schema::migrate(&mut connection)?;
        Ok(Self(connection))
    }

    /// Repeats a transaction that the database has committed.
    pub fn repeat<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) {
        let trim = "DELETE FROM trials WHERE id <= (SELECT max(id) FROM trials) - ?";
        let _ = self.0.unchecked_transaction().and_then(|transaction| {
            work(&transaction)?;
            transaction.prepare_cached(trim)?.execute([KEPT_TRIALS])?;
            transaction.commit()
        });
    }
}
