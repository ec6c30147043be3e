//! Invalidations that Redis has not confirmed, and the task that sends them until it does.
//!
//! Invariants:
//! - A key or a tag is owed from the failure of a write until a write that began after that has succeeded.
//! - At most `LIMIT` are listed. Past that, the whole cache is owed and none is listed.
//! - Adopted keys cannot be deleted wholesale. Up to `ADOPTED_LIMIT` are listed, and no more are taken.

use super::index::{Index, Tag};
use super::layout::Layout;
use super::sweep;
use crate::{Error, ErrorKind, Remote, Result};
use futures_util::future::join_all;
use larder::Blob;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use tokio::sync::{RwLock, RwLockReadGuard};
use tokio::task::JoinHandle;

const LIMIT: Limit = Limit { targets: 10_000, name_bytes: 4 << 20 };
const ADOPTED_LIMIT: Limit = Limit { targets: 1_000_000, name_bytes: 64 << 20 };
const NAMES_AT_ONCE: usize = 128;
const TAGS_AT_ONCE: usize = 8;
/// The pause after a round that achieved nothing doubles from the first to the second.
const PAUSE: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(200));

/// What a write replaces.
#[derive(Clone)]
pub(super) enum Target {
    Key(Blob),
    Tag(Tag),
    Everything,
}

#[derive(Clone, Copy)]
struct Limit {
    targets: usize,
    name_bytes: usize,
}

pub(super) struct Backlog {
    remote: Remote,
    layout: Layout,
    /// Spares a hit the lock.
    has_debts: AtomicBool,
    /// Numbers the failures.
    failures: AtomicU64,
    debts: Mutex<Debts>,
    /// Held exclusively by each round of the sender.
    turn: RwLock<()>,
}

/// Each has the number of its latest failure.
#[derive(Default)]
struct Debts {
    names: BTreeMap<Blob, u64>,
    tags: BTreeMap<Tag, u64>,
    name_bytes: usize,
    everything: Option<u64>,
    sender: Option<JoinHandle<()>>,
    /// Where the sender's next round goes on, so that those of a node that stays down hold up no others.
    last_sent: (Option<Blob>, Option<Tag>),
}

impl Debts {
    fn is_empty(&self) -> bool {
        self.everything.is_none() && self.names.is_empty() && self.tags.is_empty()
    }

    fn exceed(&self, limit: Limit) -> bool {
        self.names.len() + self.tags.len() > limit.targets || self.name_bytes > limit.name_bytes
    }

    fn lists(&self, target: &Target) -> bool {
        match target {
            Target::Key(name) => self.names.contains_key(name),
            Target::Tag(tag) => self.tags.contains_key(tag),
            Target::Everything => self.everything.is_some(),
        }
    }
}

/// The failures so far, which a write that begins now makes good.
#[derive(Clone, Copy)]
pub(super) struct Mark(u64);

impl Backlog {
    pub(super) fn new(remote: &Remote, layout: &Layout) -> Self {
        Self {
            remote: remote.clone(),
            layout: layout.clone(),
            has_debts: AtomicBool::new(false),
            failures: AtomicU64::new(0),
            debts: Mutex::default(),
            turn: RwLock::default(),
        }
    }

    /// What must be deleted before `name` may be served.
    #[inline]
    pub(super) fn owed(&self, name: &[u8]) -> Option<Target> {
        if self.has_debts.load(SeqCst) { self.look_up(name) } else { None }
    }

    #[cold]
    fn look_up(&self, name: &[u8]) -> Option<Target> {
        let debts = self.debts.lock();
        let key = || debts.names.get_key_value(name).map(|(name, _)| Target::Key(name.clone()));
        debts.everything.map(|_| Target::Everything).or_else(key)
    }

    /// Whether one of the tags that `tags` gives must be invalidated first.
    #[inline]
    pub(super) fn owes_any(&self, tags: impl FnOnce() -> Vec<Tag>) -> bool {
        if !self.has_debts.load(SeqCst) || self.debts.lock().tags.is_empty() {
            return false;
        }
        // It is the user's code, which must not run under the lock.
        let tags = tags();
        let debts = self.debts.lock();
        debts.everything.is_some() || tags.iter().any(|tag| debts.tags.contains_key(tag))
    }

    /// The `error` of a write to `target`, or one that also says that it will not be repeated.
    pub(super) fn explain(&self, target: &Target, error: Error) -> Error {
        if !self.has_no_room(&self.debts.lock(), target) {
            return error;
        }
        let Limit { targets, name_bytes } = ADOPTED_LIMIT;
        let cause = format!(
            "the old value may stay, since over {targets} invalidations or {} MiB of keys are \
             waiting already: {error}",
            name_bytes >> 20
        );
        Error::new(ErrorKind::TooLarge, cause).caused_by(error)
    }

    fn has_no_room(&self, debts: &Debts, target: &Target) -> bool {
        self.layout.is_adopted() && debts.exceed(ADOPTED_LIMIT) && !debts.lists(target)
    }

    /// Keeps the sender from deleting `name` just after a new value has been stored there.
    pub(super) async fn hold_back(&self, name: &[u8]) -> Option<RwLockReadGuard<'_, ()>> {
        let Target::Key(_) = self.owed(name)? else { return None };
        Some(self.turn.read().await)
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.failures.load(SeqCst))
    }

    /// Notes that a write to `target` has failed, or may have.
    pub(super) fn add(self: &Arc<Self>, target: &Target) {
        let debts = &mut *self.debts.lock();
        if self.has_no_room(debts, target) {
            return;
        }
        let failure = self.failures.fetch_add(1, SeqCst) + 1;
        match target {
            Target::Key(name) if debts.everything.is_none() => {
                if debts.names.insert(name.clone(), failure).is_none() {
                    debts.name_bytes += name.len();
                }
            }
            Target::Tag(tag) if debts.everything.is_none() => _ = debts.tags.insert(*tag, failure),
            _ => debts.everything = Some(failure),
        }
        if !self.layout.is_adopted() && debts.exceed(LIMIT) {
            debts.everything = Some(failure);
        }
        if debts.everything.is_some() {
            (debts.names, debts.tags, debts.name_bytes) = Default::default();
        }
        self.has_debts.store(true, SeqCst);
        if debts.sender.as_ref().is_none_or(JoinHandle::is_finished) {
            debts.sender = self.remote.spawn_duty(self.clone().send_all());
        }
    }

    /// Notes that a write to `target`, which began at `mark`, has succeeded.
    pub(super) fn settle(&self, target: &Target, Mark(mark): Mark) {
        if !self.has_debts.load(SeqCst) {
            return;
        }
        let debts = &mut *self.debts.lock();
        match target {
            Target::Key(name) => {
                if debts.names.get(name).is_some_and(|&failure| failure <= mark) {
                    debts.names.remove(name);
                    debts.name_bytes -= name.len();
                }
            }
            Target::Tag(tag) => {
                if debts.tags.get(tag).is_some_and(|&failure| failure <= mark) {
                    debts.tags.remove(tag);
                }
            }
            Target::Everything => {
                debts.tags.retain(|_, failure| *failure > mark);
                debts.everything.take_if(|failure| *failure <= mark);
                debts.names.retain(|_, failure| *failure > mark);
                debts.name_bytes = debts.names.keys().map(|name| name.len()).sum();
            }
        }
        self.has_debts.store(!debts.is_empty(), SeqCst);
    }

    /// Deletes `target` from Redis.
    pub(super) async fn send(&self, target: &Target) -> Result<()> {
        let mark = self.mark();
        let deletion = async {
            match target {
                Target::Key(name) => sweep::delete(&self.remote, &self.layout, name).await,
                Target::Tag(tag) => {
                    Index::new(&self.remote, &self.layout).invalidate(&self.layout, *tag).await
                }
                Target::Everything => sweep::delete_all(&self.remote, &self.layout).await,
            }
        };
        let deleted = self.remote.as_duty(deletion).await;
        if deleted.as_ref().err().is_none_or(can_never_succeed) {
            self.settle(target, mark);
        }
        deleted
    }

    /// It outlives the cache, whose old values other machines would go on serving.
    async fn send_all(self: Arc<Self>) {
        let mut pause = PAUSE.0;
        loop {
            let turn = self.turn.write().await;
            let Some(targets) = self.next_round() else { return };
            let results = join_all(targets.iter().map(|target| self.send(target))).await;
            drop(turn);
            if results.iter().any(Result::is_ok) {
                pause = PAUSE.0;
            } else {
                tokio::time::sleep(pause).await;
                pause = (2 * pause).min(PAUSE.1);
            }
        }
    }

    fn next_round(&self) -> Option<Vec<Target>> {
        let debts = &mut *self.debts.lock();
        if debts.everything.is_some() {
            return Some(vec![Target::Everything]);
        }
        if debts.is_empty() {
            *debts = Debts::default();
            return None;
        }
        let names = next_after(&debts.names, &mut debts.last_sent.0, NAMES_AT_ONCE);
        let tags = next_after(&debts.tags, &mut debts.last_sent.1, TAGS_AT_ONCE);
        Some(names.into_iter().map(Target::Key).chain(tags.into_iter().map(Target::Tag)).collect())
    }
}

/// Up to `count` of `owed`, going round from `last`, which is moved on.
fn next_after<T: Clone + Ord>(
    owed: &BTreeMap<T, u64>,
    last: &mut Option<T>,
    count: usize,
) -> Vec<T> {
    let later = owed.range((last.as_ref().map_or(Unbounded, Excluded), Unbounded));
    let next = later.chain(owed).take(count.min(owed.len())).map(|(target, _)| target.clone());
    let next = Vec::from_iter(next);
    *last = next.last().cloned();
    next
}

/// Redis cannot have the key, or not beside its lease, or the way to Redis has been closed.
fn can_never_succeed(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::InvalidArgument | ErrorKind::Closed)
}

#[cfg(all(test, feature = "in-process"))]
mod tests {
    use super::*;

    #[test]
    fn a_full_backlog_of_adopted_keys_says_so_and_never_owes_them_all() {
        let remote = Remote::in_process(&larder::Store::new());
        let mut layout = Layout::new(&remote, "name");
        layout.adopt(&remote, "user:".into());
        let backlog = Arc::new(Backlog::new(&remote, &layout));
        let key = |number: u8| Target::Key(vec![number; 1 << 20].into());
        (0..70).for_each(|number| backlog.add(&key(number)));
        let kind = |number| backlog.explain(&key(number), Error::unavailable("down")).kind();
        assert_eq!([kind(64), kind(65)], [ErrorKind::Unavailable, ErrorKind::TooLarge]);
        assert!(backlog.owed(b"user:theirs").is_none());
    }
}
