//! A store for tower-sessions.
//!
//! A session is a string at `larder:tower-sessions:<name>:v1:<id>`, which expires with it. That holds
//! the JSON `[<its expiry in Unix nanoseconds>, <its data>]`.

mod records;

use async_trait::async_trait;
use larder::{Blob, Store, ToBytes};
use larder_patterns::namespace::Namespace;
use records::Records;
use std::time::Duration;
use time::OffsetDateTime;
use tower_sessions_core::session::{Id, Record};
use tower_sessions_core::session_store::{Error, Result};

const PATTERN: &str = "tower-sessions";
const SHORTEST_LIFE: Duration = Duration::from_millis(1);
const LONGEST_LIFE: Duration = Duration::from_hours(1_000 * 365 * 24);

/// Keeps the sessions of tower-sessions in a [`Store`] or in Redis, where they expire by themselves.
///
/// A request that is still running when its session is deleted cannot bring it back: for an hour,
/// saving that id does nothing. In Redis each call takes a round trip and nothing is cached, so a
/// logout holds everywhere at once. No error shows an id or a value.
///
/// # Examples
/// ```
/// use larder_tower::SessionStore;
/// use tower_sessions::SessionManagerLayer;
///
/// let sessions = SessionStore::local(&larder::Store::new(), "web");
/// let routes: axum::Router = axum::Router::new().layer(SessionManagerLayer::new(sessions));
/// ```
#[derive(Clone, Debug)]
pub struct SessionStore {
    records: Records,
    namespace: Namespace,
}

impl SessionStore {
    /// The sessions called `name` in `store`. An id means nothing under another name.
    pub fn local(store: &Store, name: impl ToBytes) -> Self {
        Self { records: Records::Local(store.clone()), namespace: Namespace::new(PATTERN, name) }
    }

    /// The sessions called `name` in Redis, under the patterns' prefix. In a cluster they spread
    /// over the nodes.
    #[cfg(feature = "redis")]
    pub fn shared(remote: &larder_redis::Remote, name: impl ToBytes) -> Self {
        let namespace = Namespace::new(PATTERN, name).under(remote.pattern_prefix());
        Self { records: Records::Shared(remote.clone()), namespace }
    }

    fn key(&self, id: &Id) -> Blob {
        (&self.namespace, id.to_string()).to_blob()
    }
}

#[async_trait]
impl tower_sessions_core::SessionStore for SessionStore {
    async fn create(&self, record: &mut Record) -> Result<()> {
        let Some(life) = life_of(record) else { return Ok(()) };
        let bytes = encode(record)?;
        while !self.records.add(&self.key(&record.id), &bytes, life).await? {
            record.id = Id::default();
        }
        Ok(())
    }

    async fn save(&self, record: &Record) -> Result<()> {
        let key = self.key(&record.id);
        match life_of(record) {
            Some(life) => self.records.set_unless_ended(&key, &encode(record)?, life).await,
            None => self.records.end(&key).await,
        }
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let bytes = self.records.get(&self.key(id)).await?;
        let damaged = || Error::Decode("a stored session is not in the form of this store".into());
        bytes.map(|bytes| decode(*id, &bytes).ok_or_else(damaged)).transpose()
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        self.records.end(&self.key(id)).await
    }
}

/// `None` if it is over. The date comes from this machine's clock, which Redis's may differ from.
fn life_of(record: &Record) -> Option<Duration> {
    let life = Duration::try_from(record.expiry_date - OffsetDateTime::now_utc()).ok()?;
    (life >= SHORTEST_LIFE).then(|| life.min(LONGEST_LIFE))
}

/// What could not be read back would fail each later request of its visitor.
fn encode(record: &Record) -> Result<Vec<u8>> {
    let bytes = serde_json::to_vec(&(record.expiry_date.unix_timestamp_nanos(), &record.data));
    let readable = bytes.ok().filter(|bytes| decode(record.id, bytes).is_some());
    readable.ok_or_else(|| Error::Encode("a session's value nests more than 125 deep".into()))
}

fn decode(id: Id, bytes: &[u8]) -> Option<Record> {
    let (nanos, data) = serde_json::from_slice(bytes).ok()?;
    Some(Record { id, data, expiry_date: OffsetDateTime::from_unix_timestamp_nanos(nanos).ok()? })
}
