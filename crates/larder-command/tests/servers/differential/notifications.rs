//! Compares the keyspace notifications of random commands with Redis's.

use super::call::{Call, shown};
use super::grammar::Grammar;
use super::wire::Connection;
use super::{setting, tame};
use larder::{ManualClock, Store};
use larder_command::{Service, Step};
use std::collections::HashSet;
use std::time::SystemTime;

const SETTING: &str = "CONFIG SET notify-keyspace-events EAnoc";
const PATTERN: &str = "__keyevent@*";
/// It is published after each command.
const END: &str = "__keyevent@end";

/// Whether both sides are left with the same data, with no help and however their clocks run.
fn is_repeatable(call: &Call) -> bool {
    let is_free = ["DEBUG", "SPOP", "MULTI", "EXEC", "DISCARD", "WATCH"].contains(&&*call.name);
    !(is_free || call.has("~") || call.name == "XADD" && call.has("*"))
}

/// Redis's code tells of a move's push before its pop, though its docs promise Larder's order.
/// `MOVE` uses two databases, which have no order between them, and Redis's `MSETEX` tells of a
/// deadline before the value.
fn in_any_order(call: &Call) -> bool {
    ["LMOVE", "BLMOVE", "RPOPLPUSH", "BRPOPLPUSH", "MOVE", "MSETEX"].contains(&&*call.name)
}

fn describe(channel: &[u8], key: &[u8]) -> String {
    format!("{} {}", shown(&channel["__keyevent@".len()..]), shown(key))
}

/// The commands that ran, each with its notifications.
fn play_on_larder(calls: Vec<Call>, seed: u64) -> Vec<(Call, Vec<String>)> {
    let clock = ManualClock::starting_at(SystemTime::now());
    let store = Store::builder().clock(clock).seed(seed).stripes(4).build();
    let (mut session, heard) = (Service::new(&store).session(), store.subscribe_matching(PATTERN));
    session.run(&Call::plain(SETTING).words);
    let mut played = Vec::new();
    for call in calls.into_iter().filter(is_repeatable) {
        if !tame::is_defined(&call, Some(&store)) {
            continue;
        }
        let has_blocked = matches!(session.start(&call.words), Step::Blocked(_));
        let messages = std::iter::from_fn(|| heard.try_recv().unwrap());
        let news: Vec<_> = messages.map(|one| describe(&one.channel, &one.payload)).collect();
        match has_blocked {
            false => played.push((call, news)),
            true if news.is_empty() => {}
            true => break,
        }
    }
    played
}

#[test]
fn random_commands_notify_as_in_redis() {
    let (first_seed, rounds) = (setting("LARDER_SEED", 0), setting("LARDER_ROUNDS", 25));
    let (server, grammar) = (super::oracle(), Grammar::new());
    let [mut redis, mut listener] = [(); 2].map(|()| Connection::open(server.port()).unwrap());
    listener.listen(PATTERN).unwrap();
    let (start, end) = ([SETTING, "FLUSHALL"].map(Call::plain), Call::new(&["PUBLISH", END, ""]));
    let (mut differing, mut heard) = (HashSet::new(), 0);
    for seed in first_seed..first_seed + rounds {
        let ((mut calls, random), mut rng) = (grammar.round(seed), fastrand::Rng::with_seed(seed));
        calls.extend(random.into_iter().map(|mut call| {
            tame::arguments(&mut call, &mut rng);
            call
        }));
        let played = play_on_larder(calls, seed);
        let asked = start.iter().chain(played.iter().flat_map(|(call, _)| [call, &end]));
        redis.pipeline(&Vec::from_iter(asked)).unwrap();
        let mut is_in_step = true;
        for (call, mut ours) in played {
            let messages = std::iter::repeat_with(|| listener.read().unwrap());
            let news = messages.take_while(|message| message.items()[2].text() != END.as_bytes());
            let mut theirs: Vec<_> =
                news.map(|one| describe(one.items()[2].text(), one.items()[3].text())).collect();
            if in_any_order(&call) {
                ours.sort();
                theirs.sort();
            }
            heard += theirs.len();
            if is_in_step && ours != theirs {
                is_in_step = false;
                if differing.insert(call.name.clone()) {
                    let call = call.to_string();
                    println!(
                        "LARDER_SEED={seed} {call:.200}\n  Larder {ours:?}\n  Redis  {theirs:?}"
                    );
                }
            }
        }
    }
    println!("{heard} notifications");
    assert!(differing.is_empty() && heard > 0, "{differing:?}");
}
