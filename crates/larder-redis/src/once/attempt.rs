//! One call's way from waiting for its turn to storing its result.

use super::Terms;
use super::record::{Claim, Record};
use crate::remote::Topic;
use crate::timer::Timer;
use crate::wakeup::Wakeup;
use crate::{Error, ErrorKind, Result, report};
use larder::Blob;
use larder_patterns::backend::OnceSettings;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// The pause before a result is sent again doubles from the first to the second.
const PAUSE: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

pub(super) enum Turn {
    Run(Run),
    Repeat(Blob),
}

/// The right to run. Dropping it, after a panic or a cancellation, hands the key to the next call.
pub(super) struct Run {
    record: Record,
    lease: Duration,
    result: oneshot::Sender<Blob>,
    keeper: JoinHandle<Result<bool>>,
}

pub(super) async fn wait_for_turn(record: Record, terms: Terms) -> Result<Turn> {
    // The register's key depends on whether the server is a cluster.
    record.remote.started().await?;
    let clock = Timer::of(&record.remote);
    let (until, mut wakeup) = (clock.now() + terms.settings.max_wait, None::<Wakeup>);
    loop {
        let in_doubt = record.hold()?;
        let claim = record.claim(terms.lease, terms.risk).await?;
        let left = match claim {
            Claim::Done(result) => {
                in_doubt.disown();
                return Ok(Turn::Repeat(result));
            }
            Claim::Granted => {
                let (result, awaited) = oneshot::channel();
                let keeper = record.remote.as_duty(keep(record.clone(), terms, awaited));
                // No operation begins once closing has.
                record.remote.check_open()?;
                in_doubt.disown();
                let keeper = tokio::spawn(keeper);
                let record = record.clone();
                return Ok(Turn::Run(Run { record, lease: terms.lease, result, keeper }));
            }
            Claim::Running(left) => left,
        };
        in_doubt.disown();
        if clock.now() >= until {
            return Err(Error::from(OnceSettings::busy()).on_key(&record.key));
        }
        // A key that is free is spared the subscription, after which the call must look again.
        let Some(wakeup) = &mut wakeup else {
            wakeup = Some(Wakeup::on(&record.remote, Topic::channel(&record.key)).await?);
            continue;
        };
        tokio::select! {
            notice = wakeup.next() => notice?,
            () = clock.sleep_until(until.min(clock.now() + left)) => {}
        }
    }
}

impl Run {
    /// The outcome of `operation`, unless `close` waits no longer. It is dropped before the key is
    /// handed on, so that it never runs beside its successor.
    pub(super) async fn perform<T>(&self, operation: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = operation => Ok(outcome),
            closed = self.record.remote.out_of_time() => {
                let cause = format!("the operation was cancelled before its end: {closed}");
                Err(Error::new(closed.kind(), cause).on_key(&self.record.key))
            }
        }
    }

    /// Hands the key to the next call, and waits until Redis knows.
    pub(super) async fn abandon(self) {
        drop(self.result);
        _ = self.keeper.await;
    }

    /// Has `result` remembered. If Redis is down for a whole lease, that goes on in the background.
    pub(super) async fn finish(self, result: Blob) -> Result<()> {
        let Self { record, lease, result: sender, keeper } = self;
        let clock = Timer::of(&record.remote);
        _ = sender.send(result);
        let stored = tokio::select! {
            biased;
            stored = keeper => stored.unwrap_or_else(|_| {
                Err(Error::new(ErrorKind::Closed, "the runtime has shut down"))
            }),
            () = clock.sleep_until(clock.now() + lease) => {
                Err(Error::new(ErrorKind::FateUnknown, "Redis has not taken it yet"))
            }
        };
        let error = match stored {
            Ok(true) => return Ok(()),
            Ok(false) => Error::new(
                ErrorKind::LeaseLost,
                "the operation ran, but so did another call's after a lease had run out, and that \
                 one's result is remembered",
            ),
            Err(error) => {
                let cause =
                    format!("the operation ran, but its result may not be remembered: {error}");
                Error::new(error.kind(), cause).caused_by(error)
            }
        };
        Err(error.on_key(&record.key))
    }
}

/// Renews the lease until the caller has a result or has gone. It is a task of its own, so that a
/// caller who is cancelled once the operation has run loses no result.
async fn keep(record: Record, terms: Terms, mut awaited: oneshot::Receiver<Blob>) -> Result<bool> {
    let clock = Timer::of(&record.remote);
    let (mut due, mut is_lost) = (clock.now() + terms.lease / 3, false);
    let mut note = |&has_key: &bool| {
        if !has_key && !std::mem::replace(&mut is_lost, true) {
            report::operation_lost();
        }
    };
    loop {
        tokio::select! {
            biased;
            result = &mut awaited => return match result {
                Ok(result) => store(&record, &result, terms.settings.keep).await.inspect(&mut note),
                Err(_) => record.release().await.map(|()| false),
            },
            () = clock.sleep_until(due) => {}
        }
        let asked_at = clock.now();
        let pause = match record.renew(terms.lease).await.inspect(&mut note) {
            Ok(_) => terms.lease / 3,
            Err(error) if error.kind() == ErrorKind::Closed => return Err(error),
            Err(_) => terms.lease / 12,
        };
        due = asked_at + pause;
    }
}

/// Tries for as long as the result would be of use.
async fn store(record: &Record, result: &Blob, keep: Duration) -> Result<bool> {
    let clock = Timer::of(&record.remote);
    let (until, mut pause) = (clock.now() + keep, PAUSE.0);
    loop {
        match record.finish(result, keep).await {
            Err(error) if may_pass(&error) && clock.now() < until => {
                clock.sleep_until(clock.now() + pause).await;
                pause = (2 * pause).min(PAUSE.1);
            }
            stored => return stored,
        }
    }
}

fn may_pass(error: &Error) -> bool {
    error.is_outage() || error.kind() == ErrorKind::ReadOnly
}
