//! The time that waits and leases go by.

use crate::Remote;
use larder::{Clock, SteadyTime, WeakStore};
use std::sync::LazyLock;
use std::time::Duration;

/// The clock can jump during a sleep, as when the machine is suspended.
const LONGEST_NAP: Duration = Duration::from_secs(1);

/// This machine's time, or that of the store which answers in process.
#[derive(Clone, Debug)]
pub(crate) struct Timer {
    clock: Clock,
    store: Option<WeakStore>,
}

impl Timer {
    pub(crate) fn system() -> Self {
        static SYSTEM: LazyLock<Clock> = LazyLock::new(Clock::system);
        Self { clock: SYSTEM.clone(), store: None }
    }

    pub(crate) fn of(remote: &Remote) -> Self {
        match remote.local_store() {
            Some(store) => Self { clock: store.clock().clone(), store: Some(store.downgrade()) },
            None => Self::system(),
        }
    }

    pub(crate) fn now(&self) -> SteadyTime {
        self.clock.steady_now()
    }

    /// In process it also ends when the store closes.
    pub(crate) async fn sleep_until(&self, time: SteadyTime) {
        let Some(store) = &self.store else {
            while self.now() < time {
                tokio::time::sleep(time.duration_since(self.now()).min(LONGEST_NAP)).await;
            }
            return;
        };
        let sleep = store.upgrade().map(|store| {
            store.wait_for(move |tx| {
                tx.retry_at(time);
                Ok((tx.steady_now() >= time).then_some(()))
            })
        });
        if let Some(sleep) = sleep {
            _ = sleep.await;
        }
    }
}
