//! Runs Larder beside its peers and prints the ratios. `scripts/bench` builds and starts it.

mod groups;
mod sides;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};
use groups::GROUPS;
use larder_benches::report;
use larder_benches::runner::{Bench, Selection};
use std::path::PathBuf;

/// Runs Larder beside its peers, and prints each peer's cost over Larder's
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    /// The groups to run [default: all]
    #[arg(value_name = "GROUP", value_parser = group_names())]
    groups: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Also write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[arg(long, hide = true)]
    job: Option<String>,
}

fn group_names() -> PossibleValuesParser {
    GROUPS.iter().map(|group| PossibleValue::new(group.name).help(group.about)).into()
}

fn main() -> Result<()> {
    let Arguments { groups, selection, json, job } = Arguments::parse();
    if let Some(name) = job {
        let job = GROUPS.iter().flat_map(|group| group.jobs).find(|job| job.name == name);
        return job.with_context(|| format!("no group lists the job {name}"))?.run_here();
    }

    let mut bench = Bench::new(selection);
    for group in GROUPS {
        if groups.is_empty() || groups.iter().any(|name| name == group.name) {
            (group.run)(&mut bench)?;
        }
    }
    let results = bench.finish();
    ensure!(!results.is_empty(), "nothing in these groups matches --row and --peer");
    println!("{}", report::table(&results));
    if let Some(path) = json {
        std::fs::write(&path, serde_json::to_string_pretty(&results)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
