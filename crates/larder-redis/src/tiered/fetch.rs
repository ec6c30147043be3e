//! Reading a key whole.
//!
//! A fetch is several commands and no transaction. The first is tracked, so a change between any two
//! of them is reported before the later one is answered, and the result is then not kept.

use super::Shared;
use super::name::Form;
use crate::remote::{Feature, Request};
use crate::{Command, FromReply, Reply, Result};
use larder::{Blob, SteadyTime};
use std::time::Duration;

/// A collection of up to this many members takes one round trip. Of a larger one they are a sample.
const SAMPLE_MEMBERS: usize = 128;

/// What a read expects its key to hold, which decides how it is fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A string or a counter that the read wants whole.
    String,
    /// A string of which the read wants little, so that a huge one must not be fetched.
    Bitmap,
    Hll,
    Hash,
    Set,
    List,
    /// A sorted set or a geo set.
    Zset,
}

impl Shape {
    #[inline]
    pub(super) fn form(self) -> Form {
        if self == Self::Hll { Form::Derived } else { Form::Value }
    }
}

/// The largest value that is copied.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caps {
    pub(super) members: usize,
    pub(super) bytes: usize,
}

pub(super) struct Fetched {
    pub(super) content: Content,
    pub(super) life: Lifetime,
}

pub(super) enum Content {
    Absent,
    TooLarge,
    String(Blob),
    Hash(Vec<(Blob, Blob)>),
    Set(Vec<Blob>),
    List(Vec<Blob>),
    Zset(Vec<(Blob, f64)>),
}

/// How long a copy may be kept. Redis reports an expiry late or never.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lifetime {
    /// The key or a field expired while it was being read.
    Over,
    Until(SteadyTime),
    Endless,
}

impl Lifetime {
    /// Counted from before the question was sent, so that the copy goes no later than the key.
    fn of(asked: SteadyTime, ttl_millis: i64) -> Self {
        match ttl_millis {
            -1 => Self::Endless,
            ..=0 => Self::Over,
            _ => Self::Until(asked + Duration::from_millis(ttl_millis.unsigned_abs())),
        }
    }

    pub(super) fn deadline(self) -> Option<SteadyTime> {
        if let Self::Until(deadline) = self { Some(deadline) } else { None }
    }
}

impl Content {
    pub(super) fn members(&self) -> usize {
        match self {
            Self::Absent | Self::TooLarge | Self::String(_) => 0,
            Self::Hash(fields) => fields.len(),
            Self::Set(items) | Self::List(items) => items.len(),
            Self::Zset(members) => members.len(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Absent | Self::TooLarge => 0,
            Self::String(bytes) => bytes.len(),
            Self::Hash(fields) => fields.iter().map(|(name, value)| name.len() + value.len()).sum(),
            Self::Set(items) | Self::List(items) => items.iter().map(|item| item.len()).sum(),
            Self::Zset(members) => {
                members.iter().map(|(name, _)| name.len() + size_of::<f64>()).sum()
            }
        }
    }

    /// About how many plain reads the fetch cost.
    pub(super) fn break_even(&self) -> u32 {
        (4 + self.members() / 32 + self.bytes() / 16_384).try_into().unwrap_or(u32::MAX)
    }
}

/// How one type of collection is read.
struct FetchPlan {
    count: &'static str,
    /// Up to a number of members, and all of them if there are no more.
    take: fn(&[u8], usize) -> Command,
    take_all: fn(&[u8]) -> Command,
    decode: fn(Reply) -> Result<Content>,
}

const HASH: FetchPlan = FetchPlan {
    count: "HLEN",
    take: |key, most| read("HRANDFIELD", key).arg(most).arg("WITHVALUES"),
    take_all: |key| read("HGETALL", key),
    decode: |reply| reply.into_pairs().map(Content::Hash),
};

const SET: FetchPlan = FetchPlan {
    count: "SCARD",
    take: |key, most| read("SRANDMEMBER", key).arg(most),
    take_all: |key| read("SMEMBERS", key),
    decode: |reply| reply.decode().map(Content::Set),
};

const LIST: FetchPlan = FetchPlan {
    count: "LLEN",
    take: |key, most| read("LRANGE", key).arg(0).arg(most - 1),
    take_all: |key| read("LRANGE", key).args([0, -1]),
    decode: |reply| reply.decode().map(Content::List),
};

const ZSET: FetchPlan = FetchPlan {
    count: "ZCARD",
    take: |key, most| read("ZRANGE", key).arg(0).arg(most - 1).arg("WITHSCORES"),
    take_all: |key| read("ZRANGE", key).args([0, -1]).arg("WITHSCORES"),
    decode: |reply| reply.into_pairs().map(Content::Zset),
};

pub(super) fn read(name: &str, key: &[u8]) -> Command {
    Command::new(name).key(key).read_only()
}

impl Shared {
    pub(super) async fn fetch(&self, key: &[u8], shape: Shape) -> Result<Fetched> {
        match shape {
            Shape::String | Shape::Hll => self.fetch_string(key, read("GET", key)).await,
            Shape::Bitmap => {
                // One byte more than the cap shows that the string is over it.
                self.fetch_string(key, read("GETRANGE", key).arg(0).arg(self.caps.bytes)).await
            }
            Shape::Hash => self.fetch_hash(key).await,
            Shape::Set => self.fetch_collection(key, &SET).await,
            Shape::List => self.fetch_collection(key, &LIST).await,
            Shape::Zset => self.fetch_collection(key, &ZSET).await,
        }
    }

    pub(super) async fn ask_tracked<T: FromReply>(&self, commands: &[Command]) -> Result<T> {
        Reply::Array(self.remote.send(Request::plain(commands).tracked()).await?).decode()
    }

    async fn fetch_string(&self, key: &[u8], get: Command) -> Result<Fetched> {
        let asked = self.store.steady_now();
        let (bytes, ttl): (Option<Blob>, i64) = self.ask_tracked(&[get, read("PTTL", key)]).await?;
        // `GETRANGE` answers for a missing key as for an empty string.
        Ok(match bytes.filter(|bytes| !(bytes.is_empty() && ttl == -2)) {
            Some(bytes) => {
                Fetched { content: Content::String(bytes), life: Lifetime::of(asked, ttl) }
            }
            None => Fetched { content: Content::Absent, life: Lifetime::Endless },
        })
    }

    async fn fetch_collection(&self, key: &[u8], plan: &FetchPlan) -> Result<Fetched> {
        let asked = self.store.steady_now();
        let (members, sample, ttl) = self.ask_tracked(&first_look(key, plan)).await?;
        self.complete(key, plan, members, sample, Lifetime::of(asked, ttl)).await
    }

    /// A hash's copy goes when its first field does.
    async fn fetch_hash(&self, key: &[u8]) -> Result<Fetched> {
        if !self.remote.supports(key, Feature::FieldDeadlines).await? {
            return self.fetch_collection(key, &HASH).await;
        }
        let asked = self.store.steady_now();
        let [count, take, ttl] = first_look(key, &HASH);
        let encoding = Command::new("OBJECT").arg("ENCODING").key(key).read_only();
        let (members, sample, ttl, encoding): (_, _, _, Option<Blob>) =
            self.ask_tracked(&[count, take, ttl, encoding]).await?;
        let mut fetched =
            self.complete(key, &HASH, members, sample, Lifetime::of(asked, ttl)).await?;
        // Neither Redis nor Valkey keeps a field with a deadline in a plain listpack.
        if let Content::Hash(fields) = &fetched.content
            && encoding.is_none_or(|encoding| encoding != "listpack")
        {
            fetched.life = fetched.life.min(self.shortest_field_life(key, fields).await?);
        }
        Ok(fetched)
    }

    async fn shortest_field_life(&self, key: &[u8], fields: &[(Blob, Blob)]) -> Result<Lifetime> {
        if fields.is_empty() {
            return Ok(Lifetime::Over);
        }
        let question = read("HPTTL", key).arg("FIELDS").arg(fields.len());
        let question = question.args(fields.iter().map(|(name, _)| name));
        let asked = self.store.steady_now();
        let ttls: Vec<i64> = self.remote.run(question).await?;
        Ok(ttls.into_iter().map(|ttl| Lifetime::of(asked, ttl)).min().unwrap_or(Lifetime::Over))
    }

    /// Fetches the rest, if there is more than `sample` and the whole is likely to fit.
    async fn complete(
        &self,
        key: &[u8],
        plan: &FetchPlan,
        members: usize,
        sample: Reply,
        life: Lifetime,
    ) -> Result<Fetched> {
        if members == 0 {
            return Ok(Fetched { content: Content::Absent, life: Lifetime::Endless });
        }
        let sample = (plan.decode)(sample)?;
        let likely_bytes = sample.bytes().saturating_mul(members) / sample.members().max(1);
        let content = if members > self.caps.members || likely_bytes > self.caps.bytes {
            Content::TooLarge
        } else if members <= SAMPLE_MEMBERS {
            sample
        } else {
            let _turn = self.large_fetches.acquire().await;
            (plan.decode)(self.remote.run((plan.take_all)(key)).await?)?
        };
        Ok(Fetched { content, life })
    }
}

fn first_look(key: &[u8], plan: &FetchPlan) -> [Command; 3] {
    [read(plan.count, key), (plan.take)(key, SAMPLE_MEMBERS), read("PTTL", key)]
}
