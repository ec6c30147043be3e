use crate::model::{Model, check_against};
use crate::support::{SECOND, abort, error_kind, store_with_clock};
use larder::{
    Cursor, ErrorKind, Expiry, KeyFilter, Kind, Result, Retention, Scope, Store, Timestamp, When,
    escape_pattern,
};
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Clone, Debug)]
enum Op {
    Set(String, Option<u64>),
    SetField,
    Delete,
    Expire(u64, When),
    Persist,
    Pin,
    Rename(usize),
    CopyIfAbsent(usize),
    Clear,
}

#[derive(Clone, Debug, PartialEq)]
struct Held {
    /// `None` is a hash.
    text: Option<String>,
    deadline: Option<Timestamp>,
    retention: Retention,
}

#[derive(Clone, Default)]
struct Keys(BTreeMap<String, Held>);

fn name(key: usize) -> String {
    "k".repeat(1 + key * 13)
}

impl Model for Keys {
    type Op = (usize, Op);

    fn check(&mut self, (key, op): &Self::Op, db: &impl Scope) {
        let (key, keys) = (name(*key), &mut self.0);
        let (handle, old) = (db.key(&key), keys.get(&key).cloned());
        let after = |millis| db.now() + Duration::from_millis(millis);
        match op {
            Op::Set(text, ttl) => {
                let deadline = ttl.map(after);
                db.string(&key).set_with(text, deadline.map_or(Expiry::Never, Expiry::At)).unwrap();
                let retention = old.map_or(Retention::Normal, |old| old.retention);
                keys.insert(key, Held { text: Some(text.clone()), deadline, retention });
            }
            Op::SetField => {
                assert_eq!(
                    db.hash(&key).set("f", 1).is_ok(),
                    old.is_none_or(|old| old.text.is_none())
                );
                keys.entry(key).or_insert(Held {
                    text: None,
                    deadline: None,
                    retention: Retention::Normal,
                });
            }
            Op::Delete => assert_eq!(handle.delete().unwrap(), keys.remove(&key).is_some()),
            Op::Expire(ttl, when) => {
                let new = after(*ttl);
                let allowed = old.is_some_and(|old| match when {
                    When::Absent => old.deadline.is_none(),
                    When::Present => old.deadline.is_some(),
                    When::Greater => old.deadline.is_some_and(|old| new > old),
                    When::Less => old.deadline.is_none_or(|old| new < old),
                    _ => true,
                });
                assert_eq!(handle.expire_with(new, *when).unwrap(), allowed);
                keys.get_mut(&key)
                    .filter(|_| allowed)
                    .into_iter()
                    .for_each(|held| held.deadline = Some(new));
            }
            Op::Persist => {
                let had = keys.get_mut(&key).and_then(|held| held.deadline.take()).is_some();
                assert_eq!(handle.persist().unwrap(), had);
            }
            Op::Pin => {
                assert_eq!(handle.pin().unwrap(), old.is_some());
                keys.entry(key).and_modify(|held| held.retention = Retention::Pinned);
            }
            Op::Rename(target) => {
                assert_eq!(handle.rename(name(*target)).is_ok(), old.is_some());
                let moved = keys.remove(&key);
                keys.extend(moved.map(|held| (name(*target), held)));
            }
            Op::CopyIfAbsent(target) => {
                let copied = old.filter(|_| !keys.contains_key(&name(*target)));
                let expected = (name(*target) != key).then_some(copied.is_some());
                assert_eq!(handle.copy_to_if_absent(name(*target)).ok(), expected);
                keys.extend(copied.map(|held| (name(*target), held)));
            }
            Op::Clear => {
                db.transact(|tx| tx.clear()).unwrap();
                keys.clear();
            }
        }
        self.expire(db.now());
        for key in (0..4).map(name) {
            let held = db.key(&key).retention().unwrap().map(|retention| Held {
                text: db.string(&key).get_as().unwrap_or(None),
                deadline: db.key(&key).deadline().unwrap(),
                retention,
            });
            assert_eq!(held.as_ref(), self.0.get(&key));
        }
    }

    fn expire(&mut self, now: Timestamp) {
        self.0.retain(|_, held| held.deadline.is_none_or(|deadline| deadline > now));
    }
}

#[test]
fn keys_agree_with_a_map() {
    let ttl = || prop_oneof![1 => Just(0), 6 => 1..3_000_u64];
    let when = prop::sample::select(vec![
        When::Always,
        When::Absent,
        When::Present,
        When::Greater,
        When::Less,
    ]);
    let op = prop_oneof![
        6 => ("[a-z]{0,30}", prop::option::of(ttl())).prop_map(|(text, ttl)| Op::Set(text, ttl)),
        2 => Just(Op::SetField),
        2 => Just(Op::Delete),
        5 => (ttl(), when).prop_map(|(ttl, when)| Op::Expire(ttl, when)),
        1 => Just(Op::Persist),
        1 => Just(Op::Pin),
        3 => (0..4_usize).prop_map(Op::Rename),
        3 => (0..4_usize).prop_map(Op::CopyIfAbsent),
        1 => Just(Op::Clear),
    ];
    check_against::<Keys>(64, 80, (0..4_usize, op));
}

#[test]
fn a_scan_returns_each_lasting_key_once_while_the_keyspace_grows_and_shrinks() -> Result<()> {
    let (store, _) = store_with_clock();
    (0..2_000).try_for_each(|id| store.counter(("lasting", id)).set(id))?;
    let (mut next, mut seen) = (Some(Cursor::START), Vec::new());
    for step in 0.. {
        let Some(cursor) = next else { break };
        let page = store.scan_page(cursor, 300);
        assert!(page.items.len() <= 301);
        seen.extend(page.items.into_iter().filter(|key| key.starts_with(b"lasting")));
        next = page.next;
        for id in 0..4_000 {
            store
                .counter(("passing", id))
                .set_with(0, if step % 2 == 0 { SECOND } else { Duration::ZERO })?;
        }
    }
    assert_eq!(seen.len(), 2_000);
    assert_eq!(seen.iter().collect::<BTreeSet<_>>().len(), 2_000);
    assert_eq!(store.scan_page(u64::MAX.into(), usize::MAX).next, None);
    Ok(())
}

#[test]
fn a_scan_filters_by_type_and_keeps_escaped_text_literal() -> Result<()> {
    let (store, _) = store_with_clock();
    for key in ["a*", "ab", r"[x]\?"] {
        store.string(key).set(1)?;
    }
    store.hash("ah").set("f", 1)?;
    for key in ["a*", r"[x]\?"] {
        assert_eq!(store.scan(escape_pattern(key)).collect::<Vec<_>>(), [key]);
    }
    assert_eq!(
        store.scan_with(KeyFilter::new().matching("a*").kind(Kind::Hash)).collect::<Vec<_>>(),
        ["ah"]
    );
    assert_eq!(store.transact(|tx| tx.scan("a?"))?.len(), 3);
    assert_eq!(error_kind(store.transact_on(["ab"], |tx| tx.scan("*"))), ErrorKind::UndeclaredKey);
    Ok(())
}

#[test]
fn a_random_key_is_any_live_one() -> Result<()> {
    let (store, clock) = store_with_clock();
    assert_eq!(store.random_key(), None);
    (0..3).try_for_each(|id| store.counter(id).set(0))?;
    (3..1_000).try_for_each(|id| store.counter(id).set_with(0, SECOND))?;
    clock.advance(SECOND);
    let picks: BTreeSet<_> = (0..100).filter_map(|_| store.random_key()).collect();
    assert!(picks.iter().eq(["0", "1", "2"].iter()));
    Ok(())
}

#[test]
fn a_clear_takes_only_what_came_before_it_and_can_be_rolled_back() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("first").set_with(1, SECOND)?;
    let before = store.digest();
    assert!(
        store
            .transact(|tx| tx.clear().and_then(|()| tx.counter("x").incr(1)).and(abort::<()>()))
            .is_err()
    );
    assert_eq!(store.digest(), before);
    store.clear()?;
    store.string("second").set(2)?;
    assert_eq!(store.scan("*").collect::<Vec<_>>(), ["second"]);
    Ok(())
}

#[test]
fn a_digest_ignores_seed_stripes_order_and_representation() -> Result<()> {
    let [one, other] = [1, 64].map(|stripes| Store::builder().stripes(stripes).build());
    one.counter("n").set(12)?;
    other.string("n").set("12")?;
    one.bitmap("bits").set(8 * 100_000, true)?;
    other.string("bits").set([vec![0; 100_000], vec![0x80]].concat())?;
    one.set("s").add_many(0..1_000)?;
    one.set("s").remove_many(3..1_000)?;
    other.set("s").add_many([2, 1, 0])?;
    assert_eq!(one.digest(), other.digest());
    other.key("n").pin()?;
    assert_ne!(one.digest(), other.digest());
    Ok(())
}

#[test]
fn a_fork_sees_whole_transactions_and_no_later_write() -> Result<()> {
    let store = Store::new();
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| {
            (0..3_000).try_for_each(|id| {
                store
                    .transact(|tx| {
                        tx.counter(("a", id % 50)).incr(1).and(tx.counter(("b", id % 7)).incr(-1))
                    })
                    .map(drop)
            })
        });
        let sum =
            |fork: &Store| fork.scan("*").map(|key| fork.counter(key).get().unwrap()).sum::<i64>();
        for _ in 0..30 {
            let fork = store.fork();
            let digest = fork.digest();
            assert_eq!(sum(&fork), 0);
            assert_eq!(fork.digest(), digest);
        }
        writer.join().unwrap()
    })
}

#[test]
fn a_seed_reproduces_order_jitter_and_picks() {
    let run = || {
        let (store, _) = store_with_clock();
        (0..100).for_each(|id| {
            store.counter(id).set_with(0, Expiry::jittered(SECOND, SECOND)).unwrap()
        });
        (store.scan("*").collect::<Vec<_>>(), store.digest(), store.random_key())
    };
    assert_eq!(run(), run());
}
