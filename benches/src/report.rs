//! Results as Markdown tables.

use crate::results::{Comparison, Measurements, Unit};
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

/// The ratio with its target, in bold if that is missed.
fn verdict(comparison: &Comparison) -> String {
    let (ratio, peer) = (comparison.ratio(), &comparison.peer);
    let shown = format!("{ratio:.*}×", if ratio < 20.0 { 2 } else { 0 }).separate_with_commas();
    let Some(target) = comparison.target else { return format!("{peer} {shown}") };
    let text = format!("{peer} {shown} ({})", (target * 100.0).round() / 100.0);
    if ratio < target { format!("**{text}**") } else { text }
}

pub fn table(measurements: &Measurements) -> String {
    let mut text = String::new();
    if !measurements.comparisons.is_empty() {
        text += "| Work | Larder | Ratio to each peer (target) |\n|---|--:|---|\n";
    }
    for row in measurements.rows() {
        let (first, verdicts) = (&row[0], Vec::from_iter(row.iter().map(verdict)).join("; "));
        text +=
            &format!("| {} | {} | {verdicts} |\n", first.work, cost(first.unit, first.larder_cost));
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
