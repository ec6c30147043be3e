//! Publishing and subscribing.

use crate::client_memory::Reservation;
use crate::commands::{COMPILED_PATTERN_BYTES, checked_pattern, help};
use crate::failure::{Outcome, require};
use crate::table::Args;
use crate::{Command, Flag, Protocol, Reply, Session};
use larder::{Blob, Message, Scope, Store, Subscription, Wait};
use std::collections::BTreeSet;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

pub(super) const ROWS: &[Command] = commands! { "pubsub":
    "PUBLISH" 3 [] None, direct(publish) "channel message" "Sends a message, and counts who receives it." "Channel::publish";
    "SUBSCRIBE" -2 [WhileSubscribed] None, session(subscribe, Topic::Channel) "channel [channel ...]" "Listens to channels." "Store::subscribe";
    "UNSUBSCRIBE" -1 [WhileSubscribed] None, session(unsubscribe, Topic::Channel) "[channel ...]" "Stops listening to channels." "Subscription::remove";
    "PSUBSCRIBE" -2 [WhileSubscribed] None, session(subscribe, Topic::Pattern) "pattern [pattern ...]" "Listens to the channels that match." "Store::subscribe_matching";
    "PUNSUBSCRIBE" -1 [WhileSubscribed] None, session(unsubscribe, Topic::Pattern) "[pattern ...]" "Stops listening to patterns." "Subscription::remove_matching";
    "SPUBLISH" 3 [] None, session(publish_to_shard) "channel message" "Sends a message to a shard channel." "" "Only sessions of the same service receive it, and a script cannot call it.";
    "SSUBSCRIBE" -2 [WhileSubscribed] None, session(subscribe, Topic::Shard) "channel [channel ...]" "Listens to shard channels." "";
    "SUNSUBSCRIBE" -1 [WhileSubscribed] None, session(unsubscribe, Topic::Shard) "[channel ...]" "Stops listening to shard channels." "";
    "PUBSUB" -2 [] None, container(PUBSUB) "subcommand" "Says who is listening." "";
};

const PUBSUB: &[Command] = commands! { sub "pubsub":
    "PUBSUB CHANNELS" -2 [] None, session(channels, Topic::Channel) "[pattern]" "Lists the channels with subscribers." "Store::subscribed_channels";
    "PUBSUB NUMSUB" -2 [] None, session(subscribers, Topic::Channel) "[channel ...]" "Counts the subscribers of channels." "Channel::subscribers";
    "PUBSUB NUMPAT" 2 [] None, session(patterns) "" "Counts the patterns with subscribers." "Store::subscribed_patterns";
    "PUBSUB SHARDCHANNELS" -2 [] None, session(channels, Topic::Shard) "[pattern]" "Lists the shard channels with subscribers." "";
    "PUBSUB SHARDNUMSUB" -2 [] None, session(subscribers, Topic::Shard) "[channel ...]" "Counts the subscribers of shard channels." "";
    "PUBSUB HELP" 2 [] None, direct(help, PUBSUB) "" "Lists the subcommands." "";
};

/// More messages than a subscription holds. Its other channels may be refilling it meanwhile.
const MOST_FLUSHED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Channel,
    Pattern,
    Shard,
}

impl Topic {
    /// What a subscription to `name` takes, here and in the store's routes.
    fn bytes(self, name: &[u8]) -> usize {
        const ROUTE_BYTES: usize = 384;
        ROUTE_BYTES + name.len() * if self == Self::Pattern { COMPILED_PATTERN_BYTES } else { 2 }
    }
}

/// A session's subscriptions: on the store, and on the service's shard channels.
#[derive(Default)]
pub(super) struct Subscribers {
    plain: Option<Box<Subscriber>>,
    shard: Option<Box<Subscriber>>,
}

/// It exists only while it has a channel or a pattern.
struct Subscriber {
    subscription: Subscription,
    next: Wait<Message>,
    /// The first word of a message that came by name.
    label: &'static str,
    channels: BTreeSet<Blob>,
    patterns: BTreeSet<Blob>,
    reservation: Reservation,
}

impl Subscriber {
    fn new(session: &Session, topic: Topic) -> Box<Self> {
        let (subscription, label) = (
            session.channel_store(topic).subscription(),
            if topic == Topic::Shard { "smessage" } else { "message" },
        );
        Box::new(Self {
            next: subscription.recv(),
            subscription,
            label,
            channels: BTreeSet::new(),
            patterns: BTreeSet::new(),
            reservation: Reservation::new(&session.service.0.client_memory),
        })
    }

    fn len(&self) -> usize {
        self.channels.len() + self.patterns.len()
    }

    fn names(&mut self, topic: Topic) -> &mut BTreeSet<Blob> {
        if topic == Topic::Pattern { &mut self.patterns } else { &mut self.channels }
    }

    /// `None` for a message that was on its way when its subscription ended.
    fn push(&self, Message { channel, payload, pattern, .. }: Message) -> Option<Reply> {
        let lead = match pattern {
            Some(pattern) => {
                self.patterns.contains(&pattern).then(|| vec!["pmessage".into(), pattern.into()])
            }
            None => self.channels.contains(&channel).then(|| vec![self.label.into()]),
        };
        Some(Reply::Push(lead?.into_iter().chain([channel.into(), payload.into()]).collect()))
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<larder::Result<Reply>> {
        loop {
            let message = ready!(Pin::new(&mut self.next).poll(context));
            self.next = self.subscription.recv();
            if let Some(push) = self.push(message?) {
                return Poll::Ready(Ok(push));
            }
        }
    }
}

impl Subscribers {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.plain.is_none() && self.shard.is_none()
    }

    /// Its channels, patterns and shard channels.
    pub(super) fn counts(&self) -> [usize; 3] {
        let plain = self.plain.as_ref().map(|plain| (plain.channels.len(), plain.patterns.len()));
        let (channels, patterns) = plain.unwrap_or_default();
        [channels, patterns, self.shard.as_ref().map_or(0, |shard| shard.len())]
    }

    fn of(&mut self, topic: Topic) -> &mut Option<Box<Subscriber>> {
        if topic == Topic::Shard { &mut self.shard } else { &mut self.plain }
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<larder::Result<Reply>> {
        let subscribers = self.plain.iter_mut().chain(&mut self.shard);
        subscribers
            .map(|subscriber| subscriber.poll(context))
            .find(Poll::is_ready)
            .unwrap_or(Poll::Pending)
    }
}

impl Session {
    fn channel_store(&self, topic: Topic) -> &Store {
        if topic == Topic::Shard { &self.service.0.shard_channels } else { self.service.store() }
    }

    fn take_subscriber(&mut self, topic: Topic) -> Box<Subscriber> {
        self.subscribers.of(topic).take().unwrap_or_else(|| Subscriber::new(self, topic))
    }

    /// Whether replies and messages look alike, so that few commands are allowed.
    #[inline]
    pub(super) fn is_in_subscriber_mode(&self) -> bool {
        self.is_subscribed() && self.protocol == Protocol::Resp2
    }

    /// Ends the session of a subscriber that has missed messages.
    pub(super) fn disconnect(&mut self, error: larder::Error) -> Reply {
        (self.has_quit, self.subscribers) = (true, Subscribers::default());
        error.into()
    }
}

#[cold]
pub(super) fn admit_in_subscriber_mode(command: &Command) -> Outcome<()> {
    require(
        command.has(Flag::WhileSubscribed),
        format!(
            "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
            command.lower_name()
        ),
    )
}

fn confirmation(args: &Args<'_>, name: Option<Blob>, count: usize) -> Reply {
    Reply::Push(vec![args.command.lower_name().into(), name.into(), count.into()])
}

fn several(replies: Vec<Reply>) -> Reply {
    <[Reply; 1]>::try_from(replies).map_or_else(Reply::Several, |[only]| only)
}

fn subscribe(session: &mut Session, mut args: Args<'_>, topic: Topic) -> Outcome {
    let names = args.rest();
    check_patterns(names, topic)?;
    let mut subscriber = session.take_subscriber(topic);
    let replies =
        subscriber.reservation.grow(names.iter().map(|name| topic.bytes(name)).sum()).map(|()| {
            let confirmations = names.iter().map(|&name| {
                match topic {
                    Topic::Pattern => subscriber.subscription.add_matching(name),
                    _ => subscriber.subscription.add(name),
                };
                if !subscriber.names(topic).insert(name.into()) {
                    subscriber.reservation.shrink(topic.bytes(name));
                }
                confirmation(&args, Some(name.into()), subscriber.len())
            });
            several(confirmations.collect())
        });
    *session.subscribers.of(topic) = Some(subscriber).filter(|subscriber| subscriber.len() > 0);
    replies
}

fn check_patterns(names: &[&[u8]], topic: Topic) -> Outcome<()> {
    names
        .iter()
        .filter(|_| topic == Topic::Pattern)
        .try_for_each(|name| checked_pattern(name).map(drop))
}

fn unsubscribe(session: &mut Session, mut args: Args<'_>, topic: Topic) -> Outcome {
    check_patterns({ args }.rest(), topic)?;
    let mut subscriber = session.take_subscriber(topic);
    let names: Vec<Blob> = match args.rest() {
        [] => subscriber.names(topic).iter().cloned().collect(),
        names => names.iter().map(|&name| name.into()).collect(),
    };
    for name in &names {
        match topic {
            Topic::Pattern => subscriber.subscription.remove_matching(name),
            _ => subscriber.subscription.remove(name),
        };
    }
    // What has arrived goes first: after the last confirmation a client would take it for a reply.
    let mut replies = Vec::new();
    while replies.len() < MOST_FLUSHED
        && let Some(message) = subscriber.subscription.try_recv().transpose()
    {
        match message {
            Ok(message) => replies.extend(subscriber.push(message)),
            Err(error) => return Ok(session.disconnect(error)),
        }
    }
    if names.is_empty() {
        replies.push(confirmation(&args, None, subscriber.len()));
    }
    for name in names {
        if subscriber.names(topic).remove(&name) {
            subscriber.reservation.shrink(topic.bytes(&name));
        }
        replies.push(confirmation(&args, Some(name), subscriber.len()));
    }
    *session.subscribers.of(topic) = Some(subscriber).filter(|subscriber| subscriber.len() > 0);
    Ok(several(replies))
}

fn publish(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.channel(args.bytes()?).publish(args.bytes()?)?.into())
}

fn publish_to_shard(session: &mut Session, args: Args<'_>) -> Outcome {
    publish(session.channel_store(Topic::Shard), args)
}

fn channels(session: &mut Session, mut args: Args<'_>, topic: Topic) -> Outcome {
    let pattern = args.last(Args::bytes).map_err(|_| args.unknown_options())?;
    Ok(session
        .channel_store(topic)
        .subscribed_channels(checked_pattern(pattern.unwrap_or(b"*"))?)
        .into())
}

fn subscribers(session: &mut Session, mut args: Args<'_>, topic: Topic) -> Outcome {
    let count =
        |&name: &&[u8]| (name.into(), session.channel_store(topic).channel(name).subscribers());
    Ok(Reply::flat(args.rest().iter().map(count).collect()))
}

fn patterns(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(session.service.store().subscribed_patterns().len().into())
}
