//! What all problems of a tuning file share: its knobs, constraints, commands and sources.

use std::{
    path::{self, Path, PathBuf},
    time::Duration,
};

use serde_json::json;
use tilewright_results::internal::UnknownName;
use toml::{Spanned, Value as Toml};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    command::{Command, FOLDER, ONE_WORD_EACH, Word},
    constraint::{self, Constraint},
    document::{Document, Lines, Table},
    error::Mistake,
    knob::Knob,
    sources::Source,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

const KNOB_LIMIT: usize = 256;
const CONSTRAINT_LIMIT: usize = 1024;

/// In TOML, these become a table's own keys if they stand below its header.
const TOP_LEVEL_KEYS: [&str; 2] = ["sources", "constraints"];

pub(super) struct Definition {
    /// As the user named it.
    pub path: PathBuf,
    /// Where the commands run. It is absolute.
    pub folder: PathBuf,
    pub name: String,
    /// At least one, in the order of the file.
    pub knobs: Vec<Knob>,
    pub constraints: Vec<Constraint>,
    pub build: Option<Command>,
    pub run: Command,
    /// For each command.
    pub timeout: Duration,
    pub sources: Vec<Source>,
    /// Of the commands and the contents of the sources. It is never 0.
    pub hash: u64,
}

impl Definition {
    /// Takes all but the problems.
    pub fn new(path: &Path, document: Document, lines: &Lines) -> Result<Self, Mistake> {
        let no_commands = "a tuning file needs a [commands] table; a space file goes to --space";
        let commands = document.commands.ok_or_else(|| Mistake::general(no_commands))?;
        let absolute = path::absolute(path).map_err(Mistake::general)?;
        let folder = absolute.parent().unwrap_or(&absolute).to_owned();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = document.name.map(Spanned::into_inner).filter(|name| !name.is_empty());
        let mut definition = Self {
            knobs: knobs(document.knobs, document.default, lines)?,
            constraints: constraints(document.constraints, lines)?,
            build: commands.build.map(|words| command("build", words, lines)).transpose()?,
            run: command("run", commands.run, lines)?,
            timeout: commands.timeout.map_or(Ok(DEFAULT_TIMEOUT), |it| timeout(&it, lines))?,
            sources: sources(&document.sources, &folder, lines)?,
            name: name.unwrap_or(stem),
            path: path.to_owned(),
            folder,
            hash: 0,
        };
        definition.check_folder_is_built()?;
        definition.hash = definition.hash_of_commands_and_sources();
        Ok(definition)
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.build.iter().chain([&self.run])
    }

    pub fn knob(&self, name: &str) -> Option<&Knob> {
        self.knobs.iter().find(|knob| knob.name == name)
    }

    /// A candidate's folder starts out empty, so the first command cannot be a program in it.
    fn check_folder_is_built(&self) -> Result<(), Mistake> {
        let first = self.build.as_ref().unwrap_or(&self.run).program();
        if first.mentions(FOLDER) {
            let is_whole_line = first.text.split("{{").next().is_some_and(|it| it.contains(' '));
            let reason = if is_whole_line { ONE_WORD_EACH } else { "nothing builds it" };
            let cause = format!("there is no program {:?}; {reason}", first.text);
            return Err(Mistake::at(first.line, cause));
        }
        Ok(())
    }

    /// Stored results depend on this very form.
    fn hash_of_commands_and_sources(&self) -> u64 {
        let texts =
            |command: &Command| json!(Vec::from_iter(command.words.iter().map(|w| &w.text)));
        let mut contents = Vec::from_iter(self.sources.iter().map(|source| source.hash));
        contents.sort_unstable();
        let all = json!([self.build.as_ref().map(texts), texts(&self.run), contents]);
        xxh3_64(all.to_string().as_bytes()).max(1)
    }
}

/// Refuses a name that a knob or a parameter cannot have.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    if TOP_LEVEL_KEYS.contains(&name) {
        Err(format!("{name} belongs at the top of the file, above the first [table]"))
    } else if name == FOLDER {
        Err(format!("the name {FOLDER} is taken: it is a candidate's folder"))
    } else if !constraint::is_name(name) {
        Err(format!(
            "{name:?} cannot be a placeholder: a name has letters, digits and _, starts with no \
             digit, and is no keyword"
        ))
    } else {
        Ok(())
    }
}

fn knobs(
    table: Option<Spanned<Table<Toml>>>,
    defaults: Table<Toml>,
    lines: &Lines,
) -> Result<Vec<Knob>, Mistake> {
    let empty = "there are no [knobs], so the space is empty";
    let table = table.ok_or_else(|| Mistake::general(empty))?;
    match table.get_ref().len() {
        0 => return Err(Mistake::at(lines.of(&table), empty)),
        1..=KNOB_LIMIT => {}
        _ => {
            return Err(Mistake::at(
                lines.of(&table),
                format!("a tuning file has at most {KNOB_LIMIT} knobs"),
            ));
        }
    }
    let mut knobs = Vec::new();
    for (line, name, entry) in lines.in_order(table.into_inner()) {
        let knob = check_name(&name).and_then(|()| Knob::new(name, line, entry));
        knobs.push(knob.map_err(|cause| Mistake::at(line, cause))?);
    }
    for (line, name, entry) in lines.in_order(defaults) {
        let unknown = || UnknownName::new("knob", &name, knobs.iter().map(|knob| &knob.name));
        let index = knobs.iter().position(|knob| knob.name == name);
        let index = check_name(&name).and_then(|()| index.ok_or_else(|| unknown().to_string()));
        let set = index.and_then(|index| knobs[index].set_default(entry));
        set.map_err(|cause| Mistake::at(line, cause))?;
    }
    Ok(knobs)
}

fn constraints(texts: Vec<Spanned<String>>, lines: &Lines) -> Result<Vec<Constraint>, Mistake> {
    if let Some(excess) = texts.get(CONSTRAINT_LIMIT) {
        let cause = format!("a tuning file has at most {CONSTRAINT_LIMIT} constraints");
        return Err(Mistake::at(lines.of(excess), cause));
    }
    texts.into_iter().map(|text| Constraint::new(lines.of(&text), text.into_inner())).collect()
}

fn command(
    key: &str,
    words: Spanned<Vec<Spanned<String>>>,
    lines: &Lines,
) -> Result<Command, Mistake> {
    let (line, words) = (lines.of(&words), words.into_inner().into_iter());
    let words = words.map(|word| Word::new(lines.of(&word), word.into_inner()));
    Command::new(key, line, words.collect::<Result<_, _>>()?)
}

/// A plain number counts seconds.
fn timeout(entry: &Spanned<Toml>, lines: &Lines) -> Result<Duration, Mistake> {
    let timeout = match entry.get_ref() {
        Toml::String(text) => humantime::parse_duration(text).ok(),
        Toml::Integer(seconds) => u64::try_from(*seconds).ok().map(Duration::from_secs),
        Toml::Float(seconds) => Duration::try_from_secs_f64(*seconds).ok(),
        _ => None,
    };
    let wrong = || Mistake::at(lines.of(entry), "expected a timeout above zero, such as \"90s\"");
    timeout.filter(|timeout| !timeout.is_zero()).ok_or_else(wrong)
}

fn sources(
    names: &[Spanned<String>],
    folder: &Path,
    lines: &Lines,
) -> Result<Vec<Source>, Mistake> {
    let read = |name: &Spanned<String>| {
        let unreadable = |error| format!("the source {:?} cannot be read: {error}", name.get_ref());
        Source::read(folder.join(name.get_ref()))
            .map_err(|error| Mistake::at(lines.of(name), unreadable(error)))
    };
    names.iter().map(read).collect()
}
