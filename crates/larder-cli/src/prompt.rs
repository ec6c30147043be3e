//! The prompt.

use crate::completion::Assistant;
use crate::help::help;
use crate::render::print;
use anyhow::Result;
use larder_command::{Blocked, Reply, Service, Step, split_line};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

pub(crate) fn prompt(service: &Service) -> Result<()> {
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .history_ignore_space(true)
        .max_history_size(1_000)?;
    let mut editor = Editor::<_, FileHistory>::with_config(config.build())?;
    editor.set_helper(Some(Assistant(service.clone())));
    let history = history_file();
    // The prompt works without its history, which a first run does not have.
    let _ = history.as_ref().map(|file| editor.load_history(file));

    let mut session = service.session();
    let mut out = BufWriter::new(io::stdout());
    let version = env!("CARGO_PKG_VERSION");
    writeln!(
        out,
        "Larder {version}. Type a Redis command, or help. Tab completes; Ctrl-D leaves."
    )?;
    while !session.has_quit() {
        out.flush()?;
        let database = Some(session.database()).filter(|&number| number > 0);
        let database = database.map(|number| format!("[{number}]")).unwrap_or_default();
        let queuing = if session.is_queuing() { "(TX)" } else { "" };
        let text = match editor.readline(&format!("larder{database}{queuing}> ")) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        if !may_hold_a_password(&text) && editor.add_history_entry(&text)? {
            let _ = history.as_ref().map(|file| editor.append_history(file));
        }
        // A paste arrives whole, with its line ends.
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let words = match split_line(line) {
                Ok(words) => words,
                Err(error) => {
                    writeln!(out, "(error) {error}")?;
                    break;
                }
            };
            let Some((name, topic)) = words.split_first() else { continue };
            match &name.to_ascii_lowercase()[..] {
                b"exit" | b"quit" => return Ok(out.flush()?),
                b"help" | b"?" => write!(out, "{}", help(service, topic))?,
                b"clear" => editor.clear_screen()?,
                _ => match session.start(&words) {
                    Step::Done(reply) => print(&mut out, reply, &mut session)?,
                    Step::Blocked(blocked) => {
                        writeln!(out, "Waiting. Ctrl-C cancels.")?;
                        out.flush()?;
                        match wait_unless_interrupted(blocked) {
                            Some(reply) => print(&mut out, reply, &mut session)?,
                            None => writeln!(out, " (cancelled)")?,
                        }
                    }
                },
            }
        }
    }
    Ok(out.flush()?)
}

/// `LARDER_HISTORY` names another file, or none if it is empty.
fn history_file() -> Option<PathBuf> {
    match std::env::var_os("LARDER_HISTORY") {
        Some(file) => (!file.is_empty()).then(|| file.into()),
        None => Some(std::env::home_dir()?.join(".larder_history")),
    }
}

fn may_hold_a_password(text: &str) -> bool {
    text.split_ascii_whitespace().any(|word| word.eq_ignore_ascii_case("auth"))
}

#[tokio::main(flavor = "current_thread")]
async fn wait_unless_interrupted(blocked: Blocked) -> Option<Reply> {
    tokio::select! {
        reply = blocked => Some(reply),
        _ = tokio::signal::ctrl_c() => None,
    }
}
