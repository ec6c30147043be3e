//! Sessions that many machines share.

mod session;

pub use session::Session;

use crate::{Command, Remote, Result, Script, naming};
use larder::{Blob, ToBytes};
use larder_patterns::calendar::whole_millis;
use larder_patterns::namespace::Namespace;
use larder_patterns::{SessionId, SessionSettings, SessionsBuilder, stored_session_field};

static STEPS: Script = script!("sessions", "whole", "clock", "memory");

/// [`larder_patterns::Sessions`] in Redis, so that any machine can serve any visitor.
///
/// Each call is one script, on the server's clock. Nothing is cached, so a logout holds everywhere
/// at once.
///
/// # Errors
/// Every method fails as [`Remote::run`] does, and with
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a setting is bad.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let sessions = larder_redis::Sessions::builder(&remote, "web").build();
/// let session = sessions.create([("theme", "dark")]).await?.login("ann").await?;
/// let again = sessions.open(session.id()).await?.unwrap();
/// assert_eq!(again.user().unwrap(), "ann");
/// assert_eq!(again.get("theme").await?.unwrap(), "dark");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Sessions {
    remote: Remote,
    namespace: Namespace,
    settings: larder::Result<SessionSettings>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Sessions {
    /// Sets up the sessions called `name`. An id means nothing under another name.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> SessionsBuilder<Self> {
        let (remote, namespace) = (remote.clone(), naming::in_one_slot(remote, "sessions", name));
        SessionsBuilder::new(move |settings| Self { remote, namespace, settings })
    }

    /// Starts a session with these fields, and no one logged in. Takes O(n) time for n fields.
    pub async fn create(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<Session> {
        let id = SessionId::random();
        let mut call = self.step("create", self.key_of(&id)).args(self.idle_and_lifetime()?);
        for (name, value) in fields {
            call = call.arg(stored_session_field(name)).arg(value);
        }
        self.remote.run::<()>(call).await?;
        Ok(Session { sessions: self.clone(), id, user: None })
    }

    /// Starts a session with no fields, and no one logged in.
    pub async fn create_empty(&self) -> Result<Session> {
        self.create([("", ""); 0]).await
    }

    /// The session whose id is `cookie`, whose idle time starts afresh. A cookie that is forged,
    /// oversized or expired gives `None`; one that has not the form of an id is not even sent.
    pub async fn open(&self, cookie: impl ToBytes) -> Result<Option<Session>> {
        let [idle, _] = self.idle_and_lifetime()?;
        let Some(id) = SessionId::parse(cookie) else { return Ok(None) };
        let found: Option<(Option<Blob>,)> =
            self.remote.run(self.step("open", self.key_of(&id)).arg(idle)).await?;
        Ok(found.map(|(user,)| Session { sessions: self.clone(), id, user }))
    }

    /// Ends every session that `user` has [logged in](Session::login) to, and returns how many.
    /// Takes O(n) time for n sessions of that user.
    pub async fn logout_all(&self, user: impl ToBytes) -> Result<usize> {
        self.idle_and_lifetime()?;
        self.remote.run(self.step("logout_all", self.index_of(user))).await
    }

    fn idle_and_lifetime(&self) -> Result<[u64; 2]> {
        let SessionSettings { idle, lifetime } = self.settings.clone()?;
        Ok([idle, lifetime].map(whole_millis))
    }

    fn key_of(&self, id: &SessionId) -> Blob {
        (&self.namespace, "id", id.as_str()).to_blob()
    }

    fn index_of(&self, user: impl ToBytes) -> Blob {
        (&self.namespace, "user", user).to_blob()
    }

    fn step(&self, name: &str, key: Blob) -> Command {
        STEPS.call().key(&self.namespace).key(key).arg(name)
    }
}
