//! A blocking call that has not finished, for a thread or any async runtime.

use super::Seat;
use super::seat::Next;
use crate::scope::Entered;
use crate::sync::thread::{self, Thread};
use crate::{Result, Timestamp, WeakStore};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// The clock can jump while a thread is parked.
const LONGEST_PARK: Duration = Duration::from_secs(1);

type Goal<T> = Box<dyn FnMut(&mut Seat) -> Result<Option<T>> + Send>;

/// A blocking call: [`wait`](Self::wait) for it on a thread, or `.await` it on any runtime.
///
/// It does nothing until then. Dropping it loses no item and no other waiter's wake-up. It does not
/// keep the store open, and ends with [`ErrorKind::Closed`](crate::ErrorKind::Closed) when that
/// goes.
///
/// A thread times itself. A task is woken at a deadline or timeout by upkeep, so under
/// [`Maintenance::Manual`](crate::Maintenance::Manual) by [`Store::tick`](crate::Store::tick).
#[must_use = "nothing happens until it is waited for or awaited"]
pub struct Wait<T> {
    goal: Goal<T>,
    seat: Seat,
}

/// A [`Wait`] that gives `None` when its time is up.
#[must_use = "nothing happens until it is waited for or awaited"]
pub struct Timeout<T> {
    wait: Wait<T>,
    until: Timestamp,
}

impl<T> Wait<T> {
    /// `goal` either gives the result, or takes a seat where a change will raise its signal.
    #[inline]
    pub(crate) fn new(
        store: WeakStore,
        goal: impl FnMut(&mut Seat) -> Result<Option<T>> + Send + 'static,
    ) -> Self {
        Self { goal: Box::new(goal), seat: Seat::new(store) }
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
        self.block(Timestamp::NEVER).map(|done| done.expect(ENDLESS))
    }

    /// Gives up `timeout` from now on the store's clock, after one last try.
    pub fn timeout(self, timeout: Duration) -> Timeout<T> {
        let until = self.seat.store().map_or(Timestamp::EPOCH, |store| {
            // A part of the system's present millisecond has gone already.
            let is_exact = timeout.is_zero() || store.clock().manual().is_some();
            store.now() + timeout + Duration::from_millis((!is_exact).into())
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

    /// [`map`](Self::map) with a step that can fail, for `larder-patterns`.
    #[doc(hidden)]
    pub fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U> + Send + 'static) -> Wait<U>
    where
        T: 'static,
    {
        let (Self { mut goal, seat }, mut convert) = (self, Some(convert));
        let goal = move |seat: &mut Seat| {
            let Some(done) = goal(seat)? else { return Ok(None) };
            // Those behind in line must not wait for the user's code.
            seat.vacate();
            convert.take().map(|convert| convert(done)).transpose()
        };
        Wait { goal: Box::new(goal), seat }
    }

    /// Tries `first` once, before the goal, and finishes at once if that gives the result.
    #[doc(hidden)]
    pub fn preceded_by(
        self,
        first: impl FnOnce(&crate::Store) -> Result<Option<T>> + Send + 'static,
    ) -> Self
    where
        T: 'static,
    {
        let (Self { mut goal, seat }, mut first) = (self, Some(first));
        let goal = move |seat: &mut Seat| {
            if let Some(first) = first.take()
                && let Some(done) = first(&seat.store()?)?
            {
                return Ok(Some(done));
            }
            goal(seat)
        };
        Self { goal: Box::new(goal), seat }
    }

    /// Attempts the goal if anything may have changed.
    #[inline]
    fn advance(&mut self, until: Timestamp, next: Next) -> Poll<Result<Option<T>>> {
        let mut woken = self.seat.take_wake_up();
        self.seat.next = next;
        // Without a store there is no time to be up: its closing ends the wait.
        if until.min(self.seat.due) != Timestamp::NEVER
            && let Ok(now) = self.seat.store().map(|store| store.now())
        {
            woken |= until.min(self.seat.due) <= now;
            if until <= now {
                self.seat.next = Next::GiveUp;
            }
        }
        match if woken { (self.goal)(&mut self.seat) } else { Ok(None) } {
            Ok(None) if self.seat.next != Next::GiveUp => Poll::Pending,
            outcome => {
                self.seat.vacate();
                Poll::Ready(outcome)
            }
        }
    }

    fn poll_until(&mut self, until: Timestamp, waker: &Waker) -> Poll<Result<Option<T>>> {
        let outcome = self.advance(until, Next::Yield);
        if outcome.is_pending() {
            if let Ok(store) = self.seat.store() {
                self.seat.set_timer(&store.0, until.min(self.seat.due));
            }
            self.seat.signal().wake_when_raised(waker);
        }
        outcome
    }

    #[inline]
    fn block(&mut self, until: Timestamp) -> Result<Option<T>> {
        loop {
            if let Poll::Ready(outcome) = self.advance(until, Next::Park) {
                return outcome;
            }
            self.park(until.min(self.seat.due));
        }
    }

    fn park(&mut self, until: Timestamp) {
        let mut longest = None;
        if let Ok(store) = self.seat.store() {
            Entered::refuse(&store.0);
            if store.clock().manual().is_some() {
                self.seat.set_timer(&store.0, until);
            } else {
                longest = until.unless_never().map(|until| until.duration_since(store.now()));
            }
        }
        self.seat.signal().wake_when_raised(&Arc::new(Unpark(thread::current())).into());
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
        self.poll_until(Timestamp::NEVER, context.waker()).map_ok(|done| done.expect(ENDLESS))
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
