//! A queue's keys, and each step that changes them.
//!
//! Invariants:
//! - A job has a payload, and is in exactly one of three stages: `waiting` until it is due,
//!   `claimed` until its lease ends, or `dead` from the end of its last attempt.
//! - A new job that is due at a date waits in `dated` instead, since the other times are steady.
//! - A job on its last attempt is in `dead` already, with a time still to come. So a lease that
//!   runs out changes no key: nothing sweeps, and every step takes O(log n) time.
//! - `attempts` has `<count>:<token>` for each job that was ever claimed. The token is that of the
//!   latest claim, and is empty once the worker has given the job back.

use super::stage::Stage;
use super::{DeadLetter, Due, Job, QueueCounts, QueueSettings, Retry};
use crate::namespace::Namespace;
use crate::token::random_token;
use larder::{Blob, Error, ErrorKind, Expiry, FromBytes, Hash, Result, SteadyTime, ToBytes, Txn};

#[derive(Debug)]
pub(super) struct Layout {
    settings: Result<QueueSettings>,
    payloads: Blob,
    attempts: Blob,
    waiting: Blob,
    dated: Blob,
    claimed: Blob,
    dead: Blob,
}

impl Layout {
    pub(super) fn new(namespace: &Namespace, settings: Result<QueueSettings>) -> Self {
        let [payloads, attempts, waiting, dated, claimed, dead] =
            ["payloads", "attempts", "waiting", "dated", "claimed", "dead"]
                .map(|part| (namespace, part).to_blob());
        Self { settings, payloads, attempts, waiting, dated, claimed, dead }
    }

    /// The name of the line in which workers wait.
    pub(super) fn line(&self) -> &Blob {
        &self.waiting
    }

    pub(super) fn open<'a, 's>(&'a self, tx: &'a Txn<'s>) -> Result<State<'a, 's>> {
        Ok(State { settings: self.settings.as_ref().map_err(Error::clone)?, keys: self, tx })
    }

    /// A claim takes a little room. If that were refused, a full store's queue could never drain.
    pub(super) fn open_for_worker<'a, 's>(&'a self, tx: &'a Txn<'s>) -> Result<State<'a, 's>> {
        tx.use_allowance();
        self.open(tx)
    }
}

/// A queue inside a transaction.
pub(super) struct State<'a, 's> {
    settings: &'a QueueSettings,
    keys: &'a Layout,
    tx: &'a Txn<'s>,
}

impl<'a, 's> State<'a, 's> {
    pub(super) fn push(&self, id: &Blob, payload: &Blob, due: Due) -> Result<bool> {
        let payloads = self.payloads();
        if !payloads.set_if_absent(id, payload, Expiry::Never)? {
            return Ok(false);
        }
        payloads.key().pin()?;
        let until_date = due.not_before.duration_since(self.tx.now());
        let stage = if until_date > due.delay { self.dated() } else { self.waiting() };
        stage.add(id, self.tx.steady_now() + due.delay.max(until_date))?;
        Ok(true)
    }

    pub(super) fn claim(&self) -> Result<Option<Job>> {
        let (claimed, dated, waiting) = (self.claimed(), self.dated(), self.waiting());
        let (lapsing, next) = (claimed.first(1)?.next(), waiting.first(1)?.next());
        let next_dated = dated.first(1)?.next();
        if let Some((_, due)) = &next_dated {
            self.tx.retry_at(self.tx.now() + due.duration_since(self.tx.steady_now()));
        }
        let heads =
            [lapsing.zip(Some(&claimed)), next_dated.zip(Some(&dated)), next.zip(Some(&waiting))];
        let earliest = heads.into_iter().flatten().min_by_key(|((_, time), _)| *time);
        let Some(((id, due), stage)) = earliest else { return Ok(None) };
        if due > self.tx.steady_now() {
            self.tx.retry_at(due);
            return Ok(None);
        }
        let (attempt, token) = (self.attempts_of(&id)?.saturating_add(1), random_token());
        let attempts = self.attempts();
        if attempts.set(&id, (attempt, &token))? {
            attempts.key().pin()?;
        }
        stage.remove(&id)?;
        let holding = if attempt < self.settings.max_attempts { claimed } else { self.dead() };
        holding.add(&id, self.tx.steady_now() + self.settings.lease)?;
        let payload = self.payload_of(&id)?;
        Ok(Some(Job::new(id, payload, attempt, token)))
    }

    pub(super) fn complete(&self, job: &Job) -> Result<()> {
        self.end_lease(job)?;
        self.attempts().remove(job.id())?;
        self.payloads().remove(job.id()).map(drop)
    }

    pub(super) fn renew(&self, job: &Job) -> Result<()> {
        let stage = match self.end_lease(job)? {
            Attempt::NotLast => self.claimed(),
            Attempt::Last => self.dead(),
        };
        stage.add(job.id(), self.tx.steady_now() + self.settings.lease)
    }

    pub(super) fn retry(&self, job: &Job) -> Result<Retry> {
        if self.give_back(job)? == Attempt::Last {
            self.dead().add(job.id(), self.tx.steady_now())?;
            return Ok(Retry::Dead);
        }
        let backoff = self.settings.backoff_after(job.attempt());
        self.waiting().add(job.id(), self.tx.steady_now() + backoff)?;
        Ok(Retry::After(backoff))
    }

    pub(super) fn bury(&self, job: &Job) -> Result<()> {
        self.give_back(job)?;
        self.dead().add(job.id(), self.tx.steady_now())
    }

    pub(super) fn cancel(&self, id: &Blob) -> Result<bool> {
        if !self.payloads().remove(id)? {
            return Ok(false);
        }
        self.attempts().remove(id)?;
        Ok(self.waiting().remove(id)?
            || self.dated().remove(id)?
            || self.claimed().remove(id)?
            || self.dead().remove(id)?)
    }

    pub(super) fn revive(&self, id: &Blob) -> Result<bool> {
        let dead = self.dead();
        if dead.time_of(id)?.is_none_or(|death| death > self.tx.steady_now()) {
            return Ok(false);
        }
        dead.remove(id)?;
        self.attempts().remove(id)?;
        self.waiting().add(id, self.tx.steady_now())?;
        Ok(true)
    }

    pub(super) fn dead_letters(&self, count: usize) -> Result<Vec<DeadLetter>> {
        let letter = |(id, death): (Blob, SteadyTime)| {
            let (payload, attempts) = (self.payload_of(&id)?, self.attempts_of(&id)?);
            let died_at = self.tx.now() - self.tx.steady_now().duration_since(death);
            Ok(DeadLetter::new(id, payload, attempts, died_at))
        };
        let (dead, now) = (self.dead(), self.tx.steady_now());
        dead.first(count)?.take_while(|(_, death)| *death <= now).map(letter).collect()
    }

    pub(super) fn counts(&self) -> Result<QueueCounts> {
        let [waiting, dated, claimed, dead] =
            [self.waiting(), self.dated(), self.claimed(), self.dead()]
                .map(|stage| stage.split_at(self.tx.steady_now()));
        let ((due, delayed), (dated_due, dated_delayed)) = (waiting?, dated?);
        let ((lapsed, claimed), (dead, on_last_attempt)) = (claimed?, dead?);
        Ok(QueueCounts {
            ready: due + dated_due + lapsed,
            delayed: delayed + dated_delayed,
            claimed: claimed + on_last_attempt,
            dead,
        })
    }

    /// Takes `job` out of its stage, if its lease still holds.
    fn end_lease(&self, job: &Job) -> Result<Attempt> {
        let latest = self.attempts().get(job.id())?;
        if latest.is_some_and(|latest| latest.ends_with(job.token())) {
            for (stage, attempt) in
                [(self.claimed(), Attempt::NotLast), (self.dead(), Attempt::Last)]
            {
                if stage.time_of(job.id())?.is_some_and(|end| end > self.tx.steady_now()) {
                    stage.remove(job.id())?;
                    return Ok(attempt);
                }
            }
        }
        Err(job.lease_lost())
    }

    fn give_back(&self, job: &Job) -> Result<Attempt> {
        let attempt = self.end_lease(job)?;
        self.attempts().set(job.id(), (job.attempt(), ""))?;
        Ok(attempt)
    }

    fn attempts_of(&self, id: &Blob) -> Result<u32> {
        let Some(record) = self.attempts().get(id)? else { return Ok(0) };
        u32::from_bytes(record.split(|&byte| byte == b':').next().unwrap_or_default())
    }

    fn payload_of(&self, id: &Blob) -> Result<Blob> {
        self.payloads().get(id)?.ok_or_else(|| {
            let cause = format!("job {id:?} is missing from the key {:?}", self.keys.payloads);
            Error::new(ErrorKind::Corrupt, cause)
        })
    }

    fn payloads(&self) -> Hash<'a, Txn<'s>> {
        self.tx.hash(&self.keys.payloads)
    }

    fn attempts(&self) -> Hash<'a, Txn<'s>> {
        self.tx.hash(&self.keys.attempts)
    }

    fn waiting(&self) -> Stage<'a, Txn<'s>> {
        Stage::new(self.tx, &self.keys.waiting)
    }

    fn dated(&self) -> Stage<'a, Txn<'s>> {
        Stage::dated(self.tx, &self.keys.dated)
    }

    fn claimed(&self) -> Stage<'a, Txn<'s>> {
        Stage::new(self.tx, &self.keys.claimed)
    }

    fn dead(&self) -> Stage<'a, Txn<'s>> {
        Stage::new(self.tx, &self.keys.dead)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    NotLast,
    Last,
}
