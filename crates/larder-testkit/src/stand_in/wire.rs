//! From the `redis` crate's requests, and to its values.

use larder_command::{Protocol, Reply};
use redis::{ErrorKind, RedisResult, Value, VerbatimFormat};

/// The words of each command. The crate's own parser would take longer than the commands do.
pub(super) fn commands(mut packed: &[u8]) -> RedisResult<Vec<Vec<&[u8]>>> {
    let mut commands = Vec::new();
    while !packed.is_empty() {
        let words =
            header(&mut packed, b'*').and_then(|len| (0..len).map(|_| word(&mut packed)).collect());
        commands
            .push(words.ok_or((ErrorKind::Client, "a request must be arrays of bulk strings"))?);
    }
    Ok(commands)
}

fn header(packed: &mut &[u8], mark: u8) -> Option<usize> {
    let line = packed.split_off(..=packed.iter().position(|&byte| byte == b'\n')?)?;
    str::from_utf8(line.strip_prefix(&[mark])?.strip_suffix(b"\r\n")?).ok()?.parse().ok()
}

fn word<'a>(packed: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = header(packed, b'$')?;
    packed.split_off(..len.checked_add(2)?)?.strip_suffix(b"\r\n")
}

pub(super) fn value(reply: Reply, protocol: Protocol) -> Value {
    convert(if protocol == Protocol::Resp2 { reply.into_resp2() } else { reply })
}

fn convert(reply: Reply) -> Value {
    let each = |items: Vec<Reply>| items.into_iter().map(convert).collect();
    match reply {
        Reply::Nil | Reply::NilArray => Value::Nil,
        Reply::Status(text) if text == "OK" => Value::Okay,
        Reply::Status(text) => Value::SimpleString(text.to_string()),
        // Only the parser can make a `ServerError`.
        Reply::Error(text) => redis::parse_redis_value(format!("-{text}\r\n").as_bytes())
            .expect("an error is one line of text"),
        Reply::Integer(number) => Value::Int(number),
        Reply::Double(number) => Value::Double(number),
        Reply::Bool(truth) => Value::Boolean(truth),
        Reply::Bulk(bytes) => Value::BulkString(bytes.into()),
        Reply::Text(text) => {
            Value::VerbatimString { format: VerbatimFormat::Text, text: text.to_string() }
        }
        Reply::Array(items) | Reply::Push(items) | Reply::Several(items) => {
            Value::Array(each(items))
        }
        Reply::Set(items) => Value::Set(each(items)),
        Reply::Map(pairs) => Value::Map(
            pairs.into_iter().map(|(name, value)| (convert(name), convert(value))).collect(),
        ),
    }
}
