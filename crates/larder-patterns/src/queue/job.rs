//! What goes into a queue and what comes out, on a store or on Redis.

use crate::calendar::LONGEST_SPAN;
use crate::token::random_token;
use larder::{Blob, Error, ErrorKind, FromBytes, Result, Timestamp, ToBytes};
use std::time::Duration;

/// 72 random bits, which a board holds without an allocation.
const RANDOM_ID_LEN: usize = 18;

/// A job's own id, and when it is due.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct JobOptions {
    id: Option<Blob>,
    due: Due,
}

/// When a job is due, from [`JobOptions::resolve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Due {
    /// How long after the push.
    pub delay: Duration,
    /// The job is due after the delay or at this time, whichever is later.
    pub not_before: Timestamp,
}

impl Default for Due {
    fn default() -> Self {
        Self { delay: Duration::ZERO, not_before: Timestamp::EPOCH }
    }
}

impl JobOptions {
    /// A random id, and due at once.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the job an id of your own, to cancel it by. While a job with this id is in the queue,
    /// whether waiting, claimed or dead, pushing another does nothing.
    #[doc(alias = "deduplicate", alias = "unique")]
    pub fn id(self, id: impl ToBytes) -> Self {
        Self { id: Some(id.to_blob()), ..self }
    }

    /// Makes the job due `delay` after it is pushed, which is at most 1,000 years.
    pub fn after(self, delay: Duration) -> Self {
        Self { due: Due { delay, ..Due::default() }, ..self }
    }

    /// Makes the job due at `time`, or at once if that has passed. It may be a `SystemTime`, up to
    /// 1,000 years after 1970.
    pub fn at(self, time: impl Into<Timestamp>) -> Self {
        Self { due: Due { not_before: time.into(), ..Due::default() }, ..self }
    }

    /// The job's id, which is made now if none was given, and when it is due.
    ///
    /// A [`backend`](crate::backend) calls it once for each push.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if the delay or the time is over its limit.
    pub fn resolve(self) -> Result<(Blob, Due)> {
        let cause = if self.due.delay > LONGEST_SPAN {
            "the job's delay is over the limit of 1,000 years"
        } else if self.due.not_before > Timestamp::EPOCH + LONGEST_SPAN {
            "the job's due time is over the limit of 1,000 years after 1970"
        } else {
            let id = self.id.unwrap_or_else(|| random_token()[..RANDOM_ID_LEN].into());
            return Ok((id, self.due));
        };
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }
}

/// A job that a worker has claimed, and its lease.
///
/// Dropping it does nothing: the job is handed out again when the lease runs out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a job that is not completed is handed out again"]
pub struct Job {
    id: Blob,
    payload: Blob,
    attempt: u32,
    token: Blob,
}

impl Job {
    /// A job as a [`backend`](crate::backend) hands it out. `attempt` counts from 1, and `token` is
    /// new for each claim.
    pub fn new(id: Blob, payload: Blob, attempt: u32, token: Blob) -> Self {
        Self { id, payload, attempt, token }
    }

    /// The id that the push returned, which is the same at every attempt.
    pub fn id(&self) -> &Blob {
        &self.id
    }

    /// What was pushed.
    pub fn payload(&self) -> &Blob {
        &self.payload
    }

    /// The payload, parsed.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if it is not a `T`.
    pub fn payload_as<T: FromBytes>(&self) -> Result<T> {
        T::from_bytes(&self.payload)
    }

    /// How often the job has been claimed, this time included.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// What tells this claim from any other, so that a worker whose lease is over cannot settle the job.
    pub fn token(&self) -> &Blob {
        &self.token
    }

    /// The [`ErrorKind::LeaseLost`] for a use of this claim after its end. The features `metrics` and
    /// `tracing` tell of each such use.
    pub fn lease_lost(&self) -> Error {
        crate::report::job_lost(self.attempt());
        let cause = format!(
            "the lease on job {:?} is over: it ran out, or the job was settled or cancelled",
            self.id
        );
        Error::new(ErrorKind::LeaseLost, cause)
    }
}

/// What became of a job that was given back for another attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retry {
    /// It is due again after this long.
    After(Duration),
    /// That was its last attempt, and it is a dead letter.
    Dead,
}

/// A job that is no longer handed out, since it was buried or has had all its attempts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The id to revive or cancel it by.
    pub id: Blob,
    /// What was pushed.
    pub payload: Blob,
    /// How often it was claimed.
    pub attempts: u32,
    /// When its last attempt ended.
    pub died_at: Timestamp,
}

impl DeadLetter {
    /// A dead letter as a [`backend`](crate::backend) lists it.
    pub fn new(id: Blob, payload: Blob, attempts: u32, died_at: Timestamp) -> Self {
        Self { id, payload, attempts, died_at }
    }
}

/// How many jobs a queue has in each state, at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueCounts {
    /// Due, and waiting for a worker.
    pub ready: usize,
    /// Not due yet, for a delay or a backoff.
    pub delayed: usize,
    /// Under a lease.
    pub claimed: usize,
    /// Dead letters.
    pub dead: usize,
}
