//! An entry as Redis has it: its bytes, and whether its deadline tells its age.
//!
//! A cache with a stale window adds that to each deadline, and another program does not. So such a
//! cache marks what it writes: with its codec's padding, or else with a stamp in another key.

use super::layout::{ABSENT, Layout, Marking};
use super::{Codec, footprint};
use crate::{Error, ErrorKind, Remote, Result, Script};
use larder::{Blob, SteadyTime};
use larder_patterns::loading::Answer;
use parking_lot::Mutex;
use std::any::{Any, type_name};
use std::sync::Arc;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

static READ_STAMPED: Script = script!("cache/read_stamped", "cache/stamp");

/// How much larger than its bytes a value is taken to be, if nothing is known of it.
const UNKNOWN_GROWTH: usize = 8;

pub(super) type Weigher<V> = Box<dyn Fn(&V) -> usize + Send + Sync>;

pub(super) struct Form<V> {
    pub(super) codec: Box<dyn Codec<V>>,
    pub(super) weigher: Option<Weigher<V>>,
    pub(super) marking: Marking,
}

/// A decoded entry.
pub(super) struct Entry<V> {
    pub(super) answer: Answer<V>,
    /// Of its bytes.
    pub(super) digest: u64,
    mark: Mark,
    pub(super) verdict: Mutex<Option<Verdict>>,
}

/// That the index of tags lists an entry `until` some time, unless it has another `generation` by then.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub(super) generation: u64,
    pub(super) until: SteadyTime,
}

/// What Redis says of an entry that it still has.
pub(super) struct Stamped {
    pub(super) is_marked: bool,
    /// `None` is for ever.
    pub(super) left: Option<Duration>,
}

enum Mark {
    Known(bool),
    /// The verdict is for these bytes with one deadline.
    InStamp(Mutex<Option<(SteadyTime, bool)>>),
}

impl<V: Send + Sync + 'static> Form<V> {
    pub(super) fn encode(&self, name: &[u8], value: &V) -> Result<Blob> {
        let error = match self.codec.encode(value) {
            Ok(mut bytes) if bytes != ABSENT => {
                bytes.extend_from_slice(self.marking.padding());
                return Ok(bytes.into());
            }
            Ok(_) => "its bytes are those that mark a remembered miss".into(),
            Err(error) => error,
        };
        let cause = format!("the value does not encode: {error}");
        Err(Error::new(ErrorKind::Encode, cause).caused_by(error).on_key(name))
    }

    /// The entry, and about how many bytes it owns.
    pub(super) fn decode(&self, bytes: &[u8]) -> Result<(Entry<V>, usize)> {
        let entry = |answer, mark| Entry {
            answer,
            digest: xxh3_64(bytes),
            mark,
            verdict: Mutex::default(),
        };
        if bytes == ABSENT {
            return Ok((entry(None, Mark::Known(false)), 0));
        }
        let (value, estimate) = self.codec.decode_and_weigh(bytes).map_err(|error| {
            let cause = format!("its value does not decode as `{}`: {error}", type_name::<V>());
            Error::new(ErrorKind::Decode, cause).caused_by(error)
        })?;
        let weight = (self.weigher.as_ref().map(|weigh| weigh(&value)))
            .or(estimate)
            .or_else(|| weigh_known_type(&value))
            .unwrap_or(UNKNOWN_GROWTH.saturating_mul(bytes.len()));
        let mark = match self.marking {
            Marking::Needless => Mark::Known(false),
            Marking::Padding(padding) => Mark::Known(bytes.ends_with(padding)),
            Marking::Stamp => Mark::InStamp(Mutex::default()),
        };
        // With the counts of its `Arc`.
        let own_bytes = size_of::<V>() + 2 * size_of::<usize>();
        Ok((entry(Some(Arc::new(value)), mark), weight.saturating_add(own_bytes)))
    }
}

fn weigh_known_type(value: &dyn Any) -> Option<usize> {
    use serde_json::Value;
    let tree = || footprint::deserialize::<Value, _>(value.downcast_ref::<Value>()?).ok();
    (value.downcast_ref().map(String::capacity))
        .or_else(|| value.downcast_ref().map(Vec::<u8>::capacity))
        .or_else(|| tree().map(|(_, weight)| weight))
}

impl<V> Entry<V> {
    /// Whether a cache wrote this entry, which expires at `deadline`. A stamp takes a round trip, once.
    pub(super) async fn is_marked(
        &self,
        remote: &Remote,
        layout: &Layout,
        name: &[u8],
        deadline: SteadyTime,
    ) -> Result<bool> {
        let verdict = match &self.mark {
            Mark::Known(is_marked) => return Ok(*is_marked),
            Mark::InStamp(verdict) => verdict,
        };
        if let Some((_, is_marked)) = verdict.lock().filter(|(then, _)| *then == deadline) {
            return Ok(is_marked);
        }
        let Some(Stamped { is_marked, .. }) =
            Box::pin(self.read_again(remote, layout, name)).await?
        else {
            // It has been replaced, so it does no harm to take it for old.
            return Ok(true);
        };
        *verdict.lock() = Some((deadline, is_marked));
        Ok(is_marked)
    }

    /// `None` if Redis has other bytes by now, or none.
    pub(super) async fn read_again(
        &self,
        remote: &Remote,
        layout: &Layout,
        name: &[u8],
    ) -> Result<Option<Stamped>> {
        let read = READ_STAMPED.call().key(name).key(layout.stamp_of(name)).read_only();
        let (bytes, is_marked, millis): (Option<Blob>, bool, i64) = remote.run(read).await?;
        let left = u64::try_from(millis).ok().map(Duration::from_millis);
        Ok(bytes.filter(|bytes| xxh3_64(bytes) == self.digest).map(|_| Stamped { is_marked, left }))
    }
}
