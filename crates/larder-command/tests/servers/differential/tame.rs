//! Keeps commands away from what Redis leaves open, and from Larder's stated limits.
//!
//! `docs/commands.md` lists each thing that is kept from the comparison here.

use super::call::{Call, number};
use fastrand::Rng;
use larder::{Blob, Geo, Kind, Store, Timestamp};

/// An idle time that no round lasts, and that is shorter than any that `XCLAIM` sets.
const LONG_IDLE_MILLIS: i64 = 500_000;

/// Replaces the integer at `index`, if there is one, with `change` of it.
fn adjust(call: &mut Call, index: usize, change: impl FnOnce(i64) -> i64) {
    let word = call.word(index);
    if let Some(old) = number::<i64>(word).filter(|old| old.to_string().as_bytes() == word) {
        call.words[index] = change(old).to_string().into();
    }
}

fn adjust_after(call: &mut Call, keyword: &str, mut change: impl FnMut(i64) -> i64) {
    for index in call.after(keyword).collect::<Vec<_>>() {
        adjust(call, index, &mut change);
    }
}

/// Redis's clock runs on, so times from now must be long and far apart. None may be cut to
/// [`Timestamp::MAX`].
fn deadlines(call: &mut Call, rng: &mut Rng) {
    let latest = Timestamp::MAX.as_unix_millis() as i64;
    let name = call.name.clone();
    let in_name = name.trim_start_matches('H').replace("SETEX", "EXPIRE");
    for (keyword, command, unit, is_relative) in [
        ("EX", "EXPIRE", 1_000, true),
        ("PX", "PEXPIRE", 1, true),
        ("EXAT", "EXPIREAT", 1_000, false),
        ("PXAT", "PEXPIREAT", 1, false),
    ] {
        let mut change = |time: i64| match time.checked_mul(unit) {
            Some(1..=0x7fff_0000_0000_0000) if is_relative => rng.i64(1 << 30..1 << 45) / unit,
            Some(1..) if !is_relative => time.min(latest / unit),
            _ => time,
        };
        adjust_after(call, keyword, &mut change);
        if in_name == command && name != "HSETEX" {
            adjust(call, 2, change);
        }
    }
}

/// Makes the arguments of `call` such that its outcome depends on the data alone.
pub(super) fn arguments(call: &mut Call, rng: &mut Rng) {
    let threshold = |idle: i64| if idle > 0 { idle.max(LONG_IDLE_MILLIS) } else { idle };
    deadlines(call, rng);
    match call.name.as_str() {
        "XCLAIM" | "XAUTOCLAIM" => {
            adjust(call, 4, threshold);
            adjust_after(
                call,
                "IDLE",
                |idle| if idle > 0 { rng.i64(1 << 33..1 << 40) } else { idle },
            );
        }
        "XPENDING" => adjust_after(call, "IDLE", threshold),
        // Entries are claimed in the order of their delivery times.
        "XREADGROUP" => {
            adjust_after(call, "CLAIM", |idle| threshold(if idle == 0 { 1 } else { idle }))
        }
        // How much `~` trims is open, so it is given nothing to trim.
        "XADD" | "XTRIM" => {
            for index in call.after("~").filter(|&at| at < call.words.len()).collect::<Vec<_>>() {
                let by_len = call.word(index - 2).eq_ignore_ascii_case(b"MAXLEN");
                call.words[index] = if by_len { "100000" } else { "0" }.into();
            }
        }
        // Redis would try to make these replies and values, however large.
        "SRANDMEMBER" | "HRANDFIELD" | "ZRANDMEMBER" => {
            adjust(call, 2, |count| if count == i64::MIN { count } else { count.max(-600) });
        }
        // Redis keeps only the low bits of these indexes.
        "LSET" => adjust(call, 2, |index| index.clamp(i32::MIN.into(), i32::MAX.into())),
        "SETBIT" | "BITFIELD" | "BITFIELD_RO" => {
            // Redis saturates the lowest values to the highest.
            let lowest = if call.has("SAT") { i64::MIN / 2 } else { i64::MIN };
            for index in 2..call.words.len() {
                if call.word(index).starts_with(b"#") {
                    call.words[index].truncate(5);
                }
                adjust(call, index, |value| value.max(lowest));
                adjust(
                    call,
                    index,
                    |bit| if (1 << 21..1 << 32).contains(&bit) { 1 << 20 } else { bit },
                );
            }
        }
        _ => {}
    }
}

/// Whether `SORT` may put some items in any order.
pub(super) fn has_ties(call: &Call, store: &Store) -> bool {
    let is_set = store.key(call.word(1)).kind().is_ok_and(|kind| kind == Some(Kind::Set));
    call.has("BY") && (call.has("ALPHA") || is_set)
}

/// Whether two items at `key` tie in Redis's `ALPHA` order, which stops at a zero byte.
fn differs_only_after_a_zero(key: &[u8], store: &Store) -> bool {
    let mut items = store.list(key).range(..).unwrap_or_default();
    items.extend(store.set(key).members().unwrap_or_default());
    items.extend(store.zset(key).range(..).unwrap_or_default().into_iter().map(|member| member.0));
    items.sort_unstable();
    items.dedup();
    let is_zero = |byte: &u8| *byte == 0;
    items.windows(2).any(|pair| pair[0].split(is_zero).next() == pair[1].split(is_zero).next())
}

/// Whether a search ends short of the map's top and bottom, and starts short of 180° east.
/// Otherwise Redis misses members.
fn stays_on_map(call: &Call, geo: &Geo<'_>) -> bool {
    const UNITS: [(&str, f64); 4] = [("m", 1.0), ("km", 1e3), ("mi", 1609.34), ("ft", 0.3048)];
    const METERS_A_DEGREE: f64 = 111_000.0;
    let size =
        |index| number::<f64>(call.word(index)).filter(|size| !size.is_nan()).map_or(0.0, f64::abs);
    let lengths = UNITS
        .iter()
        .flat_map(|&(unit, meters)| call.after(unit).map(move |at| size(at - 2) * meters));
    let mut latitudes: Vec<_> = call.after("FROMLONLAT").map(|at| size(at + 1)).collect();
    latitudes.extend(matches!(&*call.name, "GEORADIUS" | "GEORADIUS_RO").then(|| size(3)));
    let members = call.after("FROMMEMBER").chain(call.name.contains("BYMEMBER").then_some(2));
    let positions = members.filter_map(|at| geo.position(call.word(at)).ok()?);
    latitudes.extend(positions.map(|position| position.lat().abs()));
    let reach = lengths.fold(0.0, f64::max) / METERS_A_DEGREE;
    !call.has("180")
        && latitudes.iter().all(|latitude| latitude + reach < 85.0 || *latitude > 85.06)
}

/// Redis can add to a stored number that is in hexadecimal.
fn is_decimal(stored: Option<Blob>) -> bool {
    !stored.is_some_and(|text| text.starts_with(b"0x"))
}

/// Whether `call` may spoil a watch on one side only. Redis's `PFCOUNT` writes a cache into its key,
/// and its watches overlook what a stream holds besides entries.
pub(super) fn splits_watches(call: &Call) -> bool {
    const NAMES: [&str; 9] = [
        "PFCOUNT",
        "XGROUP",
        "XREADGROUP",
        "XACK",
        "XACKDEL",
        "XDELEX",
        "XCLAIM",
        "XAUTOCLAIM",
        "XSETID",
    ];
    NAMES.contains(&call.name.as_str())
}

/// Whether Redis defines what `call` does to the data. `store` is `None` inside `MULTI`, where the
/// data that it will meet is not known.
pub(super) fn is_defined(call: &Call, store: Option<&Store>) -> bool {
    let scores = |index, test: fn(&[f64]) -> bool| {
        store.is_some_and(|store| {
            let members = store.zset(call.word(index)).range(..).unwrap_or_default();
            test(&members.iter().map(|member| member.1).collect::<Vec<_>>())
        })
    };
    let source = if call.name.ends_with("STORE") { 2 } else { 1 };
    let stores = source == 2 || call.has("STORE") || call.has("STOREDIST");
    match call.name.as_str() {
        name if name.starts_with('Z') && (name.contains("LEX") || call.has("BYLEX")) => {
            scores(source, |scores| scores.first() == scores.last())
        }
        "SET" => {
            let last = |keywords: &[&str]| keywords.iter().flat_map(|word| call.after(word)).max();
            let has_two_conditions = last(&["IFEQ", "IFNE", "IFDEQ", "IFDNE"])
                .is_some_and(|comparison| last(&["NX", "XX"]) > Some(comparison));
            // With `GET`, Redis answers a bad digest twice.
            let mut digests = call.after("IFDEQ").chain(call.after("IFDNE"));
            !(has_two_conditions || call.has("GET") && digests.any(|at| call.word(at).len() != 16))
        }
        // After a stream's history, Redis forgets `CLAIM` for the other streams.
        "XREADGROUP" if call.has("CLAIM") => call.after("STREAMS").all(|at| {
            let ids = &call.words[at.midpoint(call.words.len())..];
            ids.len() < 2 || ids.iter().all(|id| id == b">")
        }),
        "GEOADD" => true,
        // Only a geohash is a position, and members at one position come in any order. Redis's
        // searches miss those on the map's upper edges, whose hashes take more than 52 bits.
        name if name.starts_with("GEO") => {
            let are_places = |scores: &[f64]| {
                scores
                    .iter()
                    .all(|score| (1e9..2_f64.powi(52)).contains(score) && score.fract() == 0.0)
                    && scores.is_sorted_by(|low, high| low < high)
            };
            scores(source, are_places)
                && !(stores && call.has("ANY"))
                && store.is_some_and(|store| stays_on_map(call, &store.geo(call.word(source))))
        }
        "SORT" | "SORT_RO" if call.has("BY") => {
            store.is_some_and(|store| !(stores && has_ties(call, store)))
        }
        "SORT" | "SORT_RO" if call.has("ALPHA") => {
            store.is_some_and(|store| !differs_only_after_a_zero(call.word(1), store))
        }
        "INCRBYFLOAT" => {
            store.is_some_and(|store| is_decimal(store.string(call.word(1)).get().ok().flatten()))
        }
        "HINCRBYFLOAT" => store.is_some_and(|store| {
            is_decimal(store.hash(call.word(1)).get(call.word(2)).ok().flatten())
        }),
        // Its time and memory grow with the product of the lengths.
        "LCS" => store.is_some_and(|store| {
            (1..=2).all(|index| store.string(call.word(index)).len().unwrap_or(0) < 300)
        }),
        _ => true,
    }
}
