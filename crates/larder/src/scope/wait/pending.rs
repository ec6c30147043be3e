//! A blocking call that has not finished, for a thread or any async runtime.

use super::budget;
use super::stall::GRACE;
use super::waiter::{Next, Waiter};
use crate::base::Due;
use crate::base::sync::thread::{self, Thread};
use crate::engine::Entered;
use crate::notify::Listener;
use crate::{Maintenance, Result, SteadyTime, Store, WaitActivity, WeakStore};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// The clock can jump while a thread is parked.
const LONGEST_PARK: Duration = Duration::from_secs(1);

type Goal<T> = Box<dyn FnMut(&mut Waiter) -> Result<Option<T>> + Send>;

/// A blocking call: [`wait`](Self::wait) for it on a thread, or `.await` it on any runtime.
///
/// It does nothing until then. Dropping it loses no item and no other waiter's wake-up. It does not
/// keep the store open, and ends with [`ErrorKind::Closed`](crate::ErrorKind::Closed) when that
/// goes.
///
/// A thread times itself. A task is woken at a deadline or timeout by upkeep, so under
/// [`Maintenance::Manual`] by [`Store::tick`].
///
/// One that is woken and then not polled for 100 ms is passed by those behind it in line, and has
/// its place again at its next poll. A task whose waits keep finishing at once yields to its runtime
/// after every 128 of them.
#[must_use = "nothing happens until it is waited for or awaited"]
pub struct Wait<T> {
    goal: Goal<T>,
    waiter: Waiter,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Unpolled,
    /// Its first poll made the task yield.
    PutOff,
    Begun,
}

/// A [`Wait`] that gives `None` when its time is up.
#[must_use = "nothing happens until it is waited for or awaited"]
pub struct Timeout<T> {
    wait: Wait<T>,
    until: SteadyTime,
}

impl<T> Wait<T> {
    /// `goal` either gives the result, or registers where a change will raise its signal.
    #[inline]
    pub(crate) fn new(
        store: WeakStore,
        goal: impl FnMut(&mut Waiter) -> Result<Option<T>> + Send + 'static,
    ) -> Self {
        Self { goal: Box::new(goal), waiter: Waiter::new(store), stage: Stage::Unpolled }
    }

    /// Blocks this thread until the call finishes.
    ///
    /// # Errors
    /// The call's own, and [`ErrorKind::Closed`](crate::ErrorKind::Closed).
    ///
    /// # Panics
    /// Inside one of the store's own closures, where it would sleep on the store's locks.
    #[inline]
    pub fn wait(mut self) -> Result<T> {
        self.block(SteadyTime::NEVER).map(|done| done.expect(ENDLESS))
    }

    /// Gives up `timeout` from now in the store's steady time, after one last try.
    pub fn timeout(self, timeout: Duration) -> Timeout<T> {
        let until = self.waiter.store().map_or(SteadyTime::ZERO, |store| {
            // A part of the system's present millisecond has gone already.
            let is_exact = timeout.is_zero() || store.clock().manual().is_some();
            store.steady_now() + timeout + Duration::from_millis((!is_exact).into())
        });
        Timeout { wait: self, until }
    }

    /// Passes the result through `convert`, outside the store's locks.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U + Send + 'static) -> Wait<U>
    where
        T: 'static,
    {
        self.try_map(|done| Ok(convert(done)))
    }

    /// [`map`](Self::map) with a step that can fail, which then fails the wait.
    pub fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U> + Send + 'static) -> Wait<U>
    where
        T: 'static,
    {
        let (Self { mut goal, waiter, stage }, mut convert) = (self, Some(convert));
        let goal = move |waiter: &mut Waiter| {
            let Some(done) = goal(waiter)? else { return Ok(None) };
            // Those behind in line must not wait for the user's code.
            waiter.withdraw();
            convert.take().map(|convert| convert(done)).transpose()
        };
        Wait { goal: Box::new(goal), waiter, stage }
    }

    /// Runs `first` once when the wait begins, and ends at once if that gives a result or an error.
    ///
    /// It serves a change that must stay while the wait goes on, such as taking a place in a queue.
    pub fn preceded_by(
        self,
        first: impl FnOnce(&Store) -> Result<Option<T>> + Send + 'static,
    ) -> Self
    where
        T: 'static,
    {
        let (Self { mut goal, waiter, stage }, mut first) = (self, Some(first));
        let goal = move |waiter: &mut Waiter| {
            if let Some(first) = first.take()
                && let Some(done) = first(&waiter.store()?)?
            {
                return Ok(Some(done));
            }
            goal(waiter)
        };
        Self { goal: Box::new(goal), waiter, stage }
    }

    /// Tells `listener` when this wait is passed in its [line](crate::Txn::join_line) for not being
    /// polled, when it is polled again, and if it gives up. Call this before the first poll.
    ///
    /// It serves a wait that holds something while it waits, and should give that up meanwhile.
    /// `listener` runs outside the store's locks, in upkeep or in a wait, so it should be brief.
    pub fn on_activity(
        mut self,
        listener: impl Fn(&Store, WaitActivity) + Send + Sync + 'static,
    ) -> Self {
        let store = self.waiter.store.clone();
        let report = move |activity| _ = store.upgrade().map(|store| listener(&store, activity));
        self.waiter.listener = Some(Arc::new(Listener::new(Box::new(report))));
        self
    }

    /// Attempts the goal if anything may have changed.
    #[inline]
    fn advance(&mut self, until: SteadyTime, next: Next) -> Poll<Result<Option<T>>> {
        let mut woken = self.waiter.take_wake_up();
        woken |= self.waiter.is_muted && next == Next::Yield;
        self.waiter.next = next;
        // Without a store there is no time to be up: its closing ends the wait.
        let due = self.waiter.due.min(until.into());
        if !due.is_never()
            && let Ok(now) = self.waiter.store().map(|store| store.0.clock.read())
        {
            woken |= now.first_of(due) <= now.steady;
            if until <= now.steady {
                self.waiter.next = Next::GiveUp;
            }
        }
        match if woken { (self.goal)(&mut self.waiter) } else { Ok(None) } {
            Ok(None) if self.waiter.next != Next::GiveUp => Poll::Pending,
            outcome => {
                self.waiter.withdraw();
                if !matches!(outcome, Ok(Some(_)))
                    && let Some(listener) = self.waiter.listener.take()
                {
                    listener.give_up();
                }
                Poll::Ready(outcome)
            }
        }
    }

    fn poll_until(&mut self, until: SteadyTime, waker: &Waker) -> Poll<Result<Option<T>>> {
        let stage = std::mem::replace(&mut self.stage, Stage::Begun);
        match stage {
            Stage::Unpolled if !budget::spend(waker) => {
                self.stage = Stage::PutOff;
                waker.wake_by_ref();
                return Poll::Pending;
            }
            Stage::PutOff => budget::renew(),
            Stage::Unpolled | Stage::Begun => {}
        }
        let outcome = self.advance(until, Next::Yield);
        if outcome.is_pending() {
            if let Stage::Unpolled = stage {
                budget::refund();
            }
            if let Ok(store) = self.waiter.store() {
                self.waiter.set_timer(&store.0, self.waiter.due.min(until.into()));
            }
            self.waiter.suspend(waker);
        }
        outcome
    }

    #[inline]
    fn block(&mut self, until: SteadyTime) -> Result<Option<T>> {
        loop {
            if let Poll::Ready(outcome) = self.advance(until, Next::Park) {
                return outcome;
            }
            self.park(self.waiter.due.min(until.into()));
        }
    }

    fn park(&mut self, until: Due) {
        let mut longest = None;
        if let Ok(store) = self.waiter.store() {
            Entered::refuse(&store.0);
            if store.clock().manual().is_some() {
                self.waiter.set_timer(&store.0, until);
            } else {
                let until = store.0.clock.first_of(until).unless_never();
                longest = until.map(|until| until.duration_since(store.steady_now()));
            }
            // With no upkeep thread, perhaps no one else will pass over a task that is ahead.
            if self.waiter.id.is_some() && store.0.maintenance() == Maintenance::Manual {
                self.waiter.keep_time(&store, 1);
                longest = Some(longest.map_or(GRACE, |longest: Duration| longest.min(GRACE)));
            }
        }
        self.waiter.signal().wake_when_raised(&Arc::new(Unpark(thread::current())).into());
        match longest {
            Some(longest) => thread::park_timeout(longest.min(LONGEST_PARK)),
            None => thread::park(),
        }
    }
}

const ENDLESS: &str = "a wait without a timeout does not time out";

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl<T> Timeout<T> {
    /// Blocks this thread until the call finishes or the time is up.
    ///
    /// # Errors
    /// As for [`Wait::wait`].
    pub fn wait(mut self) -> Result<Option<T>> {
        self.wait.block(self.until)
    }
}

impl<T> Future for Wait<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_until(SteadyTime::NEVER, context.waker()).map_ok(|done| done.expect(ENDLESS))
    }
}

impl<T> Future for Timeout<T> {
    type Output = Result<Option<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let until = self.until;
        self.wait.poll_until(until, context.waker())
    }
}

impl<T> fmt::Debug for Wait<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Timeout<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeout").field("until", &self.until).finish_non_exhaustive()
    }
}
