//! Running commands on keys within the service's limits: alone, or inside a transaction.

use crate::failure::{Failure, Limit, Outcome, require};
use crate::service::Shared;
use crate::table::{Args, Cost, Keys, Run, Words};
use crate::{Command, Flag, Protocol, Reply, Service, Step};
use larder::{AllKeys, Blob, Scope, Txn};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;

impl Service {
    /// Runs a command inside `tx`, which belongs to this service's store.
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
            Execution::new(service, tx).run(Args::new(command, &words, protocol, &budget), &words)
        });
        outcome.unwrap_or_else(Reply::from)
    }
}

impl Shared {
    /// Runs a command on keys that is in no transaction.
    #[inline]
    pub(crate) fn run_alone(&self, args: Args<'_>, words: &[&[u8]]) -> Outcome<Step> {
        let (store, command) = (&self.store, args.command);
        if self.forks(command, words) {
            let reply = self.on_fork(|execution| execution.run(args, words))?;
            // A fork has nothing to wait for.
            if !(command.has(Flag::Blocking) && reply == Reply::NilArray) {
                return Ok(Step::Done(reply));
            }
        }
        // A lone write gives only what its key held, and cannot be undone once that is measured. So
        // it is answered in any case, until the connections have taken all their memory.
        let is_write = command.has(Flag::Write);
        let is_undoable = is_write && self.client_memory.is_full() && !command.has(Flag::Blocking);
        let in_transaction = |tx: &Txn<'_>| Execution::new(self, tx).run(args, words);
        let reply = match command.run {
            Run::Direct(run, _) if !is_undoable => {
                check_repeated_keys(store, args, words)?;
                match run(store, args)? {
                    Step::Done(reply) if !is_write => args.budget.check(reply),
                    step => return Ok(step),
                }
            }
            _ if matches!(command.keys, Keys::Keyspace) || command.group == "scripting" => {
                store.try_transact_on(AllKeys, in_transaction)
            }
            _ => store.try_transact(in_transaction),
        };
        reply.map(Step::Done)
    }

    /// Runs `body`, which writes no key, on a fork. What it publishes is sent if it succeeds.
    pub(crate) fn on_fork<R>(
        &self,
        body: impl FnOnce(&Execution<'_, '_>) -> Outcome<R>,
    ) -> Outcome<R> {
        let outbox = RefCell::default();
        let result = self.store.transact_on_fork(|tx| {
            body(&Execution { outbox: Some(&outbox), ..Execution::new(self, tx) })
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
    tx: &'a Txn<'s>,
    written_bytes: Cell<usize>,
    /// The most that one command has written.
    largest_bytes: Cell<usize>,
    /// On a fork, which has no subscribers: the channels and messages to publish afterwards.
    outbox: Option<&'a RefCell<Vec<(Blob, Blob)>>>,
}

impl<'a, 's> Execution<'a, 's> {
    pub(crate) fn new(service: &'a Shared, tx: &'a Txn<'s>) -> Self {
        Self { service, tx, written_bytes: Cell::new(0), largest_bytes: Cell::new(0), outbox: None }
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
        let (tx, command) = (self.tx, args.command);
        check_repeated_keys(tx, args, words)?;
        let before = if command.cost == Cost::Pads { self.target_bytes(command, words) } else { 0 };
        let reply = match (command.run, self.outbox) {
            (_, Some(outbox)) if command.name == "PUBLISH" => self.publish_later(outbox, args),
            (Run::Direct(_, run), _) => run(tx, args),
            (Run::Atomic(run), _) => tx.try_transact(|tx| run(tx, args)),
            #[cfg(feature = "lua")]
            (Run::Script(by), _) => self.run_script(by, args),
            _ => Err("ERR This Redis command is not allowed from script".into()),
        }?;
        let stored = self.target_bytes(command, words).saturating_sub(before);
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

    /// The size of the key, if any, that `command` can make far larger than its arguments.
    fn target_bytes(&self, command: &Command, words: &[&[u8]]) -> usize {
        let keys = || command.keys.named(words);
        let target = match command.cost {
            Cost::StoresFirst | Cost::Pads => keys().first().copied(),
            Cost::StoresLast => keys().into_iter().skip(1).next_back(),
            _ => None,
        };
        target.map_or(0, |key| memory_bytes(self.tx, key))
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
impl Execution<'_, '_> {
    fn run_script(&self, by: crate::table::ScriptBy, args: Args<'_>) -> Outcome {
        /// What a word of a write is taken to add to the data and the undo log, besides its bytes.
        const WORD_BYTES: usize = 64;
        let scripts = &self.service.scripts;
        let budget = self.service.reply_budget().min(scripts.call_budget());
        let call = |words: &[&[u8]], access, protocol| {
            let command = self.resolve_for_script(words, access)?;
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
        let published = self.outbox.map_or(0, |outbox| outbox.borrow().len());
        let allow_oom = || self.tx.use_allowance();
        let now = self.tx.steady_now();
        let outcome = self.tx.try_transact(|_| scripts.run(by, args, &allow_oom, now, &call));
        if let (Err(_), Some(outbox)) = (&outcome, self.outbox) {
            outbox.borrow_mut().truncate(published);
        }
        outcome
    }

    fn resolve_for_script(
        &self,
        words: &[&[u8]],
        access: crate::script::Access,
    ) -> Outcome<&Command> {
        let name = words
            .first()
            .ok_or("ERR Please specify at least one argument for this redis lib call")?;
        let command =
            self.service.find(name).ok_or("ERR Unknown Redis command called from script")?;
        let command = (command.resolve(words))
            .or(Err("ERR Wrong number of args calling Redis command from script"))?;
        require(
            matches!(command.run, Run::Direct(..) | Run::Atomic(_)),
            "ERR This Redis command is not allowed from script",
        )?;
        require(
            access == crate::script::Access::Write || !command.has(Flag::Write),
            "ERR Write commands are not allowed from read-only scripts.",
        )?;
        self.service.permit(command)
    }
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
