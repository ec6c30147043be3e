//! Deadlines on members, for every type that has them.

use crate::base::{Action, Deadline};
use crate::engine::{Slot, View};
use crate::value::{Keyed, Members};
use crate::{Expiry, Result, Ttl, When};

pub(super) fn expire<K: Keyed>(
    slot: &mut Slot<'_>,
    member: &[u8],
    expiry: Expiry,
    when: When,
) -> Result<bool> {
    let now = slot.now();
    let Some(mut members) = slot.edit::<Members<K>>()? else { return Ok(false) };
    members.expire_if_due(member);
    if !members.contains(member) {
        return Ok(false);
    }
    let deadline = members.resolve(member, expiry);
    let allowed = when.allows_deadline(members.deadline_of(member), deadline, now);
    if allowed {
        members.expire_member(member, Deadline::expiry(deadline));
        drop(members);
        match deadline {
            None => slot.stand_for(Action::PersistMembers),
            Some(_) if expiry == Expiry::Keep => {}
            Some(_) => slot.notify_member_expiry(Deadline::expiry(deadline)),
        }
    }
    Ok(allowed)
}

pub(super) fn ttl<K: Keyed>(view: View<'_>, member: &[u8]) -> Result<Ttl> {
    let members = view.about::<K>(member)?.filter(|members| members.contains(member));
    Ok(members.map_or(Ttl::Missing, |members| view.ttl_until(members.deadline_of(member))))
}

/// Gives `$handle`, whose key holds `Members<$keyed>`, the methods on its members' deadlines.
macro_rules! member_expiry {
    ($handle:ident, $keyed:ty) => {
        member_expiry!($handle, $keyed, member: expire_member, expire_member_with, persist_member, member_ttl);
    };
    ($handle:ident, $keyed:ty, $member:ident: $expire:ident, $expire_with:ident, $persist:ident, $ttl:ident) => {
        /// Deadlines inside the key. What expires goes as if removed. Each takes O(log n) time
        /// for n deadlines, and fails with [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if
        /// the key holds another type.
        #[expect(clippy::missing_errors_doc, reason = "the block's docs give the one error")]
        impl<S: $crate::Scope> $handle<'_, S> {
            #[doc = concat!("Sets when `", stringify!($member), "` expires, and returns whether it exists.")]
            pub fn $expire(&self, $member: impl $crate::ToBytes, expiry: impl Into<$crate::Expiry>) -> $crate::Result<bool> {
                self.$expire_with($member, expiry, $crate::When::Always)
            }

            #[doc = concat!("Sets when `", stringify!($member), "` expires if `when` allows, and returns whether it did.")]
            pub fn $expire_with(
                &self,
                $member: impl $crate::ToBytes,
                expiry: impl Into<$crate::Expiry>,
                when: $crate::When,
            ) -> $crate::Result<bool> {
                let expiry = expiry.into();
                $member.with_bytes(|member| {
                    self.key.write(|slot| $crate::types::member_expiry::expire::<$keyed>(slot, member, expiry, when))
                })
            }

            #[doc = concat!("Removes the deadline of `", stringify!($member), "`, and returns whether it had one.")]
            pub fn $persist(&self, $member: impl $crate::ToBytes) -> $crate::Result<bool> {
                self.$expire_with($member, $crate::Expiry::Never, $crate::When::Present)
            }

            #[doc = concat!("How long `", stringify!($member), "` has left.")]
            pub fn $ttl(&self, $member: impl $crate::ToBytes) -> $crate::Result<$crate::Ttl> {
                $member.with_bytes(|member| {
                    self.key.peek(|view| $crate::types::member_expiry::ttl::<$keyed>(view, member))
                })
            }
        }
    };
}
