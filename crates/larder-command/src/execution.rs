//! Running commands on keys within the service's limits: alone, or inside a transaction.

use crate::databases::{Claim, Db, Held, Site};
use crate::failure::{Failure, Limit, Outcome, require};
use crate::service::Shared;
use crate::table::{Args, Cost, Keys, Run, Words};
use crate::{Command, Flag, Protocol, Reply, Service, Step};
use larder::{Blob, Scope, Txn};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;

impl Service {
    /// Runs a command in database 0, inside `tx`, which belongs to this service's store.
    ///
    /// One that fails changes nothing and leaves `tx` usable. A blocking command answers at once, as
    /// if it had timed out. Commands on the connection or the server are refused.
    ///
    /// # Examples
    /// ```
    /// use larder_command::{Protocol, Reply, Service};
    ///
    /// let store = larder::Store::new();
    /// let service = Service::new(&store);
    /// let reply = store.transact(|tx| {
    ///     tx.counter("visits").set(41)?;
    ///     Ok(service.run_in(tx, &["INCR", "visits"], Protocol::Resp2))
    /// })?;
    /// assert_eq!(reply, Reply::Integer(42));
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn run_in(&self, tx: &Txn<'_>, words: &[impl AsRef<[u8]>], protocol: Protocol) -> Reply {
        let words: Words<'_> = words.iter().map(AsRef::as_ref).collect();
        let (service, budget) = (&self.0, self.0.reply_budget());
        let outcome = tx.try_transact(|tx| {
            let command = service.permit(service.resolve(&words)?)?;
            let (held, args) =
                (Held::unclaimed(tx, Db::ROOT), Args::new(command, &words, protocol, &budget));
            let reply = Execution::new(service, &held).run(args, &words)?;
            require(held.selected.get() == Db::ROOT, "ERR SELECT needs a session").map(|()| reply)
        });
        outcome.unwrap_or_else(Reply::from)
    }
}

impl Shared {
    /// Runs a command on keys that is in no transaction.
    #[inline]
    pub(crate) fn run_alone(&self, db: Db, args: Args<'_>, words: &[&[u8]]) -> Outcome<Step> {
        let (store, command) = (self.databases.get(db), args.command);
        let run_claimed = |site| {
            let mut claim = Claim::new(db);
            command.claim(words, db, &mut claim);
            self.transact(site, claim, |execution| execution.run(args, words))
        };
        if self.forks(store, command, words) {
            let reply = run_claimed(Site::Fork)?;
            // A fork has nothing to wait for.
            if !(command.has(Flag::Blocking) && reply == Reply::NilArray) {
                return Ok(Step::Done(reply));
            }
        }
        // A lone write gives only what its key held, and cannot be undone once that is measured. So
        // it is answered in any case, until the connections have taken all their memory.
        let is_write = command.has(Flag::Write);
        let is_undoable = is_write && self.client_memory.is_full() && !command.has(Flag::Blocking);
        let may_miss =
            self.notifications.reports_misses() && !is_write && !command.has(Flag::Blocking);
        let reply = match command.run {
            Run::Direct(run, _) if !is_undoable && !may_miss => {
                check_repeated_keys(store, args, words)?;
                match run(store, args)? {
                    Step::Done(reply) if !is_write => args.budget.check(reply),
                    step => return Ok(step),
                }
            }
            Run::Direct(..) | Run::Atomic(_) if !matches!(command.keys, Keys::Keyspace) => store
                .try_transact(|tx| Execution::new(self, &Held::unclaimed(tx, db)).run(args, words)),
            _ => run_claimed(Site::Store),
        };
        reply.map(Step::Done)
    }

    /// Runs `body` as a transaction, perhaps again. On a fork it writes no key, and what it publishes
    /// is sent if it succeeds.
    pub(crate) fn transact<R>(
        &self,
        site: Site,
        claim: Claim<'_>,
        mut body: impl FnMut(&Execution<'_, '_>) -> Outcome<R>,
    ) -> Outcome<R> {
        let outbox = RefCell::<Vec<_>>::default();
        let result = self.databases.transact(site, claim, |held| {
            outbox.borrow_mut().clear();
            let outbox = matches!(site, Site::Fork).then_some(&outbox);
            body(&Execution { outbox, ..Execution::new(self, held) })
        })?;
        for (channel, message) in outbox.into_inner() {
            self.store.channel(channel).publish(message)?;
        }
        Ok(result)
    }
}

/// Runs commands in one transaction, and counts what their writes make it hold.
pub(crate) struct Execution<'a, 's> {
    service: &'a Shared,
    pub(crate) held: &'a Held<'a, 's>,
    written_bytes: Cell<usize>,
    /// The most that one command has written.
    largest_bytes: Cell<usize>,
    /// On a fork, which has no subscribers: the channels and messages to publish afterwards.
    outbox: Option<&'a RefCell<Vec<(Blob, Blob)>>>,
}

impl<'a, 's> Execution<'a, 's> {
    pub(crate) fn new(service: &'a Shared, held: &'a Held<'a, 's>) -> Self {
        Self {
            service,
            held,
            written_bytes: Cell::new(0),
            largest_bytes: Cell::new(0),
            outbox: None,
        }
    }

    /// Runs the command `words`. After [`Failure::Exceeded`] the caller must roll back.
    pub(crate) fn run(&self, args: Args<'_>, words: &[&[u8]]) -> Outcome {
        self.run_counting(args, words, |_| 0)
    }

    /// [`run`](Self::run), which also counts `extra_bytes` of the reply as written.
    fn run_counting(
        &self,
        args: Args<'_>,
        words: &[&[u8]],
        extra_bytes: impl FnOnce(&Reply) -> usize,
    ) -> Outcome {
        self.held.check()?;
        self.held.within(self.held.selected.get(), |tx| self.run_in(tx, args, words, extra_bytes))
    }

    /// `tx` is in the selected database.
    fn run_in(
        &self,
        tx: &Txn<'_>,
        mut args: Args<'_>,
        words: &[&[u8]],
        extra_bytes: impl FnOnce(&Reply) -> usize,
    ) -> Outcome {
        let command = args.command;
        check_repeated_keys(tx, args, words)?;
        if self.service.notifications.reports_misses()
            && command.has(Flag::Read)
            && command.group != "scripting"
        {
            self.report_misses(tx, command, words)?;
        }
        let before = if command.cost == Cost::Pads { target_bytes(tx, command, words) } else { 0 };
        let reply = match (command.run, self.outbox) {
            (_, Some(outbox)) if command.name == "PUBLISH" => self.publish_later(outbox, args),
            (Run::Direct(_, run), _) => run(tx, args),
            (Run::Atomic(run), _) => tx.try_transact(|tx| run(tx, args)),
            (Run::Across(run), _) => tx.try_transact(|_| run(self.held, args)),
            (Run::Select, _) => {
                args.database().map(|db| self.held.selected.set(db)).map(Reply::from)
            }
            #[cfg(feature = "lua")]
            (Run::Script(by), _) => self.run_script(by, args),
            _ => Err("ERR This Redis command is not allowed from script".into()),
        }?;
        let stored = target_bytes(tx, command, words).saturating_sub(before);
        let bytes = stored.saturating_add(extra_bytes(&reply));
        self.written_bytes.set(self.written_bytes.get().saturating_add(bytes));
        self.largest_bytes.set(self.largest_bytes.get().max(bytes));
        self.check_writes()?;
        args.budget.check(reply)
    }

    pub(crate) fn check_writes(&self) -> Outcome<()> {
        let limit = self.service.max_write_bytes;
        let bytes = self.written_bytes.get() - self.largest_bytes.get();
        require(bytes <= limit, Failure::Exceeded(Limit::Writes(limit)))
    }

    #[cold]
    fn report_misses(&self, tx: &Txn<'_>, command: &Command, words: &[&[u8]]) -> Outcome<()> {
        for key in command.keys.named(words) {
            if tx.key(key).memory_bytes()?.is_some() {
                continue;
            }
            for (channel, message) in self.service.notifications.miss(self.held.selected.get(), key)
            {
                match self.outbox {
                    Some(outbox) => outbox.borrow_mut().push((channel, message)),
                    None => _ = tx.channel(channel).publish(message)?,
                }
            }
        }
        Ok(())
    }

    fn publish_later(&self, outbox: &RefCell<Vec<(Blob, Blob)>>, mut args: Args<'_>) -> Outcome {
        let (channel, message) = (args.bytes()?, args.bytes()?);
        // A publication that is rolled back counts its receivers, and reaches none.
        let receivers = self.service.store.transact(|tx| {
            let tried =
                tx.try_transact(|tx| Err::<Infallible, _>(tx.channel(channel).publish(message)));
            let Err(receivers) = tried;
            receivers
        })?;
        outbox.borrow_mut().push((channel.into(), message.into()));
        Ok(receivers.into())
    }
}

#[cfg(feature = "lua")]
const NO_WORDS: &str = "ERR Please specify at least one argument for this redis lib call";

#[cfg(feature = "lua")]
impl Execution<'_, '_> {
    fn run_script(&self, by: crate::table::ScriptBy, args: Args<'_>) -> Outcome {
        /// What a word of a write is taken to add to the data and the undo log, besides its bytes.
        const WORD_BYTES: usize = 64;
        let scripts = &self.service.scripts;
        let budget = self.service.reply_budget().min(scripts.call_budget());
        let run = |command: &Command, words: &[&[u8]], protocol| {
            self.held.require(&[self.held.selected.get()])?;
            self.run_counting(Args::new(command, words, protocol, &budget), words, |reply| {
                if !command.has(Flag::Write) && command.name != "PUBLISH" {
                    return 0;
                }
                // A group records each entry that it hands out.
                let handed_out =
                    if command.group == "stream" { crate::budget::reply_bytes(reply) } else { 0 };
                handed_out + words.iter().map(|word| WORD_BYTES + word.len()).sum::<usize>()
            })
        };
        // An error that the script passes on is counted as its own reply, and so each is held back.
        let (counts, last_error) = (&self.service.counts, RefCell::new(Reply::Nil));
        let call = |words: &[&[u8]], access, protocol| {
            let outcome = self.resolve_for_script(words, access).and_then(|command| {
                let number = self.service.builtin.number_of(command);
                let started = counts.start(number);
                let outcome = run(command, words, protocol);
                counts.stop(number, started);
                self.held.check()?;
                match outcome {
                    Err(exceeded @ Failure::Exceeded(_)) => Err(exceeded),
                    outcome => Ok(outcome.unwrap_or_else(Reply::from)),
                }
                .inspect(|reply| counts.note_failure(number, reply))
            });
            self.held.check()?;
            let reply = match outcome {
                Err(exceeded @ Failure::Exceeded(_)) => return Err(exceeded),
                outcome => outcome.unwrap_or_else(Reply::from),
            };
            if reply.is_error() {
                counts.note_error(&last_error.replace(reply.clone()));
            }
            Ok(reply)
        };
        let (tx, selected) = (self.held.tx(), self.held.selected.get());
        let published = self.outbox.map_or(0, |outbox| outbox.borrow().len());
        let allow_oom = || tx.use_allowance();
        let permits = |words: &[&[u8]]| self.permits(words);
        let now = tx.steady_now();
        let outcome = tx.try_transact(|_| scripts.run(by, args, &allow_oom, &permits, now, &call));
        self.held.selected.set(selected);
        match (&outcome, last_error.into_inner()) {
            (Ok(Reply::Error(own)), Reply::Error(last)) if own.starts_with(&last) => {}
            (_, last) => counts.note_error(&last),
        }
        if let (Err(_), Some(outbox)) = (&outcome, self.outbox) {
            outbox.borrow_mut().truncate(published);
        }
        outcome
    }

    /// There are no users, so only a read-only service forbids anything.
    fn permits(&self, words: &[&[u8]]) -> Outcome<bool> {
        const UNKNOWN: &str = "ERR Invalid command passed to redis.acl_check_cmd()";
        let command = self.service.find(words.first().ok_or(NO_WORDS)?).ok_or(UNKNOWN)?;
        if let (Run::Container(_), [_, word, ..]) = (command.run, words) {
            command.subcommand(word).ok_or(UNKNOWN)?;
        }
        let command = (command.resolve(words))
            .or(Err("ERR Wrong number of args for redis.acl_check_cmd()"))?;
        Ok(self.service.permit(command).is_ok())
    }

    fn resolve_for_script(
        &self,
        words: &[&[u8]],
        access: crate::script::Access,
    ) -> Outcome<&Command> {
        let name = words.first().ok_or(NO_WORDS)?;
        let command =
            self.service.find(name).ok_or("ERR Unknown Redis command called from script")?;
        let reject =
            |command| self.service.counts.note_rejection(self.service.builtin.number_of(command));
        let command = (command.resolve(words))
            .or(Err("ERR Wrong number of args calling Redis command from script"))
            .inspect_err(|_| reject(command))?;
        let permitted = || {
            require(
                matches!(
                    command.run,
                    Run::Direct(..) | Run::Atomic(_) | Run::Across(_) | Run::Select
                ),
                "ERR This Redis command is not allowed from script",
            )?;
            require(
                access == crate::script::Access::Write || !command.has(Flag::Write),
                "ERR Write commands are not allowed from read-only scripts.",
            )?;
            self.service.permit(command)
        };
        permitted().inspect_err(|_| reject(command))
    }
}

/// The size of the key, if any, that `command` can make far larger than its arguments.
fn target_bytes(tx: &Txn<'_>, command: &Command, words: &[&[u8]]) -> usize {
    let keys = || command.keys.named(words);
    let target = match command.cost {
        Cost::StoresFirst | Cost::Pads => keys().first().copied(),
        Cost::StoresLast => keys().into_iter().skip(1).next_back(),
        _ => None,
    };
    target.map_or(0, |key| memory_bytes(tx, key))
}

/// A key that is too long holds nothing, and its command will say so.
fn memory_bytes(db: &impl Scope, key: &[u8]) -> usize {
    db.key(key).stored_size().map_or(0, |size| size.memory_bytes)
}

/// A command that combines whole values may copy one each time that it is named.
#[inline]
fn check_repeated_keys(db: &impl Scope, args: Args<'_>, words: &[&[u8]]) -> Outcome<()> {
    if !matches!(args.command.cost, Cost::Whole | Cost::StoresFirst) || words.len() <= 2 {
        return Ok(());
    }
    let (mut keys, mut budget) = (args.command.keys.named(words), *args.budget);
    keys.sort_unstable();
    // Twice is usual: as a source and as the destination.
    let mut repeated = keys.chunk_by(PartialEq::eq).filter(|same| same.len() > 2);
    repeated
        .try_for_each(|same| budget.spend(memory_bytes(db, same[0]).saturating_mul(same.len() - 2)))
}
