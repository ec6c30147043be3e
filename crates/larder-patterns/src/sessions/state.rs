//! The keys of sessions, and the steps that begin, prolong and end one.
//!
//! Invariants:
//! - A session is a hash that has `ends`, its latest possible end, and expires no later than that.
//! - If it has `user`, that user's set has its id, with the same deadline. So the set goes with
//!   the last of them. It is pinned, since a session that it forgot would survive `logout_all`.

use super::{SessionId, SessionSettings};
use crate::namespace::Namespace;
use larder::{Blob, Error, Hash, Result, Scope, Set, SteadyTime, ToBytes, Txn};

const ENDS: &str = "ends";
const USER: &str = "user";
/// Comes before each of the caller's fields, which therefore cannot pose as the two above.
const FIELD_MARK: u8 = b'.';

/// The name under which a session's hash stores the caller's `field`.
pub fn stored_session_field(field: impl ToBytes) -> Blob {
    field.with_bytes(|field| [&[FIELD_MARK], field].concat().into())
}

/// The caller's fields among all that a session stores, in order of their names.
pub fn callers_session_fields(stored: Vec<(Blob, Blob)>) -> Vec<(Blob, Blob)> {
    let unmarked =
        |(name, value): (Blob, _)| Some((name.strip_prefix(&[FIELD_MARK])?.into(), value));
    let mut fields: Vec<_> = stored.into_iter().filter_map(unmarked).collect();
    fields.sort_unstable();
    fields
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) namespace: Namespace,
    pub(super) settings: Result<SessionSettings>,
}

impl Layout {
    pub(super) fn settings(&self) -> Result<&SessionSettings> {
        self.settings.as_ref().map_err(Error::clone)
    }

    pub(super) fn hash<'a, S: Scope>(&self, scope: &'a S, id: &SessionId) -> Hash<'a, S> {
        scope.hash((&self.namespace, "id", id.as_str()))
    }

    fn ids_of<'a, S: Scope>(&self, scope: &'a S, user: &Blob) -> Set<'a, S> {
        scope.set((&self.namespace, USER, user))
    }

    /// Writes `fields`, which have their stored names, and starts the lifetime.
    pub(super) fn begin(
        &self,
        tx: &Txn<'_>,
        id: &SessionId,
        user: Option<&Blob>,
        fields: &[(Blob, Blob)],
    ) -> Result<()> {
        let (hash, ends) = (self.hash(tx, id), tx.steady_now() + self.settings()?.lifetime);
        hash.set_many(fields.iter().map(|(name, value)| (name, value)))?;
        hash.set(ENDS, ends.as_millis())?;
        if let Some(user) = user {
            hash.set(USER, user)?;
        }
        self.prolong(tx, id, user, ends)
    }

    /// Starts the idle time afresh. Gives `None` if the session has ended, and otherwise its user.
    pub(super) fn open(&self, tx: &Txn<'_>, id: &SessionId) -> Result<Option<Option<Blob>>> {
        let hash = self.hash(tx, id);
        let Some(ends) = hash.get_as(ENDS)? else { return Ok(None) };
        let user = hash.get(USER)?;
        self.prolong(tx, id, user.as_ref(), SteadyTime::from_millis(ends))?;
        Ok(Some(user))
    }

    pub(super) fn login(
        &self,
        tx: &Txn<'_>,
        old: &SessionId,
        new: &SessionId,
        user: &Blob,
    ) -> Result<()> {
        let hash = self.hash(tx, old);
        let is_another_users = hash.get(USER)?.is_some_and(|before| before != *user);
        let fields = if is_another_users { Vec::new() } else { hash.get_all()? };
        if !self.logout(tx, old)? {
            return Err(SessionId::ended());
        }
        self.begin(tx, new, Some(user), &fields)
    }

    pub(super) fn logout(&self, tx: &Txn<'_>, id: &SessionId) -> Result<bool> {
        let hash = self.hash(tx, id);
        if let Some(user) = hash.get(USER)? {
            self.ids_of(tx, &user).remove(id.as_str())?;
        }
        hash.delete()
    }

    pub(super) fn logout_all(&self, tx: &Txn<'_>, user: &Blob) -> Result<usize> {
        self.settings()?;
        let set = self.ids_of(tx, user);
        let ids = set.members()?;
        set.delete()?;
        tx.delete_many(ids.iter().map(|id| (&self.namespace, "id", id)))
    }

    fn prolong(
        &self,
        tx: &Txn<'_>,
        id: &SessionId,
        user: Option<&Blob>,
        ends: SteadyTime,
    ) -> Result<()> {
        let deadline = ends.min(tx.steady_now() + self.settings()?.idle);
        self.hash(tx, id).expire(deadline)?;
        if let Some(user) = user {
            let set = self.ids_of(tx, user);
            if set.add_with(id.as_str(), deadline)? {
                set.key().pin()?;
            }
        }
        Ok(())
    }
}
