//! Runs Larder beside its peers and prints the ratios. `scripts/bench` builds and starts it.

mod groups;
mod publish;
mod sides;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};
use groups::{GROUPS, Group};
use larder_benches::child::output_of_this_program;
use larder_benches::results::{Measurements, Results};
use larder_benches::runner::{Bench, Selection};
use std::path::Path;
use std::time::Instant;

/// Runs Larder beside its peers, and prints the best peer's cost over Larder's
///
/// The results are kept as data and charts in benches/target/results.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    /// The groups to run [default: all]
    #[arg(value_name = "GROUP", value_parser = group_names())]
    groups: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Replace these groups' results in docs/performance, and rewrite the tables of docs/performance.md
    #[arg(long, conflicts_with_all = ["row", "peer"])]
    publish: bool,
    /// Run nothing, and draw the results that are kept
    #[arg(long, conflicts_with = "groups")]
    redraw: bool,
    #[arg(long, hide = true)]
    job: Option<String>,
    #[arg(long, hide = true)]
    alone: Option<String>,
}

fn group_names() -> PossibleValuesParser {
    GROUPS.iter().map(|group| PossibleValue::new(group.name).help(group.about)).into()
}

fn main() -> Result<()> {
    let Arguments { groups, selection, publish, redraw, job, alone } = Arguments::parse();
    if let Some(name) = job {
        let job = GROUPS.iter().flat_map(|group| group.jobs).find(|job| job.name == name);
        return job.with_context(|| format!("no group lists the job {name}"))?.run_here();
    }
    if let Some(group) = GROUPS.iter().find(|group| Some(group.name) == alone.as_deref()) {
        let mut bench = Bench::new(selection);
        (group.run)(&mut bench)?;
        return Ok(serde_json::to_writer(std::io::stdout(), &bench.finish())?);
    }

    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let dir = package.join(if publish { "../docs/performance" } else { "target/results" });
    let keep = |new: Results| {
        let all = publish::keep(&dir, new)?;
        if publish { publish::rewrite(&dir.with_extension("md"), &all) } else { Ok(()) }
    };
    if redraw {
        return keep(Results::new());
    }
    let mut has_measured = false;
    for group in GROUPS {
        if groups.is_empty() || groups.iter().any(|name| name == group.name) {
            let start = Instant::now();
            let measurements = run_alone(group)?;
            eprintln!("{} took {:.0?}", group.name, start.elapsed());
            if !measurements.is_empty() {
                let new = Results::from([(group.name.to_owned(), measurements)]);
                print!("{}", publish::tables(&new));
                keep(new)
                    .with_context(|| format!("cannot keep the results in {}", dir.display()))?;
                has_measured = true;
            }
        }
    }
    ensure!(has_measured, "nothing in these groups matches --row and --peer");
    Ok(())
}

/// In a process of its own, so that no group inherits the heap that another has left.
fn run_alone(group: &Group) -> Result<Measurements> {
    let arguments = ["--alone", group.name].map(Into::into).into_iter();
    let output = output_of_this_program(arguments.chain(std::env::args_os().skip(1)))
        .with_context(|| format!("the group {} failed", group.name))?;
    Ok(serde_json::from_slice(&output)?)
}
