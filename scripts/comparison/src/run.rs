//! One run: each shape is checked and raced once, in a process of its own.
//!
//! Where pages and threads happen to land lasts for a process, so runs within one would agree more
//! than they should.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    cold::{self, Turns},
    contenders::{Contender, Libraries, OURS, peak, reading},
    machine,
    operands::Operands,
    race,
    reference::Reference,
    settings::Settings,
    shape::Shape,
    team::{self, Team},
};

/// The seconds for one call of a shape.
#[derive(Deserialize, Serialize)]
pub struct Times {
    pub ours: f64,
    pub limit: f64,
    /// Of each other library's fastest form.
    pub others: BTreeMap<String, f64>,
    /// The libraries that have a form whose result is not right.
    pub inexact: BTreeSet<String>,
}

/// Starts this program again, with the same settings, for the times of each shape.
pub fn in_new_process(settings: &Settings, offset: usize) -> Result<Vec<Times>> {
    let mut process = Command::new(env::current_exe()?);
    process.args(env::args_os().skip(1)).arg(format!("--one-run={offset}"));
    team::configure(&mut process, &machine::cpus(settings.threads)?);
    let output = process.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "a run failed ({})", output.status);
    // A library may print too, as when it is asked to be verbose.
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find(|line| line.starts_with("[{")).context("a run gave no times")?;
    Ok(serde_json::from_str(line)?)
}

/// What that process does.
pub fn here(settings: &Settings, shapes: &[Shape], offset: usize) -> Result<()> {
    let libraries = Libraries::open(settings, &machine::cpus(settings.threads)?)?;
    let time = |shape: &Shape| {
        eprintln!("racing {}", shape.name);
        let on = Operands::random(shape, offset)?;
        let copies = if settings.cold { cold::copies(on)? } else { vec![on] };
        race_on(&copies, &libraries, settings).with_context(|| shape.name.clone())
    };
    let times = shapes.iter().map(time).collect::<Result<Vec<_>>>()?;
    println!("\n{}", serde_json::to_string(&times)?);
    Ok(())
}

fn race_on(copies: &[Operands], libraries: &Libraries, settings: &Settings) -> Result<Times> {
    let (team, turns) = (libraries.team, Turns::default());
    let (mut field, inexact) =
        right_contenders(libraries.contenders(copies, &turns)?, copies, team)?;
    let (peak, peak_calls) = peak::contender(copies[0].shape, team)?;
    field.push(peak);
    field
        .extend(turns.join(copies.iter().map(|on| Ok(reading::readers(on, team, settings.cold))))?);
    let times = race::run(&mut field, team, settings.seconds)?;
    let mut others = BTreeMap::new();
    for (contender, seconds) in field.iter().zip(times) {
        let least = others.entry(contender.library.to_owned()).or_insert(seconds);
        *least = least.min(seconds);
    }
    let [ours, peak, reading] =
        [OURS, peak::NAME, reading::NAME].map(|name| others.remove(name).unwrap_or(0.0));
    Ok(Times { ours, limit: reading.max(peak * peak_calls), others, inexact })
}

/// Those whose result is right, as ours must be, and the libraries of the others.
fn right_contenders<'a>(
    contenders: Vec<Contender<'a>>,
    copies: &[Operands],
    team: Team,
) -> Result<(Vec<Contender<'a>>, BTreeSet<String>)> {
    let (reference, mut field, mut inexact) =
        (Reference::new(&copies[0]), Vec::new(), BTreeSet::new());
    for mut contender in contenders {
        team.rest()?;
        // All copies are made alike, so two stand for the rest.
        match copies.iter().take(2).all(|_| reference.accepts(|| contender.compute_c())) {
            true => field.push(contender),
            false if contender.library == OURS => bail!("the exported kernel is wrong"),
            false => {
                // The table shows this only if no other form is left.
                eprintln!("a form of {} is inexact, and is left out", contender.library);
                inexact.insert(contender.library.to_owned());
            }
        }
    }
    Ok((field, inexact))
}
