//! A store in this process, in place of a server.

use super::command::{NO_SCRIPT, ScriptForm};
use super::{Notice, Request, Topic};
use crate::{Command, Error, ErrorKind, Reply, Result};
use larder::{Store, Subscription};
use larder_command::{Reply as Answer, Service, Session, Step};
use parking_lot::Mutex;

const MOST_IDLE_SESSIONS: usize = 64;

pub(super) struct InProcess {
    service: Service,
    idle: Mutex<Vec<Session>>,
}

impl InProcess {
    pub(super) fn new(store: &Store) -> Self {
        Self { service: Service::new(store), idle: Mutex::default() }
    }

    pub(super) fn store(&self) -> &Store {
        self.service.store()
    }

    pub(super) async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>> {
        // Nothing below need ever pause, and a loop of calls must not starve the other tasks.
        tokio::task::consume_budget().await;
        let idle = self.idle.lock().pop();
        let mut session = idle.unwrap_or_else(|| {
            let mut session = self.service.session();
            session.run(&["HELLO", "3"]);
            session
        });
        let replies = exchange(&mut session, request).await;
        let mut idle = self.idle.lock();
        if idle.len() < MOST_IDLE_SESSIONS && !session.is_queuing() {
            idle.push(session);
        }
        replies
    }

    pub(super) fn listen(&self, topics: &[Topic]) -> Result<Subscription> {
        let subscription = self.store().subscription();
        for topic in topics {
            match topic {
                Topic::Channel(name) => _ = subscription.add(name),
                Topic::Pattern(pattern) => _ = subscription.add_matching(pattern),
            }
        }
        Ok(subscription)
    }
}

pub(super) async fn next_notice(subscription: &Subscription) -> Result<Notice> {
    match subscription.recv().await {
        Ok(larder::Message { channel, payload, pattern, .. }) => {
            Ok(Notice::Message { channel, payload, pattern })
        }
        Err(error) if error.kind() == larder::ErrorKind::Lagged => Ok(Notice::Gap),
        Err(error) => Err(error.into()),
    }
}

async fn exchange(session: &mut Session, request: Request<'_>) -> Result<Vec<Reply>> {
    if request.is_atomic {
        session.run(&["MULTI"]);
    }
    let mut replies = Vec::with_capacity(request.commands.len());
    for command in request.commands {
        replies.push(match run(session, command, request.first_script_form()).await {
            Err(error) if command.is_script() && error.to_string().contains(NO_SCRIPT) => {
                run(session, command, ScriptForm::Source).await
            }
            reply => reply,
        }?);
    }
    if request.is_atomic { convert(session.run(&["EXEC"]))?.decode() } else { Ok(replies) }
}

async fn run(session: &mut Session, command: &Command, form: ScriptForm) -> Result<Reply> {
    convert(match command.with_words(form, |words| session.start(words)) {
        Step::Done(answer) => answer,
        Step::Blocked(blocked) => blocked.await,
    })
}

fn convert(answer: Answer) -> Result<Reply> {
    Ok(match answer {
        Answer::Nil | Answer::NilArray => Reply::Nil,
        Answer::Status(bytes) | Answer::Bulk(bytes) | Answer::Text(bytes) => Reply::Bytes(bytes),
        Answer::Integer(number) => Reply::Integer(number),
        Answer::Bool(truth) => Reply::Integer(truth.into()),
        Answer::Double(number) => Reply::Double(number),
        Answer::Array(items) | Answer::Set(items) => {
            Reply::Array(items.into_iter().map(convert).collect::<Result<_>>()?)
        }
        Answer::Map(pairs) => {
            let pair = |(name, value)| Ok((convert(name)?, convert(value)?));
            Reply::Map(pairs.into_iter().map(pair).collect::<Result<_>>()?)
        }
        Answer::Error(text) => return Err(Error::refusal(text.to_string())),
        Answer::Push(_) | Answer::Several(_) => {
            return Err(Error::new(ErrorKind::Decode, "the reply is a pushed message"));
        }
    })
}
