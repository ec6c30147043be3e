//! Replies as redis-cli shows them. No control byte of a user's reaches the terminal.

use larder_command::{Protocol, Reply, Session, format_double, quote};
use std::io::{self, Write};

/// Prints `reply`, and then any messages that have come for `session`.
pub(crate) fn print(out: &mut impl Write, reply: Reply, session: &mut Session) -> io::Result<()> {
    let protocol = session.protocol();
    for reply in [reply].into_iter().chain(std::iter::from_fn(|| session.try_message())) {
        let reply = match reply {
            Reply::Text(_) => reply,
            _ if protocol == Protocol::Resp2 => reply.into_resp2(),
            _ => reply,
        };
        write_reply(out, &reply, 0)?;
        writeln!(out)?;
    }
    Ok(())
}

/// `text` with its control characters, and bytes that are not UTF-8, escaped.
pub(crate) fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                let mut bytes = [0; 4];
                let bytes = character.encode_utf8(&mut bytes).as_bytes();
                shown.extend(bytes.escape_ascii().map(char::from));
            } else {
                shown.push(character);
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

/// The cursor is at column `indent`, where any further lines start too.
fn write_reply(out: &mut impl Write, reply: &Reply, indent: usize) -> io::Result<()> {
    match reply {
        Reply::Nil | Reply::NilArray => write!(out, "(nil)"),
        Reply::Status(text) => write!(out, "{}", printable(text)),
        Reply::Error(text) => write!(out, "(error) {}", printable(text)),
        Reply::Integer(number) => write!(out, "(integer) {number}"),
        Reply::Double(number) => write!(out, "(double) {}", printable(&format_double(*number))),
        Reply::Bool(truth) => write!(out, "({truth})"),
        Reply::Bulk(bytes) => write!(out, "{}", quote(bytes)),
        Reply::Text(text) => {
            let lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
            let lines: Vec<_> = lines.map(|line| printable(line.trim_ascii_end())).collect();
            write!(out, "{}", lines.join("\n"))
        }
        Reply::Array(items) | Reply::Push(items) => {
            write_list(out, ("array", ')'), items, indent, write_reply)
        }
        Reply::Set(items) => write_list(out, ("set", '~'), items, indent, write_reply),
        Reply::Map(pairs) => write_list(out, ("hash", '#'), pairs, indent, |out, pair, indent| {
            write_reply(out, &pair.0, indent)?;
            write!(out, " => ")?;
            if is_tall(&pair.1) {
                write!(out, "\n{:indent$}", "")?;
            }
            write_reply(out, &pair.1, indent)
        }),
        Reply::Several(replies) => replies.iter().enumerate().try_for_each(|(index, reply)| {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            write_reply(out, reply, indent)
        }),
    }
}

fn is_tall(reply: &Reply) -> bool {
    match reply {
        Reply::Array(items) | Reply::Set(items) => items.len() > 1 || items.iter().any(is_tall),
        Reply::Map(pairs) => pairs.len() > 1 || pairs.iter().any(|pair| is_tall(&pair.1)),
        _ => false,
    }
}

fn write_list<W: Write, T>(
    out: &mut W,
    (kind, mark): (&str, char),
    items: &[T],
    indent: usize,
    write_item: fn(&mut W, &T, usize) -> io::Result<()>,
) -> io::Result<()> {
    let Some(width) = items.len().checked_ilog10().map(|log| log as usize + 1) else {
        return write!(out, "(empty {kind})");
    };
    for (number, item) in (1..).zip(items) {
        if number > 1 {
            write!(out, "\n{:indent$}", "")?;
        }
        write!(out, "{number:width$}{mark} ")?;
        write_item(out, item, indent + width + 2)?;
    }
    Ok(())
}
