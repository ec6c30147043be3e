//! The servers that keep a lock, and the steps that are put to their vote. One server is its own
//! majority, so Redlock and the plain lock are the same code.

use super::register;
use crate::eviction::{self, Risk};
use crate::remote::Topic;
use crate::timer::Timer;
use crate::{Command, Error, FromReply, Remote, Result, Script, naming};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use larder::{Blob, SteadyTime, ToBytes};
use larder_patterns::backend::LockSettings;
use std::future::pending;
use std::time::Duration;

static ACQUIRE: Script = script!(
    "lock/acquire",
    "whole",
    "clock",
    "memory",
    "eviction",
    "migration",
    "lock/register",
    "lock/roster"
);
static RENEW: Script =
    script!("lock/renew", "whole", "clock", "memory", "migration", "lock/register", "lock/roster");
static RELEASE: Script = script!(
    "lock/release",
    "whole",
    "clock",
    "memory",
    "migration",
    "lock/register",
    "lock/roster"
);

/// How long the other servers get to answer once a majority has agreed.
const LONGEST_GRACE: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(super) struct Servers {
    pub(super) remotes: Vec<Remote>,
    pub(super) settings: LockSettings,
    pub(super) clock: Timer,
    risk: Risk,
}

/// One server's answer to a try.
pub(super) enum Answer {
    Granted { fresh: u64, inherited: u64 },
    Refused { retry_after: Duration, number: u64 },
}

impl FromReply for Answer {
    fn from_reply(reply: crate::Reply) -> Result<Self> {
        Ok(match reply.decode()? {
            (0, _, millis, number) => {
                Self::Refused { retry_after: Duration::from_millis(millis), number }
            }
            (fresh, inherited, ..) => Self::Granted { fresh, inherited },
        })
    }
}

/// What each server answered, in their order. `None` if it failed or was not waited for.
pub(super) type Answers<T> = Vec<Option<T>>;

impl Servers {
    pub(super) fn new(remotes: Vec<Remote>, settings: LockSettings, risk: Risk) -> Result<Self> {
        let settings = settings.checked()?;
        let first = remotes.first().ok_or_else(|| Error::invalid("a Redlock needs a server"))?;
        if remotes.len() > 1 && settings.is_fair {
            return Err(Error::invalid(
                "a Redlock cannot be fair: its servers' lines would differ",
            ));
        }
        if remotes.len() > 1 && settings.access.permits().is_some() {
            return Err(Error::invalid(
                "a Redlock cannot count permits: majorities would exceed them",
            ));
        }
        Ok(Self { clock: Timer::of(first), remotes, settings, risk })
    }

    pub(super) fn majority(&self) -> usize {
        self.remotes.len() / 2 + 1
    }

    pub(super) fn is_redlock(&self) -> bool {
        self.remotes.len() > 1
    }

    /// A lease may rest on a bare majority, so it ends when any server gives its part back.
    pub(super) fn is_closed(&self) -> bool {
        self.remotes.iter().any(Remote::is_closed)
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.remotes.iter().try_for_each(Remote::check_open)
    }

    /// Returns once it [is closed](Self::is_closed).
    pub(super) async fn closing(&self) {
        let closings = self.remotes.iter().map(|remote| remote.while_open(pending::<()>()));
        closings.collect::<FuturesUnordered<_>>().next().await;
    }

    /// Where a server tells of a change that may let a waiter in.
    pub(super) fn topic(&self, remote: &Remote) -> Topic {
        Topic::channel(&self.keys(remote)[0])
    }

    /// Each server may have a prefix of its own.
    fn keys(&self, remote: &Remote) -> [Blob; 3] {
        let namespace = naming::in_one_slot(remote, "lock", &self.settings.name);
        ["roster", "deadlines", "fence"].map(|part| (&namespace, part).to_blob())
    }

    /// Until when a lease is safe to use, if it was asked for at `asked_at`.
    pub(super) fn valid_until(&self, asked_at: SteadyTime) -> SteadyTime {
        let lease = self.settings.lease;
        let has_one_clock = matches!(&self.remotes[..], [only] if only.local_store().is_some());
        let drift =
            if has_one_clock { Duration::ZERO } else { lease / 100 + Duration::from_millis(2) };
        asked_at + lease - drift
    }

    pub(super) async fn acquire(&self, entry: &Blob, place: &[u8]) -> Result<Answers<Answer>> {
        let owner = ("", self.settings.owner.as_deref().unwrap_or_default()).to_blob();
        let permits = self.settings.access.permits().unwrap_or(0);
        let owner = &owner;
        let acquire = |remote| async move {
            // The register's key depends on whether the server is a cluster.
            Remote::started(remote).await?;
            // The owner is escaped as it is in the entry.
            let call = self.call(remote, &ACQUIRE, entry).arg(&owner[1..]).arg(permits).arg(place);
            eviction::run(remote, self.risk, call.arg(self.risk.word())).await
        };
        self.ask(acquire, |answer| matches!(answer, Answer::Granted { .. })).await
    }

    /// Whether a majority still had `entry`. They learn of the fencing token `agreed`.
    pub(super) async fn renew(&self, entry: &Blob, agreed: Option<u64>) -> Result<bool> {
        self.vote(|remote| self.call(remote, &RENEW, entry).arg(agreed.unwrap_or(0))).await
    }

    /// Whether a majority still had `entry`.
    pub(super) async fn release(&self, entry: &Blob) -> Result<bool> {
        self.vote(|remote| self.release_on(remote, entry)).await
    }

    pub(super) fn release_on(&self, remote: &Remote, entry: &Blob) -> Command {
        self.call(remote, &RELEASE, entry)
    }

    fn call(&self, remote: &Remote, script: &Script, entry: &Blob) -> Command {
        let keys = self.keys(remote);
        let call = script.call().keys(&keys).arg(entry).arg(self.settings.lease.as_millis());
        call.arg(register::key(remote, &keys[0]).unwrap_or_default())
    }

    async fn vote(&self, call: impl Fn(&Remote) -> Command) -> Result<bool> {
        let answers = self.ask(|remote| remote.run(call(remote)), |is_yes: &bool| *is_yes).await?;
        let count = |answer| answers.iter().filter(|other| **other == Some(answer)).count();
        if count(true) >= self.majority() {
            Ok(true)
        } else if count(false) > self.remotes.len() - self.majority() {
            Ok(false)
        } else {
            Err(Error::unavailable("the servers that answer do not agree on who has the lock"))
        }
    }

    /// Asks all the servers at once. Unless a majority answers, it fails as the first one did.
    pub(super) async fn ask<'a, T, F: Future<Output = Result<T>>>(
        &'a self,
        question: impl Fn(&'a Remote) -> F,
        is_yes: fn(&T) -> bool,
    ) -> Result<Answers<T>> {
        let mut pending = FuturesUnordered::new();
        for (index, remote) in self.remotes.iter().enumerate() {
            let answer = question(remote);
            pending.push(async move { (index, answer.await) });
        }
        let mut answers: Answers<T> = self.remotes.iter().map(|_| None).collect();
        let (mut yes, mut no, mut failure, mut grace_ends) = (0, 0, None, None);
        while !pending.is_empty() {
            let next = match grace_ends {
                Some(end) => tokio::time::timeout_at(end, pending.next()).await.unwrap_or(None),
                None => pending.next().await,
            };
            match next {
                Some((index, Ok(answer))) => {
                    *(if is_yes(&answer) { &mut yes } else { &mut no }) += 1;
                    answers[index] = Some(answer);
                }
                Some((_, Err(error))) => _ = failure.get_or_insert(error),
                None => break,
            }
            if yes.max(no) >= self.majority() {
                let grace = LONGEST_GRACE.min(self.settings.lease / 10);
                grace_ends.get_or_insert_with(|| tokio::time::Instant::now() + grace);
            }
        }
        match failure {
            Some(error) if yes + no < self.majority() => Err(error),
            _ => Ok(answers),
        }
    }
}
