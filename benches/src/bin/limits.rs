//! Tries each of a store's limits at its edge and one past it, and prints what that costs.
//!
//! The first must work, and the second be refused with nothing changed. Run it under `ulimit -v`.

use anyhow::{Result, ensure};
use larder::{ErrorKind, ObjectOptions, Point, Store};
use larder::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use larder_benches::child::resident_bytes;
use std::sync::Arc;
use std::time::Instant;

const MAX_WEIGHT_BYTES: usize = 64 << 30;

/// Makes a call of the size `bytes.len()`.
type Call = fn(&Store, &[u8]) -> larder::Result<()>;

const ON_KEYS: [(&str, Call); 4] = [
    ("A string's key", |store, key| store.string(key).set(0)),
    ("A sorted set's key", |store, key| store.zset(key).add("a", 0.0).map(drop)),
    ("The target of a rename", |store, key| store.key("old").rename(key)),
    ("A channel's name", |store, name| store.channel(name).publish(0).map(drop)),
];

const ON_VALUES: [(&str, Call); 14] = [
    ("A string", |store, value| store.string("k").set(value)),
    ("A string, by `append`", |store, value| store.string("old").append(&value[1..]).map(drop)),
    ("A hash's field", |store, field| store.hash("k").set(field, 0).map(drop)),
    ("A hash's value", |store, value| store.hash("k").set("a", value).map(drop)),
    ("A list's item", |store, item| store.list("k").push_back(item).map(drop)),
    ("A set's member", |store, member| store.set("k").add(member).map(drop)),
    ("A sorted set's member", |store, member| store.zset("k").add(member, 0.0).map(drop)),
    ("A board's member", |store, member| store.board("k").set(member, 0).map(drop)),
    ("A geo set's member", |store, member| {
        store.geo("k").add(member, Point::lon_lat(0.0, 0.0)).map(drop)
    }),
    ("A stream's value", |store, value| store.stream("k").add([("a", value)]).map(drop)),
    ("A message", |store, payload| store.channel("k").publish(payload).map(drop)),
    ("A bitmap, read as a string", |store, size| {
        store
            .transact(|tx| {
                tx.bitmap("k").set(size.len() as u64 * 8 - 1, true).and(tx.string("k").get())
            })
            .map(drop)
    }),
    ("A bitmap, inverted", |store, size| {
        store
            .transact(|tx| {
                tx.bitmap("k")
                    .set(size.len() as u64 * 8 - 1, true)
                    .and(tx.bitmap("k").store_not("k"))
            })
            .map(drop)
    }),
    ("An object's weight", |store, size| {
        let weight = MAX_WEIGHT_BYTES + size.len() - MAX_VALUE_BYTES;
        store.object("k").set_with(Arc::new(()), ObjectOptions::new().weight_bytes(weight))
    }),
];

fn main() -> Result<()> {
    let bytes = vec![b'x'; MAX_VALUE_BYTES + 1];
    let on_keys = ON_KEYS.map(|(name, call)| (name, call, MAX_KEY_BYTES));
    let on_values = ON_VALUES.map(|(name, call)| (name, call, MAX_VALUE_BYTES));
    println!("| Limit | Refusal past it | Call at it | MiB held |\n|---|---|---|---|");
    for (name, call, limit) in on_keys.into_iter().chain(on_values) {
        let store = Store::new();
        store.string("old").set("x")?;
        let (before, resident, start) = (store.digest(), resident_bytes()?, Instant::now());
        let refusal = call(&store, &bytes[..=limit]).map_err(|error| error.kind());
        let past = start.elapsed();
        ensure!(
            refusal == Err(ErrorKind::TooLarge) && store.digest() == before,
            "{name}: {refusal:?}"
        );
        let start = Instant::now();
        call(&store, &bytes[..limit])?;
        let (at, held) = (start.elapsed(), resident_bytes()?.saturating_sub(resident) >> 20);
        println!("| {name} | {past:.0?} | {at:.0?} | {held} |");
    }
    Ok(())
}
