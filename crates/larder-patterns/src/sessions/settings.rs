//! How sessions are set up and named, on a store or on Redis.

use super::Sessions;
use crate::calendar::{LONGEST_SPAN, checked_span};
use crate::token::{TOKEN_LEN, random_token};
use larder::{Error, ErrorKind, Result, ToBytes};
use std::fmt;
use std::time::Duration;

/// The settings of sessions, once checked.
#[derive(Clone, Copy, Debug)]
pub struct SessionSettings {
    /// As [`SessionsBuilder::idle`].
    pub idle: Duration,
    /// As [`SessionsBuilder::lifetime`].
    pub lifetime: Duration,
}

/// Sets up [`Sessions`], or their counterpart on Redis.
///
/// A time of zero makes every call fail with [`ErrorKind::InvalidArgument`]. One over 1,000 years
/// counts as that.
#[must_use]
pub struct SessionsBuilder<S = Sessions> {
    settings: SessionSettings,
    finish: Box<dyn FnOnce(Result<SessionSettings>) -> S + Send + Sync>,
}

impl<S> SessionsBuilder<S> {
    /// The default settings, for sessions of your own that `finish` makes of the checked ones.
    pub fn new(finish: impl FnOnce(Result<SessionSettings>) -> S + Send + Sync + 'static) -> Self {
        let settings = SessionSettings { idle: Duration::from_mins(30), lifetime: LONGEST_SPAN };
        Self { settings, finish: Box::new(finish) }
    }

    /// Ends a session that has not been opened for this long: 30 minutes by default.
    #[doc(alias = "sliding")]
    pub fn idle(mut self, idle: Duration) -> Self {
        self.settings.idle = idle.min(LONGEST_SPAN);
        self
    }

    /// Ends a session this long after its creation or login, however much it is used. By default
    /// there is no such limit.
    #[doc(alias = "absolute")]
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.settings.lifetime = lifetime.min(LONGEST_SPAN);
        self
    }

    /// The sessions. Nothing is stored until one is created.
    pub fn build(self) -> S {
        let checked = checked_span("the sessions' idle time", self.settings.idle)
            .and(checked_span("the sessions' lifetime", self.settings.lifetime));
        (self.finish)(checked.and(Ok(self.settings)))
    }
}

impl<S> fmt::Debug for SessionsBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SessionsBuilder").field(&self.settings).finish()
    }
}

/// A session's id. Whoever has it has the session, so `Debug` hides it.
#[derive(Clone, Copy)]
pub struct SessionId([u8; TOKEN_LEN]);

impl SessionId {
    /// A new id of 128 bits from the operating system.
    ///
    /// # Panics
    /// If the system has no randomness to give.
    pub fn random() -> Self {
        Self::parse(random_token()).expect("a token has the form of an id")
    }

    /// `None` unless `cookie` has the form of an id.
    pub fn parse(cookie: impl ToBytes) -> Option<Self> {
        let bytes: [u8; TOKEN_LEN] = cookie.with_bytes(|bytes| bytes.try_into().ok())?;
        bytes.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')).then_some(Self(bytes))
    }

    /// What goes into the cookie: 32 hexadecimal digits.
    #[expect(clippy::missing_panics_doc, reason = "`parse` admits only ASCII")]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("an id is hexadecimal")
    }

    /// The error for a write to a session that is over.
    pub fn ended() -> Error {
        Error::new(ErrorKind::NotFound, "the session has ended")
    }
}

impl fmt::Debug for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
