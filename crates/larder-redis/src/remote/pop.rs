//! Commands that take something out of a key, and the commands that put it back.

use super::returns::Consumer;
use crate::{Command, Reply, Result, Script};
use larder::{Blob, FromBytes, StreamId, ToBytes};
use std::time::Duration;

static UNDO_MOVE: Script = script!("verbs/undo_move");
static UNDO_DELIVERY: Script = script!("verbs/undo_delivery");
static DELIVER_AGAIN: Script = script!("verbs/deliver_again");

/// Lua passes no more than some thousand arguments to a command. It is even, for pairs.
const WORDS_A_COMMAND: usize = 1_000;

#[derive(Clone, Copy)]
pub(super) struct Pop {
    taken: Taken,
    /// Whether the reply starts with the key, as it does where there can be several.
    names_key: bool,
    /// Which word is the timeout, if the command blocks.
    timeout_place: Option<usize>,
}

#[derive(Clone, Copy)]
enum Taken {
    /// Of a list or a set, to which this command adds them again.
    Items(&'static str),
    Scored,
    Moved {
        from: &'static str,
        to: &'static str,
    },
    Entries {
        count_place: Option<usize>,
    },
}

/// A step of putting something back.
pub(super) enum Undo {
    /// A command's name, its key and its arguments.
    Add(&'static str, Blob, Vec<Blob>),
    Script(Command),
    /// It answers whether the entries went back to the group, or else stay with the consumer.
    Delivery(Command, Consumer),
}

impl Pop {
    pub(super) fn of(command: &Command) -> Option<Self> {
        let words = command.words();
        let mut buffer = [0; 10];
        let name = command.pop_name()?;
        let upper = buffer.get_mut(..name.len())?;
        upper.copy_from_slice(name);
        upper.make_ascii_uppercase();
        let (name, blocks) = upper.strip_prefix(b"B").map_or((&*upper, false), |rest| (rest, true));

        let side = |place: usize| {
            let word = words.get(place)?;
            ["LEFT", "RIGHT"].into_iter().find(|side| side.as_bytes().eq_ignore_ascii_case(word))
        };
        let is_multi = name.ends_with(b"MPOP");
        let taken = match name {
            b"LPOP" => Taken::Items("LPUSH"),
            b"RPOP" => Taken::Items("RPUSH"),
            b"SPOP" => Taken::Items("SADD"),
            b"LMPOP" => {
                let place = 1 + usize::from(blocks);
                let keys = usize::from_bytes(words.get(place)?).ok()?;
                Taken::Items(push_at(side(keys.checked_add(place + 1)?)?))
            }
            b"ZPOPMIN" | b"ZPOPMAX" | b"ZMPOP" => Taken::Scored,
            b"LMOVE" => Taken::Moved { from: side(3)?, to: side(4)? },
            b"RPOPLPUSH" => Taken::Moved { from: "RIGHT", to: "LEFT" },
            b"XREADGROUP" => return Self::of_group(words),
            _ => return None,
        };
        Some(Self {
            taken,
            names_key: blocks || is_multi || command.is_script(),
            timeout_place: blocks.then(|| if is_multi { 1 } else { words.len() - 1 }),
        })
    }

    /// The words are `XREADGROUP GROUP group consumer`, options, `STREAMS`, the keys and their ids.
    fn of_group(words: &[Blob]) -> Option<Self> {
        let after = |name: &str, end: usize| {
            (4..end).find(|&at| words[at].eq_ignore_ascii_case(name.as_bytes())).map(|at| at + 1)
        };
        let keys = after("STREAMS", words.len())?;
        let ids = &words[keys + (words.len() - keys) / 2..];
        // Any other id reads what the consumer has been given before.
        (!ids.is_empty() && ids.iter().all(|id| *id == ">")).then(|| Self {
            taken: Taken::Entries { count_place: after("COUNT", keys) },
            names_key: true,
            timeout_place: after("BLOCK", keys),
        })
    }

    /// How long `command` has the server wait, if it does.
    pub(super) fn timeout(self, command: &Command) -> Option<Duration> {
        let number = f64::from_bytes(command.words().get(self.timeout_place?)?).ok()?;
        let seconds = if self.counts_millis() { number / 1_000.0 } else { number };
        if seconds == 0.0 { Some(Duration::MAX) } else { Duration::try_from_secs_f64(seconds).ok() }
    }

    /// `command` with a shorter timeout.
    pub(super) fn shortened(self, command: &Command, timeout: Duration) -> Command {
        let millis = (timeout.as_millis() as u64).max(1);
        let word = if self.counts_millis() { millis.to_string() } else { seconds(millis) };
        let set = |command: Command, place| command.with_word(place, &word).blocking(timeout);
        self.timeout_place.into_iter().fold(command.clone(), set)
    }

    fn counts_millis(self) -> bool {
        matches!(self.taken, Taken::Entries { .. })
    }

    /// For a read of one stream's group: its consumer, and a call for the entries that stayed with it.
    pub(super) fn redelivery(self, command: &Command) -> Option<(Consumer, impl Fn() -> Command)> {
        let Taken::Entries { count_place } = self.taken else { return None };
        let words = command.words();
        let [_, _, group, name, .., streams, key, _] = words else { return None };
        let count = count_place.and_then(|place| u32::from_bytes(words.get(place)?).ok());
        let count = count.filter(|&count| count > 0).unwrap_or(u32::MAX);
        let call = move || DELIVER_AGAIN.call().key(key).args([group, name]).arg(count);
        let consumer = [key, group, name].map(Blob::clone);
        streams.eq_ignore_ascii_case(b"STREAMS").then_some((consumer, call))
    }

    /// What puts back all that `command` took, by its `reply`.
    pub(super) fn undo(self, command: &Command, reply: Reply) -> Result<Vec<Undo>> {
        let words = command.words();
        let (name, flag) = match self.taken {
            _ if reply == Reply::Nil => return Ok(Vec::new()),
            Taken::Items(name) => (name, None),
            // A member that has been added again meanwhile keeps its newer score.
            Taken::Scored => ("ZADD", Some(Blob::from("NX"))),
            Taken::Moved { from, to } => {
                let call = UNDO_MOVE.call().keys(&words[1..3]).arg(reply.decode::<Blob>()?);
                let direction = if to == "LEFT" { 1 } else { -1 };
                return Ok(vec![Undo::Script(call.arg(direction).arg(push_at(from)))]);
            }
            Taken::Entries { .. } => return undo_delivery(&words[2], &words[3], reply),
        };
        let mut taken = Vec::new();
        flatten(reply, &mut taken)?;
        let key =
            if self.names_key && !taken.is_empty() { taken.remove(0) } else { words[1].clone() };
        // The last that was taken goes back first, and a score comes before its member.
        taken.reverse();
        let add = |part: &[Blob]| Undo::Add(name, key.clone(), [flag.as_slice(), part].concat());
        Ok(taken.chunks(WORDS_A_COMMAND).map(add).collect())
    }
}

/// The timeout of a blocking pop, where zero is for ever.
pub(crate) fn seconds(millis: u64) -> String {
    // Older servers round down, and make for ever of 0.001. So this has half a millisecond more.
    if millis == 0 { "0".into() } else { format!("{}.{:03}5", millis / 1_000, millis % 1_000) }
}

fn push_at(side: &str) -> &'static str {
    if side == "LEFT" { "LPUSH" } else { "RPUSH" }
}

fn flatten(reply: Reply, words: &mut Vec<Blob>) -> Result<()> {
    match reply {
        Reply::Array(parts) => parts.into_iter().try_for_each(|part| flatten(part, words)),
        word => word.decode().map(|word| words.push(word)),
    }
}

fn undo_delivery(group: &Blob, consumer: &Blob, reply: Reply) -> Result<Vec<Undo>> {
    let streams: Vec<(Blob, Vec<(StreamId, ())>)> = reply.decode()?;
    let undo = |(key, entries): (Blob, Vec<(StreamId, ())>)| {
        let before = entries.first()?.0.predecessor()?;
        let ids = [before].into_iter().chain(entries.into_iter().map(|(id, ())| id));
        let call = UNDO_DELIVERY.call().key(&key).args([group, consumer]);
        let call = call.args(ids.map(|id| id.to_string().to_blob()));
        Some(Undo::Delivery(call, [key, group.clone(), consumer.clone()]))
    };
    Ok(streams.into_iter().filter_map(undo).collect())
}
