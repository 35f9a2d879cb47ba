//! Tells the user when a command waits for another program's lock on the database.

use std::{fs::Metadata, os::unix::fs::MetadataExt, path::Path, process, time::Instant};

use procfs::{LockKind, process::Process};
use rustix::fs::makedev;
use tilewright_results::internal::Patience;

use super::output;

/// From now on, every long wait is announced, and none lasts long past the deadline.
pub fn wait_until(deadline: Option<Instant>) {
    Patience { deadline, announce }.adopt();
}

fn announce(database: &Path) {
    let holder = holder(database).unwrap_or_else(|| "another program".to_owned());
    output::note(format_args!("waiting for {holder} to unlock {}", database.display()));
}

/// In WAL mode, the write lock is on the index, and every open connection has read locks. So a
/// writer is the likelier cause.
fn holder(database: &Path) -> Option<String> {
    let database = database.canonicalize().ok()?;
    let mut index = database.clone().into_os_string();
    index.push("-shm");
    let files = [database, index.into()].map(|path| path.metadata().ok().map(|it| id(&it)));
    let mut locks = procfs::locks().ok()?;
    locks.retain(|lock| {
        files.contains(&Some((makedev(lock.devmaj, lock.devmin), lock.inode)))
            && lock.pid.map(i32::cast_unsigned) != Some(process::id())
    });
    let pid = locks.iter().max_by_key(|lock| matches!(lock.kind, LockKind::Write))?.pid?;
    Some(format!("process {pid} ({})", Process::new(pid).ok()?.stat().ok()?.comm))
}

fn id(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}
