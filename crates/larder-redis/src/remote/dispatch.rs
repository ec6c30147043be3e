//! The way of a request to its node and back.
//!
//! A request is sent again only if it is read-only, or if the server has said that it did not run it.

use super::Request;
use super::cluster::redirection;
use super::coherence::Coherence;
use super::command::{NO_SCRIPT, ScriptForm};
use super::handshake::greet;
use super::link::{Link, loss, within};
use super::network::Network;
use super::node::{BlockingLink, Node};
use super::reply::refusal;
use super::routes::Claim;
use crate::{Command, Error, ErrorKind, Reply, Result};
use redis::{Pipeline, Value};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

/// Redirections beyond these come after a pause, as nodes that disagree need time to agree.
const PROMPT_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(10);
/// How long a call waits for a migration to bring its keys together. Most slots move in less.
const MIGRATION_WAIT: Duration = Duration::from_millis(200);
/// How long a blocked command's reply may come after the end of the shared connection.
const LAST_REPLY_WAIT: Duration = Duration::from_millis(200);

struct Dispatch<'a> {
    network: &'a Arc<Network>,
    request: Request<'a>,
    /// For a pop, which runs on when its caller has gone: whether that has happened.
    is_dropped: Option<&'a watch::Receiver<bool>>,
    script_form: ScriptForm,
    /// Where a redirection has sent the next attempt.
    redirect: Option<Redirect>,
    /// Whether the server may have the request, and has not answered.
    is_in_flight: bool,
    has_met_replica: bool,
    met_migration: Option<Instant>,
}

enum Redirect {
    Asked(Arc<Node>),
    Moved(Arc<Node>),
}

pub(super) async fn send(
    network: &Arc<Network>,
    request: Request<'_>,
    is_dropped: Option<&watch::Receiver<bool>>,
) -> Result<Vec<Reply>> {
    let _eviction = Eviction { coherence: &network.routes.coherence, request };
    let mut dispatch = Dispatch {
        network,
        request,
        is_dropped,
        script_form: request.first_script_form(),
        redirect: None,
        is_in_flight: false,
        has_met_replica: false,
        met_migration: None,
    };
    let patience =
        network.timing.timeout.saturating_add(request.longest_block().unwrap_or_default());
    let outcome = within(patience, dispatch.run()).await.unwrap_or_else(|| {
        Err(Error::unavailable(format!("Redis did not answer within {patience:?}")))
    });
    outcome.map_err(|error| {
        if dispatch.is_in_flight && !request.is_read_only() {
            let cause = format!("the write may or may not have been made: {error}");
            Error::new(ErrorKind::FateUnknown, cause)
        } else {
            error
        }
    })
}

/// The reply to a write can arrive before its invalidation, and a write can be cancelled.
struct Eviction<'a> {
    coherence: &'a Coherence,
    request: Request<'a>,
}

impl Drop for Eviction<'_> {
    fn drop(&mut self) {
        self.request.written_keys().for_each(|key| self.coherence.invalidate(key));
    }
}

impl Dispatch<'_> {
    async fn run(&mut self) -> Result<Vec<Reply>> {
        self.network.started().await?;
        let mut attempts = 0;
        loop {
            let pipeline = self.pipeline();
            let node = match self.redirect.take() {
                Some(Redirect::Asked(node) | Redirect::Moved(node)) => node,
                None => self.owner()?,
            };
            match self.exchange(&node, &pipeline).await {
                Ok((link, Some(values))) => match values.iter().find_map(as_error) {
                    Some(error) => Box::pin(self.prepare_retry(&node, &link, error)).await?,
                    None => return self.replies(&node, values),
                },
                Ok((_, None)) if self.request.is_read_only() => {}
                Ok((_, None)) => return Err(loss(&node.address)),
                // Nothing was sent, and meanwhile a successor has been found.
                Err(_) if self.is_replaced(&node) && attempts < PROMPT_ATTEMPTS => {}
                Err(error) => return Err(error),
            }
            attempts += 1;
            if attempts >= PROMPT_ATTEMPTS {
                sleep(PAUSE).await;
            }
        }
    }

    fn owner(&self) -> Result<Arc<Node>> {
        self.network.owner(self.request.first_key().map(|key| &**key))
    }

    fn is_replaced(&self, node: &Node) -> bool {
        self.owner().is_ok_and(|owner| !std::ptr::eq(&*owner, node))
    }

    fn pipeline(&self) -> Pipeline {
        let mut pipeline = Pipeline::with_capacity(self.request.commands.len() + 3);
        let mut add = |words: &[&[u8]]| {
            let bytes = words.iter().map(|word| word.len()).sum();
            let mut command = redis::Cmd::with_capacity(words.len(), bytes);
            words.iter().for_each(|word| redis::RedisWrite::write_arg(&mut command, word));
            pipeline.add_command(command);
        };
        if matches!(self.redirect, Some(Redirect::Asked(_))) {
            add(&[b"ASKING"]);
        }
        if self.request.is_tracked {
            add(&[b"CLIENT", b"CACHING", b"YES"]);
        }
        if self.request.is_atomic {
            add(&[b"MULTI"]);
        }
        for command in self.request.commands {
            command.with_words(self.script_form, &mut add);
        }
        if self.request.is_atomic {
            add(&[b"EXEC"]);
        }
        pipeline
    }

    /// The node's shared link, and the values unless it was lost after the request may have left.
    async fn exchange(
        &mut self,
        node: &Node,
        pipeline: &Pipeline,
    ) -> Result<(Link, Option<Vec<Value>>)> {
        let shared = node.link().await?;
        // The server would refuse `MULTI`, and then run each command by itself.
        if self.request.is_atomic && shared.capabilities.refuses_multi {
            return Err(Error::new(ErrorKind::Denied, format!("{} refuses MULTI", node.address)));
        }
        let values = if self.request.longest_block().is_some() {
            Box::pin(self.exchange_alone(node, &shared, pipeline)).await?
        } else {
            self.set_out()?;
            shared.exchange(pipeline).await
        };
        self.is_in_flight = values.is_none();
        Ok((shared, values))
    }

    fn set_out(&mut self) -> Result<()> {
        if self.is_dropped.is_some_and(|is_dropped| *is_dropped.borrow()) {
            return Err(Error::new(ErrorKind::Closed, "the call was dropped"));
        }
        self.is_in_flight = true;
        Ok(())
    }

    /// Dropping this closes the connection, which tells Redis to stop waiting.
    async fn exchange_alone(
        &mut self,
        node: &Node,
        shared: &Link,
        pipeline: &Pipeline,
    ) -> Result<Option<Vec<Value>>> {
        let (address, patience) = (&node.address, self.network.timing.timeout);
        let own = match node.take_spare() {
            Some(spare) => spare,
            None => {
                let link = Link::open(self.network.target.server(address), patience, drop).await?;
                BlockingLink { client_id: greet(&link, address, patience).await?.client_id, link }
            }
        };
        if let Err(error) = self.set_out() {
            node.keep_spare(own);
            return Err(error);
        }
        let mut is_unblocking = false;
        let unblock = async {
            if let Some(is_dropped) =
                self.is_dropped.filter(|_| !shared.capabilities.refuses_unblock)
                && is_dropped.clone().wait_for(|&is_dropped| is_dropped).await.is_ok()
            {
                // The first may arrive before the command that it is to end.
                let question = ["CLIENT", "UNBLOCK", &own.client_id];
                for attempt in 0.. {
                    is_unblocking = true;
                    let answer = shared.ask::<bool>(address, patience, &question).await;
                    is_unblocking = false;
                    if !answer.map_or_else(|error| error.is_outage(), |has_ended| !has_ended) {
                        break;
                    }
                    sleep(self.network.timing.backoff(attempt)).await;
                }
            }
            pending().await
        };
        // A blocked connection can carry no heartbeat, so the shared one speaks for it.
        let outage = async {
            shared.ended().await;
            sleep(LAST_REPLY_WAIT).await;
        };
        let values = tokio::select! {
            biased;
            values = own.link.exchange(pipeline) => values,
            () = outage => None,
            never = unblock => never,
        };
        // An `UNBLOCK` that is still on its way must not end the connection's next command.
        let is_clear = !is_unblocking || greet(shared, address, patience).await.is_ok();
        // A primary that is demoted hangs up after it has ended the wait.
        let is_unblocked = |value| as_error(value).is_some_and(|it| it.code() == Some("UNBLOCKED"));
        let is_sound = values.as_ref().is_some_and(|values| !values.iter().any(is_unblocked));
        if is_sound && is_clear && shared.is_open() {
            node.keep_spare(own);
        }
        Ok(values)
    }

    /// Fails with `error`, unless it says that the request did not run and how it might.
    async fn prepare_retry(&mut self, node: &Node, link: &Link, error: Error) -> Result<()> {
        let is_cluster = self.network.routes.coherence.is_cluster();
        let target = redirection(&node.address, error.details());
        // A script can fail with any code after it has written, so the server's wording counts too.
        let says = |start| error.details().starts_with(start);
        let has_script = self.request.commands.iter().any(Command::is_script);
        let is_digest = has_script && self.script_form == ScriptForm::Digest;
        match (error.code().unwrap_or_default(), target.filter(|_| is_cluster)) {
            ("MOVED", Some((slot, owner))) => {
                // A command whose keys were given as plain arguments would go to the same node again.
                if self.request.first_key().is_none() {
                    self.redirect = Some(Redirect::Moved(self.network.node(&owner)));
                }
                let claim = Claim { slots: slot..=slot, owner };
                self.network.assign(&[claim], |owner| std::ptr::eq(owner, node));
            }
            // What is read from a node that does not own the slot yet must not be kept.
            ("ASK", Some((_, importer))) if !self.request.is_tracked => {
                self.redirect = Some(Redirect::Asked(self.network.node(&importer)));
            }
            ("TRYAGAIN", _) if is_cluster && says("Multiple keys") => {
                let longest = MIGRATION_WAIT.min(self.network.timing.timeout / 2);
                if self.met_migration.get_or_insert_with(Instant::now).elapsed() >= longest {
                    let cause = "its slot is migrating, and no node has all the keys of the call";
                    return Err(Error::new(ErrorKind::Migrating, cause).caused_by(error));
                }
            }
            // A primary that is demoted ends its clients' waits.
            ("UNBLOCKED", _) if says("force unblock") && !has_script => {}
            ("READONLY", _) if says("You can't write") && !is_cluster && !self.has_met_replica => {
                // An address that has always led to a replica is tried again only now and then.
                let is_due = link.opened.elapsed() > self.network.timing.max_backoff;
                if !self.network.needs_primary() && !is_due {
                    return Err(error);
                }
                self.has_met_replica = true;
                link.drain();
                self.network.rediscover().await;
            }
            ("NOSCRIPT", _) if is_digest && says(NO_SCRIPT) => {
                self.script_form = ScriptForm::Source;
            }
            _ => return Err(error),
        }
        Ok(())
    }

    fn replies(&self, node: &Node, mut values: Vec<Value>) -> Result<Vec<Reply>> {
        if self.request.is_tracked && self.network.routes.coherence.is_cluster() {
            *node.readable_key.lock() = self.request.first_key().cloned();
        }
        if self.request.is_atomic {
            return Reply::from_wire(values.pop().unwrap_or_default())?.decode();
        }
        let preamble = values.len().saturating_sub(self.request.commands.len());
        values.into_iter().skip(preamble).map(Reply::from_wire).collect()
    }
}

fn as_error(value: &Value) -> Option<Error> {
    if let Value::ServerError(error) = value { Some(refusal(error)) } else { None }
}
