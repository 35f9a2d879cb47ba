//! Finds what is legal in a tuning file, but unlikely to be meant.

use indexmap::IndexSet;
use tilewright_results::internal::UnknownName;

use super::{command::FOLDER, definition::Definition, error::Mistake, knob::Knob};
use crate::provider::Value;

/// The one key of a problem that is no parameter.
pub(super) const WEIGHT: &str = "weight";

/// A parameter may have any name, so a misspelt or misplaced key would pass for one. It is told
/// from a real one by having no use.
pub(super) fn check_parameter(file: &Definition, name: &str) -> Result<(), String> {
    let misspelling = UnknownName::new("key", name, [WEIGHT]);
    match name {
        // `height` is one letter from `weight`, but a common parameter.
        _ if is_used(file, name) || name == "height" => Ok(()),
        "build" | "run" | "timeout" => Err(format!("{name} belongs under [commands]")),
        _ if misspelling.likely().is_some() => Err(misspelling.to_string()),
        _ => Ok(()),
    }
}

/// Warnings on the file, whose problems have these parameters.
pub(super) fn remarks<'a>(
    file: &Definition,
    parameters: impl Iterator<Item = &'a String>,
) -> Vec<Mistake> {
    let unused = IndexSet::<_>::from_iter(parameters).into_iter().filter(|it| !is_used(file, it));
    let unused = unused.map(|name| {
        Mistake::general(format!("no command or constraint uses the parameter {name}"))
    });
    let knobs = file.knobs.iter().filter(|knob| knob.values.len() > 1);
    let knobs = knobs.flat_map(|knob| [idle_knob(file, knob), text_as_number(file, knob)]);
    knobs.flatten().chain(unused).collect()
}

fn is_used(file: &Definition, name: &str) -> bool {
    file.commands().any(|command| command.mentions(name))
        || file.constraints.iter().any(|constraint| constraint.mentions(name))
}

/// A knob whose values cannot make a difference to the time.
fn idle_knob(file: &Definition, Knob { name, line, .. }: &Knob) -> Option<Mistake> {
    let is_built = file.build.as_ref().is_some_and(|build| build.mentions(name));
    let remark = match (is_built, file.run.mentions(name)) {
        (false, false) => format!("no command has {{{{{name}}}}}, so it changes nothing"),
        (true, false) if !file.run.mentions(FOLDER) => format!(
            "only build has {{{{{name}}}}}, and run does not use {{{{{FOLDER}}}}}; \
             candidates take turns, so each must be built into its own folder"
        ),
        _ => return None,
    };
    Some(Mistake::at(*line, remark))
}

/// Jinja compares text with a number without complaint, and ranks all text higher.
fn text_as_number(file: &Definition, Knob { name, values, .. }: &Knob) -> Option<Mistake> {
    let is_numeral = |it: &Value| matches!(it, Value::Text(text) if text.parse::<f64>().is_ok());
    let mut constraints = file.constraints.iter().filter(|it| it.mentions(name));
    let converts = |text: &str| ["\"", "'", "float", "int"].iter().any(|it| text.contains(it));
    let constraint = constraints.find(|it| values.iter().any(is_numeral) && !converts(&it.text))?;
    let remark =
        format!("the values of {name} are text; to compute with them, write {name} | float");
    Some(Mistake::at(constraint.line, remark))
}
