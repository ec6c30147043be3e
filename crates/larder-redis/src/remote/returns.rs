//! What dropped pops may have taken, while it is on its way back.

use larder::Blob;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::sync::watch;

const MOST_CONSUMERS: usize = 1_024;

/// A stream's key, a group and one of its consumers.
pub(super) type Consumer = [Blob; 3];

#[derive(Default)]
pub(super) struct Returns {
    /// The keys of each. Its channel closes when it has been made.
    under_way: Mutex<Vec<(Vec<Blob>, watch::Receiver<()>)>>,
    /// The length of `under_way`, which spares other calls the lock.
    count: AtomicUsize,
    /// Those with entries that could not go back to their group.
    owed: Mutex<VecDeque<Consumer>>,
}

impl Returns {
    /// The return is under way until the sender is dropped.
    pub(super) fn begin(&self, keys: Vec<Blob>) -> watch::Sender<()> {
        let (sender, receiver) = watch::channel(());
        let mut under_way = self.under_way.lock();
        under_way.push((keys, receiver));
        self.count.store(under_way.len(), Ordering::SeqCst);
        sender
    }

    pub(super) fn may_be_under_way(&self) -> bool {
        self.count.load(Ordering::SeqCst) > 0
    }

    pub(super) async fn all_made(&self) {
        self.made(|_| true).await;
    }

    /// Waits for the returns that have begun, and have a key that `concerns` the caller.
    pub(super) async fn made(&self, concerns: impl Fn(&Blob) -> bool) {
        let awaited: Vec<_> = {
            let mut under_way = self.under_way.lock();
            under_way.retain(|(_, made)| made.has_changed().is_ok());
            self.count.store(under_way.len(), Ordering::SeqCst);
            let concerned = under_way.iter().filter(|(keys, _)| keys.iter().any(&concerns));
            concerned.map(|(_, made)| made.clone()).collect()
        };
        for mut made in awaited {
            _ = made.changed().await;
        }
    }

    /// The entries of a consumer that is forgotten here are still pending, for anyone to claim.
    pub(super) fn owe(&self, consumer: Consumer) {
        let mut owed = self.owed.lock();
        owed.retain(|other| *other != consumer);
        if owed.len() == MOST_CONSUMERS {
            owed.pop_front();
        }
        owed.push_back(consumer);
    }

    /// Whether `consumer` was owed entries, which it no longer is.
    pub(super) fn settle(&self, consumer: &Consumer) -> bool {
        let mut owed = self.owed.lock();
        owed.iter().position(|other| other == consumer).and_then(|at| owed.remove(at)).is_some()
    }
}
