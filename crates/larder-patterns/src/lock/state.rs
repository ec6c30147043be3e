//! A lock's one key: a sorted set of its holders and waiters, each with its own deadline.
//!
//! All scores are zero, so the entries that start alike lie together and are counted in O(log n):
//! - `w:<owner>:<token>:<fencing token>` holds the lock exclusively, and `r:...` shares it.
//! - `qw:<number>` and `qr:<number>` wait in line to do so. Numbers have 20 digits.
//!
//! While there is a `w` entry, all the holders have one owner.

use super::fence;
use super::{LockAccess, LockSettings};
use crate::namespace::Namespace;
use larder::{
    Blob, FromBytes, Result, Scope, ScoreOptions, SteadyTime, Store, ToBytes, Ttl, Txn, Zset,
    ZsetRange,
};
use parking_lot::Mutex;
use std::ops::Range;

/// A lock's key and checked settings.
#[derive(Debug)]
pub(super) struct LockState {
    key: Namespace,
    pub(super) settings: LockSettings,
}

/// An entry that has just been added.
#[derive(Debug)]
pub(super) struct Added {
    pub(super) entry: Blob,
    pub(super) at: SteadyTime,
}

/// A holder's new entry.
#[derive(Debug)]
pub(super) struct Grant {
    pub(super) added: Added,
    pub(super) fencing_token: u64,
}

type Entries<'a, 's> = Zset<'a, Txn<'s>>;

/// The entries whose first parts are `parts`.
fn starting(parts: impl ToBytes) -> Range<Blob> {
    let followed_by = |byte| parts.with_bytes(|parts| [parts, &[byte]].concat().to_blob());
    followed_by(b':')..followed_by(b':' + 1)
}

/// Whether this is a holder beside which there can be no other.
fn is_sole(entry: &[u8]) -> bool {
    entry.starts_with(b"w::")
}

fn last_part(entry: &[u8]) -> &[u8] {
    entry.rsplit(|&byte| byte == b':').next().unwrap_or_default()
}

impl LockState {
    pub(super) fn new(settings: LockSettings) -> Self {
        Self { key: Namespace::new("lock", &settings.name), settings }
    }

    /// Adds a holder if there is room. `place` is its entry in line, which it then leaves.
    pub(super) fn admit(
        &self,
        tx: &Txn<'_>,
        token: &Blob,
        place: Option<&Blob>,
    ) -> Result<Option<Grant>> {
        let entries = tx.zset(&self.key);
        let is_idle = entries.is_empty()?;
        if !is_idle && !self.has_room(&entries, place)? {
            return Ok(None);
        }
        let fresh = fence::draw(tx)?;
        let fencing_token = self.inherited_fencing_token(&entries)?.unwrap_or(fresh);
        let owner = self.settings.owner.as_deref().unwrap_or_default();
        let entry = (self.settings.access.entry_prefix(), owner, token, fencing_token).to_blob();
        if !self.is_owner_inside(tx)? {
            self.owners_key().into_iter().for_each(|key| tx.notify(key));
        }
        let added = self.add(tx, entry)?;
        place.map(|place| entries.remove(place)).transpose()?;
        Ok(Some(Grant { added, fencing_token }))
    }

    pub(super) fn key(&self) -> &Namespace {
        &self.key
    }

    /// A key that is never written, but is notified when this owner becomes a holder.
    pub(super) fn owners_key(&self) -> Option<Blob> {
        self.settings.owner.as_ref().map(|owner| (&self.key, "owner", &owner[..]).to_blob())
    }

    /// Whether there is an owner, and it holds the lock in some way.
    pub(super) fn is_owner_inside(&self, tx: &Txn<'_>) -> Result<bool> {
        let Some(owner) = &self.settings.owner else { return Ok(false) };
        let owned = |letter| tx.zset(&self.key).count_by_lex(starting((letter, owner)));
        Ok(owned("w")? + owned("r")? > 0)
    }

    fn has_room(&self, entries: &Entries<'_, '_>, place: Option<&Blob>) -> Result<bool> {
        let owned = |letter| match &self.settings.owner {
            Some(owner) => entries.count_by_lex(starting((letter, owner))),
            None => Ok(0),
        };
        let (own_writers, own_readers) = (owned("w")?, owned("r")?);
        let ahead = |line| match place {
            // Those in line may be waiting for this very owner.
            _ if own_writers + own_readers > 0 => Ok(0),
            Some(place) => {
                entries.count_by_lex((line, "").to_blob()..(line, last_part(place)).to_blob())
            }
            None => entries.count_by_lex(starting(line)),
        };
        if entries.count_by_lex(starting("w"))? + ahead("qw")? > own_writers {
            return Ok(false);
        }
        let readers = || Result::<_>::Ok(entries.count_by_lex(starting("r"))? + ahead("qr")?);
        Ok(match self.settings.access {
            LockAccess::Exclusive => readers()? == own_readers,
            LockAccess::Shared => true,
            LockAccess::Permits(permits) => (readers()? as u64) < permits,
        })
    }

    /// An inner lease shares the token of its owner's exclusive one, which a greater would fence out.
    fn inherited_fencing_token(&self, entries: &Entries<'_, '_>) -> Result<Option<u64>> {
        let Some(owner) = &self.settings.owner else { return Ok(None) };
        let outer = entries.range_with(&ZsetRange::by_lex(starting(("w", owner))).take(1))?;
        outer.first().map(|(entry, _)| u64::from_bytes(last_part(entry))).transpose()
    }

    /// Adds a waiter at the end of the line, and returns its number too.
    pub(super) fn line_up(&self, tx: &Txn<'_>) -> Result<(u64, Added)> {
        // The lock's key comes first, as in `admit`, so that numbers are drawn in order of arrival.
        tx.key(&self.key).exists()?;
        let number = fence::draw(tx)?;
        Ok((number, self.add(tx, self.settings.place_in_line(number))?))
    }

    pub(super) fn add(&self, tx: &Txn<'_>, entry: Blob) -> Result<Added> {
        let entries = tx.zset(&self.key);
        entries.add_with(&entry, 0.0, ScoreOptions::new().expiry(self.settings.lease))?;
        entries.key().pin()?;
        Ok(Added { entry, at: tx.steady_now() })
    }

    /// Makes a change that need not outlast this process, without waiting for the disk. A timer that
    /// did wait would hold up all the others, and so let their leases run out.
    pub(super) fn unsynced<R>(
        &self,
        store: &Store,
        change: impl Fn(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        store.transact(|tx| {
            tx.defer_sync();
            change(tx)
        })
    }

    pub(super) fn contains(&self, scope: &impl Scope, entry: &Blob) -> Result<bool> {
        scope.zset(&self.key).contains(entry)
    }

    /// Gives an entry a whole lease again, unless it has gone.
    pub(super) fn renew(&self, scope: &impl Scope, entry: &Blob) -> Result<bool> {
        scope.zset(&self.key).expire_member(entry, self.settings.lease)
    }

    pub(super) fn remove(&self, scope: &impl Scope, entry: &Blob) -> Result<bool> {
        if is_sole(entry) {
            return scope.zset(&self.key).remove(entry);
        }
        scope.transact(|tx| {
            tx.notify(self.entrys_key(entry));
            tx.zset(&self.key).remove(entry)
        })
    }

    /// A key that is never written, but is notified when `entry` is removed.
    fn entrys_key(&self, entry: &Blob) -> Blob {
        (&self.key, "entry", entry).to_blob()
    }

    /// One run of a wait for `entry` to go. `look_at` is when the last run expected it to run out.
    ///
    /// Of many holders that wait so, only one watches the lock's key, in case that is deleted.
    pub(super) fn has_gone(
        &self,
        tx: &Txn<'_>,
        entry: &Blob,
        look_at: &Mutex<SteadyTime>,
    ) -> Result<bool> {
        if is_sole(entry) {
            return Ok(!self.contains(tx, entry)?);
        }
        tx.key(self.entrys_key(entry)).exists()?;
        // A time that has passed brings another run at once, which has the new one.
        tx.retry_at(*look_at.lock());
        tx.join_line((&self.key, "lost"));
        let ttl = tx.zset(&self.key).member_ttl(entry)?;
        *look_at.lock() =
            tx.steady_now() + if let Ttl::In(left) = ttl { left } else { self.settings.lease };
        Ok(ttl == Ttl::Missing)
    }
}
