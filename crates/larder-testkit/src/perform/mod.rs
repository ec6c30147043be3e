//! Making an operation's calls on a real store.

mod collections;
mod keys;
mod members;
mod plane;
mod sorted;
mod state;
mod stream;
mod strings;
mod wait;

pub(crate) use state::state_of;
pub(crate) use wait::has_blocking_form;

use crate::Reply;
use crate::op::{Locks, Op};
use crate::reply::{ToReply, list};
use larder::{
    AllKeys, Checkpoint, Cursor, Error, ErrorKind, ManualClock, Page, Result, Scope, Store,
    StoreId, Txn,
};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::Duration;

/// Longer strings would take the model too long to compare.
pub(crate) const LONGEST_COMPARED_BYTES: u64 = 400;
/// The opposite of a sparse bitmap has millions of bits set.
pub(crate) const LONGEST_BIT_PAGE: usize = 1_000;

/// Whether other threads are calling the store too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Company {
    Alone,
    /// A wait gives them a moment to end it, and a transaction lets them run between its steps.
    Threads,
}

/// The last checkpoint of each store, which keeps its id from changing.
pub(crate) type Checkpoints = Mutex<BTreeMap<StoreId, Checkpoint>>;

pub(crate) fn perform(
    store: &Store,
    clock: &ManualClock,
    checkpoints: &Checkpoints,
    op: &Op,
    company: Company,
) -> Reply {
    let outcome = match op {
        Op::Namespace(name, op) if !op.is_on_time() => {
            Ok(perform(&store.namespace(name), clock, checkpoints, op, company))
        }
        Op::Checkpoint => {
            // Locked first, so that the last to be taken is the one that stays.
            let mut checkpoints = checkpoints.lock();
            checkpoints.insert(store.id(), store.checkpoint());
            Ok(Reply::Done)
        }
        Op::Restore => match checkpoints.lock().get(&store.id()) {
            Some(checkpoint) => store.restore(checkpoint).map(|()| Reply::Bool(true)),
            None => Ok(Reply::Bool(false)),
        },
        Op::Advance(step) => {
            clock.advance(*step);
            Ok(Reply::Done)
        }
        Op::Tick if store.tick(Duration::MAX).has_more() => {
            Ok(Reply::Impossible(Box::new(Reply::Done)))
        }
        Op::Tick => Ok(Reply::Done),
        Op::Transaction(locks, ops) | Op::Rollback(locks, ops) => {
            let body = |tx: &Txn<'_>| end(op, steps(tx, ops, company));
            unpack(match locks {
                Locks::AsMet => store.try_transact(body),
                Locks::AllKeys => store.try_transact_on(AllKeys, body),
            })
        }
        Op::Wait(op) => wait::on_store(store, op, company),
        Op::Keyspace(op) if company == Company::Alone => keys::on_whole_store(store, op),
        // It takes several calls, between which another thread could write.
        _ if company == Company::Threads && members::is_scan(op) => {
            store.transact(|tx| call(tx, op))
        }
        _ => call(store, op),
    };
    settle(outcome)
}

fn settle(outcome: Result<Reply>) -> Reply {
    outcome.unwrap_or_else(|error| Reply::Error(error.kind()))
}

/// Why a transaction does not commit.
enum Stop<T> {
    RollBack(T),
    Failed(Error),
}

impl<T> From<Error> for Stop<T> {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn unpack<T>(outcome: Result<T, Stop<T>>) -> Result<T> {
    match outcome {
        Ok(answer) | Err(Stop::RollBack(answer)) => Ok(answer),
        Err(Stop::Failed(error)) => Err(error),
    }
}

fn end(transaction: &Op, reply: Reply) -> Result<Reply, Stop<Reply>> {
    if matches!(transaction, Op::Rollback(..)) { Err(Stop::RollBack(reply)) } else { Ok(reply) }
}

fn steps(tx: &Txn<'_>, ops: &[Op], company: Company) -> Reply {
    list(ops.iter().map(|op| {
        if company == Company::Threads {
            std::thread::yield_now();
        }
        settle(step(tx, op))
    }))
}

/// `op` inside a transaction.
fn step(tx: &Txn<'_>, op: &Op) -> Result<Reply> {
    match op {
        Op::Transaction(_, ops) | Op::Rollback(_, ops) => {
            unpack(tx.try_transact(|tx| end(op, steps(tx, ops, Company::Alone))))
        }
        Op::Wait(op) => wait::in_transaction(tx, op),
        Op::Namespace(name, op) => step(&tx.namespace(name), op),
        _ => call(tx, op),
    }
}

fn call(db: &impl Scope, op: &Op) -> Result<Reply> {
    match op {
        Op::Key(key, op) => keys::on_key(db, key, op),
        Op::Keyspace(op) => keys::on_keyspace(db, op),
        Op::String(key, op) => strings::on_string(db, key, op),
        Op::Counter(key, op) => strings::on_counter(db, key, op),
        Op::Value(key, op) => strings::on_value(db, key, op),
        Op::Bitmap(key, op) => strings::on_bitmap(db, key, op),
        Op::Hll(key, op) => strings::on_hll(db, key, op),
        Op::Bloom(key, op) => strings::on_bloom(db, key, op),
        Op::Hash(key, op) => collections::on_hash(db, key, op),
        Op::List(key, op) => collections::on_list(db, key, op),
        Op::Set(key, op) => collections::on_set(db, key, op),
        Op::Zset(key, op) => sorted::on_zset(db, key, op),
        Op::Board(key, handle, op) => sorted::on_board(db, key, handle, op),
        Op::Geo(key, op) => sorted::on_geo(db, key, op),
        Op::Plane(key, op) => plane::on_plane(db, key, op),
        Op::Stream(key, op) => stream::on_stream(db, key, op),
        Op::Group(key, group, op) => stream::on_group(db, key, group, op),
        Op::Object(key, op) => keys::on_object(db, key, op),
        Op::Transaction(..) | Op::Rollback(..) | Op::Wait(_) | Op::Advance(_) | Op::Tick => {
            Err(Error::new(ErrorKind::InvalidArgument, "time stands still in a transaction"))
        }
        Op::Namespace(name, op) => call(&db.namespace(name), op),
        Op::Checkpoint | Op::Restore => {
            Err(Error::new(ErrorKind::InvalidArgument, "a transaction has no checkpoints"))
        }
    }
}

trait Answer {
    fn reply(self) -> Result<Reply>;
}

impl<T: ToReply> Answer for Result<T> {
    fn reply(self) -> Result<Reply> {
        self.map(T::to_reply)
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

fn all_pages<T>(mut page: impl FnMut(Cursor) -> Result<Page<T>>) -> Result<Vec<T>> {
    let (mut items, mut next) = (Vec::new(), Some(Cursor::START));
    while let Some(cursor) = next {
        let page = page(cursor)?;
        items.extend(page.items);
        next = page.next;
    }
    Ok(items)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeats {
    Allowed,
    Impossible,
}

/// How many `picks` there are, if each can have come from `all`.
fn count_picks<T: PartialEq + ToReply>(picks: Vec<T>, mut all: Vec<T>, repeats: Repeats) -> Reply {
    let is_possible = picks.iter().all(|pick| {
        let place = all.iter().position(|item| item == pick);
        if let (Some(place), Repeats::Impossible) = (place, repeats) {
            all.swap_remove(place);
        }
        place.is_some()
    });
    if is_possible { picks.len().to_reply() } else { Reply::Impossible(Box::new(list(picks))) }
}

/// What `trial` gives. What it changes is rolled back.
fn undone<T>(tx: &Txn<'_>, trial: impl FnOnce() -> Result<T>) -> Result<T> {
    unpack(tx.try_transact(|_| Err(Stop::RollBack(trial()?))))
}
