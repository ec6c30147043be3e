//! Calls that wait.

use crate::timer::Timer;
use crate::{Command, FromReply, Remote, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use larder::SteadyTime;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Gives `None` once its patience is over.
type Call<T> = BoxFuture<'static, Result<Option<T>>>;

/// A call that waits: `.await` it, or give it a [`timeout`](Self::timeout). It does nothing until then.
///
/// The future may be dropped, as in `select!`. A lock, a job, an item or a group's entry that Redis
/// has just given to it goes back.
#[must_use = "nothing happens until it is awaited"]
pub struct Wait<T> {
    clock: Timer,
    start: Box<dyn Fn(WaitLimit) -> Call<T> + Send + Sync>,
    running: Option<Call<T>>,
}

/// How long a call may wait. It gives up only between tries, with nothing in doubt.
pub(crate) struct WaitLimit {
    pub(crate) clock: Timer,
    until: Option<SteadyTime>,
}

impl WaitLimit {
    /// The outcome of `pause`, unless the time is up first.
    pub(crate) async fn during<T>(&self, pause: impl Future<Output = T>) -> Option<T> {
        let Some(until) = self.until else { return Some(pause.await) };
        tokio::select! {
            biased;
            () = self.clock.sleep_until(until) => None,
            outcome = pause => Some(outcome),
        }
    }

    /// The command that `build` makes of a timeout in milliseconds, where zero is for ever.
    pub(crate) fn blocking(&self, build: impl FnOnce(u64) -> Command) -> Command {
        // Redis refuses a timeout that overflows its clock.
        const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);
        let left = self.left().filter(|&left| left < LONGEST);
        let millis = left.map_or(0, |left| (left.as_millis() as u64).max(1));
        build(millis).blocking(left.unwrap_or(Duration::MAX))
    }

    pub(crate) fn left(&self) -> Option<Duration> {
        self.until.map(|until| until.duration_since(self.clock.now()))
    }
}

impl<T> Wait<T> {
    pub(crate) fn new<S, F>(clock: Timer, subject: S, call: fn(S, WaitLimit) -> F) -> Self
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
        let (clock, remote) = (Timer::of(remote), remote.clone());
        let start = Box::new(move |patience: WaitLimit| {
            let (remote, command) = (remote.clone(), patience.blocking(&command));
            async move { remote.run::<Option<R>>(command).await?.map(finish).transpose() }.boxed()
        });
        Self { clock, start, running: None }
    }

    /// Gives `None` once `timeout` has passed from now. It tries at least once, and a try that is
    /// under way is seen through.
    pub fn timeout(self, timeout: Duration) -> impl Future<Output = Result<Option<T>>> + Send {
        (self.start)(WaitLimit { until: Some(self.clock.now() + timeout), clock: self.clock })
    }
}

impl<T> Future for Wait<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { clock, start, running } = self.get_mut();
        loop {
            let endless = || start(WaitLimit { clock: clock.clone(), until: None });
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
