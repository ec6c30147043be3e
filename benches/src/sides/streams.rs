//! One stream, `events`, with one consumer group. An entry has two fields, the second a value.

use kevy_store as kevy;
use larder::{Store, StreamAddOptions, StreamId};
use larder_benches::workload::{any_len, checksum};
use std::hint::black_box;
use std::sync::Mutex;
use std::time::UNIX_EPOCH;
use yo_kv::listpack::Entry;
use yo_kv::stream::Id;
use yo_kv::streams as yo;

#[inline]
fn key() -> &'static [u8] {
    any_len(b"events")
}
const GROUP: &[u8] = b"workers";
const CONSUMER: &[u8] = b"worker-1";

/// How an entry is added.
#[derive(Clone, Copy)]
pub enum Add {
    /// With an id from the clock.
    Now,
    /// The same, and the stream is trimmed to this length.
    Capped(usize),
    /// With this as the first part of its id.
    At(u64),
}

pub trait Streams {
    /// An empty stream, with a group at its start.
    fn open() -> Self;
    fn add(&self, how: Add, value: &[u8]);
    fn len(&self) -> u64;
    /// Reads the fields of `count` entries, and returns the checksum of the last value.
    fn range(&self, from: u64, count: usize) -> u64;
    /// Fetches `count` entries for a consumer and acknowledges them. Returns how many.
    fn consume(&self, count: usize) -> u64;
}

fn fields(value: &[u8]) -> [(&[u8], &[u8]); 2] {
    [(b"kind", b"click"), (b"payload", value)]
}

fn last_value(values: impl Iterator<Item: AsRef<[u8]>>) -> u64 {
    black_box(checksum(values.last().unwrap().as_ref()))
}

impl Streams for Store {
    fn open() -> Self {
        let store = Store::new();
        store.stream(key()).group(GROUP).create(StreamId::MIN).unwrap();
        store
    }

    fn add(&self, how: Add, value: &[u8]) {
        let options = match how {
            Add::Now => StreamAddOptions::new(),
            Add::Capped(len) => larder::Trim::max_len(len).into(),
            Add::At(millis) => StreamId::new(millis, 0).into(),
        };
        self.stream(key()).add_with(fields(value), options).unwrap();
    }

    fn len(&self) -> u64 {
        self.stream(key()).len().unwrap() as u64
    }

    fn range(&self, from: u64, count: usize) -> u64 {
        let last = self.stream(key()).read(|view| {
            let entries = view.range(StreamId::new(from, 0)..).take(count);
            entries.fold(0, |_, (_, fields)| last_value(fields.map(|(_, value)| value)))
        });
        last.unwrap()
    }

    fn consume(&self, count: usize) -> u64 {
        let group = self.stream(key()).group(GROUP);
        let entries = group.fetch(CONSUMER, count).unwrap();
        entries.iter().for_each(|entry| _ = last_value(entry.fields().map(|(_, value)| value)));
        group.ack_many(entries.iter().map(|entry| entry.id)).unwrap() as u64
    }
}

/// yo-kv has no locks of its own, and its caller reads the clock.
pub struct Yo(Mutex<yo_kv::Keyspace>);

fn now_millis() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

fn yo_value<'a>((_, value): (Entry<'a>, Entry<'a>)) -> &'a [u8] {
    let Entry::Str(bytes) = value else { unreachable!("no value is a number") };
    bytes
}

impl Streams for Yo {
    fn open() -> Self {
        let mut keyspace = yo_kv::Keyspace::new();
        keyspace.xgroup_create(key(), GROUP, yo::Start::At(Id::MIN), true, None).unwrap();
        Self(Mutex::new(keyspace))
    }

    fn add(&self, how: Add, value: &[u8]) {
        let (id, trim) = match how {
            Add::Now => (yo::Add::Auto, yo::Trim::None),
            Add::Capped(len) => {
                (yo::Add::Auto, yo::Trim::MaxLen { len: len as u64, exact: true, limit: None })
            }
            Add::At(millis) => (yo::Add::At(Id::new(millis, 0)), yo::Trim::None),
        };
        self.0.lock().unwrap().xadd(key(), id, &fields(value), trim, true, now_millis()).unwrap();
    }

    fn len(&self) -> u64 {
        self.0.lock().unwrap().stream(key()).unwrap().unwrap().len()
    }

    fn range(&self, from: u64, count: usize) -> u64 {
        let (mut keyspace, mut last) = (self.0.lock().unwrap(), 0);
        let read = keyspace.xrange_into(
            key(),
            Id::new(from, 0),
            Id::MAX,
            Some(count),
            false,
            |_, fields| {
                last = last_value(fields.map(yo_value));
                true
            },
        );
        read.map(|_| last).unwrap()
    }

    fn consume(&self, count: usize) -> u64 {
        let want = yo::Read {
            group: GROUP,
            consumer: CONSUMER,
            from: yo::From::New,
            count: Some(count),
            noack: false,
        };
        let mut ids = Vec::with_capacity(count);
        let read =
            self.0.lock().unwrap().xreadgroup_into(key(), want, now_millis(), |id, fields| {
                last_value(fields.unwrap().map(yo_value));
                ids.push(id);
                true
            });
        read.unwrap();
        self.0.lock().unwrap().xack(key(), GROUP, ids.into_iter()).unwrap()
    }
}

/// kevy-embedded, through the typed store inside it, which is faster than its stream commands.
pub struct Kevy(kevy_embedded::Store);

impl Streams for Kevy {
    fn open() -> Self {
        let config = kevy_embedded::Config::default().with_shards(64);
        let kevy = kevy_embedded::Store::open(config).unwrap();
        let start = kevy::GroupCreateMode::AtId(kevy::StreamId::MIN);
        kevy.with_key(key(), |store| {
            store.xgroup_create(key(), GROUP, start, kevy::MissingStream::Create)
        })
        .unwrap();
        Self(kevy)
    }

    fn add(&self, how: Add, value: &[u8]) {
        let id = match how {
            Add::Now | Add::Capped(_) => kevy::XAddIdSpec::AutoAll,
            Add::At(millis) => kevy::XAddIdSpec::Explicit(kevy::StreamId::new(millis, 0)),
        };
        let fields = fields(value).map(|(name, value)| (name.to_vec(), value.to_vec())).into();
        self.0.with_key(key(), |store| {
            store.xadd(key(), id, fields, kevy::MissingStream::Create, now_millis()).unwrap();
            if let Add::Capped(len) = how {
                store.xtrim_maxlen(key(), len as u64).unwrap();
            }
        });
    }

    fn len(&self) -> u64 {
        self.0.with_key(key(), |store| store.xlen(key())).unwrap()
    }

    fn range(&self, from: u64, count: usize) -> u64 {
        let (from, to) = (kevy::StreamId::new(from, 0), kevy::StreamId::MAX);
        let entries =
            self.0.with_key(key(), |store| store.xrange(key(), from, to, Some(count))).unwrap();
        entries.iter().fold(0, |_, (_, fields)| last_value(fields.iter().map(|(_, value)| value)))
    }

    fn consume(&self, count: usize) -> u64 {
        let (new, ack) = (kevy::ReadGroupId::New, kevy::AckMode::Pending);
        let entries = self
            .0
            .with_key(key(), |store| {
                store.xreadgroup(key(), GROUP, CONSUMER, new, Some(count), ack, now_millis())
            })
            .unwrap();
        entries.iter().for_each(|(_, fields)| {
            _ = last_value(fields.iter().flatten().map(|(_, value)| value))
        });
        let ids: Vec<_> = entries.iter().map(|(id, _)| *id).collect();
        self.0.with_key(key(), |store| store.xack(key(), GROUP, &ids)).unwrap()
    }
}
