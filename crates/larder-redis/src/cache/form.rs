//! An entry as Redis has it: its bytes, and whether its deadline tells its age.
//!
//! A cache with a stale window adds that to each deadline, and another program does not. So such a
//! cache marks what it writes: with its codec's padding, or else with a stamp in another key.

use super::layout::{ABSENT, Marking, stamp_of};
use super::{Codec, footprint};
use crate::{Error, ErrorKind, Remote, Result, Script};
use larder::{Blob, SteadyTime};
use larder_patterns::loading::Answer;
use parking_lot::Mutex;
use std::any::{Any, type_name};
use std::sync::Arc;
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
    mark: Mark,
}

enum Mark {
    Known(bool),
    /// The verdict is for these bytes with one deadline.
    InStamp {
        digest: u64,
        verdict: Mutex<Option<(SteadyTime, bool)>>,
    },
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
        if bytes == ABSENT {
            return Ok((Entry { answer: None, mark: Mark::Known(false) }, 0));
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
            Marking::Stamp => Mark::InStamp { digest: xxh3_64(bytes), verdict: Mutex::default() },
        };
        // With the counts of its `Arc`.
        let own_bytes = size_of::<V>() + 2 * size_of::<usize>();
        Ok((Entry { answer: Some(Arc::new(value)), mark }, weight.saturating_add(own_bytes)))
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
        name: &[u8],
        deadline: SteadyTime,
    ) -> Result<bool> {
        let (digest, verdict) = match &self.mark {
            Mark::Known(is_marked) => return Ok(*is_marked),
            Mark::InStamp { digest, verdict } => (*digest, verdict),
        };
        if let Some((_, is_marked)) = verdict.lock().filter(|(then, _)| *then == deadline) {
            return Ok(is_marked);
        }
        let read = READ_STAMPED.call().key(name).key(stamp_of(name)).read_only();
        let (bytes, is_marked): (Option<Blob>, bool) = Box::pin(remote.run(read)).await?;
        if bytes.is_none_or(|bytes| xxh3_64(&bytes) != digest) {
            // It has been replaced, so it does no harm to take it for old.
            return Ok(true);
        }
        *verdict.lock() = Some((deadline, is_marked));
        Ok(is_marked)
    }
}
