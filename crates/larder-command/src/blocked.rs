//! Commands that wait.

use crate::Reply;
use crate::clients::{Activity, Interruption, Waiting};
use crate::counts::Counts;
use crate::failure::Reword;
use larder::{ErrorKind, Timeout, Wait};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// How far [`Session::start`](crate::Session::start) got.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// The command has run.
    Done(Reply),
    /// The command is waiting for data. Its session should run nothing else meanwhile.
    Blocked(Blocked),
}

impl Step {
    /// The reply, after blocking this thread if need be.
    #[inline]
    pub fn wait(self) -> Reply {
        match self {
            Self::Done(reply) => reply,
            Self::Blocked(blocked) => blocked.wait(),
        }
    }
}

/// A command such as `BLPOP` that is waiting: a `Future` for any runtime, which times out by itself.
///
/// It takes its item only in the poll that returns it, so dropping it cancels the command and loses
/// nothing.
#[must_use = "the command is cancelled when this is dropped"]
#[derive(Debug)]
pub struct Blocked(Box<(Pending, Option<Owner>)>);

/// The session whose command it is, which counts as blocked until this is dropped.
pub(crate) struct Owner {
    pub(crate) activity: Arc<Activity>,
    pub(crate) counts: Arc<Counts>,
    /// The command's number.
    pub(crate) command: usize,
    /// Whether `CLIENT REPLY` has turned its reply off.
    pub(crate) is_silent: bool,
}

impl Owner {
    fn finish(self, reply: Reply) -> Reply {
        self.counts.note_failure(self.command, &reply);
        self.counts.note_error(&reply);
        if self.is_silent { Reply::Several(Vec::new()) } else { reply }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        *self.activity.waiting.lock() = Waiting::No;
        self.activity.is_blocked.store(false, Ordering::Relaxed);
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Owner").finish_non_exhaustive()
    }
}

#[derive(Debug)]
enum Pending {
    Endless(Wait<Reply>),
    Timed(Timeout<Reply>),
}

fn finish(result: larder::Result<Option<Reply>>) -> Reply {
    // Only a consumer's wait can find something missing.
    let gone = "NOGROUP the consumer group this client was blocked on no longer exists";
    result.on(ErrorKind::NotFound, gone).map_or_else(Reply::from, Reply::or_nil_array)
}

impl Pending {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Reply> {
        let result = match self {
            Self::Endless(wait) => Pin::new(wait).poll(context).map_ok(Some),
            Self::Timed(wait) => Pin::new(wait).poll(context),
        };
        result.map(finish)
    }

    fn poll_unless_interrupted(
        &mut self,
        activity: &Activity,
        context: &mut Context<'_>,
    ) -> Poll<Reply> {
        let mut waiting = activity.waiting.lock();
        let poll = match *waiting {
            Waiting::Interrupted(Interruption::Timeout) => Poll::Ready(Reply::NilArray),
            Waiting::Interrupted(Interruption::Error) => {
                Poll::Ready(Reply::error("UNBLOCKED client unblocked via CLIENT UNBLOCK"))
            }
            _ => self.poll(context),
        };
        *waiting =
            if poll.is_ready() { Waiting::No } else { Waiting::Polled(context.waker().clone()) };
        poll
    }
}

impl Blocked {
    /// Polls `wait` once, so that it has its place in line before the next command of anyone.
    pub(crate) fn start(wait: Wait<Reply>, timeout: Option<Duration>) -> Step {
        let mut pending = match timeout {
            Some(timeout) => Pending::Timed(wait.timeout(timeout)),
            None => Pending::Endless(wait),
        };
        match pending.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(reply) => Step::Done(reply),
            Poll::Pending => Step::Blocked(Self(Box::new((pending, None)))),
        }
    }

    pub(crate) fn belong_to(&mut self, owner: Owner) {
        *owner.activity.waiting.lock() = Waiting::Polled(Waker::noop().clone());
        owner.activity.is_blocked.store(true, Ordering::Relaxed);
        self.0.1 = Some(owner);
    }

    /// Blocks this thread until the command has its reply. `CLIENT UNBLOCK` cannot end that.
    pub fn wait(mut self) -> Reply {
        if let Poll::Ready(reply) =
            Pin::new(&mut self).poll(&mut Context::from_waker(Waker::noop()))
        {
            return reply;
        }
        let (pending, owner) = *self.0;
        owner.iter().for_each(|owner| *owner.activity.waiting.lock() = Waiting::No);
        let reply = finish(match pending {
            Pending::Endless(wait) => wait.wait().map(Some),
            Pending::Timed(wait) => wait.wait(),
        });
        match owner {
            Some(owner) => owner.finish(reply),
            None => reply,
        }
    }
}

impl Future for Blocked {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        let (pending, owner) = &mut *self.0;
        let poll = match owner {
            Some(owner) => pending.poll_unless_interrupted(&owner.activity, context),
            None => pending.poll(context),
        };
        poll.map(|reply| match owner.take() {
            Some(owner) => owner.finish(reply),
            None => reply,
        })
    }
}
