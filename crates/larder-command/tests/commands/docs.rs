//! `docs/commands.md` against the command table.

use crate::support::service;
use larder_command::Command;
use std::fs;
use std::path::Path;

const MARKER: &str = "<!-- The rest is made by: UPDATE_DOCS=1 cargo test -p larder-command --all-features docs -->\n";

fn row(command: &Command) -> String {
    let usage = format!("{} {}", command.name(), command.syntax()).replace('|', "\\|");
    let methods: Vec<_> =
        command.method().split_whitespace().map(|method| format!("`{method}`")).collect();
    let difference = command.difference().unwrap_or_default();
    format!(
        "| `{}` | {} | {} | {difference} |\n",
        usage.trim_end(),
        command.summary(),
        methods.join(", ")
    )
}

#[test]
#[cfg_attr(not(feature = "lua"), ignore = "the page has the scripting commands too")]
fn the_page_lists_the_table() {
    let service = service();
    let (mut tables, mut group) = (String::new(), "");
    for command in service.commands() {
        if command.group() != group {
            group = command.group();
            tables += &format!(
                "\n### {group}\n| Command | What it does | In Rust | Difference |\n|---|---|---|---|\n"
            );
        }
        tables.extend([command].into_iter().chain(command.subcommands()).map(row));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    let page = fs::read_to_string(path).unwrap();
    let (introduction, written) = page.split_once(MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, [introduction, MARKER, &tables].concat()).unwrap();
    } else {
        assert!(written == tables, "docs/commands.md is out of date. {MARKER}");
    }
}

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn every_method_that_a_row_names_is_in_the_source() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let code = sources(&here.join("../larder/src")) + &sources(&here.join("src"));
    let service = service();
    let rows =
        service.commands().flat_map(|command| [command].into_iter().chain(command.subcommands()));
    for method in rows.flat_map(|command| command.method().split_whitespace()) {
        let name = method.split_once("::").unwrap().1;
        // The methods on deadlines of fields get their names in a macro's arguments.
        let is_there = [
            format!("fn {name}("),
            format!("fn {name}<"),
            format!(" {name}, "),
            format!(" {name});"),
        ];
        assert!(is_there.iter().any(|form| code.contains(form)), "{method}");
    }
}
