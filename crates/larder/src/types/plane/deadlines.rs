//! Deadlines on a plane's ids. These are the verbs of other types, for a member that is a `u64`.

use super::{PlainPlane, Plane};
use crate::types::member_expiry::{expire, ttl};
use crate::{Expiry, Result, Scope, ToBytes, Ttl, When};

/// Deadlines inside the key. What expires goes as if removed.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Plane<'_, S> {
    /// Sets when `id` expires, and returns whether it exists.
    pub fn expire_member(&self, id: u64, expiry: impl Into<Expiry>) -> Result<bool> {
        self.expire_member_with(id, expiry, When::Always)
    }

    /// Sets when `id` expires if `when` allows, and returns whether it did.
    pub fn expire_member_with(
        &self,
        id: u64,
        expiry: impl Into<Expiry>,
        when: When,
    ) -> Result<bool> {
        let expiry = expiry.into();
        id.with_bytes(|id| self.key.write(|slot| expire::<PlainPlane>(slot, id, expiry, when)))
    }

    /// Removes the deadline of `id`, and returns whether it had one.
    pub fn persist_member(&self, id: u64) -> Result<bool> {
        self.expire_member_with(id, Expiry::Never, When::Present)
    }

    /// How long `id` has left.
    #[doc(alias = "PLANE.PTTL")]
    pub fn member_ttl(&self, id: u64) -> Result<Ttl> {
        id.with_bytes(|id| self.key.peek(|view| ttl::<PlainPlane>(view, id)))
    }
}
