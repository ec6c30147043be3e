//! Calls that wait.

use crate::timepiece::Timepiece;
use crate::{Command, FromReply, Remote, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use larder::Timestamp;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Gives `None` once its patience is over.
type Call<T> = BoxFuture<'static, Result<Option<T>>>;

/// A call that waits: `.await` it, or give it a [`timeout`](Self::timeout). It does nothing until then.
///
/// Prefer that timeout to dropping the future. A lock or a job that Redis has just granted to a
/// dropped wait is given back, but an item that it has just popped is lost.
#[must_use = "nothing happens until it is awaited"]
pub struct Wait<T> {
    clock: Timepiece,
    start: Box<dyn Fn(Patience) -> Call<T> + Send + Sync>,
    running: Option<Call<T>>,
}

/// How long a call may wait. It gives up only between tries, with nothing in doubt.
pub(crate) struct Patience {
    pub(crate) clock: Timepiece,
    until: Option<Timestamp>,
}

impl Patience {
    /// The outcome of `pause`, unless the time is up first.
    pub(crate) async fn during<T>(&self, pause: impl Future<Output = T>) -> Option<T> {
        let Some(until) = self.until else { return Some(pause.await) };
        tokio::select! {
            biased;
            () = self.clock.sleep_until(until) => None,
            outcome = pause => Some(outcome),
        }
    }

    pub(crate) fn left(&self) -> Option<Duration> {
        self.until.map(|until| until.duration_since(self.clock.now()))
    }
}

impl<T> Wait<T> {
    pub(crate) fn new<S, F>(clock: Timepiece, subject: S, call: fn(S, Patience) -> F) -> Self
    where
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<Option<T>>> + Send + 'static,
    {
        let start = Box::new(move |patience| call(subject.clone(), patience).boxed());
        Self { clock, start, running: None }
    }

    /// A command that waits in the server. `command` gets its timeout in milliseconds, where zero
    /// is for ever, and `finish` a reply that is not nil.
    pub(crate) fn in_server<R: FromReply + 'static>(
        remote: &Remote,
        command: impl Fn(u64) -> Command + Send + Sync + 'static,
        finish: fn(R) -> Result<T>,
    ) -> Self
    where
        T: 'static,
    {
        let (clock, remote) = (Timepiece::of(remote), remote.clone());
        let start = Box::new(move |patience: Patience| {
            let left = patience.left();
            let millis = left.map_or(0, |left| (left.as_millis() as u64).max(1));
            let (remote, command) = (remote.clone(), command(millis));
            let command = command.blocking(left.unwrap_or(Duration::MAX));
            async move { remote.run::<Option<R>>(command).await?.map(finish).transpose() }.boxed()
        });
        Self { clock, start, running: None }
    }

    /// Gives `None` once `timeout` has passed from now. It tries at least once, and a try that is
    /// under way is seen through.
    pub fn timeout(self, timeout: Duration) -> impl Future<Output = Result<Option<T>>> + Send {
        (self.start)(Patience { until: Some(self.clock.now() + timeout), clock: self.clock })
    }
}

impl<T> Future for Wait<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { clock, start, running } = self.get_mut();
        loop {
            let endless = || start(Patience { clock: clock.clone(), until: None });
            let outcome = ready!(running.get_or_insert_with(endless).poll_unpin(context));
            *running = None;
            if let Some(outcome) = outcome.transpose() {
                return Poll::Ready(outcome);
            }
        }
    }
}

impl<T> fmt::Debug for Wait<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait").finish_non_exhaustive()
    }
}
