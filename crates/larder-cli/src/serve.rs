//! `larder serve`.

use crate::directory::Files;
use crate::stop::stop_request;
use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use larder_command::{Arity, Flag, Port, Reply, ServiceBuilder};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use tokio::sync::Notify;

#[derive(Args)]
#[group(id = "serve")]
pub(crate) struct Options {
    /// The port to listen on, or 0 for a free one
    #[arg(short, long, default_value_t = 6379)]
    port: u16,
    /// Refuse commands that change keys or settings
    #[arg(long)]
    read_only: bool,
    /// What clients must give to AUTH. Other users can see a flag, but not the variable
    #[arg(long, env = "LARDER_PASSWORD", hide_env_values = true)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    password: Option<String>,
    /// How many threads run commands
    #[arg(long, value_name = "COUNT", default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1_024))]
    threads: u16,
}

/// Adds `SHUTDOWN`, which ends the program as a signal does. As in Redis, it has no reply.
fn with_shutdown(
    service: ServiceBuilder,
    files: Arc<Files>,
    shutdown: Arc<Notify>,
) -> ServiceBuilder {
    let run = move |args: &[&[u8]]| {
        let words = Vec::from_iter(args.iter().map(|word| word.to_ascii_uppercase()));
        if !words.iter().all(|word| matches!(&word[..], b"SAVE" | b"NOSAVE" | b"NOW" | b"FORCE")) {
            return Reply::error("ERR syntax error");
        }
        if words.iter().any(|word| word == b"SAVE")
            && let failure @ Reply::Error(_) = files.save()
        {
            return failure;
        }
        shutdown.notify_one();
        Reply::Several(Vec::new())
    };
    let (usage, flags) = ("SHUTDOWN [NOSAVE|SAVE] [NOW] [FORCE]", &[Flag::Admin, Flag::NoMulti]);
    service.command(usage, Arity::AtLeast(0), flags, "Ends the program.", run)
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve(
    mut service: ServiceBuilder,
    files: Arc<Files>,
    options: &Options,
) -> Result<()> {
    if options.read_only {
        service = service.read_only();
    }
    if let Some(password) = &options.password {
        service = service.password(password);
    }
    // The usual limit of 1,024 open files is far below the port's limit on connections.
    rlimit::increase_nofile_limit(16_384).context("cannot raise the limit on open files")?;

    // Before the address is printed, so that a signal sent on seeing it is already handled.
    let stop = stop_request()?;
    let shutdown = Arc::new(Notify::new());
    let port = Port::builder(with_shutdown(service, files, shutdown.clone()).build())
        .threads(NonZeroUsize::try_from(usize::from(options.threads))?)
        .open(options.port)
        .with_context(|| format!("cannot listen on 127.0.0.1:{}", options.port))?;
    writeln!(io::stdout(), "Listening on {}", port.address())?;
    tokio::select! {
        () = stop => Ok(()),
        () = shutdown.notified() => Ok(()),
    }
}
