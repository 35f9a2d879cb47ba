//! A bar for each shape: our speed over that of its best other library.

use std::path::Path;

use anyhow::Result;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::table::{Row, geometric_mean};

const AHEAD: RGBColor = RGBColor(42, 111, 187);
const BEHIND: RGBColor = RGBColor(213, 94, 0);

const WIDTH: u32 = 760;
const LABEL_WIDTH: u32 = 250;
const ROW_HEIGHT: u32 = 19;
const FONT: (&str, u32) = ("sans-serif", 15);

pub fn draw(rows: &[Row], path: &Path) -> Result<()> {
    let mut sorted: Vec<&Row> = rows.iter().collect();
    sorted.sort_by(|a, b| a.speed_up().total_cmp(&b.speed_up()));
    let most = sorted.last().map_or(1.0, |row| row.speed_up().max(1.0));
    let (count, mean) = (rows.len() as f64, geometric_mean(rows));

    let height = ROW_HEIGHT * rows.len() as u32 + 80;
    let page = SVGBackend::new(path, (WIDTH, height)).into_drawing_area();
    page.fill(&WHITE)?;
    let title = format!("Speed over the best library for each shape (geometric mean {mean:.2})");
    let mut chart = ChartBuilder::on(&page)
        .caption(title, (FONT.0, 20))
        .margin(10)
        .margin_left(LABEL_WIDTH)
        .x_label_area_size(25)
        .build_cartesian_2d(0.0..1.1 * most, 0.0..count)?;
    chart.configure_mesh().disable_mesh().disable_y_axis().label_style(FONT).draw()?;

    let style = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    for (place, row) in sorted.iter().enumerate() {
        let (middle, length) = (place as f64 + 0.5, row.speed_up());
        let colour = if length < 1.0 { BEHIND } else { AHEAD };
        let bar = Rectangle::new([(0.0, middle - 0.4), (length, middle + 0.4)], colour.filled());
        chart.draw_series([bar])?;
        let (left, y) = chart.backend_coord(&(0.0, middle));
        let (right, _) = chart.backend_coord(&(length.max(1.0), middle));
        page.draw_text(&row.shape.to_string(), &style(HPos::Right), (left - 6, y))?;
        page.draw_text(&format!("{length:.2}"), &style(HPos::Left), (right + 6, y))?;
    }
    chart.draw_series([PathElement::new([(1.0, 0.0), (1.0, count)], BLACK)])?;
    Ok(page.present()?)
}
