//! Asking a server and a store the same about every key.

use larder::{Blob, Store};
use larder_command::{Reply, Service, Session};
use larder_rdb::Import;
use larder_test_servers::Server;
use larder_test_servers::redis::{Cmd, Connection, RedisResult, Value};
use std::path::PathBuf;

/// The most databases that a test's server has.
pub(crate) const DATABASES: u64 = 20;

/// What only Redis's own structures have, or features that Larder lacks.
const OWN_FIELDS: [&str; 6] =
    ["radix-tree-", "recorded-first-", "idmp-", "pids-", "iids-", "nacked-count"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    Nil,
    Integer(i64),
    Text(Blob),
    List(Vec<Answer>),
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        match value {
            Value::Nil => Self::Nil,
            Value::Int(number) => Self::Integer(number),
            Value::BulkString(bytes) => Self::Text(bytes[..].into()),
            Value::SimpleString(text) => Self::Text(text.as_bytes().into()),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            other => panic!("the server answers {other:?}"),
        }
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        match reply.into_resp2() {
            Reply::Nil | Reply::NilArray => Self::Nil,
            Reply::Integer(number) => Self::Integer(number),
            Reply::Bulk(text) | Reply::Status(text) => Self::Text(text),
            Reply::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            other => panic!("the store answers {other:?}"),
        }
    }
}

impl Answer {
    fn list(self) -> Vec<Self> {
        if let Self::List(items) = self { items } else { panic!("{self:?} is no list") }
    }

    fn text(self) -> Blob {
        if let Self::Text(text) = self { text } else { panic!("{self:?} is no text") }
    }

    fn sorted(self) -> Vec<Blob> {
        let mut texts: Vec<_> = self.list().into_iter().map(Self::text).collect();
        texts.sort();
        texts
    }

    /// Servers write the same float with other digits.
    fn floats(self) -> Self {
        match self {
            Self::List(items) => Self::List(items.into_iter().map(Self::floats).collect()),
            text => {
                let number = text.text().to_string().parse::<f64>().unwrap() + 0.0;
                Self::Integer(number.to_bits().cast_signed())
            }
        }
    }

    /// Without `OWN_FIELDS`, and without the consumer that holds what `XNACK` has released.
    fn of_stream(self) -> Self {
        let Self::List(items) = self else { return self };
        let is_own = |name: &Self| matches!(name, Self::Text(name) if OWN_FIELDS.iter().any(|own| name.starts_with(own.as_bytes())));
        let nameless = ["name", ""].map(|text| Self::Text(text.into()));
        let kept = items.chunks(2).filter(|pair| !is_own(&pair[0])).flatten();
        let kept =
            kept.filter(|item| !matches!(item, Self::List(one) if one.starts_with(&nameless)));
        Self::List(kept.cloned().map(Self::of_stream).collect())
    }

    /// A group's times are steady, and the system's clock relates those to dates only roughly.
    fn is_close_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.is_close_to(b))
            }
            (Self::Integer(ours), Self::Integer(theirs)) => ours.abs_diff(*theirs) <= 5,
            _ => self == other,
        }
    }
}

enum Side {
    Server(Box<Connection>),
    Store(Box<Session>),
}

impl Side {
    fn ask(&mut self, command: &str, key: &[u8], rest: &[&[u8]]) -> Answer {
        let words = command.split(' ').map(str::as_bytes).chain([key]).chain(rest.iter().copied());
        let words: Vec<_> = words.collect();
        match self {
            Self::Server(server) => {
                Cmd::new().arg(&words).query::<Value>(&mut **server).unwrap().into()
            }
            Self::Store(session) => session.run(&words).into(),
        }
    }

    /// All that can be asked about `key`, beginning with its type.
    fn describe(&mut self, key: &[u8]) -> Vec<Answer> {
        let mut ask = |command: &str, rest: &[&[u8]]| self.ask(command, key, rest);
        let mut answers = vec![ask("TYPE", &[]), ask("PEXPIRETIME", &[])];
        match &answers[0].clone().text()[..] {
            b"string" => {
                let text = ask("GET", &[]);
                answers.extend([text.clone(), ask("BITCOUNT", &[]), ask("BITPOS", &[b"1"])]);
                answers.extend(text.text().starts_with(b"HYLL").then(|| ask("PFCOUNT", &[])));
            }
            b"list" => answers.push(ask("LRANGE", &[b"0", b"-1"])),
            b"set" => answers.extend(ask("SMEMBERS", &[]).sorted().into_iter().map(Answer::Text)),
            b"hash" => {
                let fields = ask("HKEYS", &[]).sorted();
                answers.extend(fields.iter().cloned().map(Answer::Text));
                for fields in fields.chunks(1_000) {
                    let (count, fields) = (fields.len().to_string(), fields.iter().map(|f| &f[..]));
                    let words: Vec<_> =
                        [b"FIELDS", count.as_bytes()].into_iter().chain(fields).collect();
                    answers.extend([ask("HMGET", &words[2..]), ask("HPEXPIRETIME", &words)]);
                }
            }
            b"zset" => {
                for row in ask("ZRANGE", &[b"0", b"-1", b"WITHSCORES"]).list().chunks(2) {
                    answers.extend([row[0].clone(), row[1].clone().floats()]);
                }
                if key.starts_with(b"geo") {
                    let search = "FROMLONLAT 13 52 BYRADIUS 900 km ASC WITHDIST WITHHASH";
                    answers.push(ask(
                        "GEOSEARCH",
                        &Vec::from_iter(search.split(' ').map(str::as_bytes)),
                    ));
                }
            }
            b"stream" => answers.push(ask("XINFO STREAM", &[b"FULL", b"COUNT", b"0"]).of_stream()),
            _ => {}
        }
        answers
    }
}

pub(crate) fn snapshot_of(server: &Server) -> PathBuf {
    let [_, dir]: [String; 2] = server.run(&["CONFIG", "GET", "dir"]);
    PathBuf::from(dir).join("dump.rdb")
}

pub(crate) fn load_into(server: &Server, file: &[u8]) -> RedisResult<()> {
    std::fs::write(snapshot_of(server), file).unwrap();
    Cmd::new().arg(&["DEBUG", "RELOAD", "NOSAVE"]).exec(&mut server.connect())
}

/// Checks that `file` gives a store and a directory what it gave `server`. Returns how many keys.
pub(crate) fn assert_same_as_loaded(file: &[u8], server: &Server) -> usize {
    let clock = larder::ManualClock::starting_at(std::time::SystemTime::now());
    let (loaded, dir) = (Store::builder().clock(clock).build(), tempfile::tempdir().unwrap());
    let summary = larder_rdb::load(&loaded, file).unwrap();
    assert_eq!(Import::new().convert(file, &dir).unwrap(), summary);
    let converted = larder_persist::Durable::open(&dir).unwrap();
    loaded.check_invariants();
    converted.store().check_invariants();

    let mut count = 0;
    for number in 0..DATABASES {
        let mut connection = server.connect();
        Cmd::new().arg("SELECT").arg(number).exec(&mut connection).unwrap();
        let mut theirs = Side::Server(connection.into());
        let [mut loaded, mut converted] = [&loaded, converted.store()].map(|store| {
            let database =
                if number == 0 { store.clone() } else { store.namespace(("db", number)) };
            Side::Store(Service::new(&database).session().into())
        });
        // A server drops a hash whose fields have all expired only once it reads them.
        let mut keys = theirs.ask("KEYS", b"*", &[]).sorted();
        keys.retain(|key| {
            let is_hash = theirs.ask("TYPE", key, &[]).text() == "hash";
            !is_hash || !theirs.ask("HKEYS", key, &[]).list().is_empty()
        });
        assert_eq!(loaded.ask("KEYS", b"*", &[]).sorted(), keys, "database {number}");
        assert_eq!(converted.ask("KEYS", b"*", &[]).sorted(), keys, "database {number}");
        for key in &keys {
            let [expected, loaded, converted] =
                [&mut theirs, &mut loaded, &mut converted].map(|side| side.describe(key));
            assert_eq!(loaded, expected, "{key:?}");
            let is_stream = expected[0] == Answer::Text("stream".into());
            if !(is_stream
                && expected[..2] == converted[..2]
                && expected[2].is_close_to(&converted[2]))
            {
                assert_eq!(converted, expected, "{key:?} in the directory");
            }
        }
        count += keys.len();
    }
    assert_eq!(summary.keys(), count as u64);
    count
}
