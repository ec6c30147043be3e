//! Commands that wait.

use crate::Reply;
use crate::failure::Reword;
use larder::{ErrorKind, Timeout, Wait};
use std::pin::Pin;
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
pub struct Blocked(Box<Pending>);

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

impl Blocked {
    /// Polls `wait` once, so that it has its place in line before the next command of anyone.
    pub(crate) fn start(wait: Wait<Reply>, timeout: Option<Duration>) -> Step {
        let mut blocked = Self(Box::new(match timeout {
            Some(timeout) => Pending::Timed(wait.timeout(timeout)),
            None => Pending::Endless(wait),
        }));
        match Pin::new(&mut blocked).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(reply) => Step::Done(reply),
            Poll::Pending => Step::Blocked(blocked),
        }
    }

    /// Blocks this thread until the command has its reply.
    pub fn wait(self) -> Reply {
        finish(match *self.0 {
            Pending::Endless(wait) => wait.wait().map(Some),
            Pending::Timed(wait) => wait.wait(),
        })
    }
}

impl Future for Blocked {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        let result = match &mut *self.0 {
            Pending::Endless(wait) => Pin::new(wait).poll(context).map_ok(Some),
            Pending::Timed(wait) => Pin::new(wait).poll(context),
        };
        result.map(finish)
    }
}
