//! Convolutions, through the commands and the exports that products have.

mod answers;
mod exports;
mod tuning;

use std::process::Command;

use serde_json::Value as Json;

use crate::support::{Outcome, Sandbox};

/// `tilewright` with convolutions, each given as its line without the first word.
fn command(sandbox: &Sandbox, arguments: &str, convolutions: &[&str]) -> Command {
    let mut command = sandbox.command(arguments);
    command.args(convolutions.iter().map(|words| format!("conv {words}")));
    command
}

/// Runs it, and it must succeed.
#[track_caller]
fn run(sandbox: &Sandbox, arguments: &str, convolutions: &[&str]) -> Outcome {
    Outcome::of(&mut command(sandbox, arguments, convolutions), 0)
}

#[track_caller]
fn query(sandbox: &Sandbox, options: &str, convolution: &str) -> Json {
    run(sandbox, &format!("query --json {options}"), &[convolution]).json().remove(0)
}
