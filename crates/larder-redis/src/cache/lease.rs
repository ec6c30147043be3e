//! The right of one machine to load a key.
//!
//! A lease is a key with a random token. A loaded value is stored only if the token is still there,
//! and an invalidation or an insert deletes it.

use super::layout::{ABSENT, lease_of};
use crate::{Command, Remote, Result, Script};
use larder::Blob;
use larder_patterns::loading::{Lifetime, Policy};
use larder_patterns::token::random_token;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

static STEPS: Script = script!("cache/lease", "whole");

/// Dropping it releases the lease in the background, if Redis may hold it.
#[derive(Debug)]
pub(super) struct Lease {
    remote: Remote,
    name: Blob,
    token: Blob,
    may_be_held: bool,
    watchdog: Option<AbortHandle>,
}

pub(super) enum Attempt {
    Granted(Lease),
    /// A value that is fresh, or that may be served while another machine reloads it.
    Found(Blob),
    Elsewhere,
}

impl Lease {
    /// Asks for the lease of the value `name`, which counts as missing if it is `unreadable`.
    pub(super) async fn claim(
        remote: &Remote,
        name: &Blob,
        term: Duration,
        policy: &Policy,
        unreadable: Option<&Blob>,
    ) -> Result<Attempt> {
        let (remote, name, token) = (remote.clone(), name.clone(), random_token());
        // It exists before the request leaves, so that a cancelled claim is released too.
        let mut lease = Self { remote, name, token, may_be_held: true, watchdog: None };
        let times = [term, policy.fresh_above, policy.servable_above].map(|time| time.as_millis());
        // It may be sent twice, and must not drop a value from L1 that others are being served.
        let claim = lease.step("claim").key(&lease.name).args(times).arg(ABSENT).args(unreadable);
        let (is_granted, value): (bool, Option<Blob>) = lease.remote.run(claim.read_only()).await?;
        if !is_granted {
            lease.may_be_held = false;
            return Ok(value.map_or(Attempt::Elsewhere, Attempt::Found));
        }
        let renewal = lease.step("renew").arg(term.as_millis());
        let watchdog = tokio::spawn(renew(lease.remote.clone(), renewal, term));
        lease.watchdog = Some(watchdog.abort_handle());
        Ok(Attempt::Granted(lease))
    }

    /// Stores `content`, or deletes the value, if the lease is still held, and says whether it was.
    pub(super) async fn keep(mut self, content: Option<(Blob, Option<Lifetime>)>) -> Result<bool> {
        let mut keep = self.step("keep").key(&self.name);
        if let Some((bytes, lifetime)) = content {
            keep = expiring(keep.arg(bytes), lifetime);
        }
        let was_held = self.remote.run(keep).await?;
        self.may_be_held = false;
        Ok(was_held)
    }

    fn step(&self, name: &str) -> Command {
        STEPS.call().key(lease_of(&self.name)).arg(name).arg(&self.token)
    }
}

/// Adds to a `SET` a random time within `lifetime`.
pub(super) fn expiring(set: Command, lifetime: Option<Lifetime>) -> Command {
    let Some((shortest, longest)) = lifetime else { return set };
    set.arg("PX").arg(fastrand::u128(shortest.as_millis()..=longest.as_millis()))
}

async fn renew(remote: Remote, renewal: Command, term: Duration) {
    loop {
        // Two renewals in a row must fail before the lease is lost.
        tokio::time::sleep(term / 3).await;
        if matches!(remote.run(renewal.clone()).await, Ok(false)) {
            return;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.watchdog.iter().for_each(AbortHandle::abort);
        // If this fails, or there is no runtime, the lease runs out by itself.
        if self.may_be_held
            && let Ok(runtime) = Handle::try_current()
        {
            let (remote, release) = (self.remote.clone(), self.step("release"));
            runtime.spawn(async move { remote.run::<()>(release).await });
        }
    }
}
