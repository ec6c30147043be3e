//! Results as SVG charts.

use crate::report::times;
use crate::results::{Comparison, Measurements, Point};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::path::Path;
use thousands::Separable;

const WIDTH: u32 = 960;
const ROW_HEIGHT: u32 = 22;
const FONT: (&str, u32) = ("sans-serif", 16);
const TITLE_FONT: (&str, u32) = ("sans-serif", 22);
const GRID: RGBColor = RGBColor(225, 225, 225);
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
    RGBColor(150, 150, 150),
];

fn colour(series: usize) -> RGBColor {
    COLOURS[series % COLOURS.len()]
}

/// A line for each row, with a dot at its ratio, a tick at its target, and the peer's name.
pub fn ratios(path: &Path, title: &str, rows: &[&Comparison]) -> Result<()> {
    const MET: RGBColor = COLOURS[0];
    const MISSED: RGBColor = COLOURS[2];
    let powers =
        || rows.iter().flat_map(|row| row.target.into_iter().chain([row.ratio()])).map(f64::log2);
    let (low, high) = (powers().fold(-1.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let page =
        SVGBackend::new(path, (WIDTH, 100 + ROW_HEIGHT * rows.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let plot = page.titled(title, TITLE_FONT)?;
    let mut chart = ChartBuilder::on(&plot)
        .margin(12)
        .margin_left(390)
        .margin_right(230)
        .x_label_area_size(44)
        .build_cartesian_2d(low..high, rows.len() as f64..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .x_labels((high - low) as usize + 1)
        .x_label_formatter(&|power| format!("{}×", power.exp2()))
        .x_desc("Times as fast as the best peer; a tick marks the target")
        .label_style(FONT)
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .draw()?;
    let label = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    chart.draw_series([PathElement::new([(0.0, 0.0), (0.0, rows.len() as f64)], COLOURS[7])])?;
    for (index, row) in rows.iter().enumerate() {
        let middle = index as f64 + 0.5;
        let [(left, y), (right, _)] = [low, high].map(|x| chart.backend_coord(&(x, middle)));
        page.draw_text(&row.work, &label(HPos::Right), (left - 8, y))?;
        let peer = format!("{} {}", times(row.ratio()), row.peer);
        page.draw_text(&peer, &label(HPos::Left), (right + 8, y))?;
        chart.draw_series([PathElement::new([(low, middle), (high, middle)], GRID)])?;
        chart.draw_series(row.target.map(f64::log2).map(|x| {
            PathElement::new([(x, middle - 0.35), (x, middle + 0.35)], BLACK.stroke_width(2))
        }))?;
        let colour = if row.misses_target() { MISSED } else { MET };
        chart.draw_series([Circle::new((row.ratio().log2(), middle), 5, colour.filled())])?;
    }
    Ok(page.present()?)
}

/// The cost of each kind of work against the size, both on logarithmic axes.
pub fn curves(path: &Path, title: &str, measurements: &Measurements) -> Result<()> {
    let place = |point: &Point| ((point.size as f64).log10(), point.nanos.log2());
    let places = || measurements.curves.values().flatten().map(place);
    let span = |along: fn((f64, f64)) -> f64| {
        let values = || places().map(along);
        values().fold(f64::MAX, f64::min).floor()..values().fold(f64::MIN, f64::max).ceil()
    };
    let (sizes, costs) = (span(|place| place.0), span(|place| place.1));
    let page = SVGBackend::new(path, (WIDTH, 480)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, TITLE_FONT)
        .margin(12)
        .margin_right(48)
        .x_label_area_size(44)
        .y_label_area_size(80)
        .build_cartesian_2d(sizes.clone(), costs.clone())?;
    chart
        .configure_mesh()
        .x_labels((sizes.end - sizes.start) as usize + 1)
        .y_labels((costs.end - costs.start) as usize + 1)
        .x_label_formatter(&|power| 10_f64.powf(*power).round().separate_with_commas())
        .y_label_formatter(&|power| power.exp2().round().separate_with_commas())
        .x_desc("Keys or members")
        .y_desc("Nanoseconds a call")
        .label_style(FONT)
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .draw()?;
    for (series, (work, points)) in measurements.curves.iter().enumerate() {
        let stroke = colour(series).stroke_width(2);
        chart
            .draw_series(LineSeries::new(points.iter().map(place), stroke))?
            .label(work)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], stroke));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(FONT)
        .background_style(WHITE)
        .draw()?;
    Ok(page.present()?)
}
