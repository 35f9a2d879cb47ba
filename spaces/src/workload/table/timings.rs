//! Reads tables of timings that were taken outside Tilewright, for reports to compare with.
//!
//! The title of the column of times must name its unit.

use std::{fs::File, io::Read, path::Path};

use super::{
    Cause, Cell, Place, Record, Warning, WorkloadError,
    header::{DELIMITERS, candidate_lines},
    records, whole_text,
};

/// The titles of a column of times, with the seconds in its unit.
const UNITS: [(&[&str], f64); 4] = [
    (&["s", "sec", "seconds"], 1.0),
    (&["ms", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "microseconds"], 1e-6),
    (&["ns", "nanoseconds"], 1e-9),
];

/// What one library took for one problem.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OutsideTime {
    /// The problem's name, or its shape as in `64x32x16`.
    pub name: String,
    /// Who computed it.
    pub library: String,
    /// For one call.
    pub seconds: f64,
}

impl OutsideTime {
    /// A timing that comes from no file.
    pub fn new(name: &str, library: &str, seconds: f64) -> Self {
        Self { name: name.to_owned(), library: library.to_owned(), seconds }
    }

    /// Reads a CSV file with a column of names or shapes, one of times, and perhaps one of
    /// libraries. Without that, the library is named after the file. `warn` hears of other columns,
    /// and of rows without a time.
    pub fn read(path: &Path, mut warn: impl FnMut(Warning)) -> Result<Vec<Self>, WorkloadError> {
        let place = Place::whole(&path.to_string_lossy());
        let file = File::open(path).map_err(|error| place.error(error))?;
        read(file, &place, &path.file_stem().unwrap_or_default().to_string_lossy(), &mut warn)
    }
}

/// The positions of the columns.
struct TimingColumns {
    delimiter: u8,
    titles: Record,
    name: usize,
    library: Option<usize>,
    /// Each with the seconds in its unit.
    times: Vec<(usize, f64)>,
}

fn read(
    input: impl Read,
    place: &Place,
    library: &str,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<OutsideTime>, WorkloadError> {
    let text = whole_text(input).map_err(|cause| place.error(cause))?;
    let found = candidate_lines(&text).find_map(|(line, number, body)| {
        let layout =
            DELIMITERS.iter().find_map(|&delimiter| TimingColumns::parse(line, delimiter))?;
        Some((layout, number, body))
    });
    let (layout, header_line, body) = found.ok_or_else(|| place.error(Cause::NoTimesHeader))?;
    if layout.times.len() > 1 {
        return Err(place.at(header_line).error(Cause::RepeatedColumn("time")));
    }
    for title in layout.ignored() {
        warn(place.at(header_line).warning(format!("ignored column {title:?}")));
    }
    let mut times = Vec::new();
    for (line, record) in records::read(body, layout.delimiter) {
        let place = place.at(header_line + line);
        let record = record.map_err(|cause| place.error(cause))?;
        if record.is_empty() || record.is_comment() || record.cells().eq(layout.titles.cells()) {
            continue;
        }
        match layout.time(&record, library).map_err(|cause| place.error(cause))? {
            Some(time) => times.push(time),
            None => warn(place.warning("skipped a row without a time")),
        }
    }
    if times.is_empty() { Err(place.error(Cause::Empty)) } else { Ok(times) }
}

impl TimingColumns {
    fn parse(line: &str, delimiter: u8) -> Option<Self> {
        let titles = records::read(line, delimiter).next()?.1.ok()?;
        let words = Vec::from_iter(titles.cells().map(normalized_title));
        let find = |names: &[&str]| names.iter().find_map(|n| words.iter().position(|w| w == n));
        let unit = |word: &str| UNITS.iter().find(|(names, _)| names.contains(&word));
        let times = words.iter().enumerate().filter_map(|(at, word)| Some((at, unit(word)?.1)));
        Some(Self {
            delimiter,
            name: find(&["name", "problem", "shape"])?,
            library: find(&["library", "lib"]),
            times: Some(Vec::from_iter(times)).filter(|times| !times.is_empty())?,
            titles,
        })
    }

    fn ignored(&self) -> impl Iterator<Item = &str> {
        let known = [Some(self.name), self.library, Some(self.times[0].0)];
        let others =
            self.titles.cells().zip(0..).filter(move |&(_, at)| !known.contains(&Some(at)));
        others.map(|(title, _)| title).filter(|title| !title.is_empty())
    }

    fn time(&self, record: &Record, library: &str) -> Result<Option<OutsideTime>, Cause> {
        if record.len() > self.titles.len() {
            return Err(Cause::LongRow { cells: record.len(), columns: self.titles.len() });
        }
        let (at, unit) = self.times[0];
        let time = Cell { text: record.cell(at), delimiter: self.delimiter };
        if time.is_missing() {
            return Ok(None);
        }
        let seconds =
            unit * time.positive().map_err(|cause| Cause::Cell("time".into(), cause.into()))?;
        let named = self.library.map(|at| record.cell(at)).filter(|name| !name.is_empty());
        Ok(Some(OutsideTime::new(record.cell(self.name), named.unwrap_or(library), seconds)))
    }
}

/// Normalises a title, so that `ms`, `time_ms` and `Time (ms)` are the same.
fn normalized_title(title: &str) -> String {
    let letters: String = title.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    letters.strip_prefix("time").filter(|_| letters != "times").unwrap_or(&letters).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(text: &str) -> Result<Vec<OutsideTime>, String> {
        read(text.as_bytes(), &Place::whole("t.csv"), "t", &mut drop)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn units_and_locales_give_the_same_times() {
        let expected = Ok(vec![OutsideTime::new("up", "t", 0.5)]);
        assert_eq!(times("name,seconds\nup,0.5"), expected);
        assert_eq!(times("\u{feff}Monday\r\n\r\nS;Name;note\r\n0,5;up\r\n;;\r\n"), expected);
        assert_eq!(times("Shape\tTime (ms)\nup\t500"), expected);
        assert_eq!(times("name,library,us\nup,MKL,5e5").unwrap()[0].library, "MKL");
    }

    #[test]
    fn what_is_left_out_is_named() {
        let (text, mut said) = ("name,threads,us\nup,8,N/A\ndown,8,2", Vec::new());
        let found =
            read(text.as_bytes(), &Place::whole("t"), "t", &mut |it| said.push(it.to_string()));
        assert_eq!(found.unwrap(), [OutsideTime::new("down", "t", 2e-6)]);
        assert_eq!(
            said,
            ["t, line 1: ignored column \"threads\"", "t, line 2: skipped a row without a time"]
        );
    }

    #[test]
    fn a_time_without_a_clear_unit_or_value_is_refused() {
        let message = |text| times(text).unwrap_err();
        assert!(message("name,time\nup,1").contains("seconds, ms, us or ns"));
        assert!(message("name,times\nup,1").contains("seconds, ms, us or ns"));
        assert!(message("name,ms,us\nup,1,1000").contains("column time twice"));
        assert!(message("name,ms\n\nup,0").starts_with("t.csv, line 3: column time: expected"));
        assert!(message("name;ms\nup;1.250").contains("decimal mark or a thousands separator"));
        assert!(message("name,ms\nup,1,5").contains("3 cells"));
    }
}
