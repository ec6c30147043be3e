//! `MULTI`, `EXEC` and `WATCH`.

use crate::args::{Args, Words};
use crate::failure::{Failure, Outcome, require};
use crate::table::{self, Run};
use crate::{Command, Reply, Session, Step};
use larder::{AllKeys, Blob, Txn, Watch};
use std::collections::HashMap;

pub(super) const ROWS: &[Command] = commands! { "transactions":
    "MULTI" 1 [Unqueued] None, session(multi) "" "Queues the commands that follow, until EXEC." "Store::transact";
    "EXEC" 1 [Unqueued] None, session(exec) "" "Runs the queued commands as one step." "Store::transact"
        "Queued commands on the connection or the server, such as INFO, run after those on keys.";
    "DISCARD" 1 [Unqueued] None, session(discard) "" "Drops the queued commands." "";
    "WATCH" -2 [Unqueued] Range(1, -1, 1), session(watch) "key [key ...]" "Makes the next EXEC do nothing if a key changes first." "Store::watch";
    "UNWATCH" 1 [] None, session(unwatch) "" "Ends every watch." "";
};

#[derive(Default)]
pub(super) struct Queue {
    commands: Vec<Vec<Blob>>,
    /// One was refused, so `EXEC` will run none.
    spoiled: bool,
}

impl Queue {
    pub(super) fn push(&mut self, words: &[&[u8]]) -> Reply {
        if !self.spoiled {
            self.commands.push(words.iter().map(|&word| word.into()).collect());
        }
        Reply::Status("QUEUED".into())
    }
}

/// One watch for each key, however often it is named.
pub(super) type Watched = HashMap<Blob, Watch>;

impl Session {
    /// Notes that the command `words` was refused before it could run or be queued.
    #[cold]
    pub(super) fn refuse(&mut self, failure: Failure, words: &[&[u8]]) -> Failure {
        if words.first().and_then(|name| table::find(name)).is_some_and(|row| row.name == "EXEC") {
            self.end_transaction();
            let Reply::Error(cause) = failure.into() else { unreachable!("a failure is an error") };
            let cause = cause.strip_prefix(b"ERR ").unwrap_or(&cause);
            return Failure::quoting("EXECABORT Transaction discarded because of: ", cause, "");
        }
        if let Some(queue) = &mut self.queue {
            *queue = Queue { commands: Vec::new(), spoiled: true };
        }
        failure
    }

    pub(super) fn end_transaction(&mut self) {
        self.queue = None;
        self.watched.clear();
    }
}

fn multi(session: &mut Session, _: Args<'_>) -> Outcome {
    require(session.queue.is_none(), "ERR MULTI calls can not be nested")?;
    session.queue = Some(Queue::default());
    Ok(Reply::ok())
}

fn discard(session: &mut Session, _: Args<'_>) -> Outcome {
    require(session.queue.is_some(), "ERR DISCARD without MULTI")?;
    session.end_transaction();
    Ok(Reply::ok())
}

fn watch(session: &mut Session, mut args: Args<'_>) -> Outcome {
    require(session.queue.is_none(), "ERR WATCH inside MULTI is not allowed")?;
    for &key in args.rest() {
        if !session.watched.contains_key(key) {
            session.watched.insert(key.into(), session.service.store().watch([key])?);
        }
    }
    Ok(Reply::ok())
}

fn unwatch(session: &mut Session, _: Args<'_>) -> Outcome {
    session.watched.clear();
    Ok(Reply::ok())
}

fn exec(session: &mut Session, _: Args<'_>) -> Outcome {
    let queue = session.queue.take().ok_or("ERR EXEC without MULTI")?;
    let watched = std::mem::take(&mut session.watched);
    require(!queue.spoiled, "EXECABORT Transaction discarded because of previous errors.")?;

    let service = session.service.clone();
    let commands: Vec<Words<'_>> =
        queue.commands.iter().map(|words| words.iter().map(Blob::as_bytes).collect()).collect();
    let mut keys: Words<'_> = watched.keys().map(Blob::as_bytes).collect();
    let mut calls = Vec::with_capacity(commands.len());
    for words in &commands {
        let command = service.0.resolve(words)?;
        keys.extend(command.keys.named(words));
        calls.push(Args::new(command, words, session.protocol));
    }

    let on_keys = |tx: &Txn<'_>| {
        for watch in watched.values() {
            if !tx.unchanged(watch)? {
                return Ok(None);
            }
        }
        let run = |&args: &Args<'_>| {
            let needs_session = matches!(args.command.run, Run::Session(_) | Run::Host(_));
            (!needs_session).then(|| service.0.run_in(tx, args))
        };
        Ok(Some(calls.iter().map(run).collect::<Vec<_>>()))
    };
    // A key that is too large fails its own command, and must not fail the others.
    keys.retain(|key| key.len() <= larder::MAX_KEY_BYTES);
    let replies = if calls.iter().all(|args| args.command.names_all_its_keys()) {
        service.store().transact_on(keys, on_keys)?
    } else {
        service.store().transact_on(AllKeys, on_keys)?
    };
    let Some(replies) = replies else { return Ok(Reply::NilArray) };
    let mut all = Vec::with_capacity(calls.len());
    for (reply, args) in replies.into_iter().zip(calls) {
        match reply.unwrap_or_else(|| session.execute(args).map_or_else(Reply::from, Step::wait)) {
            Reply::Several(replies) => all.extend(replies),
            reply => all.push(reply),
        }
    }
    Ok(Reply::Array(all))
}
