//! How a handle reaches a key in a transaction.

use super::{Share, Txn};
use crate::Result;
use crate::engine::{ExpiredMembers, Intent, Shared, Slot, View};
use crate::keyspace::{Entry, KeyName};
use crate::notify::Delivery;
use crate::scope::access::{check_all, count_reads};
use crate::scope::direct::{find_entry, find_live};
use crate::scope::{Access, ExpiredKey, MembersDue};
use smallvec::SmallVec;

impl Access for Txn<'_> {
    fn with_entry<R>(
        &self,
        key: &KeyName,
        expired: ExpiredKey,
        look: impl FnOnce(Option<&Entry>) -> R,
    ) -> Result<R> {
        let name = key.checked()?;
        let (share, place) = self.lock(name)?;
        let stripe = &share.held[place].stripe;
        Ok(look(find_entry(self.shared, stripe, name, &share.writes.now, expired)))
    }

    #[inline]
    fn shared(&self) -> &Shared {
        self.shared
    }

    #[inline]
    fn read_with<R>(
        &self,
        key: &KeyName,
        expired: ExpiredMembers,
        operation: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R> {
        let name = key.checked()?;
        let (mut share, place) = self.lock(name)?;
        let Share { held, writes, .. } = &mut *share;
        let stripe = &mut *held[place].stripe;
        let lock = self.shared.lock_of(name.hash);
        let entry = match find_live(self.shared, lock, stripe, name, &writes.now, expired) {
            Ok(entry) => entry,
            Err(MembersDue) => {
                Slot::purge(self.shared, stripe, writes, name, usize::MAX);
                stripe.find(name)
            }
        };
        self.shared.count_read(entry, self.shared.features.get());
        operation(View::new(self.shared, &writes.now, entry))
            .map_err(|error| error.on_key(name.bytes))
    }

    #[inline]
    fn write_with<R>(
        &self,
        key: &KeyName,
        _: Intent,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let name = key.checked()?;
        let (mut share, place) = self.lock(name)?;
        let share = &mut *share;
        let (savepoint, stripe) = (share.writes.savepoint(), &mut share.held[place].stripe);
        let earlier_bytes = share.writes.growth.bytes;
        let mut result = Slot::run(self.shared, stripe, &mut share.writes, name, operation);
        if result.is_ok()
            && let Err(error) = share.writes.check_size(self.shared, &savepoint, earlier_bytes)
        {
            result = Err(error.on_key(name.bytes));
        }
        if result.is_err() {
            share.roll_back(savepoint);
        }
        share.compact_if_due();
        result
    }

    fn read_many_with<R>(
        &self,
        keys: &[KeyName],
        expired: ExpiredMembers,
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        let names = check_all(keys)?;
        for &name in &names {
            let (mut share, _) = self.lock(name)?;
            if expired == ExpiredMembers::Remove {
                share.purge(name);
            }
        }
        let mut state = self.state();
        let share = &*state.share(self.share);
        let views =
            names.iter().map(|&name| View::new(self.shared, &share.writes.now, share.find(name)));
        let views: SmallVec<[_; 4]> = views.collect();
        count_reads(self.shared, &views);
        operation(&views)
    }

    fn write_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        for key in keys {
            self.lock(key.checked()?)?;
        }
        self.transact(operation)
    }

    fn send(&self, deliveries: Vec<Delivery>) {
        // Through one share, so that they leave in the order in which they were published.
        let mut state = self.state();
        let share = state.touch(0);
        share.writes.send(deliveries);
        share.compact_if_due();
    }
}
