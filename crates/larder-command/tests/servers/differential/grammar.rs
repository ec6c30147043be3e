//! Makes the commands of a round from `commands.grammar`.
//!
//! A line there is `rule: choice | choice`, and a choice is words with spaces between them.
//!
//! | Notation | Gives |
//! |---|---|
//! | `<rule>`, `A/B` | one of the choices |
//! | `<1..9>`, `<1..9*a>` | a number, or that many of `a` |
//! | `%ff`, `%` | a byte, or nothing |
//! | `[ .. ]` | the words, half of the time |
//! | `{ .. }`, `#{ .. }` | the words one to three times, after that number with `#` |
//! | `N{ .. }` | the words N times, in which `<i>` counts from 0 |
//! | `;` | the end of a command |
//! | `<command>`, `<refill>` | a command of the round's families, perhaps spoiled, or new data for one |

use super::call::Call;
use fastrand::Rng;
use std::collections::HashMap;

/// The sketches come last. Their bytes are not compared, so they never meet the first two.
const FAMILIES: [&str; 10] = [
    "string",
    "bitmap",
    "generic",
    "hash",
    "list",
    "set",
    "sorted-set",
    "geo",
    "stream",
    "hyperloglog",
];
const COMMANDS_A_ROUND: usize = 200;

type Words = Vec<Vec<u8>>;

pub(super) struct Grammar(HashMap<&'static str, Vec<Vec<&'static str>>>);

impl Grammar {
    pub(super) fn new() -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        let lines = include_str!("commands.grammar").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (name, choices) = line.split_once(": ").expect("a rule has a name");
            let choices = choices.split(" | ").map(|choice| choice.split(' ').collect());
            rules.entry(name).or_default().extend(choices);
        }
        Self(rules)
    }

    /// The commands that set up the data, and the random ones.
    pub(super) fn round(&self, seed: u64) -> (Vec<Call>, Vec<Call>) {
        let mut rng = Rng::with_seed(seed);
        let main = FAMILIES[rng.usize(..FAMILIES.len())];
        let others = if main == "hyperloglog" { &FAMILIES[3..] } else { &FAMILIES[..9] };
        let mut writer = Writer { grammar: self, rng, main, others, index: 0, commands: 0 };
        let fill = writer.words(&format!("fill-{main}"));
        let fill = [writer.words("fill-small"), fill].concat();
        let mut words = Words::new();
        while writer.commands < COMMANDS_A_ROUND {
            let rule = if writer.rng.u8(..12) == 0 { "episode" } else { "command" };
            words.extend(writer.words(rule));
        }
        (calls(&fill), calls(&words))
    }
}

fn calls(words: &[Vec<u8>]) -> Vec<Call> {
    let commands = words.split(|word| word == b";").filter(|words| !words.is_empty());
    commands.map(Call::new).collect()
}

struct Writer<'a> {
    grammar: &'a Grammar,
    rng: Rng,
    main: &'static str,
    others: &'static [&'static str],
    index: usize,
    commands: usize,
}

impl<'a> Writer<'a> {
    fn words(&mut self, rule: &str) -> Words {
        match rule {
            "command" => self.command(),
            "refill" => self.words(&format!("fill-{}", self.main)),
            "i" => vec![self.index.to_string().into()],
            _ if let Some((least, rest)) = rule.split_once("..") => {
                let (most, text) = rest.split_once('*').unwrap_or((rest, ""));
                let number = self.rng.i64(least.parse::<i64>().unwrap()..=most.parse().unwrap());
                vec![match text {
                    "" => number.to_string().into(),
                    _ => self.word(text).repeat(number as usize),
                }]
            }
            _ => {
                let choice = self.choose(rule);
                self.expand(choice)
            }
        }
    }

    fn choose(&mut self, rule: &str) -> &'a [&'static str] {
        self.rng.choice(&self.grammar.0[rule]).unwrap()
    }

    fn expand(&mut self, mut tokens: &[&str]) -> Words {
        let mut words = Words::new();
        while let Some(&token) = tokens.split_off_first() {
            if token == "[" || token.ends_with('{') {
                let inside = enclosed(&mut tokens);
                let times = match token {
                    "[" => self.rng.usize(..2),
                    "{" | "#{" => self.rng.usize(1..=3),
                    _ => {
                        let number = self.expand(&[&token[..token.len() - 1]]).concat();
                        str::from_utf8(&number).unwrap().parse().unwrap()
                    }
                };
                words.extend((token == "#{").then(|| times.to_string().into()));
                for index in 0..times {
                    self.index = index;
                    words.extend(self.expand(inside));
                }
                continue;
            }
            let token = self.rng.choice(token.split('/').collect::<Vec<_>>()).unwrap();
            match token.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
                Some(rule) if !rule.contains('<') => words.extend(self.words(rule)),
                _ => words.push(self.word(token)),
            }
        }
        words
    }

    fn word(&mut self, token: &str) -> Vec<u8> {
        let Some(at) = token.find(['<', '%']).filter(|_| token != "%") else {
            return token.trim_end_matches('%').into();
        };
        let (middle, rest) = if token[at..].starts_with('%') {
            (vec![u8::from_str_radix(&token[at + 1..at + 3], 16).unwrap()], &token[at + 3..])
        } else {
            let (rule, rest) = token[at + 1..].split_once('>').unwrap();
            (self.words(rule).concat(), rest)
        };
        [&token.as_bytes()[..at], &middle, &self.word(rest)].concat()
    }

    fn command(&mut self) -> Words {
        let family = match self.rng.u8(..20) {
            0 => "key",
            1..4 => self.rng.choice(self.others).unwrap(),
            _ => self.main,
        };
        let choice = self.choose(family);
        let mut words = self.expand(choice);
        while self.rng.u8(..5) == 0 {
            let donor = self.expand(choice);
            self.spoil(&mut words, &donor);
        }
        self.commands += 1;
        words.push(b";".into());
        words
    }

    /// Changes the arguments, perhaps with those of `donor`, which is another such command.
    fn spoil(&mut self, words: &mut Words, donor: &[Vec<u8>]) {
        let (at, other) = (self.rng.usize(..words.len()), self.rng.usize(..words.len()));
        let tail = &donor[self.rng.usize(1..=donor.len())..];
        match self.rng.u8(..10) {
            0 => words[at].make_ascii_lowercase(),
            1 | 2 => words.extend_from_slice(tail),
            3 => words.truncate(at + 1),
            4 => drop(words.splice(at + 1..at + 1, tail.iter().take(2).cloned())),
            _ if at == 0 => words.extend(self.words("hostile")),
            5 => drop(words.remove(at)),
            6 => words.swap(at, other.max(1)),
            _ => words[at] = self.words("hostile").concat(),
        }
    }
}

/// Takes the tokens up to the bracket that closes one just opened.
fn enclosed<'a, 't>(tokens: &mut &'a [&'t str]) -> &'a [&'t str] {
    let mut depth = 1;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(token == "[" || token.ends_with('{'));
        depth -= i32::from(token == "]" || token == "}");
        depth == 0
    });
    let (inside, rest) = tokens.split_at(end.expect("a bracket is closed"));
    *tokens = &rest[1..];
    inside
}
