//! Reads every winner at once, for queries.

use std::{collections::HashMap, fmt::Display};

use rusqlite::{Error::FromSqlConversionFailure, Row, types::Type};
use tilewright_spaces::workload::parse_summary;

use super::{Database, DatabaseError, rows};
use crate::{Machine, winners::Best};

/// A problem's summary is shorter than its definition, and faster to read.
const WINNERS: &str = "SELECT machine_id, summary, isa, threads, cache, config, code_hash, seconds
    FROM winners JOIN cases ON cases.id = case_id JOIN problems ON problems.id = problem_id";

impl Database {
    /// The machines, and the winners that point into them.
    pub(crate) fn winners(&self) -> Result<(Vec<Machine>, Vec<Best>), DatabaseError> {
        let winners = self.select(WINNERS, (), best)?;
        // In this order, a writer cannot add a winner whose machine is missed.
        let read = |row: &Row| Ok((row.get::<_, usize>(0)?, rows::json::<Machine>(row, 1)?));
        let machines = self.select("SELECT id, definition FROM machines", (), read)?;
        let (ids, machines): (Vec<usize>, _) = machines.into_iter().unzip();
        let places: HashMap<usize, usize> = ids.into_iter().zip(0..).collect();
        let placed = |best: Best| Some(Best { machine: *places.get(&best.machine)?, ..best });
        Ok((machines, winners.into_iter().filter_map(placed).collect()))
    }
}

fn best(row: &Row) -> rusqlite::Result<Best> {
    Ok(Best {
        machine: row.get(0)?,
        problem: parsed(row, 1, parse_summary)?,
        isa: parsed(row, 2, str::parse)?,
        threads: row.get(3)?,
        cache: parsed(row, 4, str::parse)?,
        config: row.get(5)?,
        code_hash: row.get(6).map(i64::cast_unsigned)?,
        seconds: row.get(7)?,
    })
}

fn parsed<T, E: Display>(
    row: &Row,
    index: usize,
    parse: impl Fn(&str) -> Result<T, E>,
) -> rusqlite::Result<T> {
    let text = row.get_ref(index)?.as_str()?;
    let unreadable = |cause| format!("{text:?}: {cause}").into();
    parse(text).map_err(|cause| FromSqlConversionFailure(index, Type::Text, unreadable(cause)))
}
