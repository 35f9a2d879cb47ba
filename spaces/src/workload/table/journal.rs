//! Appends problems to a CSV workload, as queries do with their misses.
//!
//! Several processes may append at once. Each takes a lock on the file, and reads it again if its
//! length has changed. A row is written whole or not at all.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use tilewright_kernels::Problem;

use super::{
    Cause, Columns, DELIMITERS, Header, Item, Place, WorkloadError, read, read_rows, whole_text,
    write,
};

/// Appends to a CSV workload, which other processes may do at the same time.
pub struct Journal {
    path: PathBuf,
    place: Place,
    /// What the file held when this process last saw it.
    snapshot: Option<Snapshot>,
}

struct Snapshot {
    length: u64,
    /// The last line of titles; empty in a new file.
    titles: String,
    /// The file is empty or ends with a newline.
    ends_line: bool,
    rows: HashSet<(String, Problem)>,
}

impl Journal {
    /// The file is created with its first row.
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), place: Place::whole(&path.to_string_lossy()), snapshot: None }
    }

    /// Adds the item, unless a row has its name and problem. A file that is no workload, or
    /// whose columns cannot express the problem, is refused.
    pub fn add(&mut self, item: &Item) -> Result<(), WorkloadError> {
        let place = &self.place;
        let open = || {
            let file = File::options().read(true).append(true).create(true).open(&self.path)?;
            file.lock()?;
            let length = file.metadata()?.len();
            io::Result::Ok((file, length))
        };
        let (mut file, length) = open().map_err(|error| place.error(error))?;
        let mut snapshot = match self.snapshot.take() {
            Some(snapshot) if snapshot.length == length => snapshot,
            _ => Snapshot::in_file(&file, length, place)?,
        };
        if snapshot.rows.insert((item.name.clone(), item.problem.clone())) {
            let addition = snapshot.addition(item, place)?;
            file.write_all(addition.as_bytes()).map_err(|error| {
                // Half a row would spoil the file. The first error is the one to report.
                drop(file.set_len(length));
                place.error(error)
            })?;
            snapshot.length += addition.len() as u64;
        }
        self.snapshot = Some(snapshot);
        Ok(())
    }
}

impl Snapshot {
    fn in_file(mut file: &File, length: u64, place: &Place) -> Result<Self, WorkloadError> {
        let mut start = [0; 2];
        let mut load = || {
            // Both byte-order marks of UTF-16 start so.
            let is_wide = file.read(&mut start)? == 2 && start[0] >= 0xfe;
            file.rewind()?;
            if is_wide { Err(Cause::NotAppendable("it is not UTF-8")) } else { whole_text(file) }
        };
        let text = if length == 0 { String::new() } else { load().map_err(|c| place.error(c))? };
        let ends_line = text.is_empty() || text.ends_with('\n');
        let mut snapshot = Self { length, titles: String::new(), ends_line, rows: HashSet::new() };
        if !text.trim().is_empty() {
            let (items, header) = read_rows(&text, place, &mut drop)?;
            snapshot.titles =
                text.lines().nth(header.line - 1).unwrap_or_default().to_owned() + "\n";
            snapshot.rows =
                items.into_vec().into_iter().map(|item| (item.name, item.problem)).collect();
        }
        Ok(snapshot)
    }

    /// The text to append for this item, in the file's own columns. The row is read back first,
    /// since those may be unable to express the problem.
    fn addition(&mut self, item: &Item, place: &Place) -> Result<String, WorkloadError> {
        let mut text = String::from(if self.ends_line { "" } else { "\n" });
        self.ends_line = true;
        if self.titles.is_empty() {
            self.titles = write(&[], Columns::ALL);
            text += &self.titles;
        }
        let row = Header::find(&self.titles, &DELIMITERS, place)?.0.row(item);
        match read((self.titles.clone() + &row).as_bytes(), place, &mut drop).as_deref() {
            Ok([back]) if back.problem == item.problem => Ok(text + &row),
            _ => Err(place.error(Cause::NotAppendable("its columns cannot express the problem"))),
        }
    }
}
