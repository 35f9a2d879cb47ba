//! The expected schema of a version, found by running its migrations on an in-memory database.

use std::collections::HashSet;

use rusqlite::{Connection, Result};

/// Selects the tables and indices with their `CREATE` statements. The statistics tables of
/// `ANALYZE` hold no expressions, so they are harmless and left out.
const OBJECTS: &str = "SELECT name, sql FROM main.sqlite_schema
    WHERE lower(type) NOT IN ('view', 'trigger')
    AND sql != 'CREATE TABLE sqlite_stat1(tbl,idx,stat)'
    AND sql != 'CREATE TABLE sqlite_stat4(tbl,idx,neq,nlt,ndlt,sample)'";

pub(super) struct Layout(Connection);

impl Layout {
    pub fn after(migrations: &[&str]) -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        migrations.iter().try_for_each(|step| connection.execute_batch(step))?;
        Ok(Self(connection))
    }

    /// The first table or index in the file that this layout lacks, or defines differently.
    pub fn first_unexpected_object(&self, file: &Connection) -> Result<Option<String>> {
        let own = HashSet::<_>::from_iter(objects(&self.0)?);
        Ok(objects(file)?.into_iter().find(|object| !own.contains(object)).map(|(name, _)| name))
    }

    /// Statements for temporary views that give a file of the `old` layout the tables of this one.
    /// A new column has its default value, and a new table has no rows.
    pub fn views_over(&self, old: &Self) -> Result<String> {
        let mut statements = String::new();
        for (table, _) in objects(&self.0)? {
            let (wanted, present) = (self.columns(&table)?, old.columns(&table)?);
            let added = wanted.iter().filter(|column| !present.contains(column));
            let added = Vec::from_iter(added.map(|(name, value)| format!("{value} AS {name}")));
            // If a writer migrates the file later, `*` includes the real column, which comes first
            // and so shadows the default.
            let select = match (present.is_empty(), added.join(", ")) {
                (_, added) if added.is_empty() => continue,
                (true, added) => format!("SELECT {added} WHERE false"),
                (false, added) => format!("SELECT *, {added} FROM main.{table}"),
            };
            statements += &format!("CREATE TEMP VIEW {table} AS {select};");
        }
        Ok(statements)
    }

    /// The name and the default value of each column.
    fn columns(&self, table: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)";
        self.0.prepare(sql)?.query_map([table], |row| row.try_into())?.collect()
    }
}

/// The name and statement of each table and index. Comments and whitespace are stripped, since
/// where `ALTER TABLE` puts a new column among them depends on the version of SQLite.
fn objects(connection: &Connection) -> Result<Vec<(String, String)>> {
    let bare = |sql: String| {
        let lines = sql.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code));
        lines.flat_map(str::split_whitespace).collect()
    };
    connection
        .prepare(OBJECTS)?
        .query_map([], |row| Ok((row.get(0)?, bare(row.get(1)?))))?
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_supply_new_columns_and_new_tables() {
        let steps = [
            "CREATE TABLE old (a); INSERT INTO old VALUES (1)",
            "ALTER TABLE old ADD COLUMN b DEFAULT 2; CREATE TABLE new (c)",
        ];
        let [old, new] = [1, 2].map(|count| Layout::after(&steps[..count]).unwrap());
        old.0.execute_batch(&new.views_over(&old).unwrap()).unwrap();
        let sql = "SELECT a, b, (SELECT count(c) FROM new) FROM old";
        assert_eq!(old.0.query_row(sql, [], |row| row.try_into()), Ok((1, 2, 0)));
    }
}
