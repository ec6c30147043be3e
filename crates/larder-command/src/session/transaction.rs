//! `MULTI`, `EXEC` and `WATCH`.

use crate::budget::reply_bytes;
use crate::client_memory::{ClientMemory, Reservation};
use crate::databases::{Claim, Db, Site};
use crate::execution::Execution;
use crate::failure::{Failure, Outcome, require};
use crate::table::{Args, Run, Words};
use crate::{Command, Reply, Session, Step};
use larder::{Blob, ErrorKind, Txn, Watch};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) const ROWS: &[Command] = commands! { "transactions":
    "MULTI" 1 [Unqueued] None, session(multi) "" "Queues the commands that follow, until EXEC." "Store::transact";
    "EXEC" 1 [Unqueued] None, session(exec) "" "Runs the queued commands as one step." "Store::transact"
        "Queued commands on the connection or the server, such as INFO, run after those on keys.";
    "DISCARD" 1 [Unqueued] None, session(discard) "" "Drops the queued commands." "";
    "WATCH" -2 [Unqueued] Range(1, -1, 1), session(watch) "key [key ...]" "Makes the next EXEC do nothing if a key changes first." "Store::watch";
    "UNWATCH" 1 [] None, session(unwatch) "" "Ends every watch." "";
};

/// What a queued command, each of its words and a watch count for, besides their bytes.
const COMMAND_BYTES: usize = 128;
const WORD_BYTES: usize = 32;
const WATCH_BYTES: usize = 384;
/// A reply of this size is never refused once `EXEC` has committed, so that `CONFIG SET` or `HELLO`
/// does not seem to fail. A command that runs then reserves it when it is queued.
const LATE_REPLY_BYTES: usize = 1 << 10;

pub(super) struct Queue {
    commands: Vec<Vec<Blob>>,
    reservation: Reservation,
    /// One was refused, so `EXEC` will run none.
    aborted: bool,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.commands.len()
    }

    pub(super) fn push(&mut self, command: &Command, words: &[&[u8]]) -> Outcome {
        if !self.aborted {
            let bytes: usize = words.iter().map(|word| WORD_BYTES + word.len()).sum();
            let reply_bytes = if runs_late(command) { LATE_REPLY_BYTES } else { 0 };
            self.reservation.grow(COMMAND_BYTES + bytes + reply_bytes)?;
            self.commands.push(words.iter().map(|&word| word.into()).collect());
        }
        Ok(Reply::Status("QUEUED".into()))
    }
}

/// Whether `command` runs after those on keys have committed.
fn runs_late(command: &Command) -> bool {
    matches!(command.run, Run::Session(_) | Run::Host(_))
}

pub(super) struct Watched {
    /// One for each key, however often it is named.
    watches: HashMap<(Db, Blob), Watch>,
    reservation: Reservation,
}

impl Watched {
    pub(super) fn new(memory: &Arc<ClientMemory>) -> Self {
        Self { watches: HashMap::new(), reservation: Reservation::new(memory) }
    }

    pub(super) fn len(&self) -> usize {
        self.watches.len()
    }

    /// Ends them all, once the result is dropped.
    fn take(&mut self) -> HashMap<(Db, Blob), Watch> {
        self.reservation.set(0);
        std::mem::take(&mut self.watches)
    }
}

impl Session {
    /// Notes that the command `words` was refused before it could run or be queued.
    #[cold]
    pub(super) fn refuse(&mut self, failure: Failure, words: &[&[u8]]) -> Failure {
        if words.first().is_some_and(|name| name.eq_ignore_ascii_case(b"EXEC")) {
            self.end_transaction();
            return discarded(failure);
        }
        if let Some(queue) = &mut self.queue {
            (queue.commands, queue.aborted) = (Vec::new(), true);
            queue.reservation.set(0);
        }
        failure
    }

    pub(super) fn end_transaction(&mut self) {
        self.queue = None;
        self.watched.take();
    }
}

fn discarded(failure: Failure) -> Failure {
    let Reply::Error(cause) = failure.into() else { unreachable!("a failure is an error") };
    let cause = cause.strip_prefix(b"ERR ").unwrap_or(&cause);
    Failure::quoting("EXECABORT Transaction discarded because of: ", cause, "")
}

fn multi(session: &mut Session, _: Args<'_>) -> Outcome {
    require(session.queue.is_none(), "ERR MULTI calls can not be nested")?;
    let reservation = Reservation::new(&session.service.0.client_memory);
    session.queue = Some(Queue { commands: Vec::new(), reservation, aborted: false });
    Ok(Reply::ok())
}

fn discard(session: &mut Session, _: Args<'_>) -> Outcome {
    require(session.queue.is_some(), "ERR DISCARD without MULTI")?;
    session.end_transaction();
    Ok(Reply::ok())
}

fn watch(session: &mut Session, mut args: Args<'_>) -> Outcome {
    require(session.queue.is_none(), "ERR WATCH inside MULTI is not allowed")?;
    let (Watched { watches, reservation }, mut keys) =
        (&mut session.watched, Words::from(args.rest()));
    let (db, store) = (session.db, session.service.0.databases.get(session.db));
    keys.retain(|key| !watches.contains_key(&(db, Blob::from(*key))));
    keys.sort_unstable();
    keys.dedup();
    // The key is held here, by the watch and by its stripe.
    let bytes = keys.iter().map(|key| WATCH_BYTES + 3 * key.len()).sum();
    reservation.grow(bytes)?;
    let added = keys.iter().map(|&key| Ok(((db, key.into()), store.watch([key])?)));
    watches.extend(added.collect::<Outcome<Vec<_>>>().inspect_err(|_| reservation.shrink(bytes))?);
    Ok(Reply::ok())
}

fn unwatch(session: &mut Session, _: Args<'_>) -> Outcome {
    session.watched.take();
    Ok(Reply::ok())
}

fn borrowed(words: &[Blob]) -> Words<'_> {
    words.iter().map(Blob::as_bytes).collect()
}

fn exec(session: &mut Session, args: Args<'_>) -> Outcome {
    let queue = session.queue.take().ok_or("ERR EXEC without MULTI")?;
    let watches = session.watched.take();
    require(!queue.aborted, "EXECABORT Transaction discarded because of previous errors.")?;

    let (service, first_db) = (session.service.clone().0, session.db);
    let commands = queue.commands.iter().map(|words| service.resolve(&borrowed(words)));
    let commands = commands.collect::<Outcome<Vec<_>>>()?;
    // Each with the database that will be selected when it runs.
    let queued = commands.iter().zip(&queue.commands).scan(first_db, |db, (&command, words)| {
        let (words, own) = (borrowed(words), *db);
        if let Run::Select = command.run {
            *db = Args::new(command, &words, args.protocol, args.budget).database().unwrap_or(own);
        }
        Some((own, command, words))
    });

    let watched_keys = || {
        let mut claim = Claim::new(first_db);
        watches.keys().for_each(|(db, key)| claim.add_keys(*db, [key.as_bytes()]));
        claim
    };
    let is_unchanged = |tx: &Txn<'_>| {
        watches.values().try_fold(true, |all, watch| Outcome::Ok(all && tx.unchanged(watch)?))
    };
    let run_on_keys = |execution: &Execution<'_, '_>| {
        let mut budget = *args.budget;
        let run = |(_, command, words): (Db, &Command, Words<'_>)| {
            if runs_late(command) {
                return Ok(None);
            }
            let number = service.builtin.number_of(command);
            let started = service.counts.start(number);
            let outcome = execution.run(Args::new(command, &words, args.protocol, &budget), &words);
            service.counts.stop(number, started);
            let reply = match outcome {
                Err(exceeded @ Failure::Exceeded(_)) => return Err(exceeded),
                outcome => outcome.unwrap_or_else(Reply::from),
            };
            execution.held.check()?;
            execution.check_writes()?;
            budget.spend_on(reply).map(Some)
        };
        let replies = queued.clone().map(run).collect::<Outcome<Vec<_>>>()?;
        Ok((replies, budget, execution.held.selected.get()))
    };
    let site = if service.forks_all(queued.clone()) { Site::Fork } else { Site::Store };
    let mut claim = if let Site::Fork = site { Claim::new(first_db) } else { watched_keys() };
    queued.clone().for_each(|(db, command, words)| command.claim(&words, db, &mut claim));
    let replies = service.transact(site, claim, |execution| {
        let may_run = match site {
            Site::Store => is_unchanged(execution.held.tx())?,
            // Keys that are unchanged now were so when the fork was made.
            Site::Fork => {
                watches.is_empty()
                    || service
                        .databases
                        .transact(Site::Store, watched_keys(), |held| is_unchanged(held.tx()))?
            }
        };
        may_run.then(|| run_on_keys(execution)).transpose()
    });
    let replies = replies.map_err(|failure| match failure {
        Failure::Exceeded(limit) => {
            format!("EXECABORT Transaction discarded because it would pass {limit}").into()
        }
        Failure::Store(error) if error.kind() == ErrorKind::OutOfMemory => discarded(error.into()),
        other => other,
    });
    let Some((replies, mut budget, db)) = replies? else { return Ok(Reply::NilArray) };
    session.db = db;

    let mut all = Vec::with_capacity(replies.len());
    for (reply, (_, command, words)) in replies.into_iter().zip(queued) {
        let number = service.builtin.number_of(command);
        let reply = reply.unwrap_or_else(|| {
            budget = budget.at_least(LATE_REPLY_BYTES);
            let started = service.counts.start(number);
            let step = session.execute(Args::new(command, &words, args.protocol, &budget), &words);
            service.counts.stop(number, started);
            let reply = step.map_or_else(Reply::from, Step::wait);
            // Only a reply that is never refused can be more than is left.
            _ = budget.spend(reply_bytes(&reply));
            reply
        });
        service.counts.note_failure(number, &reply);
        service.counts.note_error(&reply);
        match reply {
            Reply::Several(replies) => all.extend(replies),
            reply => all.push(reply),
        }
    }
    Ok(Reply::Array(all))
}
