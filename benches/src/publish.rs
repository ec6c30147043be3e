//! Keeps results as data, and makes the charts and tables from that.

use crate::groups::GROUPS;
use anyhow::{Context, Result};
use indexmap::IndexSet;
use larder_benches::results::{Measurements, Results};
use larder_benches::{chart, report};
use std::fs;
use std::path::Path;

const DATA: &str = "results.json";
const TABLES_START: &str = "<!-- From here on, `scripts/bench --publish` writes the tables. -->\n";
const TABLES_END: &str = "<!-- The tables end here. -->\n";

/// The file, the title and the groups of each chart of ratios.
const CHARTS: [(&str, &str, &[&str]); 3] = [
    ("keys.svg", "Keys", &["keys", "keys-large", "keys-long", "keys-limited"]),
    ("sorted.svg", "Sorted sets and boards", &["zset"]),
    ("collections.svg", "Hashes, sets, lists and streams", &["collections", "stream"]),
];

/// Replaces the groups of `new` among the results in `dir`, draws the charts there, and returns all
/// the results.
pub fn keep(dir: &Path, new: Results) -> Result<Results> {
    let data = dir.join(DATA);
    fs::create_dir_all(dir)?;
    let mut results: Results =
        if data.exists() { serde_json::from_slice(&fs::read(&data)?)? } else { Results::new() };
    results.extend(new);
    let place = |name: &String| GROUPS.iter().position(|group| group.name == name);
    results.retain(|name, _| place(name).is_some());
    results.sort_by_cached_key(|name, _| place(name));
    fs::write(&data, serde_json::to_string_pretty(&results)? + "\n")?;

    for (file, title, groups) in CHARTS {
        let groups = || groups.iter().filter_map(|&name| results.get(name));
        let rows =
            Vec::from_iter(groups().flat_map(Measurements::ratios).map(|row| row.comparison));
        if !rows.is_empty() {
            chart::ratios(&dir.join(file), &with_processors(title, groups()), &rows)?;
        }
    }
    if let Some(scale) = results.get("scale") {
        chart::curves(&dir.join("scale.svg"), &with_processors("How cost grows", [scale]), scale)?;
    }
    Ok(results)
}

fn with_processors<'a>(title: &str, groups: impl IntoIterator<Item = &'a Measurements>) -> String {
    let processors: IndexSet<_> = groups.into_iter().map(|group| &*group.processor).collect();
    format!("{title} ({})", Vec::from_iter(processors).join("; "))
}

/// A heading, a description, the processor and a table for each group.
pub fn tables(results: &Results) -> String {
    let section = |group: &crate::groups::Group| {
        let (name, about, measurements) = (group.name, group.about, results.get(group.name)?);
        let (processor, table) = (&measurements.processor, report::table(measurements));
        Some(format!("\n### `{name}`\n\n{about}. Measured on: {processor}.\n\n{table}"))
    };
    GROUPS.iter().filter_map(section).collect()
}

/// Replaces the tables in the Markdown file `page`.
pub fn rewrite(page: &Path, results: &Results) -> Result<()> {
    let old = fs::read_to_string(page)?;
    let (before, rest) = old.split_once(TABLES_START).context("the tables' start is not marked")?;
    let (_, after) = rest.split_once(TABLES_END).context("the tables' end is not marked")?;
    Ok(fs::write(page, [before, TABLES_START, &tables(results), "\n", TABLES_END, after].concat())?)
}
