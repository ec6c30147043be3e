//! One session.

use super::Sessions;
use crate::{Command, Reply, Result};
use larder::{Blob, FromBytes, ToBytes};
use larder_patterns::{SessionId, callers_session_fields, stored_session_field};

/// One session in Redis, whose fields are read and written singly, so that requests which run side
/// by side do not overwrite each other.
///
/// It holds no copy of them, and using it does not prolong the session: [`Sessions::open`] does.
/// Once the session has ended it has no fields, and no write brings it back. `Debug` hides the id.
/// Each call is one script.
///
/// # Errors
/// Every method fails as [`Remote::run`](crate::Remote::run) does.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let sessions = larder_redis::Sessions::builder(&remote, "session").build();
/// let session = sessions.create([("user", "ann")]).await?;
/// assert_eq!(session.get("user").await?.unwrap(), "ann");
/// # Ok(()) }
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

    /// The value of `field`.
    pub async fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        let call = self.step("get").arg(stored_session_field(field));
        self.sessions.remote.run(call.read_only()).await
    }

    /// The value of `field`, parsed.
    ///
    /// # Errors
    /// [`Parse`](crate::ErrorKind::Parse) if it is not a `T`.
    pub async fn get_as<T: FromBytes>(&self, field: impl ToBytes) -> Result<Option<T>> {
        Ok(self.get(field).await?.map(|value| T::from_bytes(&value)).transpose()?)
    }

    /// Every field with its value, in order of their names. Takes O(n log n) time for n fields.
    pub async fn get_all(&self) -> Result<Vec<(Blob, Blob)>> {
        let stored: Reply = self.sessions.remote.run(self.step("get_all").read_only()).await?;
        stored.into_pairs().map(callers_session_fields)
    }

    /// Sets `field` to `value`.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the session has ended.
    pub async fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<()> {
        self.unless_ended(self.step("set").arg(stored_session_field(field)).arg(value)).await
    }

    /// Removes `field`, and returns the value that it had. Of several callers, one gets it.
    pub async fn remove(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        self.sessions.remote.run(self.step("remove").arg(stored_session_field(field))).await
    }

    /// Ends this session, and returns one with a new id and a whole lifetime that belongs to `user`.
    /// So an id that someone else knew before the login is of no use after it.
    ///
    /// The fields move over, unless another user was logged in.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the session has ended.
    #[doc(alias = "regenerate", alias = "rotate")]
    pub async fn login(&self, user: impl ToBytes) -> Result<Session> {
        let (sessions, id, user) = (self.sessions.clone(), SessionId::random(), user.to_blob());
        let call = self.step("login").key(sessions.key_of(&id)).key(sessions.index_of(&user));
        self.unless_ended(call.args(sessions.idle_and_lifetime()?).arg(&user)).await?;
        Ok(Session { sessions, id, user: Some(user) })
    }

    /// Ends the session, and returns whether it had not ended already.
    pub async fn logout(&self) -> Result<bool> {
        self.sessions.remote.run(self.step("logout")).await
    }

    fn step(&self, name: &str) -> Command {
        self.sessions.step(name, self.sessions.key_of(&self.id))
    }

    async fn unless_ended(&self, call: Command) -> Result<()> {
        let was_live: bool = self.sessions.remote.run(call).await?;
        if was_live { Ok(()) } else { Err(SessionId::ended().into()) }
    }
}
