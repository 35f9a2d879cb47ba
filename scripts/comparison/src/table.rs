//! The results, as a table to read and as a file of times.

use std::path::Path;

use anyhow::Result;

use crate::{
    contenders::OURS,
    figures::{Row, Summary},
    machine,
    settings::Settings,
    shape::Shape,
};

/// All that it takes to repeat a table.
pub fn heading(settings: &Settings, conditions: &str) -> String {
    let (Settings { seconds, versions, .. }, runs) = (settings, counted(settings.runs, "run"));
    format!(
        "{conditions}.\nGFLOP/s, the median of {runs} of at least {seconds} s a shape.\n{versions}.\n"
    )
}

/// The CPU, and the settings that change the speeds.
pub fn conditions(settings: &Settings, shapes: &[Shape], offset: usize) -> Result<String> {
    let (cpu, tuning) = (machine::describe()?, tuning(settings.tuning.as_deref(), shapes));
    let cache = if settings.cold { ", cold weights" } else { "" };
    Ok(format!("{cpu}, {}{cache}, offset {offset}, {tuning}", counted(settings.threads, "thread")))
}

/// A database may lack some shapes, or have them only for other threads.
fn tuning(tuning: Option<&str>, shapes: &[Shape]) -> String {
    let untuned = shapes.iter().filter(|shape| shape.source != "exact").count();
    match tuning {
        None => "budget 0: untuned, with the default configs".into(),
        Some(tuning) if untuned == 0 => tuning.into(),
        Some(tuning) => {
            let all = counted(shapes.len(), "shape");
            format!("{tuning} ({untuned} of {all} with a nearest or default config)")
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn markdown(rows: &[Row]) -> String {
    let libraries = rows.iter().flat_map(|row| row.others.keys().chain(&row.inexact));
    let mut libraries = Vec::from_iter(libraries.map(String::as_str));
    libraries.sort_by_key(|library| library.to_lowercase());
    libraries.dedup();
    let titles = [&libraries[..], &[OURS, "Over the best", "Of the limit"]].concat();
    let mut text = format!("| Name | Shape | {} |\n", titles.join(" | "));
    text += &format!("|---|---|{}\n", "--:|".repeat(titles.len()));
    for row in rows {
        let (shape, cells) = (row.shape, cells(row, &libraries).join(" | "));
        text += &format!("| {} | {shape} | {cells} |\n", shape.symbol);
    }
    text + &summary(rows)
}

fn cells(row: &Row, libraries: &[&str]) -> Vec<String> {
    let speed = |seconds: f64| format!("{:.1}", row.shape.flops() / seconds / 1e9);
    let other = |&library: &&str| match row.others.get(library) {
        Some(&seconds) => speed(seconds),
        None if row.inexact.contains(library) => "inexact".into(),
        None => String::new(),
    };
    let speed_up = row.speed_up.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    let share = format!("{:.0}%", 100.0 * row.share_of_limit);
    libraries.iter().map(other).chain([speed(row.ours), speed_up, share]).collect()
}

fn summary(rows: &[Row]) -> String {
    let line = |Summary { family, shapes, geometric_mean, worst }| {
        let scope = if shapes < rows.len() { format!(", for {family}") } else { String::new() };
        format!("\nGeometric mean {geometric_mean:.2}, worst {worst:.2}{scope}\n")
    };
    Summary::of_each_family(rows).into_iter().map(line).collect()
}

/// A line for each shape and library. Symbols serve as names, since no spreadsheet runs those.
pub fn write_csv(rows: &[Row], path: &Path) -> Result<()> {
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(["name", "library", "seconds"])?;
    for row in rows {
        let others = row.others.iter().map(|(library, seconds)| (library.as_str(), seconds));
        for (library, seconds) in others.chain([(OURS, &row.ours)]) {
            file.serialize((&row.shape.symbol, library, seconds))?;
        }
    }
    Ok(file.flush()?)
}
