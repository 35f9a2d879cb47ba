//! Migration of a database that the first release wrote.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::VERSION;
use crate::{Database, internal::Writer};

/// Written by the first release. Never write it again.
const FIRST_RELEASE: &[u8] = include_bytes!("../../../../tests/fixtures/release-1.db");

fn old_database() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("old.db");
    fs::write(&path, FIRST_RELEASE).unwrap();
    (folder, path)
}

/// All that a reader sees.
fn contents(database: &Database) -> String {
    let keys = database.keys().unwrap();
    let records = keys.iter().map(|stored| &stored.key).map(|key| {
        let winner = database.winner(key).unwrap().unwrap();
        (winner, database.claims(key).unwrap(), database.trials(key).unwrap())
    });
    let records = Vec::from_iter(records);
    assert_eq!(Vec::from_iter(records.iter().map(|it| it.2.len())), [10; 3]);
    format!("{keys:?} {records:?} {:?}", database.runs().unwrap())
}

fn version(path: &Path) -> i32 {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    connection.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

#[test]
fn a_reader_leaves_an_old_file_alone_and_a_writer_migrates_it_whole() {
    let (folder, path) = old_database();
    let before = contents(&Database::open(&path).unwrap());
    assert!(fs::read(&path).unwrap() == FIRST_RELEASE);
    assert_eq!((fs::read_dir(&folder).unwrap().count(), version(&path)), (1, 1));

    drop(Writer::open(&path).unwrap());
    assert_eq!((contents(&Database::open(&path).unwrap()), version(&path)), (before, VERSION));
}

#[test]
fn a_reader_that_is_open_follows_the_migration() {
    let (_folder, path) = old_database();
    let reader = Database::open(&path).unwrap();
    let key = reader.keys().unwrap().remove(0).key;
    let mut writer = Connection::open(&path).unwrap();
    super::migrate(&mut writer).unwrap();
    writer.execute_batch("UPDATE winners SET sources_hash = 7").unwrap();
    assert_eq!(reader.winner(&key).unwrap().unwrap().version.sources, 7);
}

/// A kill leaves the file as it was, and any prefix of the log.
#[test]
fn a_kill_at_any_point_leaves_one_version_whole() {
    let (_folder, path) = old_database();
    let before = contents(&Database::open(&path).unwrap());
    let writer = Writer::open(&path).unwrap();
    let [file, log] = [path.clone(), path.with_extension("db-wal")].map(|it| fs::read(it).unwrap());
    drop(writer);

    let mut versions = Vec::new();
    for length in (0..log.len()).step_by(1030).chain([log.len()]) {
        let (_folder, path) = old_database();
        fs::write(&path, &file).unwrap();
        fs::write(path.with_extension("db-wal"), &log[..length]).unwrap();
        assert_eq!(contents(&Database::open(&path).unwrap()), before, "{length}");
        versions.push(version(&path));
        assert_eq!(contents(&Writer::open(&path).unwrap()), before, "{length}");
    }
    versions.dedup();
    assert_eq!(versions, [1, VERSION]);
}

#[test]
fn a_step_that_fails_undoes_those_before_it() {
    let (_folder, path) = old_database();
    let connection = Connection::open(&path).unwrap();
    connection.execute_batch("DROP TABLE winners").unwrap();
    assert!(Writer::open(&path).unwrap_err().to_string().contains("winners"));
    assert!(connection.prepare("SELECT sources_hash FROM claims").is_err());
    assert_eq!(version(&path), 1);
}

#[test]
fn writers_that_start_together_migrate_once() {
    let (_folder, path) = old_database();
    let before = contents(&Database::open(&path).unwrap());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| Writer::open(&path).unwrap());
        }
    });
    assert_eq!((contents(&Database::open(&path).unwrap()), version(&path)), (before, VERSION));
}

#[test]
fn a_users_own_view_survives() {
    let (_folder, path) = old_database();
    let view = "CREATE VIEW mine AS SELECT config FROM winners";
    Connection::open(&path).unwrap().execute_batch(view).unwrap();
    drop(Writer::open(&path).unwrap());
    let count = "SELECT count(*) FROM mine";
    assert_eq!(Connection::open(&path).unwrap().query_row(count, [], |row| row.get(0)), Ok(3));
}
