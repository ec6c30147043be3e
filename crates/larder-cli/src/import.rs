//! `larder import`.

use crate::stop::stop_request;
use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use larder_rdb::{Error, ErrorKind, Import, Summary};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How many databases `SELECT` reaches.
const SELECTABLE: u64 = 16;
/// How long an import has to tidy up after a signal. It takes longer only if its input has stalled.
const TIME_TO_STOP: Duration = Duration::from_secs(3);
const STOPPED: &str = "the import was stopped";

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
#[group(id = "import")]
pub(crate) struct Options {
    /// The RDB file, or - for standard input. For a cluster, give one from each primary
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A missing or empty directory
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Leave out the data of modules, which is otherwise an error
    #[arg(long)]
    skip_modules: bool,
    /// Leave out arrays (Redis 8.8's ARSET), which are otherwise an error
    #[arg(long)]
    skip_arrays: bool,
}

/// A signal makes the input fail, so that the import removes what it has written.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn import(options: Options) -> Result<()> {
    let stop = stop_request()?;
    let mut work = tokio::task::spawn_blocking(move || convert(&options));
    tokio::select! {
        result = &mut work => return result?,
        () = stop => {}
    }
    IS_STOPPING.store(true, Ordering::Relaxed);
    std::thread::spawn(|| {
        std::thread::sleep(TIME_TO_STOP);
        eprintln!("larder: {STOPPED}");
        std::process::exit(1)
    });
    work.await?.map_err(|_| anyhow!(STOPPED))
}

struct Stoppable(Box<dyn Read + Send>);

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if IS_STOPPING.load(Ordering::Relaxed) {
            return Err(io::Error::other(STOPPED));
        }
        self.0.read(buffer)
    }
}

/// The input, and its length unless it is a pipe.
fn open(path: &Path) -> Result<(Stoppable, Option<u64>)> {
    if path == "-" {
        if io::stdin().is_terminal() {
            bail!("standard input is a terminal; pipe an RDB file into it, or name one");
        }
        return Ok((Stoppable(Box::new(io::stdin())), None));
    }
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
    let (metadata, file) = opened.with_context(|| format!("cannot open {path:?}"))?;
    if metadata.is_dir() {
        bail!("{path:?} is a directory; name an RDB file, such as one from `redis-cli --rdb`");
    }
    Ok((Stoppable(Box::new(file)), metadata.is_file().then_some(metadata.len())))
}

fn progress_bar(total_bytes: Option<u64>) -> Result<ProgressBar> {
    let (bar, template) = match total_bytes {
        Some(total) => (ProgressBar::new(total), "Importing {wide_bar} {bytes} of {total_bytes}"),
        None => (ProgressBar::no_length(), "Importing {spinner} {bytes}"),
    };
    Ok(bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}

fn convert(options: &Options) -> Result<()> {
    let inputs = options.files.iter().map(|path| open(path)).collect::<Result<Vec<_>>>()?;
    let bar = progress_bar(inputs.iter().map(|(_, len)| *len).sum())?;
    let mut import = Import::new();
    if options.skip_modules {
        import = import.skip_modules();
    }
    if options.skip_arrays {
        import = import.skip_arrays();
    }
    let inputs = inputs.into_iter().map(|(input, _)| bar.wrap_read(input));
    let summary = import.convert_many(inputs, &options.to);
    bar.finish_and_clear();
    let summary = summary.map_err(|error| explain(&error, &options.files))?;
    Ok(report(&summary, &options.to, &mut io::stdout().lock())?)
}

fn explain(error: &Error, files: &[PathBuf]) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::Module => "; --skip-modules leaves such data out",
        ErrorKind::Array => "; --skip-arrays leaves such keys out",
        _ => "",
    };
    match error.file().map(|number| &files[number]) {
        Some(path) if path == Path::new("-") => anyhow!("standard input: {error}{advice}"),
        Some(path) => anyhow!("{path:?}: {error}{advice}"),
        None => anyhow!("{error}"),
    }
}

fn report(summary: &Summary, dir: &Path, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Keys imported to {dir:?}: {}", HumanCount(summary.keys()))?;
    if summary.databases.keys().any(|&number| number > 0) {
        for (&number, &keys) in &summary.databases {
            writeln!(out, "Keys in database {number}: {}", HumanCount(keys))?;
        }
    }
    if summary.databases.keys().any(|&number| number >= SELECTABLE) {
        let last = SELECTABLE - 1;
        let way = "A program reaches any database n as `store.namespace((\"db\", n))`.";
        writeln!(out, "SELECT reaches only the databases up to {last}. {way}")?;
    }
    let left_out = [
        ("Expired keys left out", summary.expired_keys),
        ("Libraries of functions skipped", summary.skipped_functions),
        ("Cached scripts skipped", summary.skipped_scripts),
        ("Arrays skipped", summary.skipped_arrays),
        ("Idempotent ids of streams (XADD IDMP) skipped", summary.skipped_idempotent_ids),
    ];
    for (what, count) in left_out.into_iter().filter(|(_, count)| *count > 0) {
        writeln!(out, "{what}: {}", HumanCount(count))?;
    }
    summary.skipped_modules.iter().try_for_each(|(module, &count)| {
        writeln!(out, "Records of the module {module} skipped: {}", HumanCount(count))
    })
}
