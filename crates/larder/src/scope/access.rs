//! How a handle reaches a key.

use crate::engine::{ExpiredMembers, Intent, Shared, Slot, View};
use crate::keyspace::{Entry, KeyName, Name};
use crate::notify::Delivery;
use crate::{Result, ToBytes, Txn};
use smallvec::SmallVec;

/// The keys of a call on several.
pub(crate) type KeyNames = SmallVec<[KeyName; 3]>;

/// The most keys that room is made for on an iterator's word.
pub(crate) const RESERVED_KEYS: usize = 1_024;

/// What a look makes of a key that has expired and is not yet reclaimed.
#[derive(Clone, Copy)]
pub(crate) enum ExpiredKey {
    Include,
    Skip,
}

/// How operations reach keys. Each method is atomic, and its errors name the key.
pub(crate) trait Access {
    fn shared(&self) -> &Shared;

    fn read_with<R>(
        &self,
        key: &KeyName,
        expired: ExpiredMembers,
        operation: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R>;

    /// Reads a key, from which the members that have expired are removed first.
    #[inline(always)]
    fn read<R>(&self, key: &KeyName, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        self.read_with(key, ExpiredMembers::Remove, operation)
    }

    /// Reads a key, and [skips](ExpiredMembers::Skip) the members that have expired.
    #[inline(always)]
    fn peek<R>(&self, key: &KeyName, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        self.read_with(key, ExpiredMembers::Skip, operation)
    }

    /// Lends the key's entry, and counts no read.
    fn with_entry<R>(
        &self,
        key: &KeyName,
        expired: ExpiredKey,
        look: impl FnOnce(Option<&Entry>) -> R,
    ) -> Result<R>;

    /// `operation` does no more than `intent` says. It runs again if room must be made first.
    fn write_with<R>(
        &self,
        key: &KeyName,
        intent: Intent,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R>;

    #[inline]
    fn write<R>(
        &self,
        key: &KeyName,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        self.write_with(key, Intent::ANY, operation)
    }

    /// Reads several keys at one instant. The views are in the order of `keys`.
    fn read_many_with<R>(
        &self,
        keys: &[KeyName],
        expired: ExpiredMembers,
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R>;

    /// `read`, for several keys at one instant.
    #[inline]
    fn read_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        self.read_many_with(keys, ExpiredMembers::Remove, operation)
    }

    /// `peek`, for several keys at one instant.
    #[inline]
    fn peek_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        self.read_many_with(keys, ExpiredMembers::Skip, operation)
    }

    /// Runs `operation`, which may use only `keys`, whole or not at all. It may run again.
    fn write_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R>;

    /// Makes `change`, which cannot fail, to each of `keys` in one step, and sums what it returns.
    /// It is given the key's number, and may run again.
    fn write_each(
        &self,
        keys: &[KeyName],
        change: impl Fn(usize, &mut Slot<'_>) -> usize,
    ) -> Result<usize> {
        write_each_with_undo(self, keys, change)
    }

    /// Delivers messages when the scope commits, which for a store is now.
    fn send(&self, deliveries: Vec<Delivery>);

    #[inline(always)]
    fn name(&self, key: impl ToBytes) -> KeyName {
        let hasher = &self.shared().hasher;
        key.with_bytes(|bytes| KeyName::new(bytes, hasher))
    }

    fn names(&self, keys: impl IntoIterator<Item: ToBytes>) -> KeyNames {
        let keys = keys.into_iter();
        let mut names = KeyNames::with_capacity(keys.size_hint().0.min(RESERVED_KEYS));
        keys.for_each(|key| names.push(self.name(key)));
        names
    }
}

pub(super) fn write_each_with_undo(
    scope: &(impl Access + ?Sized),
    keys: &[KeyName],
    change: impl Fn(usize, &mut Slot<'_>) -> usize,
) -> Result<usize> {
    scope.write_many(keys, |tx| {
        let write = |(number, key)| tx.write(key, |slot| Ok(change(number, slot)));
        keys.iter().enumerate().map(write).sum()
    })
}

pub(super) fn check_all(keys: &[KeyName]) -> Result<SmallVec<[Name<'_>; 4]>> {
    keys.iter().map(KeyName::checked).collect()
}

pub(super) fn count_reads(shared: &Shared, views: &[View<'_>]) {
    let features = shared.features.get();
    for view in views {
        shared.count_read(view.entry(), features);
    }
}
