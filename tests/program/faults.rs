//! Databases that cannot be used: each command names the file and the cause, and changes nothing.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Command,
};

use rustix::process::{Signal, geteuid};

use crate::support::{
    Outcome, Sandbox,
    records::{edit, trials},
};

const TUNE: &str = "tune 8x8x8 --trials 2";

fn with_database() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox.run(TUNE);
    let bytes = fs::read(sandbox.path("tilewright.db")).unwrap();
    (sandbox, bytes)
}

#[test]
fn a_file_that_is_no_sound_database_of_ours_is_refused_by_every_command() {
    let (sandbox, sound) = with_database();
    sandbox.write("text", "m,n,k\n".repeat(50));
    sandbox.write("cut", &sound[..sound.len() / 2]);
    sandbox.write("newer", &sound);
    edit(&sandbox, "newer", "PRAGMA user_version = 99");
    edit(&sandbox, "foreign", "CREATE TABLE trials (patient)");
    sandbox.write("scrambled", [&sound[..4096], &vec![0x5a; sound.len() - 4096]].concat());
    for (file, cause) in [
        ("text", "this is not a database"),
        ("cut", "the database is corrupt or truncated"),
        ("scrambled", "the database is corrupt or truncated"),
        ("newer", "a newer Tilewright"),
        ("foreign", "this SQLite database belongs to another program"),
    ] {
        for command in [
            format!("{TUNE} --db {file}"),
            format!("query 8x8x8 --db {file}"),
            format!("list problems --db {file}"),
            format!("merge tilewright.db --db {file}"),
            format!("merge {file}"),
            format!("merge tilewright.db {file} --db new.db"),
        ] {
            sandbox.refuses(&command, &format!("{file}: {cause}"));
        }
    }
    sandbox.refuses("merge tilewright.db absent --db new.db", "absent: no such database");
    sandbox.refuses("merge tilewright.db --db absent/new.db", "its folder does not exist");
}

#[test]
fn one_source_with_a_broken_reference_fails_the_whole_merge() {
    let (sandbox, _) = with_database();
    for name in ["sound", "orphans"] {
        sandbox.run(&format!("tune 9x9x9 --trials 2 --db {name}"));
    }
    edit(&sandbox, "orphans", "PRAGMA foreign_keys = OFF; DELETE FROM runs");
    sandbox.refuses("merge sound orphans --db new.db", "orphans: the database is corrupt");
    sandbox.refuses("merge sound orphans", "orphans: the database is corrupt");
}

#[test]
fn a_read_only_folder_can_be_queried_after_a_kill_but_not_written() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TUNE} --db closed.db"));
    let mut tuner = sandbox.start(&mut sandbox.command("tune 8x8x8 --trials 100000000"), "log");
    sandbox.wait_for("log", "best so far", 1);
    tuner.signal(Signal::KILL);
    tuner.status();
    // Permissions do not bind root, and another user may have no access to the build's folder.
    Outcome::of(sandbox.tool("cp", "").args([env!("CARGO_BIN_EXE_tilewright"), "program"]), 0);
    let unprivileged = |arguments: &str, status| {
        let mut command = sandbox.tool(sandbox.path("program"), arguments);
        Outcome::of(if geteuid().is_root() { command.uid(NOBODY) } else { &mut command }, status)
    };
    let before = sandbox.files();
    let permit = |mode| {
        for path in before.keys().chain([&sandbox.path("")]) {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
    };
    permit(0o555);
    for file in ["tilewright.db", "closed.db"] {
        unprivileged(&format!("query 8x8x8 --exact --db {file}"), 0);
    }
    for file in ["tilewright.db", "closed.db", "new.db"] {
        for command in [TUNE, "merge closed.db"] {
            let message = unprivileged(&format!("{command} --db {file}"), 2).stderr;
            assert!(message.contains(&format!("{file}: permission denied")), "{message}");
        }
    }
    permit(0o755);
    assert!(sandbox.files() == before);
}

/// A limit on the size of files, in blocks of 512 bytes, must act like a disk that is full.
fn limited(sandbox: &Sandbox, blocks: u32, arguments: &str) -> Command {
    let mut command = sandbox.tool("sh", "-c");
    command.arg(format!("ulimit -f {blocks}; exec \"$0\" {arguments}"));
    command.arg(env!("CARGO_BIN_EXE_tilewright"));
    command
}

#[test]
fn without_room_nothing_is_written() {
    let (sandbox, bytes) = with_database();
    sandbox.write("other.db", bytes);
    let before = sandbox.files();
    for file in ["tilewright.db", "new.db"] {
        for command in [TUNE, "merge other.db"] {
            let outcome =
                Outcome::of(&mut limited(&sandbox, 8, &format!("{command} --db {file}")), 1);
            assert!(
                outcome.stderr.contains(&format!("{file}: there is no room")),
                "{}",
                outcome.stderr
            );
        }
    }
    assert!(sandbox.files() == before);
}

#[test]
fn an_export_without_room_fails_with_its_cause() {
    let sandbox = Sandbox::new();
    let log = Outcome::of(&mut limited(&sandbox, 1, "export 64x64x64 --out out"), 1).stderr;
    assert!(log.contains("File too large"), "{log}");
}

#[test]
fn a_run_that_runs_out_of_room_keeps_what_it_reported() {
    let sandbox = Sandbox::new();
    let mut command = limited(&sandbox, 600, "tune 31x47x23 --trials 100000000 --verbose");
    let log = Outcome::of(&mut command, 1).stderr;
    assert!(log.contains("tilewright.db: there is no room"), "{log}");
    let reported = log.matches(": trial ").count();
    assert!(reported > 0 && trials(&sandbox).len() == reported, "{log}");
    sandbox.run("tune 31x47x23 --trials 2");
}
