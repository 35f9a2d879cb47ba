use std::{collections::BTreeMap, ffi::OsString, fs, thread};

use rusqlite::Connection;
use tempfile::TempDir;

use super::*;
use crate::{
    library::{LibraryRatio, LibraryTiming},
    record::{BucketTiming, Status, Timing, Version},
};

const TIMING: Timing = Timing { seconds: 2e-6, samples: 9, ratio: 0.5, reference_hash: u64::MAX };

fn key() -> Key {
    let conditions = conditions("avx2", 1, "hot");
    Key { problem: "3x4x5 f32".into(), machine: Machine::example(), conditions }
}

fn conditions(isa: &str, threads: u32, cache: &str) -> Option<Conditions> {
    Some(Conditions { isa: isa.into(), threads, cache: cache.into() })
}

fn trial(tile_m: u32) -> Trial {
    Trial {
        config: format!(r#"{{"tile_m":{tile_m}}}"#),
        code_hash: u64::MAX - u64::from(tile_m),
        generator: 1,
        status: Status::Ok,
        detail: String::new(),
        timing: Some(TIMING),
    }
}

fn winner(tile_m: u32) -> Winner {
    Winner {
        config: trial(tile_m).config,
        code_hash: 7,
        version: Version { generator: 1, sources: u64::MAX },
        timing: TIMING,
        interval: Some((1e-6, 3e-6)),
        ratio_interval: Some((0.49, 0.52)),
        misaligned_ratio: Some(0.6),
        library: Some(LibraryTiming {
            name: "libblas.so".into(),
            whole: LibraryRatio { mean: 0.5, interval: (0.25, 0.75), worst: 0.625 },
            buckets: Vec::new(),
        }),
        buckets: vec![
            BucketTiming::new("m", 1, 1, 1e-6 / 3.0, 0.25, Some((0.2, 0.3))),
            BucketTiming::new("m", 2, 3, 2e-6, 1.0, None),
        ],
        default_seconds: Some(4e-6),
        peak_flops: None,
        read_seconds: None,
    }
}

/// A folder, and a path in it that would mean something else in a URI.
fn scratch() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("größe 100%?mode=memory#.db");
    (folder, path)
}

fn fill(path: &Path, trials: u32) -> Writer {
    let writer = Writer::open(path).unwrap();
    let run = writer.begin_run("random", u64::MAX).unwrap();
    (0..trials).for_each(|index| writer.record(run, &key(), &trial(index)).unwrap());
    writer
}

fn files(folder: &TempDir) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn records_come_back_as_they_went_in() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 1);
    let crash =
        Trial { status: Status::Crashed, detail: "SIGILL".into(), timing: None, ..trial(2) };
    writer.record(RunId(1), &key(), &crash).unwrap();
    writer.claim(RunId(1), &key(), &Winner { interval: None, ..winner(1) }, &[]).unwrap();
    writer.claim(RunId(1), &key(), &winner(2), &[]).unwrap();
    writer.describe(&key(), "it's", &serde_json::json!({"m": 3})).unwrap();
    drop(writer);

    let database = Database::open(&path).unwrap();
    assert_eq!(database.trials(&key()).unwrap(), [trial(0), crash]);
    assert_eq!(database.winner(&key()).unwrap(), Some(winner(2)));
    assert_eq!(database.machines().unwrap(), [Machine::example()]);
    let (name, definition) = (Some("it's".into()), r#"{"m":3}"#.into());
    assert_eq!(database.keys().unwrap(), [StoredKey { key: key(), name, definition }]);
}

#[test]
fn a_figure_that_is_no_measurement_is_neither_stored_nor_read() {
    let (_folder, path) = scratch();
    let (writer, mut odd) = (fill(&path, 0), winner(1));
    (odd.ratio_interval, odd.misaligned_ratio) = (Some((0.0, f64::INFINITY)), Some(-1.0));
    odd.buckets[0].seconds = f64::NAN;
    writer.claim(RunId(1), &key(), &odd, &[]).unwrap();
    let buckets = odd.buckets[1..].to_vec();
    let kept = Winner { ratio_interval: None, misaligned_ratio: None, buckets, ..odd };
    assert_eq!(writer.winner(&key()).unwrap(), Some(kept));

    let sql = "UPDATE winners SET buckets = json_set(buckets, '$[0].ratio', 0)";
    writer.connection.execute_batch(sql).unwrap();
    assert!(writer.winner(&key()).is_err());
}

#[test]
fn a_time_or_a_limit_that_is_no_measurement_leaves_its_row_readable() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 0);
    let odd = Winner {
        interval: Some((0.0, 1e-6)),
        default_seconds: Some(0.0),
        peak_flops: Some(f64::INFINITY),
        read_seconds: Some(1e40),
        ..winner(1)
    };
    writer.claim(RunId(1), &key(), &odd, &[]).unwrap();
    let kept = Winner { interval: None, default_seconds: None, ..winner(1) };
    assert_eq!(writer.winner(&key()).unwrap(), Some(kept));

    let instant = Trial { timing: Some(Timing { seconds: 0.0, ..TIMING }), ..trial(1) };
    writer.record(RunId(1), &key(), &instant).unwrap();
    assert_eq!(writer.trials(&key()).unwrap(), [Trial { timing: None, ..instant }]);
}

#[test]
fn each_part_of_the_key_keeps_results_apart() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 1);
    writer.claim(RunId(1), &key(), &winner(1), &[]).unwrap();
    let others = [
        Key { problem: format!("{} const_b", key().problem), ..key() },
        Key { machine: Machine { signature: "6-85".into(), ..key().machine }, ..key() },
        Key { conditions: conditions("avx512", 1, "hot"), ..key() },
        Key { conditions: conditions("avx2", 2, "hot"), ..key() },
        Key { conditions: conditions("avx2", 1, "cold"), ..key() },
        Key { conditions: None, ..key() },
    ];
    for other in others {
        assert_eq!(writer.winner(&other).unwrap(), None);
        writer.record(RunId(1), &other, &trial(5)).unwrap();
        assert_eq!(writer.trials(&other).unwrap(), [trial(5)]);
    }
}

#[test]
fn a_reader_leaves_no_trace_in_any_state_of_the_file() {
    let (folder, path) = scratch();
    let writer = fill(&path, 3);
    let name = path.file_name().unwrap();
    let copy = |state: BTreeMap<OsString, Vec<u8>>| {
        let copy = TempDir::new().unwrap();
        state.iter().for_each(|(name, bytes)| fs::write(copy.path().join(name), bytes).unwrap());
        copy
    };
    let killed = copy(files(&folder));
    let without_index = copy(files(&folder));
    fs::remove_file(without_index.path().join(format!("{}-shm", name.display()))).unwrap();
    writer.connection.pragma_update(None, "wal_checkpoint", "FULL").unwrap();
    let without_log = copy(files(&folder).into_iter().filter(|(file, _)| file == name).collect());
    let killed_early = copy(files(&folder));
    let log = killed_early.path().join(format!("{}-wal", name.display()));
    fs::File::options().write(true).open(log).unwrap().set_len(32).unwrap();
    drop(writer);
    assert_eq!(files(&folder).len(), 1);

    for state in [folder, killed, killed_early, without_index, without_log] {
        let (before, path) = (files(&state), state.path().join(name));
        assert_eq!(Database::open(&path).unwrap().trials(&key()).unwrap().len(), 3);
        assert!(files(&state) == before, "{:?}", before.keys());
        assert_eq!(fill(&path, 1).trials(&key()).unwrap().len(), 4);
    }
}

#[test]
fn an_open_reader_survives_a_writer_that_dies_starting_its_log() {
    let (_folder, path) = scratch();
    fill(&path, 3);
    let reader = Database::open(&path).unwrap();
    Connection::open(&path).unwrap().pragma_update(None, "journal_mode", "WAL").unwrap();
    assert_eq!(reader.trials(&key()).unwrap().len(), 3);
}

#[test]
fn a_read_without_locks_notices_a_writer() {
    let (_folder, path) = scratch();
    drop(fill(&path, 3));
    // The header now says WAL mode but there is no log, as in a copy of the main file alone.
    let editor = rusqlite::Connection::open(&path).unwrap();
    editor.pragma_update(None, "journal_mode", "WAL").unwrap();
    drop(editor);
    let database = Database::open(&path).unwrap();
    let error = database.for_each_trial(&key(), |_| drop(fill(&path, 200))).unwrap_err();
    assert!(matches!(error.fault, Fault::Changed), "{error}");
}

#[test]
fn a_missing_database_is_not_created_by_reading() {
    let (folder, path) = scratch();
    assert!(matches!(Database::open(&path).unwrap_err().fault, Fault::Missing));
    assert!(matches!(Writer::open(path.join("a.db")).unwrap_err().fault, Fault::MissingFolder));
    assert!(files(&folder).is_empty());
}

#[test]
fn other_files_are_refused_and_left_alone() {
    fn run(path: &Path, sql: &str) {
        Connection::open(path).unwrap().execute_batch(sql).unwrap();
    }
    fn replace(path: &Path, sql: &str) {
        fs::remove_file(path).unwrap();
        run(path, sql);
    }
    type Damage = fn(&Path);
    let cases: [(&str, Damage); 6] = [
        ("not a database", |path| fs::write(path, "m,n,k\n1,2,3\n").unwrap()),
        ("not a database", |path| fs::write(path, "\n").unwrap()),
        ("another program", |path| replace(path, "CREATE TABLE trials (a)")),
        ("another program", |path| replace(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)")),
        ("a newer Tilewright", |path| run(path, "PRAGMA user_version = 99")),
        ("truncated", |path| fs::write(path, &fs::read(path).unwrap()[..9000]).unwrap()),
    ];
    for (cause, damage) in cases {
        let (folder, path) = scratch();
        fill(&path, 1);
        damage(&path);
        let before = files(&folder);
        for error in [Database::open(&path).unwrap_err(), Writer::open(&path).unwrap_err()] {
            assert!(error.to_string().contains(cause), "{error}, not {cause}");
        }
        assert!(files(&folder) == before, "{cause}");
    }
}

#[test]
fn nothing_is_added_to_a_file_with_a_damaged_page() {
    let (_folder, path) = scratch();
    fill(&path, 200);
    let mut bytes = fs::read(&path).unwrap();
    bytes.last_chunk_mut::<4096>().unwrap().fill(0xff);
    fs::write(&path, &bytes).unwrap();
    assert!(matches!(Writer::open(&path).unwrap_err().fault, Fault::Corrupt));
    assert!(fs::read(&path).unwrap() == bytes);
}

#[test]
fn writers_that_come_and_go_lose_nothing() {
    let (_folder, path) = scratch();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| drop(fill(&path, 10))));
        }
    });
    assert_eq!(Database::open(&path).unwrap().trials(&key()).unwrap().len(), 200);
}

#[test]
fn a_trial_with_a_long_message_takes_under_a_kilobyte() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 0);
    let wordy = Trial { detail: "é".repeat(5000), ..trial(1) };
    (0..500).for_each(|_| writer.record(RunId(1), &key(), &wordy).unwrap());
    drop(writer);
    assert!(fs::metadata(&path).unwrap().len() < 500 * 1000);
}

#[test]
fn a_trial_with_an_unknown_status_hides_no_other() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 2);
    writer.connection.execute_batch("UPDATE trials SET status = 'cut' WHERE id = 1").unwrap();
    assert_eq!(writer.trials(&key()).unwrap(), [trial(1)]);
    assert_eq!(writer.count_trials(&key()).unwrap().trials, 2);
}

fn claimed(path: &Path, tile_m: u32, ratio: f64) -> Writer {
    let writer = Writer::open(path).unwrap();
    let run = writer.begin_run("random", 0).unwrap();
    let winner = Winner { timing: Timing { ratio, ..TIMING }, ..winner(tile_m) };
    let winner = Winner { code_hash: tile_m.into(), ..winner };
    writer.claim(run, &key(), &winner, &[]).unwrap();
    writer
}

fn winning_tile(database: &Database) -> Option<u32> {
    let config = database.winner(&key()).unwrap()?.config;
    (0..10).find(|&tile_m| trial(tile_m).config == config)
}

#[test]
fn the_sources_that_were_tuned_last_supersede_a_better_ratio_of_others() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 0);
    for (tile_m, sources, ratio) in [(1, 7, 0.1), (2, 8, 0.5), (3, 8, 0.9)] {
        let (timing, version) = (Timing { ratio, ..TIMING }, Version { generator: 0, sources });
        let run = writer.begin_run("random", 0).unwrap();
        writer.claim(run, &key(), &Winner { timing, version, ..winner(tile_m) }, &[]).unwrap();
        thread::sleep(std::time::Duration::from_millis(2));
    }
    assert_eq!(winning_tile(&writer), Some(2));
}

#[test]
fn a_machine_keeps_the_features_that_a_later_release_found() {
    let (folder, path) = scratch();
    let (mut later, other) = (key(), folder.path().join("other"));
    later.machine.features.push("amx-tile".into());
    fill(&other, 0).record(RunId(1), &later, &trial(1)).unwrap();
    drop(fill(&path, 1));
    for (target, sources) in [("a", [&path, &other]), ("b", [&other, &path])] {
        let target = folder.path().join(target);
        merge(&target, &sources).unwrap();
        let merged = Database::open(target).unwrap();
        let features = Vec::from_iter(merged.machines().unwrap().into_iter().map(|it| it.features));
        assert_eq!(features, [later.machine.features.clone()]);
        assert_eq!(merged.trials(&key()).unwrap().len(), 2);
    }
}

#[test]
fn the_best_claim_wins_whoever_wrote_last() {
    let (_folder, path) = scratch();
    claimed(&path, 1, 0.5);
    let writer = claimed(&path, 2, 0.9);
    assert_eq!(winning_tile(&writer), Some(1));
    writer.disqualify(&key(), 1).unwrap();
    assert_eq!(winning_tile(&writer), Some(2));
}

#[test]
fn an_unraced_claim_beats_a_raced_one_only_by_more_than_luck() {
    for (unraced_ratio, expected) in [(0.7, 1), (0.5, 2)] {
        let (folder, raced) = scratch();
        let [unraced, a, b] = ["unraced", "a", "b"].map(|name| folder.path().join(name));
        drop(claimed(&raced, 1, 0.9));
        let timing = Timing { ratio: unraced_ratio, ..TIMING };
        let lucky = Winner::new(trial(2).config, 2, winner(2).version, timing);
        fill(&unraced, 0).claim(RunId(1), &key(), &lucky, &[]).unwrap();
        for (target, sources) in [(&a, [&raced, &unraced]), (&b, [&unraced, &raced])] {
            merge(target, &sources).unwrap();
            assert_eq!(winning_tile(&Database::open(target).unwrap()), Some(expected));
        }
    }
}

#[test]
fn a_claim_that_changed_since_it_was_raced_is_not_retired() {
    let (_folder, path) = scratch();
    let writer = claimed(&path, 1, 0.4);
    let raced = writer.claims(&key()).unwrap();
    let better = Winner { timing: Timing { ratio: 0.1, ..TIMING }, ..winner(2) };
    writer.claim(RunId(1), &key(), &better, &[]).unwrap();
    writer.claim(writer.begin_run("random", 0).unwrap(), &key(), &winner(3), &raced).unwrap();
    assert_eq!(winning_tile(&writer), Some(2));
}

#[test]
fn an_early_copy_of_a_run_never_undoes_its_end() {
    let (folder, path) = scratch();
    let [early, a, b] = ["early", "a", "b"].map(|name| folder.path().join(name));
    let writer = claimed(&path, 1, 0.1);
    writer.record(RunId(1), &key(), &trial(1)).unwrap();
    merge(&early, &[&path]).unwrap();
    writer.record(RunId(1), &key(), &trial(2)).unwrap();
    writer.claim(RunId(1), &key(), &winner(2), &[]).unwrap();
    for (target, sources) in [(&a, [&early, &path]), (&b, [&path, &early])] {
        assert_eq!(merge(target, &sources).unwrap(), Merged { added: 2, known: 1 });
        let merged = Database::open(target).unwrap();
        assert_eq!(merged.trials(&key()).unwrap(), [trial(1), trial(2)]);
        assert_eq!(merged.winner(&key()).unwrap(), Some(winner(2)));
    }
}

#[test]
fn a_merge_that_fails_half_way_adds_nothing() {
    let (folder, path) = scratch();
    let sources = ["small", "large"].map(|name| folder.path().join(name));
    fill(&sources[0], 1);
    fill(&sources[1], 9);
    let sql = "UPDATE trials SET config = CAST(x'ff' AS TEXT)";
    fill(&path, 2).connection.execute_batch(sql).unwrap();
    assert_eq!(merge(&path, &sources).unwrap_err().path, path);
    let database = Database::open(&path).unwrap();
    assert_eq!(
        (database.runs().unwrap().len(), database.count_trials(&key()).unwrap().trials),
        (1, 2)
    );
}

#[test]
fn a_full_disk_is_named_and_costs_only_the_trial_in_flight() {
    let (_folder, path) = scratch();
    let writer = fill(&path, 1);
    writer.connection.pragma_update(None, "max_page_count", 1).unwrap();
    let failure = |count| Some((count, writer.record(RunId(1), &key(), &trial(1)).err()?));
    let (saved, error) = (1..).find_map(failure).unwrap();
    assert!(error.to_string().contains("the disk is full"), "{error}");
    assert_eq!(writer.count_trials(&key()).unwrap().trials, saved);
}
