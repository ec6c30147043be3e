//! Random commands, built from the table's own syntax and from awkward values.

use crate::support::service;
use fastrand::Rng;
use larder_command::{Command, Flag, Reply, Session, Step};

const KEYS: [&str; 8] = ["string", "hash", "list", "set", "zset", "stream", "none", "streams"];
const SMALL: [&str; 8] = ["0", "1", "1", "2", "-1", "a", "b", "g"];
const AWKWARD: &str = "9223372036854775807 -9223372036854775808 -9223372036854775807 4611686018427387904 \
    18446744073709551615-18446744073709551615 inf -inf nan 1e308 0.5 ( (1 [a - + $ > * 1-* ~ # #1 u8 i64 km *->a";
const FILL: [&str; 7] = [
    "SET string 10",
    "HSET hash a 1 b x",
    "RPUSH list 1 2 a",
    "SADD set 1 a b",
    "ZADD zset 1 a 2 b",
    "XADD stream * a b",
    "XGROUP CREATE stream g 0",
];

fn random_words(command: &Command, rng: &mut Rng) -> Vec<&'static str> {
    let mut words: Vec<_> = command.name().split(' ').collect();
    let mut keep = true;
    for part in command.syntax().split(' ').filter(|part| !part.is_empty()) {
        keep = if part.starts_with('[') { rng.u8(..3) == 0 } else { keep };
        let choices: Vec<_> = part.trim_matches(['[', ']']).split('|').collect();
        let word = choices[rng.usize(..choices.len())];
        let word = match rng.u8(..10) {
            0 => rng.choice(AWKWARD.split(' ').collect::<Vec<_>>()).unwrap(),
            _ if word.starts_with(|letter: char| letter.is_ascii_uppercase()) => word,
            _ if word.starts_with("key") || word == "source" || word == "destination" => {
                KEYS[rng.usize(..KEYS.len())]
            }
            _ => SMALL[rng.usize(..SMALL.len())],
        };
        words.extend((keep && word != "...").then_some(word));
        keep |= part.ends_with(']');
    }
    words
}

fn queued(session: &mut Session, words: &[&str]) -> Reply {
    session.run(&["MULTI"]);
    let queuing = session.run(words);
    match session.run(&["EXEC"]) {
        Reply::Array(mut replies) => replies.remove(0),
        _ => queuing,
    }
}

/// `EXEC` locks only the keys that the table gives, so this checks each row's keys and flags too.
#[test]
fn a_command_does_the_same_alone_and_in_a_transaction() {
    let services = [service(), service()];
    let on_keys = |command: &&Command| command.has(Flag::Read) || command.has(Flag::Write);
    let rows = services[0]
        .commands()
        .flat_map(|command| [command].into_iter().chain(command.subcommands()));
    let rows: Vec<_> =
        rows.filter(on_keys).filter(|command| command.group() != "scripting").collect();
    let [mut alone, mut inside] = services.each_ref().map(|service| service.session());
    let rng = &mut Rng::with_seed(4);
    for round in 0..20_000 {
        if round % 16 == 0 {
            for line in ["FLUSHALL"].into_iter().chain(FILL) {
                let words: Vec<_> = line.split(' ').collect();
                assert_eq!(alone.run(&words), inside.run(&words));
            }
        }
        let command = rows[rng.usize(..rows.len())];
        let (words, before) = (random_words(command, rng), services[0].store().digest());
        let expected = queued(&mut inside, &words);
        match alone.start(&words) {
            Step::Done(reply) => assert_eq!(reply, expected, "{words:?}"),
            Step::Blocked(_) => {
                assert!(matches!(expected, Reply::Nil | Reply::NilArray), "{words:?}")
            }
        }
        let after = services[0].store().digest();
        assert_eq!(after, services[1].store().digest(), "{words:?}");
        assert!(after == before || command.has(Flag::Write) && !expected.is_error(), "{words:?}");
    }
}
