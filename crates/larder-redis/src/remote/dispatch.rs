//! The way of a request to its node and back.
//!
//! A request is sent again only if it is read-only, or if the server has said that it did not run it.

use super::Request;
use super::cluster::redirection;
use super::command::{NO_SCRIPT, ScriptForm};
use super::link::{Link, loss, within};
use super::network::Network;
use super::node::Node;
use super::reply::refusal;
use super::routes::Claim;
use crate::{Command, Error, ErrorKind, Reply, Result};
use redis::{Pipeline, ServerError, Value};
use std::sync::Arc;
use std::time::Duration;

/// Redirections beyond these come after a pause, as nodes that disagree need time to agree.
const PROMPT_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(10);

struct Dispatch<'a> {
    network: &'a Arc<Network>,
    request: Request<'a>,
    script_form: ScriptForm,
    /// Where a redirection has sent the next attempt.
    detour: Option<Detour>,
    /// Whether the server may have the request, and has not answered.
    is_in_flight: bool,
}

enum Detour {
    Asked(Arc<Node>),
    Moved(Arc<Node>),
}

pub(super) async fn send(network: &Arc<Network>, request: Request<'_>) -> Result<Vec<Reply>> {
    let script_form = request.first_script_form();
    let mut dispatch =
        Dispatch { network, request, script_form, detour: None, is_in_flight: false };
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

impl Dispatch<'_> {
    async fn run(&mut self) -> Result<Vec<Reply>> {
        let mut attempts = 0;
        loop {
            let pipeline = self.pipeline();
            let node = match self.detour.take() {
                Some(Detour::Asked(node) | Detour::Moved(node)) => node,
                None => self.owner()?,
            };
            match self.exchange(&node, &pipeline).await {
                Ok(Some(values)) => match values.iter().find_map(as_error) {
                    Some(error) => self.prepare_retry(&node, error).await?,
                    None => return self.replies(values),
                },
                Ok(None) if self.request.is_read_only() => {}
                Ok(None) => return Err(loss(&node.address)),
                // Nothing was sent, and meanwhile a successor has been found.
                Err(_) if self.is_replaced(&node) && attempts < PROMPT_ATTEMPTS => {}
                Err(error) => return Err(error),
            }
            attempts += 1;
            if attempts >= PROMPT_ATTEMPTS {
                tokio::time::sleep(PAUSE).await;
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
        if matches!(self.detour, Some(Detour::Asked(_))) {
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

    /// `None` if the connection was lost after the request may have left.
    async fn exchange(&mut self, node: &Node, pipeline: &Pipeline) -> Result<Option<Vec<Value>>> {
        let shared = node.link().await?;
        let values = if self.request.longest_block().is_some() {
            Box::pin(self.exchange_alone(node, &shared, pipeline)).await?
        } else {
            self.is_in_flight = true;
            shared.exchange(pipeline).await
        };
        self.is_in_flight = values.is_none();
        Ok(values)
    }

    /// Dropping this closes the connection, which is how Redis is told to stop waiting.
    async fn exchange_alone(
        &mut self,
        node: &Node,
        shared: &Link,
        pipeline: &Pipeline,
    ) -> Result<Option<Vec<Value>>> {
        let Network { target, timing, .. } = &**self.network;
        let own = match node.take_spare() {
            Some(link) => link,
            None => Link::open(target.server(&node.address), timing.timeout, drop).await?,
        };
        self.is_in_flight = true;
        // A blocked connection can carry no heartbeat, so the shared one speaks for it.
        let values = tokio::select! {
            biased;
            values = own.exchange(pipeline) => values,
            () = shared.lost() => None,
        };
        Ok(values.inspect(|_| node.keep_spare(own)))
    }

    /// Fails with `error`, unless it says that the request did not run and how it might.
    async fn prepare_retry(&mut self, node: &Node, error: &ServerError) -> Result<()> {
        let is_cluster = self.network.routes.coherence.is_cluster();
        let target = error.details().and_then(|details| redirection(&node.address, details));
        // A script can fail with any code after it has written, so the server's wording counts too.
        let says = |start| error.details().is_some_and(|details| details.starts_with(start));
        let has_script = self.request.commands.iter().any(Command::is_script);
        let is_digest = has_script && self.script_form == ScriptForm::Digest;
        match (error.code(), target.filter(|_| is_cluster)) {
            ("MOVED", Some((slot, owner))) => {
                // A command whose keys were given as plain arguments would go to the same node again.
                if self.request.first_key().is_none() {
                    self.detour = Some(Detour::Moved(self.network.node(&owner)));
                }
                let claim = Claim { slots: slot..=slot, owner };
                self.network.assign(&[claim], |owner| std::ptr::eq(owner, node));
            }
            // What is read from a node that does not own the slot yet must not be kept.
            ("ASK", Some((_, importer))) if !self.request.is_tracked => {
                self.detour = Some(Detour::Asked(self.network.node(&importer)));
            }
            ("TRYAGAIN", _) if is_cluster && says("Multiple keys") => {}
            ("READONLY", _) if says("You can't write") => {
                Box::pin(self.network.rediscover()).await;
                if !self.is_replaced(node) {
                    return Err(refusal(error));
                }
            }
            ("NOSCRIPT", _) if is_digest && says(NO_SCRIPT) => {
                self.script_form = ScriptForm::Source;
            }
            _ => return Err(refusal(error)),
        }
        Ok(())
    }

    fn replies(&self, mut values: Vec<Value>) -> Result<Vec<Reply>> {
        if self.request.is_atomic {
            return Reply::from_wire(values.pop().unwrap_or_default())?.decode();
        }
        let preamble = values.len().saturating_sub(self.request.commands.len());
        values.into_iter().skip(preamble).map(Reply::from_wire).collect()
    }
}

fn as_error(value: &Value) -> Option<&ServerError> {
    if let Value::ServerError(error) = value { Some(error) } else { None }
}
