//! What Redis is asked about each command, and when its answers agree with Larder's.

use super::call::{Call, number};
use super::wire::Value;
use std::collections::{HashMap, HashSet};

/// A command, and what Larder made of it.
pub(super) struct Played {
    pub(super) call: Call,
    /// `None` if it blocked.
    pub(super) reply: Option<Value>,
    /// Whether it is a `SORT` that may put some items in any order.
    pub(super) has_ties: bool,
}

/// The commands that bring Redis to the same data. Where Larder made a free choice, they repeat it.
pub(super) fn questions(played: &Played, now_millis: u64) -> Vec<Call> {
    let (mut call, key) = (played.call.clone(), played.call.word(1));
    let Some(reply) = &played.reply else {
        // Nothing blocks inside a transaction.
        return vec![Call::plain("MULTI"), call, Call::plain("EXEC")];
    };
    let second = match call.name.as_str() {
        _ if reply.is_refusal() => None,
        "RANDOMKEY" | "DBSIZE" => Some(Call::plain("KEYS *")),
        "SRANDMEMBER" => Some(Call::on(key, "SMEMBERS _")),
        "HRANDFIELD" => Some(Call::on(key, "HGETALL _")),
        "ZRANDMEMBER" => Some(Call::on(key, "ZRANGE _ 0 -1 WITHSCORES")),
        "SPOP" if !reply.leaves().is_empty() => {
            call.words[0] = b"SRANDMEMBER".into();
            Some(Call::new(&[&[b"SREM", key], &reply.leaves()[..]].concat()))
        }
        "INCRBYFLOAT" => Some(Call::new(&[b"SET", key, reply.text(), b"KEEPTTL"])),
        "HINCRBYFLOAT" => {
            let mut set = Call::on(key, "HSETEX _ KEEPTTL FIELDS 1");
            set.words.extend([call.word(2).into(), reply.text().into()]);
            Some(set)
        }
        "XADD" => {
            let millis = reply.text().split(|&byte| byte == b'-').next().and_then(number::<u64>);
            let star = call.words.iter().skip(2).position(|word| word == b"*");
            if let (Some(millis), Some(star)) = (millis, star)
                && millis.abs_diff(now_millis) < 1_000
            {
                call.words[star + 2] = format!("{millis}-*").into();
            }
            None
        }
        _ => None,
    };
    [call].into_iter().chain(second).collect()
}

/// `drift_millis` is how far Redis's clock may have run ahead of Larder's.
pub(super) fn agree(played: &Played, answers: &[Value], drift_millis: u64) -> bool {
    let (call, theirs) = (&played.call, &answers[0]);
    let Some(ours) = &played.reply else { return matches!(answers[1], Value::Nil(_)) };
    if ours.is_refusal() || theirs.is_refusal() {
        return ours == theirs;
    }
    if call.name.starts_with('Z') || call.name.starts_with("BZ") {
        let answers: Vec<_> = answers.iter().map(without_negative_zero).collect();
        return same_result(played, &without_negative_zero(ours), &answers, drift_millis);
    }
    same_result(played, ours, answers, drift_millis)
}

/// Whether Redis keeps the sign of a zero score depends on the encoding.
fn without_negative_zero(value: &Value) -> Value {
    match value {
        Value::Leaf(mark, text) if text == b"-0" => Value::Leaf(*mark, b"0".into()),
        Value::Node(mark, items) => {
            Value::Node(*mark, items.iter().map(without_negative_zero).collect())
        }
        _ => value.clone(),
    }
}

/// Redis adds in binary, so its sum is right only to 18 digits of the larger of it and `delta`.
fn same_sum(ours: &[u8], theirs: &[u8], delta: &[u8]) -> bool {
    let whole_digits =
        |sum: &[u8]| sum.iter().take_while(|&&byte| byte != b'.').filter(|&&b| b != b'-').count();
    let delta = number::<f64>(delta).filter(|delta| delta.is_finite()).unwrap_or_default();
    let delta_digits = delta.abs().log10() as usize + 1;
    let most = whole_digits(ours).max(whole_digits(theirs)).max(delta_digits);
    // The first 20 of those digits, as an integer.
    let leading = |sum: &[u8]| {
        let digits = sum.iter().filter(|byte| byte.is_ascii_digit()).map(|digit| digit - b'0');
        let padded = std::iter::repeat_n(0, most - whole_digits(sum)).chain(digits).chain([0; 20]);
        let size = padded.take(20).fold(0, |size, digit| size * 10 + i128::from(digit));
        if sum.starts_with(b"-") { -size } else { size }
    };
    leading(ours).abs_diff(leading(theirs)) <= 100
}

fn same_result(played: &Played, ours: &Value, answers: &[Value], drift_millis: u64) -> bool {
    let (call, theirs) = (&played.call, &answers[0]);
    let in_any_order = |width| same(&sorted(ours, width), &sorted(theirs, width));
    let as_many = ours.items().len() == theirs.items().len();
    match call.name.as_str() {
        "KEYS" | "HKEYS" | "HVALS" | "SMEMBERS" | "SINTER" | "SUNION" | "SDIFF" => in_any_order(1),
        // Redis's own count includes expired keys that it has not reclaimed.
        "DBSIZE" => number(ours.text()) == Some(answers[1].items().len()),
        "HGETALL" => in_any_order(2),
        "SCAN" | "SSCAN" | "HSCAN" | "ZSCAN" => {
            as_many && same_scan(call, ours.items(), theirs.items())
        }
        "SPOP" if answers.len() == 2 => {
            // `SRANDMEMBER` gives an array where `SPOP` gives a set.
            as_many && number(answers[1].text()) == Some(ours.leaves().len())
        }
        "RANDOMKEY" | "SRANDMEMBER" | "HRANDFIELD" | "ZRANDMEMBER" => {
            shape(ours) == shape(theirs) && is_picked_from(call, ours, &answers[1])
        }
        "INCRBYFLOAT" | "HINCRBYFLOAT" => {
            same_sum(ours.text(), theirs.text(), call.word(call.words.len() - 1))
        }
        "SORT" | "SORT_RO" if played.has_ties => {
            if call.has("LIMIT") {
                as_many
            } else {
                in_any_order(1)
            }
        }
        name if name.starts_with("GEORADIUS") || name == "GEOSEARCH" => {
            if call.has("ANY") {
                shape(ours) == shape(theirs)
            } else if call.has("ASC") || call.has("DESC") || call.has("COUNT") {
                same(ours, theirs)
            } else {
                in_any_order(1)
            }
        }
        "TTL" | "HTTL" | "EXPIRETIME" | "HEXPIRETIME" => {
            close(ours, theirs, drift_millis / 1_000 + 1, call)
        }
        "PTTL" | "HPTTL" | "PEXPIRETIME" | "HPEXPIRETIME" => {
            close(ours, theirs, drift_millis, call)
        }
        "XINFO" | "XPENDING" | "XREADGROUP" => same_but_times(ours, theirs, drift_millis),
        _ => same(ours, theirs),
    }
}

/// Equal, but that Redis may write a float with a last digit that is not the closest or not needed.
fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        _ if ours == theirs => true,
        (Value::Leaf(mark @ (b'$' | b','), ours), Value::Leaf(other, theirs)) => {
            let float = number::<f64>(ours).filter(|_| theirs.len() > 16);
            mark == other
                && float.is_some_and(|float| {
                    number(theirs) == Some(float)
                        && larder_command::format_double(float) == ours[..]
                })
        }
        _ => each(ours, theirs, |_, ours, theirs| same(ours, theirs)),
    }
}

/// Whether both are the same kind of collection, and `test` holds at each index.
fn each(ours: &Value, theirs: &Value, test: impl Fn(usize, &Value, &Value) -> bool) -> bool {
    let (Value::Node(mark, ours), Value::Node(other, theirs)) = (ours, theirs) else {
        return false;
    };
    (mark, ours.len()) == (other, theirs.len())
        && (0..ours.len()).all(|index| test(index, &ours[index], &theirs[index]))
}

fn sorted(value: &Value, width: usize) -> Value {
    let Value::Node(mark, items) = value else { return value.clone() };
    let mut rows: Vec<_> = items.chunks(width).collect();
    rows.sort_unstable();
    Value::Node(*mark, rows.concat())
}

fn shape(value: &Value) -> Value {
    match value {
        Value::Nil(_) => value.clone(),
        Value::Leaf(mark, _) => Value::Leaf(*mark, Vec::new()),
        Value::Node(mark, items) => Value::Node(*mark, items.iter().map(shape).collect()),
    }
}

/// Only scans that go from start to end in one call can be compared.
fn same_scan(call: &Call, ours: &[Value], theirs: &[Value]) -> bool {
    let start = call.word(if call.name == "SCAN" { 1 } else { 2 });
    let has_values = call.name == "ZSCAN" || call.name == "HSCAN" && !call.has("NOVALUES");
    let width = if has_values { 2 } else { 1 };
    let is_whole = [start, ours[0].text(), theirs[0].text()] == [b"0"; 3];
    let (ours, theirs) = (sorted(&ours[1], width), sorted(&theirs[1], width));
    // How Redis writes a score here depends on the encoding.
    let same_item = |index: usize, ours: &Value, theirs: &Value| {
        let is_score = call.name == "ZSCAN" && index % 2 == 1;
        ours == theirs || is_score && number::<f64>(ours.text()) == number(theirs.text())
    };
    !is_whole || each(&ours, &theirs, same_item)
}

fn is_picked_from(call: &Call, picks: &Value, all: &Value) -> bool {
    let (picks, all) = (picks.leaves(), all.leaves());
    let picks = picks.chunks(if call.words.len() == 4 { 2 } else { 1 });
    let rows = all.chunks(if call.name.starts_with(['H', 'Z']) { 2 } else { 1 });
    let rows: HashMap<_, _> = rows.map(|row| (row[0], row)).collect();
    let leaf = |text: &[u8]| Value::Leaf(b'$', text.into());
    let mut seen = HashSet::new();
    picks.into_iter().all(|pick| {
        let row = rows.get(pick[0]);
        row.is_some_and(|row| pick.len() == 1 || same(&leaf(pick[1]), &leaf(row[1])))
            && (seen.insert(pick[0]) || call.word(2).starts_with(b"-"))
    })
}

fn within(ours: &Value, theirs: &Value, tolerance: u64) -> bool {
    let times = number::<u64>(ours.text()).zip(number(theirs.text()));
    ours == theirs || times.is_some_and(|(ours, theirs)| ours.abs_diff(theirs) <= tolerance)
}

/// Compares deadlines. Those that the grammar gives as a date, around 4,000,000,000 s, are exact.
fn close(ours: &Value, theirs: &Value, tolerance: u64, call: &Call) -> bool {
    let is_exact = call.name.ends_with("TIME") && ours.text().starts_with(b"4000000");
    within(ours, theirs, if is_exact { 0 } else { tolerance })
        || each(ours, theirs, |_, ours, theirs| close(ours, theirs, tolerance, call))
}

/// The fields of `XINFO` that describe Redis's encoding, or commands that Larder lacks.
fn without_unmatched_fields(value: &Value) -> Value {
    const STARTS: [&str; 5] = ["radix-tree-", "idmp-", "pids-", "iids-", "nacked-"];
    let Value::Node(mark, items) = value else { return value.clone() };
    let is_kept =
        |pair: &&[Value]| !STARTS.iter().any(|start| pair[0].text().starts_with(start.as_bytes()));
    Value::Node(*mark, items.chunks(2).filter(is_kept).flatten().cloned().collect())
}

fn same_but_times(ours: &Value, theirs: &Value, drift_millis: u64) -> bool {
    let (ours, theirs) = (without_unmatched_fields(ours), without_unmatched_fields(theirs));
    let items = ours.items();
    // A pending entry starts with its id, and ends with a time and a count of deliveries.
    let is_pending =
        matches!(items, [Value::Leaf(b'$', _), .., Value::Leaf(b':', _), Value::Leaf(b':', _)]);
    let name = |index: usize| index.checked_sub(1).map(|before| items[before].text());
    let is_time = |index: usize| {
        matches!(name(index), Some(b"idle" | b"inactive" | b"seen-time" | b"active-time"))
            || is_pending && index + 2 == items.len()
    };
    ours == theirs
        || each(&ours, &theirs, |index, ours, theirs| match is_time(index) {
            true => within(ours, theirs, drift_millis),
            // After `XSETID` lowers the count of entries, Redis can give a lag below zero.
            false if name(index) == Some(b"lag") && theirs.text().starts_with(b"-") => {
                ours.text() == b"0"
            }
            false => same_but_times(ours, theirs, drift_millis),
        })
}
