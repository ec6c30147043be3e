//! `cjson.decode`. It does not recurse, so that deep text fits any thread's stack.

use super::settings::Settings;
use super::{Common, ESCAPES};
use crate::number::parse_rounded_float;
use crate::script::guard::{MAX_DATA_DEPTH, Meter};
use mlua::{Error, Lua, Result, Table, Value};

pub(super) fn decode(lua: &Lua, common: &Common, settings: Settings, text: &[u8]) -> Result<Value> {
    if let [0, _, ..] | [_, 0, ..] = text {
        return Err(Error::runtime("JSON parser does not support UTF-16 or UTF-32"));
    }
    // As in C, a zero byte ends the text.
    let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
    let mut meter = Meter::new(lua);
    meter.work(text.len())?;
    Decoder { meter, common, settings, text, rest: text, token_start: 0 }.document()
}

enum Token {
    /// One of `{}[]:,`.
    Mark(u8),
    Value(Value),
    End,
    Invalid(&'static str),
}

/// A table that is partly read, with the key of its next value: an array's is an integer.
struct Open {
    table: Table,
    key: Value,
}

struct Decoder<'a> {
    meter: Meter<'a>,
    common: &'a Common,
    settings: Settings,
    text: &'a [u8],
    rest: &'a [u8],
    token_start: usize,
}

impl Decoder<'_> {
    fn document(&mut self) -> Result<Value> {
        let (mut open, mut token) = (Vec::new(), self.token()?);
        loop {
            let mut value = match token {
                Token::Value(value) => value,
                Token::Mark(bracket @ (b'[' | b'{')) => {
                    let table = self.table(bracket, open.len() + 1)?;
                    match (bracket, self.token()?) {
                        (b'[', Token::Mark(b']')) | (b'{', Token::Mark(b'}')) => {
                            Value::Table(table)
                        }
                        (_, first) => {
                            let key;
                            (key, token) = self.entry((bracket == b'[').then_some(1), first)?;
                            open.push(Open { table, key });
                            continue;
                        }
                    }
                }
                other => return Err(self.expected("value", &other)),
            };
            // The value may be the last of several tables.
            token = loop {
                let after = self.token()?;
                let Some(Open { table, key }) = open.pop() else {
                    let is_end = matches!(after, Token::End);
                    return if is_end { Ok(value) } else { Err(self.expected("the end", &after)) };
                };
                let index = key.as_integer();
                table.raw_set(key, value)?;
                match (after, index) {
                    (Token::Mark(b']'), Some(_)) | (Token::Mark(b'}'), None) => {
                        value = Value::Table(table);
                    }
                    (Token::Mark(b','), _) => {
                        let first = self.token()?;
                        let (key, token) = self.entry(index.map(|index| index + 1), first)?;
                        open.push(Open { table, key });
                        break token;
                    }
                    (other, Some(_)) => return Err(self.expected("comma or array end", &other)),
                    (other, None) => return Err(self.expected("comma or object end", &other)),
                }
            };
        }
    }

    fn table(&self, bracket: u8, depth: usize) -> Result<Table> {
        if depth > self.settings.decode_max_depth.min(MAX_DATA_DEPTH) {
            let place = format!("({depth}) at character {}", self.offset());
            return Err(Error::runtime(format!("Found too many nested data structures {place}")));
        }
        let table = self.meter.lua.create_table()?;
        if bracket == b'[' && self.settings.marks_arrays {
            table.set_metatable(Some(self.common.array_metatable.clone()))?;
        }
        Ok(table)
    }

    /// The key of the entry that starts with `first`, and the token that starts its value.
    fn entry(&mut self, index: Option<i64>, first: Token) -> Result<(Value, Token)> {
        match (index, first) {
            (Some(index), first) => Ok((Value::Integer(index), first)),
            (None, Token::Value(name @ Value::String(_))) => match self.token()? {
                Token::Mark(b':') => Ok((name, self.token()?)),
                other => Err(self.expected("colon", &other)),
            },
            (None, other) => Err(self.expected("object key string", &other)),
        }
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// `token` is the last that was read.
    fn expected(&self, wanted: &str, token: &Token) -> Error {
        let found = match token {
            Token::Mark(b'{') => "T_OBJ_BEGIN",
            Token::Mark(b'}') => "T_OBJ_END",
            Token::Mark(b'[') => "T_ARR_BEGIN",
            Token::Mark(b']') => "T_ARR_END",
            Token::Mark(b':') => "T_COLON",
            Token::Mark(_) => "T_COMMA",
            Token::Value(Value::String(_)) => "T_STRING",
            Token::Value(Value::Number(_)) => "T_NUMBER",
            Token::Value(Value::Boolean(_)) => "T_BOOLEAN",
            Token::Value(_) => "T_NULL",
            Token::End => "T_END",
            Token::Invalid(reason) => reason,
        };
        let at = 1 + if let Token::Invalid(_) = token { self.offset() } else { self.token_start };
        Error::runtime(format!("Expected {wanted} but found {found} at character {at}"))
    }

    fn accept(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn token(&mut self) -> Result<Token> {
        self.meter.work(16)?;
        while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.token_start = self.offset();
        let rest = self.rest;
        Ok(match rest {
            [] => Token::End,
            [mark @ (b'{' | b'}' | b'[' | b']' | b':' | b','), rest @ ..] => {
                self.rest = rest;
                Token::Mark(*mark)
            }
            _ if self.accept("\"") => self.string()?,
            _ if self.accept("true") => Token::Value(Value::Boolean(true)),
            _ if self.accept("false") => Token::Value(Value::Boolean(false)),
            _ if self.accept("null") => Token::Value(Value::NULL),
            _ => self.number(),
        })
    }

    fn number(&mut self) -> Token {
        let unsigned = self.rest.strip_prefix(b"-").unwrap_or(self.rest);
        let is_invalid = matches!(unsigned, [b'0', b'x' | b'X' | b'0'..=b'9', ..])
            || self.rest.starts_with(b"+")
            || ["inf", "nan"].iter().any(|word| starts_with_word(unsigned, word));
        let is_allowed = self.settings.decodes_invalid || !is_invalid;
        if !(matches!(self.rest, [b'-' | b'0'..=b'9', ..]) || is_invalid && is_allowed) {
            return Token::Invalid("invalid token");
        }
        let (digits, rest) = self.rest.split_at(float_length(self.rest));
        if digits.is_empty() || !is_allowed {
            return Token::Invalid("invalid number");
        }
        self.rest = rest;
        let nan = if digits.starts_with(b"-") { -f64::NAN } else { f64::NAN };
        Token::Value(Value::Number(parse_rounded_float(digits).unwrap_or(nan)))
    }

    /// What follows an opening quote.
    fn string(&mut self) -> Result<Token> {
        let mut bytes = Vec::new();
        loop {
            let end = memchr::memchr2(b'"', b'\\', self.rest).unwrap_or(self.rest.len());
            self.meter.append(&mut bytes, self.rest.split_off(..end).unwrap_or_default())?;
            match self.rest {
                [] => return Ok(Token::Invalid("unexpected end of string")),
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return Ok(Token::Value(Value::String(self.meter.lua.create_string(bytes)?)));
                }
                [_, letter, rest @ ..]
                    if let Some(escape) = ESCAPES.iter().find(|e| e[0] == *letter) =>
                {
                    bytes.push(escape[1]);
                    self.rest = rest;
                }
                [_, b'u', ..] => {
                    let mut rest = self.rest;
                    let units = std::iter::from_fn(|| code_unit(&mut rest));
                    let Some(Ok(character)) = char::decode_utf16(units).next() else {
                        return Ok(Token::Invalid("invalid unicode escape code"));
                    };
                    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                    self.rest = rest;
                }
                _ => return Ok(Token::Invalid("invalid escape code")),
            }
        }
    }
}

/// Takes an escape such as `\u00e9` from the start of `text`.
fn code_unit(text: &mut &[u8]) -> Option<u16> {
    let (digits, rest) = text.strip_prefix(b"\\u")?.split_at_checked(4)?;
    *text = rest;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn starts_with_word(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

/// How many bytes at the start of `text` C's `strtod` would read.
fn float_length(text: &[u8]) -> usize {
    let after = |at: usize, bytes: &[u8]| {
        at + usize::from(text.get(at).is_some_and(|byte| bytes.contains(byte)))
    };
    let after_digits = |at: usize, radix| {
        at + text[at..].iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count()
    };
    let number_end = |start, radix, exponent_marks: &[u8]| {
        let point = after_digits(start, radix);
        let fraction = after(point, b".");
        let end = after_digits(fraction, radix);
        let marked = after(end, exponent_marks);
        let exponent = after(marked, b"+-");
        let whole_end = after_digits(exponent, 10);
        let has_exponent = marked > end && whole_end > exponent;
        (point > start || end > fraction).then_some(if has_exponent { whole_end } else { end })
    };
    let start = after(0, b"+-");
    let starts = |word: &&str| starts_with_word(&text[start..], word);
    (["infinity", "inf", "nan"].into_iter().find(starts).map(|word| start + word.len()))
        .or_else(|| starts(&"0x").then(|| number_end(start + 2, 16, b"pP")).flatten())
        .or_else(|| number_end(start, 10, b"eE"))
        .unwrap_or(0)
}
