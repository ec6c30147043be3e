use crate::support::{SECOND, abort, error_kind, panic_message, received, store_with_clock};
use larder::codec::{Codec, JsonCodec, Postcard, UnverifiedJson};
use larder::{ErrorKind, FromBytes, Json, Result, Retention, SetOptions, Store, Ttl};
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::sync::LazyLock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Player {
    gold: u32,
    path: Vec<f32>,
}

/// Serde reads the fields of this into a buffer of its own first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged<T> {
    Only { part: T },
}

fn round_trip<T>(codec: impl Codec<T>, value: &T) -> Result<T> {
    let store = Store::builder().stripes(1).build();
    let handle = store.value("k").codec(codec);
    handle.set(value)?;
    Ok(handle.get()?.unwrap())
}

#[track_caller]
fn refusal<T: Debug + Serialize + DeserializeOwned>(value: T) -> String {
    let error = round_trip(JsonCodec, &value).unwrap_err();
    assert_eq!((error.kind(), error.key().unwrap()), (ErrorKind::InvalidArgument, &"k".into()));
    assert_eq!(error_kind(Json::encode(&value)), ErrorKind::InvalidArgument);
    error.to_string()
}

#[test]
fn an_update_keeps_the_deadline_and_a_set_does_not() -> Result<()> {
    let (store, clock) = store_with_clock();
    let ann = store.value::<Player>("ann");
    assert_eq!(ann.update(|_| unreachable!("the key is missing"))?, None::<()>);
    ann.set_with(
        &Player::default(),
        SetOptions::new().expiry(3 * SECOND).retention(Retention::Pinned),
    )?;
    clock.advance(SECOND);
    assert_eq!(ann.update(|ann| std::mem::replace(&mut ann.gold, 5))?, Some(0));
    assert_eq!((ann.ttl()?, ann.get()?.unwrap().gold), (Ttl::In(2 * SECOND), 5));
    assert_eq!(ann.key().retention()?, Some(Retention::Pinned));
    ann.set(&Player::default())?;
    assert_eq!(ann.ttl()?, Ttl::Never);
    Ok(())
}

#[test]
fn updates_on_many_threads_lose_nothing() -> Result<()> {
    let store = Store::new();
    store.value("ann").set(&Player::default())?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let ann = store.value::<Player>("ann").into_owned();
            scope
                .spawn(move || (0..500).for_each(|_| _ = ann.update(|ann| ann.gold += 1).unwrap()));
        }
    });
    assert_eq!(store.value::<Player>("ann").get()?.unwrap().gold, 2_000);
    Ok(())
}

#[test]
fn only_what_commits_sends_an_event() -> Result<()> {
    let store = Store::new();
    let events = store.events("n").subscribe();
    store.value("n").set(&[1])?;
    let update = |tx: &larder::Txn<'_>| tx.value::<[u8; 1]>("n").update(|[n]| *n += 1);
    assert!(store.transact(|tx| update(tx).and(abort::<()>())).is_err());
    store.transact(update)?;
    let values = Vec::from_iter(received(&events).into_iter().map(|event| event.value.unwrap()));
    assert_eq!(values, ["[1]", "[2]"]);
    Ok(())
}

#[test]
fn a_value_counts_against_the_limit() -> Result<()> {
    let store = Store::builder().max_memory(1 << 20).build();
    let text = store.value::<String>("text");
    text.set(&"a".into())?;
    assert_eq!(
        error_kind(text.update(|text| *text = text.repeat(2 << 20))),
        ErrorKind::OutOfMemory
    );
    // To make room the update runs twice, and must count once.
    store.string("cached").set_with(vec![0; 700 << 10], Retention::Evictable)?;
    text.update(|text| text.push_str(&"b".repeat(500 << 10)))?;
    assert_eq!((text.get()?.unwrap().len(), store.len()), (1 + (500 << 10), 1));
    Ok(())
}

#[test]
fn a_refusal_names_the_place_and_changes_nothing() -> Result<()> {
    let store = Store::new();
    let ann = store.value::<Player>("ann");
    ann.set(&Player::default())?;
    let error = ann.update(|ann| ann.path = vec![0.0, f32::NAN]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "key \"ann\": the value does not encode: in `path[1]`: JSON has no number NaN"
    );
    assert_eq!(ann.get()?, Some(Player::default()));

    assert!(refusal(Some(f64::NEG_INFINITY)).contains("no number -inf"));
    assert!(refusal(vec![Some(None::<u8>)]).contains("Some(None)"));
    assert!(refusal(BTreeMap::from([((1, 2), 3)])).contains("key must be a string"));
    let nested = |levels| (0..levels).fold(serde_json::json!(1), |inner, _| vec![inner].into());
    assert_eq!(round_trip(JsonCodec, &nested(127))?, nested(127));
    assert!(refusal(nested(128)).contains("127 levels"));
    Ok(())
}

/// Each of these follows a value of its type that does come back.
#[test]
fn a_part_that_its_type_cannot_read_is_refused_however_late_it_appears() {
    #[track_caller]
    fn assert_refused_after<T: Debug + PartialEq + Serialize + DeserializeOwned>(
        good: T,
        bad: impl Fn() -> T,
    ) {
        for _ in 0..2 {
            assert_eq!(round_trip(JsonCodec, &good).unwrap(), good);
            assert!(refusal(bad()).contains("could not be read back"));
        }
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Item {
        Plain,
        #[serde(skip_deserializing)]
        Retired,
        Bag {
            #[serde(skip_serializing_if = "Vec::is_empty")]
            coins: Vec<u8>,
        },
        Secret {
            #[serde(skip_serializing)]
            code: u8,
        },
    }
    assert_refused_after(vec![Item::Plain], || vec![Item::Plain, Item::Retired]);
    assert_refused_after(Item::Bag { coins: vec![1] }, || Item::Bag { coins: vec![] });
    assert_refused_after(None, || Some(Item::Secret { code: 1 }));
    let tagged =
        |entries: &[(u8, u8)]| Tagged::Only { part: BTreeMap::from_iter(entries.to_vec()) };
    assert_refused_after(tagged(&[]), || tagged(&[(1, 2)]));
    assert_refused_after(Tagged::Only { part: None }, || Tagged::Only { part: Some(u128::MAX) });

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Open {
        id: u8,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    let open = |key: &str| Open { id: 1, rest: [(key.into(), 2)].into() };
    assert_refused_after(open("other"), || open("id"));
}

#[test]
fn a_value_that_fails_its_types_own_check_does_not_replace_a_good_one() -> Result<()> {
    thread_local!(static READS: Cell<u32> = const { Cell::new(0) });

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(try_from = "u8")]
    struct Level(u8);

    impl TryFrom<u8> for Level {
        type Error = &'static str;

        fn try_from(level: u8) -> Result<Self, &'static str> {
            READS.set(READS.get() + 1);
            if level <= 100 { Ok(Self(level)) } else { Err("too high") }
        }
    }

    let store = Store::new();
    (1..=100).try_for_each(|level| store.value("k").set(&Level(level)))?;
    let level = store.value("k");
    assert!(level.set(&Level(101)).unwrap_err().to_string().contains("too high"));
    assert_eq!(error_kind(level.update(|level| level.0 += 1)), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(Json::encode(&Level(101))), ErrorKind::InvalidArgument);
    assert_eq!(level.get()?.unwrap().0, 100);

    READS.set(0);
    level.codec(UnverifiedJson).set(&Level(7))?;
    assert_eq!((READS.get(), store.string("k").get_as()?), (0, Some(7)));
    assert_eq!(error_kind(round_trip(UnverifiedJson, &f64::NAN)), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn what_does_not_decode_names_the_key_and_the_place() -> Result<()> {
    let store = Store::new();
    let ann = store.value::<Player>("ann");
    store.string("ann").set(r#"{"gold":1,"path":[0,"x"]}"#)?;
    store.hash("guild").set("ann", r#"{"gold":-1}"#)?;
    for (error, key, place) in [
        (ann.get().unwrap_err(), "ann", "`path[1]`"),
        (ann.update(|_| ()).unwrap_err(), "ann", "line 1 column 23"),
        (store.hash("guild").get_as::<Json<Player>>("ann").unwrap_err(), "guild", "`gold`"),
        (ann.clone().codec(Postcard).get().unwrap_err(), "ann", "after byte"),
    ] {
        assert_eq!((error.kind(), error.key().unwrap()), (ErrorKind::Parse, &key.into()));
        assert!(error.to_string().contains(place), "{error}");
    }
    store.string("ann").set(format!(r#"{{"gold":"{}"}}"#, "é".repeat(100_000)))?;
    let message = ann.get().unwrap_err().to_string();
    assert!(message.len() < 600 && message.contains("`gold`") && message.contains("column"));
    assert_eq!(error_kind(store.value::<Player>("guild").get()), ErrorKind::WrongType);
    Ok(())
}

#[test]
fn json_goes_into_a_member_and_a_message() -> Result<()> {
    let store = Store::new();
    store.set("cells").add(Json::encode(&(3, 'é'))?)?;
    assert!(store.set("cells").contains(r#"[3,"é"]"#)?);
    let inbox = store.subscribe("joins");
    store.channel("joins").publish(Json::encode(&Player::default())?)?;
    assert_eq!(Json::from_bytes(&received(&inbox)[0].payload), Ok(Json(Player::default())));
    Ok(())
}

#[test]
fn the_float_that_rounds_twice_comes_back() -> Result<()> {
    let parts = [7.038_531e-26_f32, -7.038_531e-26];
    assert_eq!(round_trip(JsonCodec, &parts)?, parts);
    assert_eq!(round_trip(JsonCodec, &Tagged::Only { part: parts })?, Tagged::Only { part: parts });
    Ok(())
}

proptest! {
    #[test]
    fn floats_come_back_bit_for_bit(pair in any::<(f32, f64)>(), bits in any::<(u32, u64)>()) {
        for pair in [pair, (f32::from_bits(bits.0), f64::from_bits(bits.1))] {
            let bits = |(short, long): (f32, f64)| (short.to_bits(), long.to_bits());
            let expected = (pair.0.is_finite() && pair.1.is_finite()).then(|| bits(pair));
            prop_assert_eq!(round_trip(JsonCodec, &pair).ok().map(bits), expected);
            let tagged = round_trip(JsonCodec, &Tagged::Only { part: pair }).ok();
            prop_assert_eq!(tagged.map(|Tagged::Only { part }| bits(part)), expected);
            prop_assert_eq!(round_trip(Postcard, &pair).map(bits), Ok(bits(pair)));
        }
    }
}

#[test]
fn postcard_is_compact_and_refuses_what_it_cannot_read() -> Result<()> {
    let store = Store::new();
    let ann = store.value::<Player>("ann").codec(Postcard);
    ann.set(&Player::default())?;
    ann.update(|ann| ann.gold = 100)?;
    assert_eq!(store.string("ann").get()?.unwrap().as_bytes(), [100, 0]);
    store.string("ann").append("more")?;
    assert!(ann.get().unwrap_err().to_string().contains("4 bytes follow"));
    assert_eq!(round_trip(Postcard, &Some(None::<u8>))?, Some(None));
    // It is written as four bytes, and as text only in a format that people read.
    assert_eq!(round_trip(Postcard, &Ipv4Addr::LOCALHOST)?, Ipv4Addr::LOCALHOST);
    assert_eq!(
        error_kind(round_trip(Postcard, &Tagged::Only { part: 1 })),
        ErrorKind::InvalidArgument
    );
    Ok(())
}

#[test]
fn endless_nesting_does_not_overflow_the_stack() -> Result<()> {
    #[derive(Debug, Serialize, Deserialize)]
    enum Tree {
        Leaf,
        Wrapped(Box<Tree>),
        List(Vec<Tree>),
        Named { next: Option<Box<Tree>> },
        Map(BTreeMap<u8, Tree>),
    }

    let store = Store::new();
    let tree = store.value::<Tree>("tree");
    for level in [&[1][..], &[2, 1], &[3, 1], &[4, 1, 0]] {
        store.string("tree").set(level.repeat(100_000))?;
        let error = tree.clone().codec(Postcard).get().unwrap_err();
        assert!(error.to_string().contains("512 levels"), "{error}");
    }
    store.string("tree").set(r#"{"Wrapped":"#.repeat(100_000))?;
    assert!(tree.get().unwrap_err().to_string().contains("recursion limit"));
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Deserialize,
    Change,
    Serialize,
    Drop,
}

static SHARED: LazyLock<Store> = LazyLock::new(|| Store::builder().stripes(1).build());
type Mischief = (Step, fn());
thread_local!(static MISCHIEF: Cell<Option<Mischief>> = const { Cell::new(None) });

fn reach(step: Step) {
    MISCHIEF.get().filter(|(at, _)| *at == step).inspect(|(_, mischief)| mischief());
}

/// A number that does whatever `MISCHIEF` says.
struct Imp(u8);

impl Serialize for Imp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        reach(Step::Serialize);
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Imp {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        reach(Step::Deserialize);
        u8::deserialize(deserializer).map(Self)
    }
}

impl Drop for Imp {
    fn drop(&mut self) {
        reach(Step::Drop);
    }
}

#[test]
fn a_users_code_neither_deadlocks_nor_leaves_half_an_update() -> Result<()> {
    let imps = SHARED.value::<[Imp; 2]>("imps");
    let change = |imps: &mut [Imp; 2]| {
        imps[0].0 += 1;
        reach(Step::Change);
        Imp(9)
    };
    let use_the_store: fn() = || _ = SHARED.counter("uses").incr(1);
    imps.set(&[Imp(0), Imp(0)])?;
    for step in [Step::Deserialize, Step::Change, Step::Serialize] {
        for (mischief, message) in [(use_the_store, "own closures"), (|| panic!("boom"), "boom")] {
            MISCHIEF.set(Some((step, mischief)));
            assert!(panic_message(|| imps.update(change)).contains(message));
            assert_eq!(SHARED.string("imps").get()?.unwrap(), "[0,0]");
        }
        MISCHIEF.set(Some((step, use_the_store)));
        imps.set(&imps.get()?.unwrap())?;
    }

    MISCHIEF.set(Some((Step::Drop, use_the_store)));
    SHARED.key("uses").delete()?;
    imps.update(change)?;
    assert_eq!(SHARED.string("imps").get()?.unwrap(), "[1,0]");
    // The value, the copy that was read back, and the answer.
    assert_eq!(SHARED.counter("uses").get()?, 5);
    Ok(())
}
