//! Replays the replies that were recorded from Redis, with exact errors.

use crate::expected::{agrees, to_json};
use crate::support::{Lines, poll, timed_service};
use larder_command::Step;
use std::task::Poll;
use std::time::Duration;

/// The first difference in `case`, whose first line is its name.
fn replay(case: &str) -> Option<String> {
    let (service, clock) = timed_service();
    // However slow the machine, a script must come to its end.
    #[cfg(feature = "lua")]
    let service =
        larder_command::Service::builder(service.store()).max_script_time(Duration::MAX).build();
    let mut session = service.session();
    let mut lines = case.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let name = lines.next().unwrap();
    while let Some(line) = lines.next() {
        if let Some(millis) = line.strip_prefix("sleep ") {
            clock.advance(Duration::from_millis(millis.parse().unwrap()));
            continue;
        }
        let reply = match session.begin(line.strip_prefix("> ").unwrap()) {
            Step::Done(reply) => reply,
            Step::Blocked(mut blocked) => (0..2_000)
                .find_map(|_| {
                    clock.advance(Duration::from_millis(1));
                    let Poll::Ready(reply) = poll(&mut blocked) else { return None };
                    Some(reply)
                })
                .expect("it times out"),
        };
        let (recorded, actual) = (lines.next().unwrap(), to_json(reply));
        if !agrees(recorded, actual.clone()) {
            return Some(format!("{name}\n  {line}\n  recorded {recorded}\n  got      {actual}"));
        }
    }
    service.store().check_invariants();
    None
}

fn check(file: &str) {
    let uses_scripts = |case: &&str| case.contains("> EVAL") || case.contains("> SCRIPT");
    let cases: Vec<_> = file
        .split("\n== ")
        .skip(1)
        .filter(|case| cfg!(feature = "lua") || !uses_scripts(case))
        .collect();
    assert!(!cases.is_empty());
    let differences: Vec<_> = cases.into_iter().filter_map(replay).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! files {
    ($($(#[$meta:meta])* $test:ident $file:literal)*) => {$(
        #[test]
        $(#[$meta])*
        fn $test() {
            check(include_str!(concat!("../cases/", $file)));
        }
    )*};
}

files! {
    bitmaps "bitmaps.txt"
    geo "geo.txt"
    hashes "hashes.txt"
    hyperloglog "hyperloglog.txt"
    keys "keys.txt"
    libraries "libraries.txt"
    lists "lists.txt"
    pitfalls "pitfalls.txt"
    recent "recent.txt"
    #[cfg(feature = "lua")]
    scripting "scripting.txt"
    sets "sets.txt"
    sorted_sets "sorted-sets.txt"
    streams "streams.txt"
    strings "strings.txt"
    transactions "transactions.txt"
    use_cases "use-cases.txt"
}
