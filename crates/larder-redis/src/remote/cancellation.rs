//! Pops that lose nothing when their future is dropped.
//!
//! A dropped pop goes on as a task. That ends the server's wait, reads the reply, and puts back what
//! was taken. Later calls on the same keys wait for it, so that they find the items in their order.

use super::Request;
use super::dispatch;
use super::lifecycle::Phase;
use super::link::within;
use super::network::{Network, OpenNetwork};
use super::pop::{Pop, Undo};
use crate::{Command, ErrorKind, Reply, Result, Script, report};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use std::slice;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

static WRITE_WHEN_FULL: Script = script!("verbs/write_when_full");

/// Where `CLIENT UNBLOCK` is refused, a pop waits in steps of this length.
const STEP: Duration = Duration::from_millis(250);
/// For how long a return is tried while the server cannot take it. That outlasts an outage, but not
/// a server that is gone for good.
const LONGEST_RETURN: Duration = Duration::from_hours(24);

pub(super) async fn send(network: &OpenNetwork, request: Request<'_>) -> Result<Vec<Reply>> {
    if network.returns.may_be_under_way() {
        let keys = || request.commands.iter().flat_map(Command::named_keys);
        let made = network.returns.made(|returned| keys().any(|key| key == returned));
        within(network.timing.timeout / 2, made).await;
    }
    if let [command] = request.commands
        && !request.is_atomic
        && let Some(pop) = Pop::of(command)
    {
        let (command, is_dropped) = (Arc::new(command.clone()), watch::Sender::new(false));
        let work = take(Arc::clone(network), pop, command.clone(), is_dropped.subscribe()).boxed();
        let mut guard = Guard { network, pop, command, is_dropped, work: Some(work) };
        let reply = guard.work.as_mut().expect("it was just set").await;
        guard.work = None;
        return reply.map(|reply| vec![reply]);
    }
    dispatch::send(network, request, None).await
}

struct Guard<'a> {
    network: &'a OpenNetwork,
    pop: Pop,
    command: Arc<Command>,
    is_dropped: watch::Sender<bool>,
    /// `None` once the caller has the reply.
    work: Option<BoxFuture<'static, Result<Reply>>>,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        let (network, pop, command) = (self.network.clone(), self.pop, self.command.clone());
        let under_way = network.returns.begin(command.named_keys().cloned().collect());
        command.named_keys().for_each(|key| network.routes.coherence.invalidate(key));
        self.is_dropped.send_replace(true);
        self.network.runtime.spawn(self.network.lifecycle.as_duty(async move {
            let _under_way = under_way;
            match work.await.and_then(|reply| pop.undo(&command, reply)) {
                Ok(steps) => {
                    for step in steps {
                        give_back(&network, step).await;
                    }
                }
                Err(error) if error.kind() == ErrorKind::FateUnknown => {
                    report::return_failed(&error)
                }
                Err(_) => {}
            }
        }));
    }
}

async fn take(
    network: Arc<Network>,
    pop: Pop,
    command: Arc<Command>,
    is_dropped: watch::Receiver<bool>,
) -> Result<Reply> {
    if let Some((consumer, call)) = pop.redelivery(&command)
        && network.returns.settle(&consumer)
    {
        let entries = run(&network, &call(), None).await;
        // A user who may run no scripts must still be able to read on.
        let is_over = match &entries {
            Ok(entries) => *entries == Reply::Array(Vec::new()),
            Err(error) => !error.is_outage(),
        };
        if !is_over {
            let key = Reply::Bytes(consumer[0].clone());
            // It may be owed more than it has asked for.
            network.returns.owe(consumer);
            return Ok(Reply::Map(vec![(key, entries?)]));
        }
    }
    network.started().await?;
    let key = command.named_keys().next().map_or(&[][..], |key| key);
    let longest_step = || {
        let without_unblock = network.routes.capabilities(key).refuses_unblock.then_some(STEP);
        without_unblock.into_iter().chain(network.target.longest_block()).min()
    };
    let timeout = pop.timeout(&command).filter(|_| longest_step().is_some());
    let Some(timeout) = timeout else { return run(&network, &command, Some(&is_dropped)).await };
    let start = Instant::now();
    loop {
        let left = timeout.saturating_sub(start.elapsed());
        let step = pop.shortened(&command, left.min(longest_step().unwrap_or(STEP)));
        let reply = run(&network, &step, Some(&is_dropped)).await?;
        if reply != Reply::Nil || *is_dropped.borrow() || start.elapsed() >= timeout {
            return Ok(reply);
        }
    }
}

async fn run(
    network: &Arc<Network>,
    command: &Command,
    is_dropped: Option<&watch::Receiver<bool>>,
) -> Result<Reply> {
    let replies = dispatch::send(network, Request::plain(slice::from_ref(command)), is_dropped);
    Ok(replies.boxed().await?.pop().unwrap_or(Reply::Nil))
}

async fn give_back(network: &Arc<Network>, step: Undo) {
    let returned = match step {
        Undo::Add(name, key, words) => {
            match insist(network, Command::new(name).key(&key).args(&words)).await {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    insist(network, WRITE_WHEN_FULL.call().key(key).arg(name).args(words)).await
                }
                added => added,
            }
        }
        Undo::Script(call) => insist(network, call).await,
        Undo::Delivery(call, consumer) => {
            if !matches!(insist(network, call).await, Ok(Reply::Integer(1))) {
                network.returns.owe(consumer);
            }
            return;
        }
    };
    returned.err().inspect(report::return_failed);
}

/// Sends `command` again for as long as it has surely not run, and later might.
async fn insist(network: &Arc<Network>, command: Command) -> Result<Reply> {
    use ErrorKind::{Migrating, ReadOnly, Unavailable};
    let (start, mut failures) = (Instant::now(), 0);
    loop {
        match run(network, &command, None).await {
            Err(error)
                if matches!(error.kind(), Migrating | ReadOnly | Unavailable)
                    && start.elapsed() < LONGEST_RETURN
                    && !network.lifecycle.has_reached(Phase::Closed) => {}
            outcome => return outcome,
        }
        failures += 1;
        sleep(network.timing.backoff(failures)).await;
    }
}
