//! Reads the input files of oneDNN's benchdnn: [`options`], other files by `--batch`, and problems.
//!
//! A problem is a [`Shape`], perhaps followed by a name and a count, as `n"NAME*COUNT"`. Files of
//! shapes name no driver, so the shape itself tells a matmul from a convolution.

mod options;
mod words;

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use self::{
    options::{Combination, Options, check_length},
    words::words,
};
use super::{
    Cause, Item, Place, Warning, WorkloadError,
    findings::{Findings, Skip, Translation},
    lines,
    onednn::Shape,
};

/// The most problems, where each combination of options counts, and each file that is included.
const PROBLEM_LIMIT: usize = 1_000_000;

/// How deep files may include one another. A file that includes itself ends here.
const NESTING_LIMIT: usize = 16;

const INCLUDE: &str = "--batch=";

/// The drivers whose problems are read.
const DRIVERS: [&str; 3] = ["matmul", "conv", "ip"];

/// Whether the first word that is no other option includes a file, or starts like a shape.
pub(super) fn resembles(text: &str) -> bool {
    let first = words(text).find(|(word, _)| !is_setting(word));
    first.is_some_and(|(word, _)| {
        let (sizes, _) = sizes_and_name(&word);
        word.starts_with(INCLUDE)
            || Shape::resembles_matmul(sizes)
            || Shape::resembles_convolution(sizes)
            || Shape::inner_product(sizes).is_some()
    })
}

/// Included files are looked for beside `place`.
pub(super) fn read(
    text: &str,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let mut reader = Reader {
        findings: Findings::new(place),
        options: Options::default(),
        other_driver: None,
        files: vec![place.source.clone().into()],
        line: 0,
        problems: 0,
        bytes: text.len() as u64,
    };
    reader.read(text, place)?;
    reader.findings.finish(warn)
}

fn is_setting(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with(INCLUDE) || is_program(word)
}

/// A file may hold whole commands.
fn is_program(word: &str) -> bool {
    word == "benchdnn" || word.ends_with("/benchdnn")
}

/// The name starts at the first `n` that is not that of `m10n20k30`.
fn sizes_and_name(word: &str) -> (&str, &str) {
    let mut splits = word.match_indices(['n', 'N']).map(|(at, _)| (&word[..at], &word[at + 1..]));
    let (first, second) = (splits.next(), splits.next().unwrap_or((word, "")));
    let is_keyed = word.starts_with('m') && Shape::resembles_matmul(second.0);
    let (sizes, name) = first.filter(|_| !is_keyed).unwrap_or(second);
    (sizes.trim_end_matches('_'), name.trim_matches('"'))
}

struct Reader<'a> {
    findings: Findings<'a>,
    options: Options,
    /// The present driver, unless it is one of [`DRIVERS`].
    other_driver: Option<String>,
    /// The files that are open, outermost first.
    files: Vec<PathBuf>,
    /// Of the outermost file. Warnings name it.
    line: usize,
    /// The work so far, in all files.
    problems: usize,
    bytes: u64,
}

impl Reader<'_> {
    fn read(&mut self, text: &str, place: &Place) -> Result<(), WorkloadError> {
        for (word, line) in words(text) {
            if self.files.len() == 1 {
                self.line = line;
            }
            let failure = |cause| place.at(line).error(cause);
            match word.strip_prefix(INCLUDE) {
                Some(name) => {
                    let (path, text) = self.load(name.trim_matches('"')).map_err(failure)?;
                    let place = Place::whole(&path.to_string_lossy());
                    self.files.push(path);
                    self.read(&text, &place)?;
                    self.files.pop();
                }
                None if is_setting(&word) => self.set(&word).map_err(failure)?,
                None => self.add(&word).map_err(failure)?,
            }
        }
        Ok(())
    }

    /// Like benchdnn, it looks beside the files that are open, and in the working folder.
    fn load(&mut self, name: &str) -> Result<(PathBuf, String), Cause> {
        if self.files.len() > NESTING_LIMIT {
            return Err(Cause::DeepIncludes(NESTING_LIMIT));
        }
        self.count(1)?;
        let folders = self.files.iter().rev().filter_map(|it| it.parent()).chain([Path::new("")]);
        let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
        let path = path.ok_or_else(|| Cause::NoInclude(name.chars().take(200).collect()))?;
        let text = lines::whole_text(File::open(&path)?)?;
        self.bytes += text.len() as u64;
        match self.bytes > lines::TEXT_MIB << 20 {
            true => Err(Cause::TooLong(lines::TEXT_MIB)),
            false => Ok((path, text)),
        }
    }

    fn count(&mut self, problems: usize) -> Result<(), Cause> {
        self.problems = self.problems.saturating_add(problems);
        if self.problems > PROBLEM_LIMIT { Err(Cause::Combinations(PROBLEM_LIMIT)) } else { Ok(()) }
    }

    fn set(&mut self, word: &str) -> Result<(), Cause> {
        match word.strip_prefix("--").map(|option| option.split_once('=').ok_or(option)) {
            _ if word == "--reset" || is_program(word) => self.options = Options::default(),
            Some(Err(driver)) => {
                check_length(driver)?;
                self.other_driver = (!DRIVERS.contains(&driver)).then(|| driver.to_owned())
            }
            Some(Ok((name, list))) if self.options.set(name, list)? => {}
            _ => self.findings.remark(format!("ignored the option {word}"), self.line, 1),
        }
        Ok(())
    }

    fn add(&mut self, word: &str) -> Result<(), Cause> {
        if let Some(driver) = &self.other_driver {
            let skip = Skip(format!("a problem of the driver --{driver}"));
            return self.findings.add("", Err(skip), self.line, 1);
        }
        check_length(word)?;
        self.count(self.options.count())?;
        let (sizes, name) = sizes_and_name(word);
        let weighted =
            name.rsplit_once('*').and_then(|(name, count)| Some((name, count.parse().ok()?)));
        let (label, count) = weighted.filter(|&(_, count)| count > 0).unwrap_or((name, 1));
        for combination in self.options.combinations() {
            let outcome = translate(sizes, &combination)
                .map_err(|expected| Cause::Value { expected, found: word.to_owned() })?;
            self.findings.add(label, outcome, self.line, count)?;
        }
        Ok(())
    }
}

/// A problem, which may have to be skipped; or else what was expected in its place.
fn translate(
    sizes: &str,
    options: &Combination,
) -> Result<Result<Translation, Skip>, &'static str> {
    if let Err(skip) = options.check() {
        return Ok(Err(skip));
    }
    // The last mention of a key counts.
    let batched = options.batch().map_or(sizes.to_owned(), |batch| format!("{sizes}mb{batch}"));
    let shape = match Shape::resembles_convolution(sizes) {
        true => Shape::convolution(&batched).ok_or("a convolution such as mb1ic3ih8oc4kh3")?,
        false => Shape::inner_product(&batched).map_or_else(|| Shape::matmul(sizes), Ok)?,
    };
    Ok(options.translate(&shape))
}
