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
    contenders::{Contender, Libraries, OURS, limit},
    machine,
    operands::Operands,
    race,
    reference::Reference,
    settings::Settings,
    shape::Shape,
    team,
};

/// The seconds for one call of a shape.
#[derive(Deserialize, Serialize)]
pub struct Times {
    pub ours: f64,
    /// Only for floats, since the peak for integers depends on which instructions count as exact.
    pub limit: Option<f64>,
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
    let (kernels, cpus) = (settings.export.join("kernels.so"), machine::cpus(settings.threads)?);
    let libraries = Libraries::open(&kernels, &settings.libraries, &cpus)?;
    let time = |shape: &Shape| {
        eprintln!("racing {}", shape.name);
        let on = Operands::random(shape, offset)?;
        race_on(&on, &libraries, settings.seconds).with_context(|| shape.name.clone())
    };
    let times = shapes.iter().map(time).collect::<Result<Vec<_>>>()?;
    println!("\n{}", serde_json::to_string(&times)?);
    Ok(())
}

fn race_on(on: &Operands, libraries: &Libraries, seconds: f64) -> Result<Times> {
    let (mut field, inexact) = right_contenders(on, libraries)?;
    let (peak, peak_calls) = limit::peak(on.shape, libraries.team)?;
    field.push(peak);
    field.extend(limit::readers(on, libraries.team));
    let times = race::run(&mut field, libraries.team, seconds)?;
    let mut others = BTreeMap::new();
    for (contender, seconds) in field.iter().zip(times) {
        let least = others.entry(contender.library.to_owned()).or_insert(seconds);
        *least = least.min(seconds);
    }
    let [ours, peak, reading] =
        [OURS, limit::PEAK, limit::READING].map(|name| others.remove(name).unwrap_or(0.0));
    let limit = on.shape.dtype.is_float().then(|| reading.max(peak * peak_calls));
    Ok(Times { ours, limit, others, inexact })
}

/// Those whose result is right, as ours must be, and the libraries of the others.
fn right_contenders<'a>(
    on: &'a Operands,
    libraries: &Libraries,
) -> Result<(Vec<Contender<'a>>, BTreeSet<String>)> {
    let (reference, mut field, mut inexact) = (Reference::new(on), Vec::new(), BTreeSet::new());
    for mut contender in libraries.contenders(on)? {
        libraries.team.rest()?;
        match reference.accepts(|| contender.call(1)) {
            true => field.push(contender),
            false if contender.library == OURS => bail!("the exported kernel is wrong"),
            false => _ = inexact.insert(contender.library.to_owned()),
        }
    }
    Ok((field, inexact))
}
