//! Any line is split or refused, and any command leaves a sound store, unchanged after an error.

use arbitrary::Arbitrary;
use larder_command::{Service, Step, quote, split_line};
use larder_testkit::Simulation;

const KEYS: [&str; 3] = ["a", "b", "c"];
const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "(1",
    "inf",
    "nan",
    "1-1",
    "100000",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const MARKS: [&str; 10] = ["*", "$", ">", "+", "-", "[a", "u8", "i64", "km", ""];

#[derive(Arbitrary, Debug)]
pub(crate) struct Input<'a> {
    line: &'a [u8],
    calls: Vec<(u16, Vec<Word<'a>>)>,
}

#[derive(Arbitrary, Debug)]
enum Word<'a> {
    Key(u8),
    Number(u8),
    Mark(u8),
    /// One of the command's own options or subcommands.
    Option(u8),
    Bytes(&'a [u8]),
}

impl<'a> Word<'a> {
    fn spell(&self, options: &[&'a str]) -> &'a [u8] {
        let (choices, place) = match *self {
            Self::Key(place) => (&KEYS[..], place),
            Self::Number(place) => (&NUMBERS[..], place),
            Self::Mark(place) => (&MARKS[..], place),
            Self::Option(place) => (options, place),
            Self::Bytes(bytes) => return bytes,
        };
        choices.get(usize::from(place) % choices.len().max(1)).map_or(b"", |word| word.as_bytes())
    }
}

pub(crate) fn check(Input { line, calls }: Input<'_>) {
    if let Ok(words) = split_line(line) {
        let quoted = Vec::from_iter(words.iter().map(quote)).join(" ");
        assert_eq!(split_line(quoted).ok(), Some(words));
    }

    let sim = Simulation::new(0);
    let service = Service::new(sim.store());
    // A script may run for seconds before its limit ends it.
    let commands =
        Vec::from_iter(service.commands().filter(|command| command.group() != "scripting"));
    let mut session = service.session();
    for (choice, words) in calls {
        let command = commands[usize::from(choice) % commands.len()];
        let family = || std::iter::once(command).chain(command.subcommands());
        let texts = family().flat_map(|command| [command.name(), command.syntax()]);
        let options =
            texts.flat_map(|text| text.split([' ', '[', ']', '|'])).filter(|word| !word.is_empty());
        let options = Vec::from_iter(options);
        let words = words.iter().map(|word| word.spell(&options));
        let words = Vec::from_iter(std::iter::once(command.name().as_bytes()).chain(words));

        let before = sim.store().digest();
        if matches!(session.start(&words), Step::Done(reply) if reply.is_error()) {
            assert_eq!(
                sim.store().digest(),
                before,
                "{:?} failed and changed the data",
                Vec::from_iter(words.iter().map(quote))
            );
        }
        sim.check_invariants();
    }
}
