//! Results as Markdown tables.

use crate::results::{Measurements, Ratio, Unit};
use thousands::Separable;

fn cost(unit: Unit, cost: f64) -> String {
    match unit {
        Unit::Percent => format!("{cost:.2}%"),
        Unit::Bytes => format!("{cost:.1} B"),
        Unit::Nanoseconds if cost >= 1e6 => format!("{:.2} ms", cost / 1e6),
        Unit::Nanoseconds if cost >= 1e4 => format!("{:.1} µs", cost / 1e3),
        Unit::Nanoseconds => format!("{cost:.0} ns").separate_with_commas(),
    }
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 20.0 { 2 } else { 0 }).separate_with_commas()
}

/// The ratio is bold if it misses its target.
fn row(Ratio { comparison, .. }: Ratio<'_>) -> String {
    let (work, peer) = (&comparison.work, &comparison.peer);
    let (cost, ratio) = (cost(comparison.unit, comparison.larder_cost), times(comparison.ratio()));
    let ratio = if comparison.misses_target() { format!("**{ratio}**") } else { ratio };
    let target = comparison.target.map(|target| ((target * 100.0).round() / 100.0).to_string());
    format!("| {work} | {cost} | {peer} | {ratio} | {} |", target.unwrap_or_default())
}

pub fn table(measurements: &Measurements) -> String {
    let mut text = String::new();
    let has_lookups = measurements.ratios().any(|ratio| ratio.cache_misses.is_some());
    if !measurements.comparisons.is_empty() {
        let (title, rule) = if has_lookups { (" Cache misses |", "--:|") } else { ("", "") };
        text += &format!("| Work | Larder | Beside | Ratio | Target |{title}\n");
        text += &format!("|---|--:|---|--:|--:|{rule}\n");
    }
    for ratio in measurements.ratios() {
        text += &row(ratio);
        if has_lookups {
            let misses = ratio.cache_misses.map(|misses| format!("{misses:.1}"));
            text += &format!(" {} |", misses.unwrap_or_default());
        }
        text += "\n";
    }
    if let Some((_, points)) = measurements.curves.first() {
        let sizes = points.iter().map(|point| format!(" {} |", point.size.separate_with_commas()));
        text += &format!(
            "| Work |{}\n|---|{}\n",
            String::from_iter(sizes),
            "--:|".repeat(points.len())
        );
    }
    for (work, points) in &measurements.curves {
        let costs =
            points.iter().map(|point| format!(" {} |", cost(Unit::Nanoseconds, point.nanos)));
        text += &format!("| {work} |{}\n", String::from_iter(costs));
    }
    text
}
