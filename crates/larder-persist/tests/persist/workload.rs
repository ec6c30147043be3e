//! Random writes of every kind, on few keys, so that types and deadlines collide.

use fastrand::Rng;
use larder::{
    End, Error, ErrorKind, Expiry, ObjectOptions, Point, Result, Retention, Scope, Store, StreamId,
    Trim,
};
use std::sync::Arc;
use std::time::Duration;

/// Makes one commit, or fails and makes none.
pub(crate) fn commit(store: &Store, rng: &mut Rng) -> Result<()> {
    let (seed, calls, rolls_back) = (rng.u64(..), rng.usize(1..5), rng.u8(..5) == 0);
    let store = &anywhere(store, rng);
    match rng.u8(..100) {
        0 => store.clear(),
        1 => store.transact(|tx| tx.clear_own_keys()),
        2..25 => store.transact(|tx| {
            let rng = &mut Rng::with_seed(seed);
            for _ in 0..calls {
                let inner = rng.bool().then(|| tx.namespace(rng.u8(..2)));
                let tx = inner.as_ref().unwrap_or(tx);
                _ = tx.transact(|tx| write(tx, rng).and_then(|()| fail_if(rng.u8(..8) == 0)));
            }
            fail_if(rolls_back)
        }),
        _ => write(store, rng),
    }
}

/// Mostly `store` itself, and otherwise one of a few namespaces in it.
pub(crate) fn anywhere(store: &Store, rng: &mut Rng) -> Store {
    let depth = [0, 0, 0, 1, 1, 2][rng.usize(..6)];
    (0..depth).fold(store.clone(), |outer, _| outer.namespace(rng.u8(..3) / 2))
}

fn fail_if(condition: bool) -> Result<()> {
    if condition { Err(Error::new(ErrorKind::Insufficient, "it was told to fail")) } else { Ok(()) }
}

const FAMILIES: [&str; 10] =
    ["text", "hash", "list", "set", "zset", "board", "plane", "stream", "sketch", "bloom"];

fn any_key(rng: &mut Rng) -> String {
    format!("{}:{}", FAMILIES[rng.usize(..FAMILIES.len())], rng.u8(..2))
}

fn value(rng: &mut Rng) -> String {
    match rng.u8(..3) {
        0 => rng.u16(..).to_string(),
        _ => (0..rng.usize(..40)).map(|_| rng.alphanumeric()).collect(),
    }
}

/// Makes one call.
fn write(db: &impl Scope, rng: &mut Rng) -> Result<()> {
    let family = FAMILIES[rng.usize(..FAMILIES.len())];
    let [key, other] = [rng.u8(..2), rng.u8(..2)].map(|nth| format!("{family}:{nth}"));
    let (key, other) = (key.as_str(), other.as_str());
    let (member, small, text) = (rng.u8(..5), rng.i64(-2..3), value(rng));
    let ttl = Duration::from_secs(rng.u64(1..20));
    let days = Duration::from_secs(86_400 * rng.u64(..3));
    let expiry = if rng.bool() { Expiry::after(ttl) } else { Expiry::at(db.now() + days + ttl) };
    let many = 0..if rng.u8(..8) == 0 { 140 } else { 12 };
    let id = StreamId::new(db.now().as_unix_millis(), rng.u64(..2));
    let group = || db.stream(key).group("workers");
    match (family, rng.u8(..13)) {
        (_, 10) => match rng.u8(..6) {
            0 => db.key(key).delete().map(drop),
            1 => db.key(key).rename(any_key(rng)),
            2 => db.key(key).copy_to(other).map(drop),
            3 => db.key(key).set_retention(Retention::Evictable).map(drop),
            4 => db.key(key).pin().map(drop),
            _ => db.object(key).set_with(Arc::new(7_u8), ObjectOptions::new().transient()),
        },
        (_, 11) => db.key(key).expire(expiry).map(drop),
        (_, 12) => db.key(key).persist().map(drop),

        ("text", 0) => db.string(key).set(text),
        ("text", 1) => db.string(key).set_with(text, Expiry::Between(ttl, ttl * 2)),
        ("text", 2) => db.string(key).append(text).map(drop),
        ("text", 3) => db.string(key).set_range(rng.u64(..300), text).map(drop),
        ("text", 4) => db.counter(key).set(small),
        ("text", 5) => db.counter(key).incr(small).map(drop),
        ("text", 6) => db.bitmap(key).set(rng.u64(..4_000), rng.bool()).map(drop),
        ("text", 7) => db.bitmap(key).set(rng.u64(..), true).map(drop),
        ("text", 8) => db.bitmap(key).store_or([key, other]).map(drop),
        ("text", _) => db.set_many([(key, &text), (other, &text)]),

        ("hash", 0..3) => db.hash(key).set(member, text).map(drop),
        ("hash", 3..6) => db.hash(key).set_with(member, text, expiry).map(drop),
        ("hash", 6) => db.hash(key).set_many(many.map(|field| (field, field))).map(drop),
        ("hash", 7) => db.hash(key).incr(member, small).map(drop),
        ("hash", _) => db.hash(key).get_and_delete(member).map(drop),

        ("list", 0) => db.list(key).push_front(member).map(drop),
        ("list", 1 | 2) => db.list(key).push_back_many(many.map(|item| item % 5)).map(drop),
        ("list", 3) => db.list(key).pop_front().map(drop),
        ("list", 4) => db.list(key).trim(1..3).map(drop),
        ("list", 5) => db.list(key).set(small, text).map(drop),
        ("list", 6) => db.list(key).insert_after(member, text).map(drop),
        ("list", 7) => db.list(key).remove(member).map(drop),
        ("list", _) => db.list(key).move_to(other, End::Back, End::Front).map(drop),

        ("set", 0..3) => db.set(key).add_with(member, expiry).map(drop),
        ("set", 3 | 4) => db.set(key).add_many(many).map(drop),
        ("set", 5 | 6) => db.set(key).pop_many(3).map(drop),
        ("set", 7) => db.set(key).move_to(other, member).map(drop),
        ("set", _) => db.set(key).store_union([key, other]).map(drop),

        ("zset", 0 | 1) => db.zset(key).incr(member, rng.f64()).map(drop),
        ("zset", 2 | 3) => db.zset(key).add_many(many.map(|at| (at, f64::from(at)))).map(drop),
        ("zset", 4) => db.zset(key).expire_member(member, expiry).map(drop),
        ("zset", 5) => db.zset(key).pop_max().map(drop),
        ("zset", 6) => db.zset(key).remove_range(1..9).map(drop),
        ("zset", 7) => db.zset(key).store_union([key, other]).map(drop),
        ("zset", _) => db.geo(key).add(member, Point::lon_lat(rng.f64(), 51.5)).map(drop),

        ("board", 0..4) => db.board(key).set(member, small).map(drop),
        ("board", 4) => db.board(key).incr(member, small).map(drop),
        ("board", 5) => db.board(key).lowest_first().ties_by_subscore().set(member, 1).map(drop),
        ("board", 6) => db.board(key).capped(3).set_many(many.map(|at| (at, small))).map(drop),
        ("board", 7) => db.board(key).expire_member(member, expiry).map(drop),
        ("board", _) => db.board(key).remove(member).map(drop),

        ("plane", 0..3) => db.plane(key).set(member.into(), [rng.f32(), small as f32]).map(drop),
        ("plane", 3 | 4) => db.plane(key).set_with(member.into(), [0.0, -1e30], expiry).map(drop),
        ("plane", 5 | 6) => {
            let entries = many.map(|id| (id as u64, [(i64::from(id) * small) as f32, 0.5]));
            db.plane(key).set_many(entries).map(drop)
        }
        ("plane", 7) => db.plane(key).expire_member(member.into(), expiry).map(drop),
        ("plane", _) => db.plane(key).remove_many(many.map(|id| id as u64)).map(drop),

        ("stream", 0..3) => db.stream(key).add([("text", text)]).map(drop),
        ("stream", 3) => group().create(StreamId::MIN).map(drop),
        ("stream", 4 | 5) => group().fetch(member, 2).map(drop),
        ("stream", 6) => group().claim_idle(member, Duration::ZERO, 1).map(drop),
        ("stream", 7) => group().ack(id).map(drop),
        ("stream", 8) => db.stream(key).remove(id).map(drop),
        ("stream", _) => match rng.u8(..3) {
            0 => db.stream(key).trim(Trim::max_len(2)).map(drop),
            1 => group().remove_consumer(member).map(drop),
            _ => group().delete().map(drop),
        },

        ("sketch", 0..7) => db.hll(key).add(text).map(drop),
        ("sketch", 7) => db.hll(key).merge_from([other]).map(drop),
        // As plain bytes, which the next `add` turns into a sketch again.
        ("sketch", _) => db.string(key).set_range(0, "HYLL").map(drop),

        _ => db.bloom(key).add_many([text, member.to_string()]).map(drop),
    }
}
