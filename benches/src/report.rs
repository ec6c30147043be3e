//! Results as plain data, and as a table.

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

/// What a cost is counted in. Less is better.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Percent,
}

impl Unit {
    pub fn show(self, cost: f64) -> String {
        match self {
            Self::Percent => format!("{cost:.2}%"),
            Self::Bytes => format!("{cost:.1} B"),
            Self::Nanoseconds if cost >= 1e6 => format!("{:.2} ms", cost / 1e6),
            Self::Nanoseconds if cost >= 1e4 => format!("{:.1} µs", cost / 1e3),
            Self::Nanoseconds => format!("{cost:.1} ns"),
        }
    }
}

/// What the same work cost Larder and one peer.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub work: String,
    pub unit: Unit,
    pub larder_cost: f64,
    pub peer: &'static str,
    pub peer_cost: f64,
    /// The least [`ratio`](Self::ratio) that Larder should reach, if there is one.
    pub target: Option<f64>,
}

impl Comparison {
    /// The peer's cost over Larder's: above 1, Larder is ahead.
    pub fn ratio(&self) -> f64 {
        self.peer_cost / self.larder_cost
    }
}

/// A Markdown table with a line for each comparison.
pub fn table(comparisons: &[Comparison]) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN);
    table.set_header(["Work", "Peer", "Larder's cost", "Peer's cost", "Ratio", "Target", "Met"]);
    for line in comparisons {
        let met = line.target.map(|target| if line.ratio() >= target { "yes" } else { "NO" });
        table.add_row([
            line.work.as_str(),
            line.peer,
            &line.unit.show(line.larder_cost),
            &line.unit.show(line.peer_cost),
            &format!("{:.2}×", line.ratio()),
            &line.target.map(|target| format!("{target:.2}×")).unwrap_or_default(),
            met.unwrap_or_default(),
        ]);
    }
    for numbers in table.column_iter_mut().skip(2) {
        numbers.set_cell_alignment(CellAlignment::Right);
    }
    table
}
