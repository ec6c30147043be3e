//! The `larder` program.

mod completion;
mod directory;
mod help;
mod import;
mod inspect;
mod limits;
mod prompt;
mod render;
mod run;
mod serve;
mod stop;
mod store;

use clap::{Parser, Subcommand};
use larder_command::ServiceBuilder;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use store::StoreOptions;

/// Redis's data structures and commands, on a store inside this process.
///
/// With no command, opens a prompt on a fresh store, or on the one in --dir.
#[derive(Parser)]
#[command(name = "larder", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Run a file of commands, one a line, and stop at the first error
    Run {
        #[command(flatten)]
        options: run::Options,
        #[command(flatten)]
        store: StoreOptions,
    },
    /// Serve a store to Redis clients on 127.0.0.1, until SIGINT or SIGTERM
    Serve {
        #[command(flatten)]
        options: serve::Options,
        #[command(flatten)]
        store: StoreOptions,
    },
    /// Turn an RDB file of Redis or Valkey into a new directory
    Import(import::Options),
    #[command(flatten)]
    Inspect(inspect::Command),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let result = match arguments.command {
        None => arguments.store.with_service(|service, _| read_commands(service)),
        Some(Command::Run { options, store }) => {
            store.with_service(|service, _| run::run(&service.build(), &options))
        }
        Some(Command::Serve { options, store }) => {
            store.with_service(|service, files| serve::serve(service, files, &options))
        }
        Some(Command::Import(options)) => import::import(options),
        Some(Command::Inspect(command)) => command.run(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("larder: {}", render::printable(format!("{error:#}").as_bytes()));
    ExitCode::FAILURE
}

/// A person gets the prompt, and a pipe is a file of commands.
fn read_commands(service: ServiceBuilder) -> anyhow::Result<()> {
    if io::stdin().is_terminal() {
        prompt::prompt(&service.build())
    } else {
        run::run(&service.build(), &run::Options::standard_input())
    }
}
