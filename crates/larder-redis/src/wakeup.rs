//! Telling a waiter when to look again: on a message, or by the clock if it may not listen.

use crate::remote::{Listener, Topic};
use crate::timer::Timer;
use crate::{ErrorKind, Remote, Result};
use futures_util::FutureExt;
use std::time::Duration;

/// The pause of a waiter that may not listen doubles from the first to the second.
const POLL: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(200));

/// The sender may lack the right to publish, and a cluster can lose a message with no one told.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);

pub(crate) struct Wakeup {
    listener: Option<Listener>,
    clock: Timer,
    pause: Duration,
}

impl Wakeup {
    pub(crate) async fn on(remote: &Remote, topic: Topic) -> Result<Self> {
        let (listener, pause) = match remote.listen([topic]).await {
            Ok(listener) => (Some(listener), LONGEST_SILENCE),
            Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Unsupported) => {
                (None, POLL.0)
            }
            Err(error) => return Err(error),
        };
        Ok(Self { listener, clock: Timer::of(remote), pause })
    }

    /// Returns when it is time to look again. Dropping the future loses nothing.
    pub(crate) async fn next(&mut self) -> Result<()> {
        // At random, so that waiters do not look together.
        let pause = self.pause.mul_f64(0.75 + fastrand::f64() / 4.0);
        let sleep = self.clock.sleep_until(self.clock.now() + pause);
        let Some(listener) = &mut self.listener else {
            self.pause = (2 * self.pause).min(POLL.1);
            sleep.await;
            return Ok(());
        };
        tokio::select! {
            notice = listener.next() => notice.map(drop),
            () = sleep => Ok(()),
        }
    }

    /// Forgets the messages so far, which the next look answers.
    pub(crate) fn clear(&mut self) -> Result<()> {
        if let Some(listener) = &mut self.listener {
            while listener.next().now_or_never().transpose()?.is_some() {}
        }
        Ok(())
    }
}
