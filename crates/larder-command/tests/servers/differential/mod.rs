//! Sends the same random commands to Larder and to Redis, and compares replies and data.
//!
//! A round starts with no data, and its seed decides all of it. The environment may give:
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `LARDER_SEED` | the first round's seed; each next round adds one | 0 |
//! | `LARDER_COMMANDS` | how many random commands to send, at least | 30,000 |
//! | `LARDER_ROUNDS` | how many rounds to compare the notifications of | 25 |
//! | `LARDER_DIFFERENCES` | how many kinds of difference to show before stopping | 1 |

mod call;
mod grammar;
mod judge;
mod notifications;
mod round;
mod tame;
mod wire;

use call::Call;
use grammar::Grammar;
use larder_command::{Flag, Service};
use larder_test_servers::Server;
use round::{Difference, play};
use std::collections::HashSet;
use wire::Connection;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
    })
}

/// A trim with `ACKED` stops at the end of one of Redis's nodes, so a long entry must not start one.
fn oracle() -> Server {
    Server::redis_with(&["--locale-collate", "C", "--stream-node-max-bytes", "0"])
}

/// The commands of a round, and how many of the first only set up data.
fn commands(grammar: &Grammar, seed: u64) -> (Vec<Call>, usize) {
    let (mut calls, mut random) = grammar.round(seed);
    let (fill_len, mut rng) = (calls.len(), fastrand::Rng::with_seed(seed));
    for index in 0..random.len() {
        // A deadline before a pause is meant to pass.
        if random.get(index + 1).is_none_or(|next| next.name != "DEBUG") {
            tame::arguments(&mut random[index], &mut rng);
        }
    }
    calls.extend(random);
    (calls, fill_len)
}

/// What differences that likely have one cause share: the command, and the start of each error.
fn kind(difference: &Difference) -> String {
    let error =
        |reply: &str| if reply.starts_with('-') { format!("{reply:.22}") } else { String::new() };
    [difference.call.name.clone(), error(&difference.ours), error(&difference.theirs)].join(" ")
}

/// Drops commands for as long as the same command still differs, and describes what is left.
fn explain(
    redis: &mut Connection,
    mut calls: Vec<Call>,
    mut found: Difference,
    seed: u64,
) -> String {
    for width in [64, 16, 4, 1] {
        for start in (0..calls.len()).step_by(width).rev() {
            let mut fewer = calls.clone();
            fewer.drain(start..calls.len().min(start + width));
            if let Some(still) = play(redis, &fewer, seed).difference
                && still.call.words == found.call.words
                && kind(&still) == kind(&found)
            {
                (calls, found) = (fewer, still);
            }
        }
    }
    let steps: String =
        calls.iter().map(|call| format!("    {:.200}\n", call.to_string())).collect();
    let Difference { call, ours, theirs } = found;
    let shared = ours.bytes().zip(theirs.bytes()).take_while(|(a, b)| a == b).count();
    let [ours, theirs] = [&ours, &theirs]
        .map(|reply| &reply[reply.floor_char_boundary(shared.saturating_sub(100))..]);
    let call = call.to_string();
    format!(
        "LARDER_SEED={seed}\n{steps}  at     {call:.300}\n  Larder {ours:.250}\n  Redis  {theirs:.250}"
    )
}

#[test]
fn random_commands_do_what_they_do_in_redis() {
    let (first_seed, wanted) = (setting("LARDER_SEED", 0), setting("LARDER_COMMANDS", 30_000));
    let most_kinds = setting("LARDER_DIFFERENCES", 1);
    let server = oracle();
    let (mut redis, grammar) = (Connection::open(server.port()).unwrap(), Grammar::new());
    let (mut seed, mut sent, mut refused, mut kinds) = (first_seed, 0, 0, HashSet::new());
    while sent < wanted && (kinds.len() as u64) < most_kinds {
        let (calls, fill_len) = commands(&grammar, seed);
        let outcome = play(&mut redis, &calls, seed);
        sent += (outcome.sent.len() - fill_len) as u64;
        refused += outcome.refused;
        if let Some(difference) = outcome.difference.filter(|found| kinds.insert(kind(found))) {
            println!("{}", explain(&mut redis, outcome.sent, difference, seed));
        }
        seed = seed.wrapping_add(1);
    }
    println!("{sent} commands, of which {refused} were refused, from seeds {first_seed}..{seed}");
    assert!(
        kinds.is_empty(),
        "Larder and Redis differ. Replay a round with its seed from above:\n\
         LARDER_SEED=n LARDER_COMMANDS=1 cargo test -p larder-command --test servers random_commands"
    );
}

#[test]
fn the_grammar_has_every_command_on_keys() {
    let (grammar, service) = (Grammar::new(), Service::new(&larder::Store::new()));
    let calls = (0..150).flat_map(|seed| grammar.round(seed).1);
    let names: HashSet<_> = calls.map(|call| call.name).collect();
    let missing: Vec<_> = service
        .commands()
        .filter(|command| command.has(Flag::Read) || command.has(Flag::Write))
        .filter(|command| {
            !["scripting", "server", "bloom", "board", "plane"].contains(&command.group())
        })
        .filter(|command| !names.contains(command.name()))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
