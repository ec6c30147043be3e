//! One session.

use super::state::Layout;
use super::{SessionId, Sessions, callers_session_fields, stored_session_field};
use crate::joined::Joined;
use larder::{Blob, FromBytes, Hash, Result, Scope, ToBytes, Txn};

/// One session, whose fields are read and written singly, so that requests which run side by side
/// do not overwrite each other.
///
/// It holds no copy of them, and using it does not prolong the session: [`Sessions::open`] does.
/// Once the session has ended it has no fields, and no write brings it back. `Debug` hides the id.
/// Each call is atomic and, unless it says otherwise, takes O(1) time.
///
/// # Errors
/// Every method passes on the store's errors.
///
/// # Examples
/// ```
/// let sessions = larder_patterns::Sessions::builder(&larder::Store::new(), "session").build();
/// let session = sessions.create([("user", "ann")])?;
/// assert_eq!(session.get("user")?.unwrap(), "ann");
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Session {
    pub(super) sessions: Sessions,
    pub(super) id: SessionId,
    pub(super) user: Option<Blob>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Session {
    /// What goes into the cookie: 128 random bits, as 32 hexadecimal digits.
    pub fn id(&self) -> &str {
        self.id.as_str()
    }

    /// Who has [logged in](Self::login), if anyone.
    pub fn user(&self) -> Option<&Blob> {
        self.user.as_ref()
    }

    /// The same session, as a part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> SessionWithin<'a, S> {
        SessionWithin { session: self, scope: Joined::new(scope, &self.sessions.store) }
    }

    /// The value of `field`.
    pub fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        self.within(&self.sessions.store).get(field)
    }

    /// The value of `field`, parsed.
    ///
    /// # Errors
    /// [`Parse`](larder::ErrorKind::Parse) if it is not a `T`.
    pub fn get_as<T: FromBytes>(&self, field: impl ToBytes) -> Result<Option<T>> {
        self.within(&self.sessions.store).get_as(field)
    }

    /// Every field with its value, in order of their names. Takes O(n log n) time for n fields.
    pub fn get_all(&self) -> Result<Vec<(Blob, Blob)>> {
        self.within(&self.sessions.store).get_all()
    }

    /// Sets `field` to `value`.
    ///
    /// # Errors
    /// [`NotFound`](larder::ErrorKind::NotFound) if the session has ended.
    pub fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<()> {
        self.within(&self.sessions.store).set(field, value)
    }

    /// Removes `field`, and returns the value that it had. Of several callers, one gets it.
    pub fn remove(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        self.within(&self.sessions.store).remove(field)
    }

    /// Ends this session, and returns one with a new id and a whole lifetime that belongs to `user`.
    /// So an id that someone else knew before the login is of no use after it.
    ///
    /// The fields move over, unless another user was logged in. Takes O(n) time for n fields.
    ///
    /// # Errors
    /// [`NotFound`](larder::ErrorKind::NotFound) if the session has ended.
    #[doc(alias = "regenerate", alias = "rotate")]
    pub fn login(&self, user: impl ToBytes) -> Result<Session> {
        self.within(&self.sessions.store).login(user)
    }

    /// Ends the session, and returns whether it had not ended already.
    pub fn logout(&self) -> Result<bool> {
        self.within(&self.sessions.store).logout()
    }
}

/// A [`Session`] as a part of a transaction. Its methods mean and cost the same.
#[derive(Debug)]
#[must_use]
pub struct SessionWithin<'a, S: Scope> {
    session: &'a Session,
    scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Session` documents them")]
impl<S: Scope> SessionWithin<'_, S> {
    /// The value of `field`.
    pub fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        self.hash(self.scope.reach()?).get(stored_session_field(field))
    }

    /// The value of `field`, parsed.
    pub fn get_as<T: FromBytes>(&self, field: impl ToBytes) -> Result<Option<T>> {
        // The hash's own `get_as` would name the key, and so the id, in its error.
        self.get(field)?.map(|value| T::from_bytes(&value)).transpose()
    }

    /// Every field with its value, in order of their names.
    pub fn get_all(&self) -> Result<Vec<(Blob, Blob)>> {
        self.hash(self.scope.reach()?).get_all().map(callers_session_fields)
    }

    /// Sets `field` to `value`.
    pub fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<()> {
        let (field, value) = (stored_session_field(field), value.to_blob());
        self.step(|_, tx| match self.hash(tx) {
            hash if hash.exists()? => hash.set(&field, &value).map(drop),
            _ => Err(SessionId::ended()),
        })
    }

    /// Removes `field`, and returns the value that it had.
    pub fn remove(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        self.hash(self.scope.reach()?).get_and_delete(stored_session_field(field))
    }

    /// Ends this session, and returns one with a new id that belongs to `user`.
    pub fn login(&self, user: impl ToBytes) -> Result<Session> {
        let (id, user) = (SessionId::random(), user.to_blob());
        self.step(|layout, tx| layout.login(tx, &self.session.id, &id, &user))?;
        Ok(Session { sessions: self.session.sessions.clone(), id, user: Some(user) })
    }

    /// Ends the session, and returns whether it had not ended already.
    pub fn logout(&self) -> Result<bool> {
        self.step(|layout, tx| layout.logout(tx, &self.session.id))
    }

    fn hash<'t, T: Scope>(&self, scope: &'t T) -> Hash<'t, T> {
        self.session.sessions.layout.hash(scope, &self.session.id)
    }

    fn step<R>(&self, step: impl Fn(&Layout, &Txn<'_>) -> Result<R>) -> Result<R> {
        self.scope.transact(|tx| step(&self.session.sessions.layout, tx))
    }
}
