//! What a server remembers of a visitor between requests.

mod session;
mod settings;
mod state;

pub use session::{Session, SessionWithin};
pub use settings::{SessionId, SessionSettings, SessionsBuilder};
pub use state::{callers_session_fields, stored_session_field};

use crate::joined::Joined;
use crate::namespace::Namespace;
use larder::{Result, Scope, Store, ToBytes};
use state::Layout;
use std::sync::Arc;

/// Sessions with ids that cannot be guessed, which end when idle, too old or logged out.
///
/// Each call is atomic.
///
/// # Errors
/// Every method fails with [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if a setting is
/// bad, and passes on the store's errors.
///
/// # Examples
/// ```
/// let sessions = larder_patterns::Sessions::builder(&larder::Store::new(), "web").build();
/// let visitor = sessions.create([("cart", "tea")])?;
/// let cookie = visitor.login("ann")?.id().to_owned();
/// assert!(sessions.open(visitor.id())?.is_none());
///
/// let session = sessions.open(&cookie)?.unwrap();
/// assert_eq!(session.user().unwrap(), "ann");
/// assert_eq!(session.get("cart")?.unwrap(), "tea");
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sessions {
    store: Store,
    layout: Arc<Layout>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Sessions {
    /// Sets up the sessions called `name`. An id means nothing under another name.
    pub fn builder(store: &Store, name: impl ToBytes) -> SessionsBuilder {
        let (store, namespace) = (store.clone(), Namespace::new("sessions", name));
        SessionsBuilder::new(move |settings| Self {
            store,
            layout: Arc::new(Layout { namespace, settings }),
        })
    }

    /// The same sessions, as a part of a transaction on their store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> SessionsWithin<'a, S> {
        SessionsWithin { sessions: self, scope: Joined::new(scope, &self.store) }
    }

    /// Starts a session with these fields, and no one logged in. Takes O(n) time for n fields.
    pub fn create(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<Session> {
        self.within(&self.store).create(fields)
    }

    /// Starts a session with no fields, and no one logged in. Takes O(1) time.
    pub fn create_empty(&self) -> Result<Session> {
        self.within(&self.store).create_empty()
    }

    /// The session whose id is `cookie`, whose idle time starts afresh. A cookie that is forged,
    /// oversized or expired gives `None`. Takes O(1) time.
    pub fn open(&self, cookie: impl ToBytes) -> Result<Option<Session>> {
        self.within(&self.store).open(cookie)
    }

    /// Ends every session that `user` has [logged in](Session::login) to, and returns how many.
    /// Takes O(n) time for n sessions of that user.
    pub fn logout_all(&self, user: impl ToBytes) -> Result<usize> {
        self.within(&self.store).logout_all(user)
    }
}

/// [`Sessions`] as a part of a transaction. Their methods mean and cost the same.
///
/// To use a [`Session`] in that transaction too, go through its own [`within`](Session::within).
#[derive(Debug)]
#[must_use]
pub struct SessionsWithin<'a, S: Scope> {
    sessions: &'a Sessions,
    scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Sessions` documents them")]
impl<S: Scope> SessionsWithin<'_, S> {
    /// Starts a session with these fields.
    pub fn create(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<Session> {
        let stored =
            fields.into_iter().map(|(name, value)| (stored_session_field(name), value.to_blob()));
        let (id, fields) = (SessionId::random(), stored.collect::<Vec<_>>());
        self.scope.transact(|tx| self.sessions.layout.begin(tx, &id, None, &fields))?;
        Ok(Session { sessions: self.sessions.clone(), id, user: None })
    }

    /// Starts a session with no fields.
    pub fn create_empty(&self) -> Result<Session> {
        self.create([("", ""); 0])
    }

    /// The session whose id is `cookie`, whose idle time starts afresh.
    pub fn open(&self, cookie: impl ToBytes) -> Result<Option<Session>> {
        self.sessions.layout.settings()?;
        let Some(id) = SessionId::parse(cookie) else { return Ok(None) };
        let user = self.scope.transact(|tx| self.sessions.layout.open(tx, &id))?;
        Ok(user.map(|user| Session { sessions: self.sessions.clone(), id, user }))
    }

    /// Ends every session that `user` has logged in to, and returns how many.
    pub fn logout_all(&self, user: impl ToBytes) -> Result<usize> {
        let user = user.to_blob();
        self.scope.transact(|tx| self.sessions.layout.logout_all(tx, &user))
    }
}
