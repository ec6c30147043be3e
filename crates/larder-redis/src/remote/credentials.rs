//! Users and passwords that change, and the task that keeps them fresh.

use super::timing::Timing;
use crate::timer::Timer;
use crate::{Error, Result, report};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// A service of identities may be much slower than Redis.
const LONGEST_FETCH: Duration = Duration::from_secs(30);
const LONGEST_BLOCK: Duration = Duration::from_hours(1);
const SHORTEST_USE: Duration = Duration::from_millis(100);

/// What the function of [`RemoteBuilder::credentials`](crate::RemoteBuilder::credentials) returns.
/// `Debug` hides the password.
#[derive(Clone)]
pub struct Credentials {
    login: Login,
    lifetime: Option<Duration>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: String,
}

impl Credentials {
    /// An ACL user with its password or token. They are used until a server refuses them.
    pub fn new(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Login { user: user.into(), password: password.into() }, lifetime: None }
    }

    /// Says how long they have left. After two thirds of that the function is called again, and every
    /// open connection logs in with what it returns.
    #[must_use]
    #[doc(alias = "expires_in")]
    pub fn valid_for(self, lifetime: Duration) -> Self {
        Self { lifetime: Some(lifetime), ..self }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials")
            .field("user", &self.login.user)
            .field("lifetime", &self.lifetime)
            .finish_non_exhaustive()
    }
}

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Provider =
    Arc<dyn Fn() -> BoxFuture<'static, Result<Credentials, BoxError>> + Send + Sync>;

/// The latest credentials of one provider, which all connections share.
#[derive(Clone)]
pub(super) struct Rotation {
    provider: Provider,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    latest: Option<Credentials>,
    /// A server has refused `latest`, so the provider is being asked again.
    is_refused: bool,
    /// Why the last call of the provider failed, if it did.
    failure: Option<Error>,
}

impl State {
    fn usable(&self) -> Option<&Login> {
        self.latest.as_ref().filter(|_| !self.is_refused).map(|latest| &latest.login)
    }
}

impl Rotation {
    pub(super) fn new(provider: Provider) -> Self {
        Self { provider, state: watch::Sender::default() }
    }

    /// Waits for the provider if need be. While that fails, the last credentials are still tried.
    pub(super) async fn current(&self) -> Result<Login> {
        self.wait_for(|state| state.usable().cloned().map(Ok).or(state.failure.clone().map(Err)))
            .await
    }

    /// Waits for credentials other than `login`.
    pub(super) async fn successor(&self, login: &Login) -> Login {
        self.wait_for(|state| state.usable().filter(|next| *next != login).cloned()).await
    }

    async fn wait_for<T>(&self, find: impl Fn(&State) -> Option<T>) -> T {
        let mut state = self.state.subscribe();
        loop {
            if let Some(found) = find(&state.borrow_and_update()) {
                return found;
            }
            _ = state.changed().await;
        }
    }

    /// Has the provider asked again, unless it has been since `login`.
    pub(super) fn refuse(&self, login: &Login) {
        self.state.send_if_modified(|state| {
            let is_news = state.usable() == Some(login);
            state.is_refused |= is_news;
            is_news
        });
    }

    /// How long a connection may be unable to log in anew: half of what a renewal leaves.
    pub(super) fn longest_block(&self) -> Option<Duration> {
        Some(
            (self.state.borrow().latest.as_ref()?.lifetime? / 6).clamp(SHORTEST_USE, LONGEST_BLOCK),
        )
    }

    /// The only caller of the provider.
    pub(super) async fn keep_fresh(self, timing: Timing) {
        let (clock, mut setbacks) = (Timer::system(), 0_u32);
        loop {
            let asked = clock.now();
            let mut is_setback = true;
            match self.fetch().await {
                Ok(fresh) => {
                    let period = fresh.lifetime.map_or(Duration::MAX, |lifetime| lifetime / 3 * 2);
                    let login = fresh.login.clone();
                    let state = State { latest: Some(fresh), ..State::default() };
                    let last = self.state.send_replace(state).latest;
                    is_setback = last.is_some_and(|last| last.login == login);
                    tokio::select! {
                        () = clock.sleep_until(asked + period.max(SHORTEST_USE)) => {}
                        () = self.wait_for(|state| state.is_refused.then_some(())) => is_setback = true,
                    }
                }
                Err(error) => {
                    report::no_credentials(&error);
                    self.state.send_modify(|state| state.failure = Some(error));
                }
            }
            // A provider that fails, or gives what is of no use, must not be hammered.
            let is_hasty = is_setback && clock.now() < asked + timing.max_backoff;
            setbacks = if is_hasty { setbacks.saturating_add(1) } else { 0 };
            if is_hasty {
                sleep(timing.backoff(setbacks)).await;
            }
        }
    }

    /// The provider's own words may hold a secret, so they are only the error's source.
    async fn fetch(&self) -> Result<Credentials> {
        let call = AssertUnwindSafe(async { (self.provider)().await }).catch_unwind();
        let failure = |how: &str| Error::unavailable(format!("the function for credentials {how}"));
        match timeout(LONGEST_FETCH, call).await {
            Ok(Ok(fetched)) => fetched.map_err(|source| failure("failed").caused_by(source)),
            Ok(Err(_)) => Err(failure("panicked")),
            Err(_) => Err(failure(&format!("did not return within {LONGEST_FETCH:?}"))),
        }
    }
}
