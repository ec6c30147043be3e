//! What the prompt offers while a command is typed.

use crate::help::all_commands;
use larder_command::{Command, Service};
use rustyline::completion::{Completer, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// Completes commands, subcommands, keywords and topics of help, and shows a command's syntax.
pub(crate) struct Assistant(pub(crate) Service);

impl Assistant {
    /// The command that `words` start with, or its subcommand if they name one.
    fn command(&self, words: &[&str]) -> Option<&Command> {
        let command = self.0.command(words.first()?)?;
        let name = words.get(..2).unwrap_or_default().join(" ");
        let sub = command.subcommands().iter().find(|sub| sub.name().eq_ignore_ascii_case(&name));
        Some(sub.unwrap_or(command))
    }

    /// The words that may follow `before`.
    fn choices(&self, before: &[&str]) -> Vec<String> {
        let names = self.0.commands().map(|command| command.name().to_owned());
        match (before, self.command(before)) {
            ([], _) => names.chain(["HELP", "CLEAR", "EXIT"].map(String::from)).collect(),
            ([help], _) if help.eq_ignore_ascii_case("help") => {
                names.chain(all_commands(&self.0).map(|c| format!("@{}", c.group()))).collect()
            }
            (_, None) => Vec::new(),
            (_, Some(command)) => {
                let subcommands = command.subcommands().iter();
                let keywords = command.syntax().split([' ', '[', ']', '|', '<', '>']);
                keywords
                    .filter(|word| word.starts_with(|first: char| first.is_ascii_uppercase()))
                    .chain(subcommands.filter_map(|sub| sub.name().split(' ').nth(1)))
                    .map(String::from)
                    .collect()
            }
        }
    }

    /// Where the last word of `typed` starts, and what it may become, in the case that it has.
    fn completions(&self, typed: &str) -> (usize, BTreeSet<String>) {
        let start = typed.rfind([' ', '\t', '\n']).map_or(0, |space| space + 1);
        let (before, partial) = typed.split_at(start);
        let lower = partial.contains(|letter: char| letter.is_ascii_lowercase());
        let choices = self.choices(&before.split_ascii_whitespace().collect::<Vec<_>>());
        let fitting = choices.into_iter().filter(|choice| {
            choice.get(..partial.len()).is_some_and(|start| start.eq_ignore_ascii_case(partial))
        });
        (start, fitting.map(|choice| if lower { choice.to_lowercase() } else { choice }).collect())
    }

    /// What is still to be typed of the command's syntax, up to its first optional part.
    fn syntax_after(&self, typed: &str) -> Option<String> {
        let words = larder_command::split_line(typed).ok()?;
        let words: Vec<_> = words.iter().map(|word| str::from_utf8(word).unwrap_or("")).collect();
        let command = self.command(&words)?;
        let mut rest = command.syntax();
        for _ in command.name().split(' ').count()..words.len() {
            if rest.starts_with('[') {
                break;
            }
            rest = rest.split_once(' ').map_or("", |(_, rest)| rest);
        }
        let space = if typed.ends_with(' ') { "" } else { " " };
        (!rest.is_empty()).then(|| format!("{space}{rest}"))
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, words) = self.completions(&line[..at]);
        let pair = |display| Pair { replacement: format!("{display} "), display };
        Ok((start, words.into_iter().map(pair).collect()))
    }
}

/// Unlike a `String`, it is not inserted by the right arrow.
pub(crate) struct Syntax(String);

impl Hint for Syntax {
    fn display(&self) -> &str {
        &self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Syntax;

    fn hint(&self, line: &str, at: usize, _: &Context<'_>) -> Option<Syntax> {
        self.syntax_after(line).filter(|_| at == line.len()).map(Syntax)
    }
}

impl Highlighter for Assistant {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("\x1b[2m{hint}\x1b[0m").into()
    }
}

impl Validator for Assistant {}

impl Helper for Assistant {}

#[cfg(test)]
mod tests {
    use super::*;

    fn assistant() -> Assistant {
        Assistant(Service::new(&larder::Store::new()))
    }

    #[test]
    fn commands_subcommands_keywords_and_topics_complete_in_the_typed_case() {
        let completed = [
            ("unw", "unwatch"),
            ("CLIENT GETN", "GETNAME"),
            ("hello 3 setn", "setname"),
            ("help @conn", "@connection"),
        ];
        for (typed, word) in completed {
            assert_eq!(Vec::from_iter(assistant().completions(typed).1), [word]);
        }
        assert!(assistant().completions("gé").1.is_empty());
    }

    #[test]
    fn the_hint_is_what_remains_of_the_syntax() {
        assert_eq!(assistant().syntax_after("get").as_deref(), Some(" key"));
        assert_eq!(assistant().syntax_after("watch 'a b' ").as_deref(), Some("[key ...]"));
        assert_eq!(assistant().syntax_after("get k"), None);
    }
}
