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
pub fn heading(settings: &Settings, shapes: &[Shape], offset: usize) -> Result<String> {
    let (threads, runs) = (counted(settings.threads, "thread"), counted(settings.runs, "run"));
    let (cpu, tuning) = (machine::describe()?, tuning(settings.tuning.as_deref(), shapes));
    let Settings { seconds, versions, .. } = settings;
    Ok(format!(
        "{cpu}, {threads}, offset {offset}, {tuning}.\n\
         GFLOP/s, the median of {runs} of at least {seconds} s a shape.\n{versions}.\n"
    ))
}

/// A database may lack some shapes, or have them only for other threads.
fn tuning(tuning: Option<&str>, shapes: &[Shape]) -> String {
    let untuned = shapes.iter().filter(|shape| shape.source != "exact").count();
    match tuning {
        None => "budget 0: untuned, with the default configs".into(),
        Some(tuning) if untuned == 0 => tuning.into(),
        Some(tuning) => {
            format!("{tuning} ({untuned} of {} not tuned)", counted(shapes.len(), "shape"))
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn markdown(rows: &[Row]) -> String {
    let mut libraries: Vec<&str> =
        rows.iter().flat_map(|row| row.others.keys().map(String::as_str)).collect();
    libraries.sort_by_key(|library| library.to_lowercase());
    libraries.dedup();
    let titles = [&libraries[..], &[OURS, "Over the best", "Of the limit"]].concat();
    let mut text = format!("| Shape | {} |\n", titles.join(" | "));
    text += &format!("|---|{}\n", "--:|".repeat(titles.len()));
    for row in rows {
        text += &format!("| {} | {} |\n", row.shape, cells(row, &libraries).join(" | "));
    }
    format!("{text}\n{}\n", summary(rows))
}

fn cells(row: &Row, libraries: &[&str]) -> Vec<String> {
    let speed = |seconds: &f64| format!("{:.1}", row.shape.flops() / seconds / 1e9);
    let others = libraries.iter().map(|&name| row.others.get(name).map(speed).unwrap_or_default());
    let speed_up = row.speed_up.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    let share = format!("{:.0}%", 100.0 * row.share_of_limit);
    others.chain([speed(&row.ours), speed_up, share]).collect()
}

fn summary(rows: &[Row]) -> String {
    let Some(Summary { shapes, geometric_mean, worst }) = Summary::of(rows) else {
        return "No other library computes any of these shapes exactly.".into();
    };
    let text = format!("Geometric mean {geometric_mean:.2}, worst {worst:.2}");
    match rows.len() - shapes {
        0 => text,
        alone => {
            format!("{text}, without {} that no library computes exactly", counted(alone, "shape"))
        }
    }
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
