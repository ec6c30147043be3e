//! `larder run`.

use crate::render::print;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use larder::MAX_VALUE_BYTES;
use larder_command::{Reply, Service, Session, Step, split_line};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;

#[derive(Args)]
#[group(id = "run")]
pub(crate) struct Options {
    /// UTF-8 text, quoted as in redis-cli, or - for standard input. A line that starts with # is skipped
    file: PathBuf,
    /// Print no replies
    #[arg(short, long)]
    quiet: bool,
}

impl Options {
    pub(crate) fn standard_input() -> Self {
        Self { file: "-".into(), quiet: false }
    }
}

pub(crate) fn run(service: &Service, options: &Options) -> Result<()> {
    let (name, source, length): (_, Box<dyn Read>, _) = if options.file.as_os_str() == "-" {
        ("standard input".into(), Box::new(io::stdin()), None)
    } else {
        let name = options.file.display().to_string();
        let file = File::open(&options.file).with_context(|| format!("cannot open {name}"))?;
        let length = file.metadata()?.len();
        (name, Box::new(file), Some(length).filter(|&length| length > 0))
    };
    let mut runner = Runner {
        session: service.session(),
        replies: BufWriter::new(if options.quiet {
            Box::new(io::sink())
        } else {
            Box::new(io::stdout())
        }),
        progress: progress_bar(length, options)?,
        line_number: 0,
    };
    let result =
        runner.run_all(BufReader::with_capacity(64 << 10, runner.progress.wrap_read(source)));
    let flushed = runner.replies.flush();
    result.with_context(|| format!("{name}, line {}", runner.line_number))?;
    flushed.context("cannot print the replies")
}

fn progress_bar(length: Option<u64>, options: &Options) -> Result<ProgressBar> {
    // Replies that scroll by show progress themselves, and a bar would break them up.
    let replies_show = !options.quiet && io::stdout().is_terminal();
    let target =
        if replies_show { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
    let template = match length {
        Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "{spinner} {bytes} in {elapsed}",
    };
    let bar = ProgressBar::with_draw_target(length, target);
    Ok(bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}

struct Runner {
    session: Session,
    replies: BufWriter<Box<dyn Write>>,
    progress: ProgressBar,
    line_number: u64,
}

impl Runner {
    fn run_all(&mut self, mut source: BufReader<impl Read>) -> Result<()> {
        let mut bytes = Vec::new();
        loop {
            // Whoever feeds a pipe may be waiting for these replies.
            if source.buffer().is_empty() {
                self.replies.flush()?;
            }
            bytes.clear();
            let read = (&mut source).take(MAX_VALUE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
            if let Ok(0) = read {
                ensure!(
                    !self.session.is_queuing(),
                    "MULTI has no EXEC, so its commands did not run"
                );
                return Ok(());
            }
            self.line_number += 1;
            ensure!(read? <= MAX_VALUE_BYTES, "the line is over the limit of 512 MiB");
            // A lone CR ends a line too. As white space, it would join two commands into one.
            for (index, line) in bytes.trim_ascii_end().split(|&byte| byte == b'\r').enumerate() {
                self.line_number += u64::from(index > 0);
                self.run_line(line)?;
                if self.session.has_quit() {
                    return Ok(());
                }
            }
        }
    }

    fn run_line(&mut self, line: &[u8]) -> Result<()> {
        // UTF-16 with no byte order mark passes for UTF-8 but for its zero bytes.
        let Some(line) = str::from_utf8(line).ok().filter(|line| !line.contains('\0')) else {
            bail!(
                r#"this is not UTF-8 text, or has a zero byte; save it as UTF-8, and write other bytes as "\xff""#
            );
        };
        let line = line.trim_start_matches('\u{feff}').trim_ascii_start();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let step = self.session.start(&split_line(line)?);
        if let Step::Blocked(_) = step {
            self.replies.flush()?;
            let line = self.line_number;
            self.progress.suspend(|| eprintln!("larder: line {line} waits until its timeout"));
        }
        let reply = step.wait();
        if let Some(error) = first_error(&reply) {
            bail!("{}", String::from_utf8_lossy(error));
        }
        print(&mut self.replies, reply, &mut self.session).context("cannot print the reply")?;
        Ok(())
    }
}

/// `EXEC` has its commands' errors inside its reply.
fn first_error(reply: &Reply) -> Option<&[u8]> {
    match reply {
        Reply::Error(text) => Some(text),
        Reply::Array(items) => items.iter().find_map(first_error),
        _ => None,
    }
}
