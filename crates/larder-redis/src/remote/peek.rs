//! Running an async read without waiting, and without a word to Redis.

use std::future::pending;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

tokio::task_local! {
    static PEEKING: ();
}

/// The output of `read`, if it needs nothing from Redis.
#[inline]
pub(crate) fn peek<F: Future>(read: F) -> Option<F::Output> {
    let read = pin!(tokio::task::unconstrained(read));
    match PEEKING.sync_scope((), || read.poll(&mut Context::from_waker(Waker::noop()))) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

/// Comes before anything is sent. Inside [`peek`] it never returns.
pub(crate) async fn leave_process() {
    if PEEKING.try_with(|()| ()).is_ok() {
        pending::<()>().await;
    }
}
