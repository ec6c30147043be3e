//! Waits, which give up without moving the clock.

use super::stream::fetch_options;
use super::{Answer, Company, Stop, step, unpack};
use crate::Reply;
use crate::op::{Extreme, GroupOp, ListOp, Op, StreamOp, ZsetOp};
use crate::reply::ToReply;
use larder::{End, Result, Store, StreamStart, Txn, Wait};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

/// How much real time other threads get to end a wait.
const PATIENCE: Duration = Duration::from_millis(2);

/// Whether `blocking_form` has one, which needs no store to tell.
pub(crate) fn has_blocking_form(op: &Op) -> bool {
    matches!(
        op,
        Op::List(
            _,
            ListOp::Pop { count: 1, .. } | ListOp::PopOr { count: 1.., .. } | ListOp::MoveTo { .. }
        ) | Op::Zset(_, ZsetOp::Pop { count: 1, .. } | ZsetOp::PopOr { count: 1.., .. })
            | Op::Stream(_, StreamOp::Since { start: StreamStart::After(_), limit: 1.. })
            | Op::Group(.., GroupOp::Fetch { limit: 1.., .. })
    )
}

fn blocking_form(store: &Store, op: &Op) -> Option<Wait<Reply>> {
    fn plain<T: ToReply + 'static>(wait: Wait<T>) -> Wait<Reply> {
        wait.map(T::to_reply)
    }
    fn listed<T: ToReply + 'static>(wait: Wait<T>) -> Wait<Reply> {
        wait.map(|item| vec![item].to_reply())
    }
    Some(match op {
        _ if !has_blocking_form(op) => return None,
        Op::List(key, op) => match *op {
            ListOp::Pop { end: End::Front, .. } => listed(store.list(key).next_front()),
            ListOp::Pop { end: End::Back, .. } => listed(store.list(key).next_back()),
            ListOp::PopOr { end: End::Front, ref others, count } => {
                plain(store.list(key).next_front_or(others, count))
            }
            ListOp::PopOr { end: End::Back, ref others, count } => {
                plain(store.list(key).next_back_or(others, count))
            }
            ListOp::MoveTo { ref target, from, to } => {
                plain(store.list(key).next_move_to(target, from, to))
            }
            _ => return None,
        },
        Op::Zset(key, op) => match *op {
            ZsetOp::Pop { from: Extreme::Min, .. } => listed(store.zset(key).next_min()),
            ZsetOp::Pop { from: Extreme::Max, .. } => listed(store.zset(key).next_max()),
            ZsetOp::PopOr { from: Extreme::Min, ref others, count } => {
                plain(store.zset(key).next_min_or(others, count))
            }
            ZsetOp::PopOr { from: Extreme::Max, ref others, count } => {
                plain(store.zset(key).next_max_or(others, count))
            }
            _ => return None,
        },
        Op::Stream(key, StreamOp::Since { start, limit }) => {
            plain(store.stream(key).next(*start, *limit))
        }
        Op::Group(key, name, GroupOp::Fetch { consumer, limit, acknowledged, min_idle }) => {
            let options = fetch_options(*acknowledged, *min_idle);
            plain(store.stream(key).group(name).next_with(consumer, *limit, options))
        }
        _ => return None,
    })
}

pub(super) fn on_store(store: &Store, op: &Op, company: Company) -> Result<Reply> {
    let mut wait = blocking_form(store, op).unwrap_or_else(|| {
        let op = op.clone();
        store.wait_for(move |tx| Ok(Some(step(tx, &op)?).filter(|reply| !reply.is_nothing())))
    });
    if company == Company::Threads
        && let Some(outcome) = poll_patiently(&mut wait)
    {
        return outcome;
    }
    wait.timeout(Duration::ZERO).wait().reply()
}

/// No other thread can change anything, so there is one try.
pub(super) fn in_transaction(tx: &Txn<'_>, op: &Op) -> Result<Reply> {
    let has_been_seen = has_blocking_form(op) && matches!(op, Op::Group(..));
    unpack(tx.try_transact(|tx| match step(tx, op)? {
        reply if !reply.is_nothing() => Ok(reply),
        _ if has_been_seen => Ok(Reply::Nil),
        _ => Err(Stop::RollBack(Reply::Nil)),
    }))
}

fn poll_patiently(wait: &mut Wait<Reply>) -> Option<Result<Reply>> {
    let (parker, unparker) = parking::pair();
    let (waker, start) = (Waker::from(unparker), Instant::now());
    loop {
        if let Poll::Ready(outcome) = Pin::new(&mut *wait).poll(&mut Context::from_waker(&waker)) {
            return Some(outcome);
        }
        parker.park_timeout(PATIENCE.checked_sub(start.elapsed())?);
    }
}
