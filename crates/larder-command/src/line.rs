//! A command on one line, quoted as in redis-cli.

use std::fmt;

/// Why a line cannot be split into arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineError {
    /// A quote is opened and never closed.
    UnclosedQuote,
    /// Something other than a space follows a closing quote.
    TextAfterQuote,
}

impl fmt::Display for LineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnclosedQuote => "a quote is not closed",
            Self::TextAfterQuote => "a closing quote must be followed by a space",
        })
    }
}

impl std::error::Error for LineError {}

/// The letters that follow a backslash, each with the byte that it stands for.
const ESCAPES: [(u8, u8); 5] = [(b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'a', 7), (b'b', 8)];

/// Splits `line` at white space. A blank line has no arguments.
///
/// Inside double quotes, `\n`, `\r`, `\t`, `\a`, `\b` and `\xFF` are bytes, and a backslash before
/// anything else drops out. Inside single quotes only `\'` is special.
///
/// # Errors
/// If a quote is not closed, or text follows one that is.
///
/// # Examples
/// ```
/// let args = larder_command::split_line(r#"SET 'a key' "\x00\n""#)?;
/// assert_eq!(args, [&b"SET"[..], b"a key", b"\0\n"]);
/// # Ok::<(), larder_command::LineError>(())
/// ```
pub fn split_line(line: impl AsRef<[u8]>) -> Result<Vec<Vec<u8>>, LineError> {
    let (mut rest, mut args) = (line.as_ref().trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        let ends = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b'"' | b'\'');
        let (bare, after) = rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
        let mut arg = bare.to_vec();
        rest = match after {
            [mark @ (b'"' | b'\''), quoted @ ..] => unquote(*mark, quoted, &mut arg)?,
            _ => after,
        };
        args.push(arg);
        rest = rest.trim_ascii_start();
    }
    Ok(args)
}

/// Adds to `arg` what `text` holds before the closing `mark`, and returns what follows that.
fn unquote<'a>(mark: u8, mut text: &'a [u8], arg: &mut Vec<u8>) -> Result<&'a [u8], LineError> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|value| value as u8);
    loop {
        let (byte, rest) = match (mark, text) {
            (_, []) => return Err(LineError::UnclosedQuote),
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if let (Some(high), Some(low)) = (digit(high), digit(low)) =>
            {
                (high << 4 | low, rest)
            }
            (b'"', [b'\\', letter, rest @ ..]) => {
                let escape = ESCAPES.iter().find(|escape| escape.0 == *letter);
                (escape.map_or(*letter, |escape| escape.1), rest)
            }
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (_, [byte, rest @ ..]) if *byte == mark => {
                let ended = rest.first().is_none_or(u8::is_ascii_whitespace);
                return if ended { Ok(rest) } else { Err(LineError::TextAfterQuote) };
            }
            (_, [byte, rest @ ..]) => (*byte, rest),
        };
        arg.push(byte);
        text = rest;
    }
}

/// `bytes` in double quotes, as redis-cli shows them: printable ASCII that [`split_line`] reads back.
///
/// # Examples
/// ```
/// assert_eq!(larder_command::quote(b"a \"b\"\n\x1b"), r#""a \"b\"\n\x1b""#);
/// ```
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match ESCAPES.iter().find(|escape| escape.1 == byte) {
            Some(&(letter, _)) => text.extend(['\\', letter.into()]),
            None if byte == b'\'' => text.push('\''),
            None => text.extend(byte.escape_ascii().map(char::from)),
        }
    }
    text + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_words_and_may_open_inside_one() {
        let args = split_line(" a\t\"\" b'c \\'d\\n' \"\\xzz\\q\"\r\n").unwrap();
        assert_eq!(args, [&b"a"[..], b"", b"bc 'd\\n", b"xzzq"]);
    }

    #[test]
    fn bad_quoting_names_its_cause() {
        assert_eq!(split_line("a \"b\\\""), Err(LineError::UnclosedQuote));
        assert_eq!(split_line("'a'b"), Err(LineError::TextAfterQuote));
    }

    proptest::proptest! {
        #[test]
        fn quoted_arguments_split_back(args: Vec<Vec<u8>>) {
            let line = args.iter().map(quote).collect::<Vec<_>>().join(" ");
            assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            assert_eq!(split_line(line), Ok(args));
        }
    }
}
