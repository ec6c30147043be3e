//! Distinct members.

mod algebra;

use super::rows::look_up_many;
use crate::base::{Action, blobs, check_len, checked_blobs};
use crate::engine::Slot;
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::value::SetValue;
use crate::{Blob, Expiry, Result, Scope, ToBytes};
use larder_collections::rows::{Piece, Row};
use larder_collections::set::Set as PlainSet;

handle! {
    /// Distinct members, each of which can have a deadline. The key goes with its last member.
    ///
    /// Members are in no particular order. Unless a method says otherwise, it takes O(1) time for
    /// each member that goes in or comes out, and O(log n) more for one with a deadline.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if a key holds another type, and
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a member to be stored is.
    ///
    /// # Examples
    /// ```
    /// use std::time::Duration;
    ///
    /// let store = larder::Store::new();
    /// store.set("friends:ann").add_many(["bo", "cy"])?;
    /// store.set("online").add_with("cy", Duration::from_secs(60))?;
    /// assert_eq!(store.set("friends:ann").intersection(["online"])?, ["cy"]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Set
}

member_expiry!(Set, PlainSet);

row_methods! {
    Set, PlainSet, SetView, member, members, Blob, own, |member| member,
    "SCARD", "SISMEMBER", "SREM", "SRANDMEMBER", "SSCAN"
}

#[inline]
fn own([member]: Row<'_, 1>) -> Blob {
    member.into()
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> Set<'_, S> {
    /// Adds `member`, with no deadline, and returns whether it is new.
    #[doc(alias = "SADD")]
    #[inline]
    pub fn add(&self, member: impl ToBytes) -> Result<bool> {
        self.add_with(member, Expiry::Never)
    }

    /// [`add`](Self::add) with a deadline for the member, whether it is new or not.
    #[inline]
    pub fn add_with(&self, member: impl ToBytes, expiry: impl Into<Expiry>) -> Result<bool> {
        let expiry = expiry.into();
        member.with_bytes(|member| {
            self.key.about(check_len("member", member.len() as u64))?;
            Ok(self.key.add(member.len(), |slot| add(slot, [member.into()], expiry))? == 1)
        })
    }

    /// Adds `members`, with no deadline, and returns how many are new.
    pub fn add_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.add_many_with(members, Expiry::Never)
    }

    /// [`add_many`](Self::add_many) with a deadline for each member.
    pub fn add_many_with(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
        expiry: impl Into<Expiry>,
    ) -> Result<usize> {
        let (members, expiry) = (self.key.about(checked_blobs("member", members))?, expiry.into());
        self.key.write(|slot| add(slot, members.iter().map(Piece::from), expiry))
    }

    /// Whether each of `members` is there.
    #[doc(alias = "SMISMEMBER")]
    pub fn contains_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<Vec<bool>> {
        look_up_many(&self.key, &blobs(members), |set: &SetValue, member| set.contains(member))
    }

    /// Every member, at one instant. For a big set, see [`iter`](Self::iter).
    #[doc(alias = "SMEMBERS")]
    pub fn members(&self) -> Result<Vec<Blob>> {
        self.look(|set| set.collect(own))
    }

    /// Removes a member, each as likely as any other.
    #[doc(alias = "SPOP")]
    pub fn pop(&self) -> Result<Option<Blob>> {
        self.key.write(|slot| pop(slot, |set, rng| set.random(rng).map(own), Option::as_slice))
    }

    /// Removes `count` members at random, or all if there are fewer.
    pub fn pop_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.write(|slot| {
            pop(
                slot,
                |set, rng| set.sample(count, rng).into_iter().map(own).collect(),
                Vec::as_slice,
            )
        })
    }

    /// Moves `member`, with its deadline, to the set `target`. Returns whether it was here.
    #[doc(alias = "SMOVE")]
    pub fn move_to(&self, target: impl ToBytes, member: impl ToBytes) -> Result<bool> {
        let keys = self.key.and([target]);
        member.with_bytes(|member| move_member(self.key.scope(), &keys, member))
    }
}

impl<'a> SetView<'a> {
    /// Every member.
    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.0.iter()
    }
}

#[inline]
fn add<'a>(
    slot: &mut Slot<'_>,
    members: impl IntoIterator<Item = Piece<'a>> + Clone,
    expiry: Expiry,
) -> Result<usize> {
    slot.stand_for(Action::SAdd);
    let lengths = || members.clone().into_iter().map(|member| [member.len()]);
    let mut set =
        slot.edit_or_create(|seed| SetValue::new(PlainSet::with_room(seed, lengths())))?;
    let mut added = 0;
    for member in members {
        added += usize::from(set.add(member));
        set.expire_member(&member, expiry);
    }
    Ok(added)
}

/// Removes what `choose` picks.
fn pop<T: Default>(
    slot: &mut Slot<'_>,
    choose: impl FnOnce(&PlainSet, &mut fastrand::Rng) -> T,
    members: fn(&T) -> &[Blob],
) -> Result<T> {
    slot.remove_expired_members();
    let view = slot.view();
    let chosen = super::rows::look(view, |set| choose(set, &mut view.rng()))?;
    super::rows::remove::<PlainSet>(slot, members(&chosen))?;
    slot.stand_for(Action::SPop);
    Ok(chosen)
}

/// Moves `member` from `keys[0]` to `keys[1]`.
fn move_member(scope: &impl Access, keys: &[KeyName], member: &[u8]) -> Result<bool> {
    scope.write_many(keys, |tx| {
        let source = tx.peek(&keys[0], |view| {
            Ok(view.live::<PlainSet>()?.map(|live| {
                let set = live.about(member).filter(|set| set.contains(member));
                (set.is_some(), set.and_then(|set| set.deadline_of(member)))
            }))
        })?;
        // As in Redis, the target's type matters only if the source exists.
        let Some((is_member, deadline)) = source else { return Ok(false) };
        tx.peek(&keys[1], |view| view.get::<SetValue>().map(drop))?;
        if is_member && keys[0].bytes() != keys[1].bytes() {
            let expiry = crate::base::Deadline::expiry(deadline);
            tx.write(&keys[0], |slot| super::rows::remove::<PlainSet>(slot, &[member]))?;
            tx.write(&keys[1], |slot| add(slot, [member.into()], expiry))?;
        }
        Ok(is_member)
    })
}
