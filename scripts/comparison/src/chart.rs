//! A bar for each shape: our speed over that of its best other library.

use std::path::Path;

use anyhow::Result;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::figures::{Row, Summary};

const AHEAD: RGBColor = RGBColor(42, 111, 187);
const BEHIND: RGBColor = RGBColor(213, 94, 0);

const BARS_WIDTH: u32 = 510;
const LEAST_LABEL_WIDTH: u32 = 250;
const LETTER_WIDTH: u32 = 7;
const ROW_HEIGHT: u32 = 19;
const FONT: (&str, u32) = ("sans-serif", 15);

pub fn draw(rows: &[Row], conditions: &str, path: &Path) -> Result<()> {
    let bars = sorted_bars(rows);
    let most = bars.last().map_or(1.0, |(_, length)| length.max(1.0));
    let count = bars.len().max(1) as f64;
    let letters = bars.iter().map(|(label, _)| label.len() as u32).max().unwrap_or(0);
    let label_width = LEAST_LABEL_WIDTH.max(LETTER_WIDTH * letters);

    let size = (label_width + BARS_WIDTH, ROW_HEIGHT * count as u32 + 100);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    let area = page.titled(&title(rows), (FONT.0, 20))?.titled(conditions, (FONT.0, 13))?;
    let mut chart = ChartBuilder::on(&area)
        .margin(10)
        .margin_left(label_width)
        .x_label_area_size(25)
        .build_cartesian_2d(0.0..1.1 * most, 0.0..count)?;
    chart.configure_mesh().disable_mesh().disable_y_axis().label_style(FONT).draw()?;

    let style = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    for (place, &(ref label, length)) in bars.iter().enumerate() {
        let middle = place as f64 + 0.5;
        let colour = if length < 1.0 { BEHIND } else { AHEAD };
        let bar = Rectangle::new([(0.0, middle - 0.4), (length, middle + 0.4)], colour.filled());
        chart.draw_series([bar])?;
        let (left, y) = chart.backend_coord(&(0.0, middle));
        let (right, _) = chart.backend_coord(&(length.max(1.0), middle));
        page.draw_text(label, &style(HPos::Right), (left - 6, y))?;
        page.draw_text(&format!("{length:.2}"), &style(HPos::Left), (right + 6, y))?;
    }
    chart.draw_series([PathElement::new([(1.0, 0.0), (1.0, count)], BLACK)])?;
    Ok(page.present()?)
}

fn sorted_bars(rows: &[Row]) -> Vec<(String, f64)> {
    let bar = |row: &Row| Some((row.shape.to_string(), row.speed_up?));
    let mut bars: Vec<_> = rows.iter().filter_map(bar).collect();
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    bars
}

fn title(rows: &[Row]) -> String {
    match Summary::of_each_family(rows)[..] {
        [Summary { geometric_mean: mean, .. }] => {
            format!("Speed over the best library for each shape (geometric mean {mean:.2})")
        }
        _ => "Speed over the best exact library for each shape".into(),
    }
}
