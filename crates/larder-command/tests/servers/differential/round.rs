//! Plays commands on an empty store and an empty Redis, and then compares all their data.

use super::call::Call;
use super::judge::{Played, agree, questions};
use super::tame;
use super::wire::{Connection, Value};
use larder::{ManualClock, Store};
use larder_command::{Protocol, Service, Session, Step};
use std::time::{Duration, Instant, SystemTime};

pub(super) struct Difference {
    pub(super) call: Call,
    pub(super) ours: String,
    pub(super) theirs: String,
}

pub(super) struct Outcome {
    /// The given commands that were sent, which leaves out those whose result is not defined.
    pub(super) sent: Vec<Call>,
    /// How many of them failed, or were queued and never ran.
    pub(super) refused: usize,
    /// The first, since those after it may only follow from it.
    pub(super) difference: Option<Difference>,
}

struct Larder {
    store: Store,
    clock: ManualClock,
    session: Session,
    played: Vec<Played>,
}

impl Larder {
    fn new(protocol: Protocol, seed: u64) -> Self {
        let clock = ManualClock::starting_at(SystemTime::now());
        let store = Store::builder().clock(clock.clone()).seed(seed).stripes(4).build();
        let mut session = Service::new(&store).session();
        session.run(&hello(protocol).words);
        Self { store, clock, session, played: Vec::new() }
    }

    fn run(&mut self, call: Call) -> Value {
        let has_ties = call.name.starts_with("SORT") && tame::has_ties(&call, &self.store);
        let reply = if call.name == "DEBUG" {
            self.clock.advance(Duration::from_millis(1));
            Some(Value::status("OK"))
        } else if let Step::Done(reply) = self.session.start(&call.words) {
            Some(Value::of(reply, self.session.protocol()))
        } else {
            // Redis gets the command inside a transaction, which no watch may stop.
            self.run(Call::plain("UNWATCH"));
            None
        };
        self.played.push(Played { call, reply: reply.clone(), has_ties });
        reply.unwrap_or(Value::Nil(b'_'))
    }

    fn read_everything(&mut self) {
        self.run(Call::plain("DISCARD"));
        for key in self.run(Call::plain("KEYS *")).leaves() {
            self.run(Call::on(key, "PEXPIRETIME _"));
            let is_sketch = self.store.hll(key).count().is_ok();
            let line = match self.run(Call::on(key, "TYPE _")).text() {
                b"string" if is_sketch => "PFCOUNT _",
                b"string" => "GET _",
                b"list" => "LRANGE _ 0 -1",
                b"set" => "SMEMBERS _",
                b"zset" => "ZRANGE _ 0 -1 WITHSCORES",
                b"stream" => "XINFO STREAM _ FULL COUNT 0",
                _ => "HGETALL _",
            };
            let contents = self.run(Call::on(key, line));
            if line == "HGETALL _" {
                let fields = contents.leaves().into_iter().step_by(2);
                let mut call = Call::on(key, &format!("HPEXPIRETIME _ FIELDS {}", fields.len()));
                call.words.extend(fields.map(Vec::from));
                self.run(call);
            }
        }
    }
}

fn hello(protocol: Protocol) -> Call {
    Call::plain(if protocol == Protocol::Resp2 { "HELLO 2" } else { "HELLO 3" })
}

/// Moves the replies inside each `EXEC` to the commands that were queued.
fn unqueue<'a>(replies: impl Iterator<Item = (&'a Call, &'a mut Value)>) {
    let mut queued: Vec<&mut Value> = Vec::new();
    for (call, reply) in replies {
        match (call.name.as_str(), &mut *reply) {
            ("MULTI", Value::Leaf(b'+', _)) => queued.clear(),
            ("EXEC", Value::Node(_, results)) if results.len() == queued.len() => {
                queued.drain(..).zip(results.drain(..)).for_each(|(slot, result)| *slot = result);
            }
            _ => queued.extend(reply.is_queued().then_some(reply)),
        }
    }
}

pub(super) fn play(redis: &mut Connection, calls: &[Call], seed: u64) -> Outcome {
    let protocol = if seed.is_multiple_of(2) { Protocol::Resp2 } else { Protocol::Resp3 };
    let (started, mut larder, mut sent) = (Instant::now(), Larder::new(protocol, seed), Vec::new());
    let mut may_watch = false;
    for call in calls {
        let is_queuing = larder.session.is_queuing();
        may_watch = !is_queuing && (may_watch || call.name == "WATCH");
        if tame::is_defined(call, (!is_queuing).then_some(&larder.store))
            && !(may_watch && tame::splits_watches(call))
        {
            larder.run(call.clone());
            sent.push(call.clone());
        }
    }
    let given = larder.played.len();
    larder.read_everything();
    larder.store.check_invariants();
    let (mut played, now) = (larder.played, larder.clock.now().as_unix_millis());
    unqueue(played.iter_mut().filter_map(|step| Some((&step.call, step.reply.as_mut()?))));

    let start = [Call::plain("RESET"), Call::plain("FLUSHALL"), hello(protocol)];
    let questions: Vec<_> = played.iter().map(|step| questions(step, now)).collect();
    let asked: Vec<_> = start.iter().chain(questions.iter().flatten()).collect();
    let mut answers = redis.pipeline(&asked).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    unqueue(asked.into_iter().zip(&mut answers));
    let drift_millis = started.elapsed().as_millis() as u64 + 20;

    let mut answers = &answers[start.len()..];
    let steps = played.iter().zip(&questions).map(|(step, questions)| {
        (step, answers.split_off(..questions.len()).expect("each question has an answer"))
    });
    let mut differing: Vec<_> =
        steps.filter(|(step, answers)| !agree(step, answers, drift_millis)).collect();
    // When only one side runs a transaction, its `EXEC` says more than the commands in it.
    differing.dedup_by(|later, first| {
        let is_queued =
            first.1[0].is_queued() || first.0.reply.as_ref().is_some_and(Value::is_queued);
        if is_queued && later.0.call.name == "EXEC" {
            *first = *later;
        }
        true
    });
    let difference = differing.first().map(|(step, answers)| Difference {
        call: step.call.clone(),
        ours: step.reply.as_ref().map_or("blocked".into(), Value::to_string),
        theirs: answers[usize::from(step.reply.is_none())].to_string(),
    });
    let is_refused = |step: &&Played| step.reply.as_ref().is_some_and(Value::is_refusal);
    Outcome { sent, refused: played[..given].iter().filter(is_refused).count(), difference }
}
