//! Replies as they are on the wire. Client libraries blur the kinds of nil, and reword errors.

use super::call::{Call, number, shown};
use larder_command::{Protocol, Reply, format_double};
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

/// A reply, with the byte that marks its type. A map's names and values alternate.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    Nil(u8),
    Leaf(u8, Vec<u8>),
    Node(u8, Vec<Value>),
}

impl Value {
    pub(super) fn of(reply: Reply, protocol: Protocol) -> Self {
        let node = |mark, items: Vec<Reply>| {
            Self::Node(mark, items.into_iter().map(|item| Self::of(item, protocol)).collect())
        };
        match (reply, protocol) {
            (Reply::Nil | Reply::NilArray, Protocol::Resp3) => Self::Nil(b'_'),
            (Reply::Nil, _) => Self::Nil(b'$'),
            (Reply::NilArray, _) => Self::Nil(b'*'),
            (Reply::Status(text), _) => Self::Leaf(b'+', text.to_vec()),
            (Reply::Error(text), _) => Self::Leaf(b'-', text.to_vec()),
            (Reply::Integer(number), _) => Self::Leaf(b':', number.to_string().into()),
            (Reply::Bulk(text), _) => Self::Leaf(b'$', text.to_vec()),
            (Reply::Array(items), _) => node(b'*', items),
            (reply, Protocol::Resp2) => Self::of(reply.into_resp2(), protocol),
            (Reply::Double(number), _) => Self::Leaf(b',', format_double(number).to_vec()),
            (Reply::Set(items), _) => node(b'~', items),
            (Reply::Map(pairs), _) => {
                node(b'%', pairs.into_iter().flat_map(<[_; 2]>::from).collect())
            }
            (reply, _) => panic!("no command on keys gives {reply:?}"),
        }
    }

    pub(super) fn status(text: &str) -> Self {
        Self::Leaf(b'+', text.into())
    }

    /// Whether the command failed, or was queued and never ran.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Leaf(b'-', _)) || self.is_queued()
    }

    pub(super) fn is_queued(&self) -> bool {
        matches!(self, Self::Leaf(b'+', text) if text == b"QUEUED")
    }

    pub(super) fn text(&self) -> &[u8] {
        if let Self::Leaf(_, text) = self { text } else { &[] }
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Self::Node(_, items) = self { items } else { &[] }
    }

    pub(super) fn leaves(&self) -> Vec<&[u8]> {
        match self {
            Self::Nil(_) => Vec::new(),
            Self::Leaf(_, text) => vec![text],
            Self::Node(_, items) => items.iter().flat_map(Self::leaves).collect(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil(mark) => write!(f, "{}nil", char::from(*mark)),
            Self::Leaf(b'$', text) => f.write_str(&shown(text)),
            Self::Leaf(mark, text) => write!(f, "{}{}", char::from(*mark), shown(text)),
            Self::Node(mark, items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "{}[{}]", char::from(*mark), items.join(" "))
            }
        }
    }
}

pub(super) struct Connection(BufReader<TcpStream>);

impl Connection {
    pub(super) fn open(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        // Redis may block on a command that Larder answered.
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub(super) fn pipeline(&mut self, calls: &[&Call]) -> io::Result<Vec<Value>> {
        let mut bytes = Vec::new();
        for call in calls {
            write!(bytes, "*{}\r\n", call.words.len())?;
            for word in &call.words {
                write!(bytes, "${}\r\n", word.len())?;
                bytes.extend_from_slice(word);
                bytes.extend_from_slice(b"\r\n");
            }
        }
        bytes.extend_from_slice(b"ECHO the-end\r\n");
        self.0.get_mut().write_all(&bytes)?;
        let failed = |call, error| io::Error::other(format!("no reply to `{call}`: {error}"));
        let replies = calls.iter().map(|call| self.read().map_err(|error| failed(call, error)));
        let replies = replies.collect::<io::Result<_>>()?;
        // A reply too many must not spoil the rounds that follow.
        while self.read()?.text() != b"the-end" {}
        Ok(replies)
    }

    /// Subscribes to `pattern`, after which only [`read`](Self::read) is of use.
    pub(super) fn listen(&mut self, pattern: &str) -> io::Result<()> {
        self.0.get_mut().write_all(format!("PSUBSCRIBE {pattern}\r\n").as_bytes())?;
        self.read().map(drop)
    }

    pub(super) fn read(&mut self) -> io::Result<Value> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line)?;
        let &[mark, ref text @ .., b'\r', b'\n'] = &line[..] else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        if !b"_$*~%".contains(&mark) {
            return Ok(Value::Leaf(mark, text.into()));
        }
        let Some(len) = number::<usize>(text) else { return Ok(Value::Nil(mark)) };
        if mark == b'$' {
            let mut text = vec![0; len + 2];
            self.0.read_exact(&mut text)?;
            text.truncate(len);
            return Ok(Value::Leaf(mark, text));
        }
        let len = if mark == b'%' { 2 * len } else { len };
        Ok(Value::Node(mark, (0..len).map(|_| self.read()).collect::<io::Result<_>>()?))
    }
}
