//! `COMMAND`: the table, as clients read it.

use crate::commands::{help, matcher};
use crate::failure::{Outcome, SYNTAX, require};
use crate::table::{Args, Keys, Keyword, Run};
use crate::{Command, Flag, Reply, Service, Session};

pub(super) const ROWS: &[Command] = commands! { "server":
    "COMMAND" -1 [] None, container(COMMAND) "[subcommand]" "Describes the commands." "Service::commands";
};

const COMMAND: &[Command] = commands! { sub "server":
    "COMMAND INFO" -2 [] None, session(info) "[name ...]" "Gives arities, flags and key positions." "Service::command" "Has fewer flags, and no tips or key specifications.";
    "COMMAND DOCS" -2 [] None, session(docs) "[name ...]" "Gives summaries and syntax." "Command::summary" "Gives the syntax as one string.";
    "COMMAND COUNT" 2 [] None, session(count) "" "Counts the commands." "Service::commands";
    "COMMAND LIST" -2 [] None, session(list) "[FILTERBY PATTERN pattern|ACLCAT category|MODULE name]" "Lists the commands' names." "Service::commands";
    "COMMAND GETKEYS" -3 [] None, session(get_keys) "name [argument ...]" "Picks the keys out of a command." "";
    "COMMAND HELP" 2 [] None, direct(help, COMMAND) "" "Lists the subcommands." "";
};

/// The commands that `names` ask for, such as `get` or `client|id`, or else all.
fn named<'a>(service: &'a Service, names: &[&[u8]]) -> Vec<Option<&'a Command>> {
    let find = |name: &&[u8]| {
        let mut parts = name.splitn(2, |&byte| byte == b'|');
        let command = service.command(parts.next()?)?;
        parts.next().map_or(Some(command), |word| command.subcommand(word))
    };
    match names {
        [] => service.commands().map(Some).collect(),
        _ => names.iter().map(find).collect(),
    }
}

/// Whether `command` has each of the flags that Redis reports.
fn flags(command: &Command) -> [(&'static str, bool); 8] {
    [
        ("write", command.has(Flag::Write)),
        ("readonly", command.has(Flag::Read)),
        ("admin", command.has(Flag::Admin)),
        ("noscript", matches!(command.run, Run::Session(_) | Run::Host(_))),
        ("blocking", command.has(Flag::Blocking)),
        ("no_auth", command.has(Flag::NoAuth)),
        ("no_multi", command.has(Flag::NoMulti)),
        ("movablekeys", command.keys.are_movable()),
    ]
}

/// Its ACL categories, without their `@`.
fn categories(command: &Command) -> impl Iterator<Item = &'static str> {
    let of_group = match command.group {
        "generic" => "keyspace",
        "sorted-set" => "sortedset",
        "transactions" => "transaction",
        group => group,
    };
    let of_flags = [
        (Flag::Read, "read"),
        (Flag::Write, "write"),
        (Flag::Admin, "admin"),
        (Flag::Blocking, "blocking"),
    ];
    of_flags
        .into_iter()
        .filter(|(flag, _)| command.has(*flag))
        .map(|(_, name)| name)
        .chain([of_group])
}

fn describe(command: &Command) -> Reply {
    let flags = flags(command).into_iter().filter(|flag| flag.1).map(|flag| Reply::status(flag.0));
    let [first, last, step] = command.keys.fixed();
    Reply::Array(vec![
        command.lower_name().into(),
        i64::from(command.arity).into(),
        Reply::set(flags),
        first.into(),
        last.into(),
        step.into(),
        Reply::set(categories(command).map(|name| Reply::status(format!("@{name}")))),
        Reply::Set(Vec::new()),
        Reply::Set(Vec::new()),
        Reply::array(command.subcommands().iter().map(describe)),
    ])
}

fn document(command: &Command) -> (String, Reply) {
    let mut fields =
        vec![("summary", Reply::from(command.summary)), ("group", command.group.into())];
    if let subcommands @ [_, ..] = command.subcommands() {
        fields.push(("subcommands", Reply::map(subcommands.iter().map(document))));
    } else if !command.syntax.is_empty() {
        let syntax = Reply::map([("name", command.syntax), ("type", "string")]);
        fields.push(("arguments", Reply::array([syntax])));
    }
    (command.lower_name(), Reply::map(fields))
}

fn info(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let (rows, mut budget) = (named(&session.service, args.rest()), *args.budget);
    let replies = rows.into_iter().map(|row| budget.spend_on(row.map(describe).into()));
    Ok(Reply::Array(replies.collect::<Outcome<_>>()?))
}

fn docs(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let (rows, mut budget) = (named(&session.service, args.rest()), *args.budget);
    let pairs = rows.into_iter().flatten().map(document);
    let pairs = pairs.map(|(name, fields)| Ok((name.into(), budget.spend_on(fields)?)));
    Ok(Reply::Map(pairs.collect::<Outcome<_>>()?))
}

fn count(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(session.service.commands().count().into())
}

fn list(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let commands = session.service.commands();
    let mut rows: Vec<_> =
        commands.flat_map(|row| [row].into_iter().chain(row.subcommands())).collect();
    if args.accept("FILTERBY") {
        let (filter, value) = (args.bytes()?, args.bytes()?.to_ascii_lowercase());
        match &*Keyword::new(filter) {
            b"PATTERN" => {
                let matches = matcher(&value)?;
                rows.retain(|row| matches(row.lower_name().as_bytes()));
            }
            b"ACLCAT" => rows.retain(|row| categories(row).any(|name| name.as_bytes() == value)),
            b"MODULE" => rows.clear(),
            _ => return Err(SYNTAX),
        }
    }
    args.end()?;
    Ok(Reply::array(rows.into_iter().map(Command::lower_name)))
}

fn get_keys(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let words = args.rest();
    let row = session.service.command(words[0]).ok_or("ERR Invalid command specified")?;
    let command = row.resolve(words);
    let keys = command.as_ref().map_or(row.keys, |command| command.keys);
    require(!matches!(keys, Keys::None | Keys::Keyspace), "ERR The command has no key arguments")?;
    require(command.is_ok(), "ERR Invalid number of arguments specified for command")?;
    let keys = keys.named(words);
    require(
        !keys.is_empty() || row.group == "scripting",
        "ERR Invalid arguments specified for command",
    )?;
    Ok(Reply::array(keys))
}
