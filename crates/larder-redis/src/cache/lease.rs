//! The right of a machine to load a key, and to store what it has loaded.
//!
//! A lease is a key that lists a random token for each load. A loaded value is stored only if its
//! token is still there, and an invalidation, an insert or another load's value deletes them all.
//! A load keeps others out for one term, and its token is kept for as long as it runs.

use super::layout::{ABSENT, Layout};
use crate::remote::Holding;
use crate::timer::Timer;
use crate::{Command, Remote, Result, Script};
use larder::Blob;
use larder_patterns::loading::{Lifetime, Policy};
use larder_patterns::token::random_token;
use std::time::Duration;
use tokio::task::AbortHandle;

static STEPS: Script = script!("cache/lease", "whole", "memory", "cache/stamp");

/// How much longer than its term a token is kept without a renewal, so that a stall does not cost
/// a slow load its right.
const GRACE: Duration = Duration::from_secs(10);

/// Dropping it releases the lease in the background, if Redis may hold it.
#[derive(Debug)]
pub(super) struct Lease {
    remote: Remote,
    name: Blob,
    key: Blob,
    token: Blob,
    /// Tells an adopted value that another program has written since the claim.
    fingerprint: Blob,
    holding: Holding,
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
        layout: &Layout,
        name: &Blob,
        term: Duration,
        policy: &Policy,
        unreadable: Option<&Blob>,
    ) -> Result<Attempt> {
        let (remote, name, token) = (remote.clone(), name.clone(), random_token());
        // It exists before the request leaves, so that a cancelled claim is released too.
        let key = layout.lease_of(&name);
        let release = step("release", &key, &token);
        let holding = remote.hold(|_| release)?;
        let mut lease = Self {
            remote,
            name,
            key,
            token,
            fingerprint: Blob::default(),
            holding,
            watchdog: None,
        };
        let life = term + GRACE;
        let times = [term, life, policy.fresh_above, policy.servable_above];
        let claim = on_entry(lease.step("claim"), layout, &lease.name);
        let claim = claim.args(times.map(|time| time.as_millis())).arg(layout.marking.padding());
        // It may be sent twice, and must not drop a value from L1 that others are being served.
        let claim = claim.arg(ABSENT).args(unreadable).read_only();
        let (is_granted, value): (bool, Option<Blob>) = lease.remote.run(claim).await?;
        if !is_granted {
            lease.holding.disown();
            return Ok(value.map_or(Attempt::Elsewhere, Attempt::Found));
        }
        lease.fingerprint = value.unwrap_or_default();
        let renewal = lease.step("renew").arg(life.as_millis());
        let watchdog = tokio::spawn(renew(lease.remote.clone(), renewal, life));
        lease.watchdog = Some(watchdog.abort_handle());
        Ok(Attempt::Granted(lease))
    }

    /// Stores `content`, or deletes the value, if the lease is still held, and says whether it was.
    pub(super) async fn keep(
        self,
        layout: &Layout,
        content: Option<(Blob, Lifetime)>,
    ) -> Result<bool> {
        let keep =
            on_entry(self.step("keep"), layout, &self.name).arg(&self.fingerprint).arg(ABSENT);
        let keep = content.into_iter().fold(keep, with_content);
        let was_held = self.remote.run(keep).await?;
        self.holding.disown();
        Ok(was_held)
    }

    fn step(&self, name: &str) -> Command {
        step(name, &self.key, &self.token)
    }
}

fn step(step: &str, lease: &Blob, token: &Blob) -> Command {
    STEPS.call().key(lease).arg(step).arg(token)
}

/// Stores `content` under `name`, and ends its lease.
pub(super) fn insert(layout: &Layout, name: &[u8], content: (Blob, Lifetime)) -> Command {
    let step = STEPS.call().key(layout.lease_of(name)).args(["insert", ""]);
    with_content(on_entry(step, layout, name), content)
}

fn on_entry(step: Command, layout: &Layout, name: &[u8]) -> Command {
    step.key(name).keys(layout.marks_of(name))
}

fn with_content(step: Command, (bytes, (shortest, longest)): (Blob, Lifetime)) -> Command {
    step.arg(bytes).arg(fastrand::u128(shortest.as_millis()..=longest.as_millis()))
}

async fn renew(remote: Remote, renewal: Command, life: Duration) {
    let clock = Timer::of(&remote);
    loop {
        // Two renewals in a row must fail before the lease is lost.
        clock.sleep_until(clock.now() + life / 3).await;
        match remote.run(renewal.clone()).await {
            Ok(false) => return,
            Err(error) if error.kind() == crate::ErrorKind::Closed => return,
            _ => {}
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.watchdog.iter().for_each(AbortHandle::abort);
    }
}
