//! The problems of a tuning file, each checked against the file's commands and constraints.

use std::{
    collections::HashSet,
    mem,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde_json::{Number, Value as Json};
use tilewright_spaces::space::{self, Space};
use toml::Value as Toml;

use super::{
    command::{self, FOLDER},
    definition::{Definition, check_name},
    document::{Document, Lines, Table},
    error::{Mistake, TuningFileError},
    instance::{Instance, Parameters},
    knob::Overrides,
    lint::{self, WEIGHT},
    space::FileSpace,
};
use crate::provider::{ConfigSpace, Description, Value};

const PROBLEM_LIMIT: usize = 10_000;

/// Keeps a problem within a line of a lock file.
const TEXT_LIMIT: usize = 16 << 10;

/// One problem of a tuning file. Its space is not empty.
#[derive(Clone)]
pub struct FileProblem {
    /// As the file names it.
    pub name: String,
    /// Calls for each run of the user's program.
    pub weight: f64,
    pub(super) instance: Rc<Instance>,
    /// The knobs' defaults, adapted to the constraints.
    pub(super) default: Vec<Value>,
}

impl FileProblem {
    /// Every problem of a file, in its order. `warn` hears of what is legal but unlikely to be meant.
    pub fn read_all(
        path: &Path,
        mut warn: impl FnMut(TuningFileError),
    ) -> Result<Vec<Self>, TuningFileError> {
        let read = || {
            let (mut document, lines) = Document::read(path)?;
            let tables = mem::take(&mut document.problems);
            let file = Rc::new(Definition::new(path, document, &lines)?);
            Ok((Self::all(&file, tables, &lines)?, file))
        };
        let (problems, file) = read().map_err(|mistake: Mistake| mistake.of(path))?;
        let parameters = problems.iter().flat_map(|problem| problem.instance.parameters.keys());
        lint::remarks(&file, parameters).into_iter().for_each(|remark| warn(remark.of(path)));
        Ok(problems)
    }

    fn all(
        file: &Rc<Definition>,
        tables: Table<Table<Toml>>,
        lines: &Lines,
    ) -> Result<Vec<Self>, Mistake> {
        let mut tables = lines.in_order(tables);
        if let Some((line, ..)) = tables.get(PROBLEM_LIMIT) {
            return Err(Mistake::at(
                *line,
                format!("a tuning file has at most {PROBLEM_LIMIT} problems"),
            ));
        } else if tables.is_empty() {
            tables.push((1, file.name.clone(), Table::new()));
        }
        let problem = |(line, name, table)| {
            let (weight, parameters) = weight_and_parameters(file, lines.in_order(table))?;
            let instance = Rc::new(Instance { file: file.clone(), parameters });
            if instance.text().len() > TEXT_LIMIT {
                return Err(Mistake::at(line, format!("a problem has at most {TEXT_LIMIT} bytes")));
            }
            Ok(Self {
                default: checked_default(&instance, String::as_str(&name))?,
                name,
                weight,
                instance,
            })
        };
        tables.into_iter().map(problem).collect()
    }

    /// What it is stored under. Equal problems have equal text, whatever their names and weights.
    pub fn text(&self) -> String {
        self.instance.text()
    }

    /// The tuning file.
    pub fn path(&self) -> &Path {
        &self.instance.file.path
    }

    /// The tuning file's sources, and each word of its commands, read as a path.
    pub fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let file = &self.instance.file;
        let words = file.commands().flat_map(|command| &command.words);
        let sources = file.sources.iter().map(|source| source.path.clone());
        sources.chain(words.map(|word| file.folder.join(&word.text)))
    }

    /// The tuning file's `name`.
    pub fn file_name(&self) -> &str {
        &self.instance.file.name
    }

    /// Reads `--set KNOB=V[,V]`. `None` if the file has no such knob.
    pub fn parse_setting(&self, knob: &str, list: &str) -> Option<Result<Vec<Value>, String>> {
        Some(self.instance.file.knob(knob)?.parse_list(list))
    }

    /// The names of the knobs.
    pub fn knob_names(&self) -> impl Iterator<Item = &str> {
        self.instance.file.knobs.iter().map(|knob| knob.name.as_str())
    }

    /// The configs to search.
    pub fn space(&self, overrides: &Overrides) -> Result<FileSpace, TuningFileError> {
        let space = FileSpace::new(self.instance.clone(), overrides, &self.name);
        space.map_err(|mistake| mistake.of(self.path()))
    }

    /// Refuses the problem if a command in its space names a program that this machine lacks.
    /// `found` remembers the programs of other problems.
    pub fn check_programs(
        &self,
        space: &FileSpace,
        found: &mut HashSet<PathBuf>,
    ) -> Result<(), TuningFileError> {
        let file = &self.instance.file;
        let programs = file.commands().map(|command| command.program());
        for word in programs.filter(|word| !word.mentions(FOLDER)) {
            let knobs = space.knobs().enumerate().filter(|(_, (name, _))| word.mentions(name));
            let others = knobs.flat_map(|(knob, (_, values))| {
                (0..values.len()).map(move |at| space.start().with(knob, at))
            });
            for point in others.chain([space.start().clone()]) {
                let context = self.instance.context(&space.values_at(&point), None);
                let is_new = |it: &String| found.insert(command::program_path(it, &file.folder));
                let program = word.render(&context).into_iter().flatten().next().filter(is_new);
                if let Some(cause) = program.and_then(|it| command::absence(&it, &file.folder)) {
                    return Err(Mistake::at(word.line, cause).of(&file.path));
                }
            }
        }
        Ok(())
    }
}

impl Description for FileProblem {
    fn is_stale(&self, config: &str, code_hash: u64) -> bool {
        !self.instance.parse(config).is_ok_and(|it| self.instance.fingerprint(&it) == code_hash)
    }

    fn default_hash(&self) -> Option<u64> {
        Some(self.instance.fingerprint(&self.default))
    }

    fn has_tried_all(&self, fingerprints: &HashSet<u64>) -> bool {
        let Ok(space) = self.space(&Overrides::new()) else { return false };
        let is_tried =
            |point| fingerprints.contains(&self.instance.fingerprint(&space.values_at(&point)));
        space::points(&space as &dyn Space).all(is_tried)
    }
}

/// The default config, for which every constraint and every word can be evaluated.
fn checked_default(instance: &Rc<Instance>, name: &str) -> Result<Vec<Value>, Mistake> {
    instance.check_names(name)?;
    let file = &instance.file;
    let defaults = Vec::from_iter(file.knobs.iter().map(|knob| knob.default.clone()));
    let default = instance.checked(defaults).or_else(|_| {
        let space = FileSpace::new(instance.clone(), &Overrides::new(), name)?;
        Ok(space.values_at(space.start()))
    })?;
    let context = instance.context(&default, Some(FOLDER));
    for command in file.commands() {
        command.render(&context)?;
    }
    Ok(default)
}

fn weight_and_parameters(
    file: &Definition,
    entries: Vec<(usize, String, Toml)>,
) -> Result<(f64, Parameters), Mistake> {
    let (mut weight, mut parameters) = (1.0, Parameters::new());
    for (line, name, entry) in entries {
        let wrong = |cause: String| Mistake::at(line, cause);
        let value = parameter(entry).map_err(|cause| wrong(format!("{name} {cause}")))?;
        if name == WEIGHT {
            let number = value.as_f64().filter(|&weight| 0.0 < weight && weight < 1e30);
            weight = number.ok_or_else(|| wrong("a weight is a number above 0".into()))?;
        } else if file.knob(&name).is_some() {
            return Err(wrong(format!("{name} is both a knob and a parameter")));
        } else {
            check_name(&name).and_then(|()| lint::check_parameter(file, &name)).map_err(wrong)?;
            parameters.insert(name, value);
        }
    }
    Ok((weight, parameters))
}

fn parameter(entry: Toml) -> Result<Json, &'static str> {
    Ok(match entry {
        Toml::String(text) if text.contains('\0') => return Err("cannot hold a NUL character"),
        Toml::String(text) => text.into(),
        Toml::Integer(integer) => integer.into(),
        Toml::Float(number) => Number::from_f64(number).ok_or("must be finite")?.into(),
        Toml::Boolean(flag) => flag.into(),
        Toml::Datetime(moment) => moment.to_string().into(),
        Toml::Array(list) => list.into_iter().map(parameter).collect::<Result<_, _>>()?,
        Toml::Table(_) => {
            return Err("cannot be a table; a problem's name with a dot needs quotes");
        }
    })
}
