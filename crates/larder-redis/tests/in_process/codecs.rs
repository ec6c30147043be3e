//! What the codecs refuse, and what they take a value to weigh.

use larder_redis::{Codec, Json, Postcard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape<T> {
    Nothing,
    Wrapped(T),
    Pair(u8, T),
    Named { part: T },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Newtype<T>(T);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record<T> {
    id: u128,
    part: T,
}

trait Sample: Clone + Debug + PartialEq + Serialize + DeserializeOwned {}
impl<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned> Sample for T {}

/// `None` if JSON takes the value, which must then come back.
fn refusal<V: Sample>(value: V) -> Option<String> {
    let encoded = Json.encode(&value).inspect(|bytes| {
        assert_eq!(Codec::<V>::decode(&Json, bytes).unwrap(), value);
    });
    encoded.err().map(|error| error.to_string())
}

fn refusals_at_any_depth<V: Sample>(value: V) -> [Option<String>; 10] {
    let it = || value.clone();
    [
        refusal(it()),
        refusal(Newtype(it())),
        refusal(Some(vec![vec![it()]])),
        refusal((1, it())),
        refusal(BTreeMap::from([(1, it())])),
        refusal(Record { id: u128::MAX, part: it() }),
        refusal(Some(Shape::Wrapped(it()))),
        refusal(Shape::Pair(1, it())),
        refusal(Shape::Named { part: it() }),
        refusal([Shape::Nothing, Shape::Wrapped(Box::new(it()))]),
    ]
}

#[track_caller]
fn assert_refused<V: Sample>(value: V, cause: &str) {
    for refusal in refusals_at_any_depth(value) {
        assert!(refusal.as_ref().is_some_and(|it| it.contains(cause)), "{refusal:?}");
    }
}

#[track_caller]
fn assert_kept<V: Sample>(value: V) {
    assert_eq!(refusals_at_any_depth(value), [const { None }; 10]);
}

#[test]
fn json_refuses_what_it_would_change() {
    assert_refused(f64::NAN, "NaN");
    assert_refused(Some(f64::INFINITY), "inf");
    assert_refused(f32::NEG_INFINITY, "-inf");
    assert_refused(Some(None::<u8>), "Some(None)");
    assert_refused(Some(Newtype(())), "Some(None)");
    assert_refused(Some(Value::Null), "Some(None)");
}

#[test]
fn json_keeps_the_rest() {
    assert_kept(8.0 * 1.19 / 7.0);
    assert_kept(7.038_531e-26_f32);
    assert_kept(None::<Option<u8>>);
    assert_kept(Some(Some(7)));
    assert_kept(json!({"a": [null, 1.5, "\n", {}]}));
}

#[test]
fn what_could_not_be_read_is_not_written() {
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(refusal(nested(127)), None);
    assert!(refusal(nested(128)).unwrap().contains("127 levels"));

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Lopsided {
        #[serde(skip_serializing)]
        id: u8,
    }
    assert!(refusal(Lopsided { id: 1 }).unwrap().contains("missing field `id`"));
    assert!(Postcard.encode(&json!(1)).is_err());
}

/// Checks an estimate against the least that the decoded value can own, and gives some slack.
#[track_caller]
fn assert_weighs<V: Sample>(codec: impl Codec<V>, value: V, least_bytes: usize) {
    let (decoded, weight) = codec.decode_and_weigh(&codec.encode(&value).unwrap()).unwrap();
    assert_eq!(decoded, value);
    assert!((least_bytes..=3 * least_bytes).contains(&weight.unwrap()), "{weight:?}");
}

#[test]
fn a_value_weighs_about_what_it_owns() {
    macro_rules! with_both {
        ($value:expr, $least_bytes:expr) => {
            assert_weighs(Json, $value, $least_bytes);
            assert_weighs(Postcard, $value, $least_bytes);
        };
    }
    with_both!(Record { id: 1, part: (2_u64, [3_u64; 8]) }, 0);
    with_both!("x".repeat(1_000), 1_000);
    with_both!(vec![0_u64; 1_000], 8_000);
    with_both!(vec![None::<[u64; 32]>; 100], 100 * size_of::<Option<[u64; 32]>>());
    with_both!(vec![Shape::Named { part: Box::new([0_u64; 32]) }; 100], 100 * 256);
    with_both!(vec![Some(vec![1_u64]); 100], 100 * (24 + 8));
    with_both!(vec![BTreeSet::from([1_u64]); 100], 100 * 11 * 8);
    with_both!(HashMap::<u64, u64>::from_iter((0..1_000).map(|n| (n, n))), 2_048 * 15);
    assert_weighs(Json, json!(vec![json!({"a": 1}); 100]), 100 * 11 * (24 + size_of::<Value>()));
}
