//! One call's steps on the key in Redis that stands for an idempotency key.

use crate::eviction::{self, Risk};
use crate::remote::Holding;
use crate::{Command, Remote, Result, Script, naming};
use larder::{Blob, Eviction};
use larder_patterns::token::random_token;
use std::time::Duration;

static STEPS: Script = script!("once", "whole", "clock", "eviction", "memory");

/// Each step but `forget` may be sent twice, which `read_only` allows.
#[derive(Clone)]
pub(super) struct Record {
    pub(super) remote: Remote,
    pub(super) key: Blob,
    token: Blob,
}

pub(super) enum Claim {
    Granted,
    Done(Blob),
    /// Another call has the key, for this long unless it renews its lease.
    Running(Duration),
}

impl Record {
    pub(super) fn new(remote: &Remote, key: Blob) -> Self {
        Self { remote: remote.clone(), key, token: random_token() }
    }

    pub(super) async fn claim(&self, lease: Duration, risk: Risk) -> Result<Claim> {
        let call = self.step("claim").arg(lease.as_millis()).arg(risk.word()).read_only();
        Ok(match eviction::run(&self.remote, risk, call).await? {
            (Some(result), _) => Claim::Done(result),
            (None, Some(millis)) => Claim::Running(Duration::from_millis(millis)),
            (None, None) => Claim::Granted,
        })
    }

    /// Whether the call has the key.
    pub(super) async fn renew(&self, lease: Duration) -> Result<bool> {
        self.remote.run(self.step("renew").arg(lease.as_millis()).read_only()).await
    }

    /// Whether `result` is the one that is remembered.
    pub(super) async fn finish(&self, result: &Blob, keep: Duration) -> Result<bool> {
        self.remote.run(self.step("finish").arg(keep.as_millis()).arg(result).read_only()).await
    }

    /// For a claim that has no answer yet, and so may have been granted.
    pub(super) fn hold(&self) -> Result<Holding> {
        let release = self.step("release").read_only();
        self.remote.hold(|_| release)
    }

    pub(super) async fn release(&self) -> Result<()> {
        self.remote.run(self.step("release").read_only()).await
    }

    pub(super) async fn result(&self) -> Result<Option<Blob>> {
        self.remote.run(self.step("get").read_only()).await
    }

    pub(super) async fn forget(&self) -> Result<bool> {
        self.remote.run(self.step("forget")).await
    }

    fn step(&self, name: &str) -> Command {
        // A store does not tell a script its policy.
        let policy = match self.remote.local_store().map(larder::Store::eviction) {
            Some(Eviction::Expiring) => "volatile",
            Some(_) => "other",
            None => "",
        };
        let register = naming::register(&self.remote, "once", "kept", &self.key);
        STEPS.call().key(&self.key).arg(name).arg(&self.token).arg(register).arg(policy)
    }
}
