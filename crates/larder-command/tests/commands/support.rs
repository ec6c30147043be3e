//! A service on a manual clock, and commands written as lines.

use larder::{ManualClock, Store};
use larder_command::{Blocked, Reply, Service, Session, Step, split_line};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub(crate) fn timed_service() -> (Service, ManualClock) {
    let clock = ManualClock::starting_at(larder::Timestamp::from_unix_millis(1_800_000_000_000));
    (Service::new(&Store::builder().clock(clock.clone()).seed(1).stripes(4).build()), clock)
}

pub(crate) fn service() -> Service {
    timed_service().0
}

pub(crate) fn poll(blocked: &mut Blocked) -> Poll<Reply> {
    Pin::new(blocked).poll(&mut Context::from_waker(Waker::noop()))
}

/// A reply on one line, with RESP3's marks on all but arrays and bulk strings.
pub(crate) fn show(reply: &Reply) -> String {
    let all = |items: &[Reply]| items.iter().map(show).collect::<Vec<_>>().join(" ");
    match reply {
        Reply::Nil => "nil".into(),
        Reply::NilArray => "nil-array".into(),
        Reply::Status(text) => format!("+{text}"),
        Reply::Error(text) => format!("-{text}"),
        Reply::Integer(number) => format!(":{number}"),
        Reply::Double(number) => format!(",{number}"),
        Reply::Bool(truth) => format!("#{truth}"),
        Reply::Bulk(text) | Reply::Text(text) => text.to_string(),
        Reply::Array(items) => format!("[{}]", all(items)),
        Reply::Set(items) => format!("~[{}]", all(items)),
        Reply::Push(items) => format!(">[{}]", all(items)),
        Reply::Several(items) => all(items),
        Reply::Map(pairs) => {
            let pairs = pairs.iter().map(|(name, value)| format!("{}={}", show(name), show(value)));
            format!("%[{}]", pairs.collect::<Vec<_>>().join(" "))
        }
    }
}

pub(crate) trait Lines {
    fn begin(&mut self, line: &str) -> Step;

    #[track_caller]
    fn ask(&mut self, line: &str) -> String {
        match self.begin(line) {
            Step::Done(reply) => show(&reply),
            Step::Blocked(_) => panic!("`{line}` blocked"),
        }
    }

    #[track_caller]
    fn block(&mut self, line: &str) -> Blocked {
        match self.begin(line) {
            Step::Done(reply) => panic!("`{line}` gave {reply:?}"),
            Step::Blocked(blocked) => blocked,
        }
    }

    /// Runs lines of the form `command => reply`. A reply that ends in `..` is only its start.
    #[track_caller]
    fn expect(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (command, wanted) = line.split_once(" => ").unwrap();
            let got = self.ask(command);
            let fits =
                wanted.strip_suffix("..").map_or(got == wanted, |start| got.starts_with(start));
            assert!(fits, "{command}\n wanted {wanted}\n got    {got}");
        }
    }
}

impl Lines for Session {
    fn begin(&mut self, line: &str) -> Step {
        self.start(&split_line(line).unwrap())
    }
}
