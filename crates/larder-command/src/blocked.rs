//! Commands that wait.

use crate::Reply;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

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
pub struct Blocked(Box<dyn Waiting>);

trait Waiting: Future<Output = Reply> + Send + Unpin {
    fn wait(self: Box<Self>) -> Reply;
}

impl Blocked {
    /// Blocks this thread until the command has its reply.
    pub fn wait(self) -> Reply {
        self.0.wait()
    }
}

impl Future for Blocked {
    type Output = Reply;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Reply> {
        Pin::new(&mut *self.0).poll(context)
    }
}

impl fmt::Debug for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blocked").finish_non_exhaustive()
    }
}
