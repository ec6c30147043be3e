//! The prompt's `help`.

use crate::render::printable;
use larder_command::{Command, Service};
use std::collections::BTreeSet;

/// Every command, each followed by its subcommands.
pub(crate) fn all_commands(service: &Service) -> impl Iterator<Item = &Command> {
    service.commands().flat_map(|command| std::iter::once(command).chain(command.subcommands()))
}

/// Help on the command or group that the words of `topic` name, or on the prompt if there are none.
pub(crate) fn help(service: &Service, topic: &[Vec<u8>]) -> String {
    let topic = printable(&topic.join(&b' '));
    if topic.is_empty() {
        return overview(service);
    }
    let group = topic.strip_prefix('@').unwrap_or(&topic).replace('_', "-");
    let named = all_commands(service).find(|command| command.name().eq_ignore_ascii_case(&topic));
    let text = match named {
        Some(command) => details(command) + &summaries(command.subcommands()),
        None => summaries(service.commands().filter(|c| c.group().eq_ignore_ascii_case(&group))),
    };
    if text.is_empty() {
        format!("No command or group is called {topic}. Try help.\n")
    } else {
        text
    }
}

fn overview(service: &Service) -> String {
    let groups: BTreeSet<_> = service.commands().map(Command::group).collect();
    let groups: Vec<_> = groups.iter().map(|group| format!("@{group}")).collect();
    let groups: Vec<_> = groups.chunks(6).map(|row| row.join(" ")).collect();
    format!(
        "Commands are Redis's, quoted as in redis-cli. For example:
  SET greeting \"hello there\" EX 60
  ZADD board 12 ann 7 bob
  ZRANGE board 0 -1 REV WITHSCORES

help COMMAND  explains a command
help @GROUP   lists the commands of one of these groups:
  {}
clear         clears the screen
exit          leaves
",
        groups.join("\n  ")
    )
}

fn details(command: &Command) -> String {
    let mut text = format!("{} {}\n  {}\n", command.name(), command.syntax(), command.summary());
    if !command.method().is_empty() {
        text += &format!("  In Rust: {}\n", command.method().replace(' ', ", "));
    }
    if let Some(difference) = command.difference() {
        text += &format!("  Unlike Redis: {difference}\n");
    }
    text
}

fn summaries<'a>(commands: impl IntoIterator<Item = &'a Command>) -> String {
    let line = |command: &Command| format!("  {:20} {}\n", command.name(), command.summary());
    commands.into_iter().map(line).collect()
}
