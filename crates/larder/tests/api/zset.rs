use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{
    Aggregate, Blob, CombineOptions, Cursor, ErrorKind, Result, Store, Ttl, When, ZsetRange,
};
use std::ops::Bound;

const INF: f64 = f64::INFINITY;

fn names(members: Vec<(Blob, f64)>) -> String {
    members.iter().map(|(member, _)| member.to_string()).collect::<Vec<_>>().join(" ")
}

fn pairs<const N: usize>(members: [(&str, f64); N]) -> Vec<(Blob, f64)> {
    members.map(|(member, score)| (member.into(), score)).into()
}

fn store_with_abcd() -> Result<Store> {
    let store = Store::new();
    store.zset("z").add_many([("a", 1.0), ("b", 2.0), ("c", 3.0), ("d", 4.0)])?;
    Ok(store)
}

#[test]
fn equal_scores_order_by_bytes_and_negative_zero_is_zero() -> Result<()> {
    let store = Store::new();
    let set = store.zset("z");
    set.add_many([("b", -0.0), ("top", INF), ("9", 0.0), ("10", 0.0), ("low", -INF)])?;
    assert_eq!(names(set.range(..)?), "low 10 9 b top");
    assert_eq!(set.count_by_score(-0.0..=0.0)?, 3);
    assert_eq!(set.count_by_score((Bound::Excluded(-INF), Bound::Excluded(INF)))?, 3);
    Ok(())
}

#[test]
fn nan_is_refused_and_changes_nothing() -> Result<()> {
    let store = Store::new();
    let set = store.zset("z");
    let error = set.add_many([("a", 1.0), ("b", f64::NAN)]).unwrap_err();
    assert_eq!(error.to_string(), "key \"z\": a score is NaN");
    assert_eq!(error_kind(set.add("a", f64::NAN)), ErrorKind::NotANumber);
    assert_eq!(error_kind(set.incr_with("a", f64::NAN, When::Present)), ErrorKind::NotANumber);
    assert_eq!(error_kind(set.range_by_score(f64::NAN..)), ErrorKind::NotANumber);
    assert!(!set.exists()?);

    set.add("a", INF)?;
    assert_eq!(error_kind(set.incr("a", -INF)), ErrorKind::NotANumber);
    assert_eq!(set.incr_with("a", -INF, When::Absent)?, None);
    assert_eq!(error_kind(set.remove_range_by_score(..f64::NAN)), ErrorKind::NotANumber);
    assert_eq!(set.score("a")?, Some(INF));
    Ok(())
}

#[test]
fn a_declined_write_creates_no_key_and_trips_no_watch() -> Result<()> {
    let store = store_with_abcd()?;
    let watch = store.watch(["z", "none"])?;
    store.zset("none").add_with("a", 1.0, When::Present)?;
    store.zset("z").add("a", 1.0)?;
    store.zset("z").incr("a", 0.0)?;
    store.zset("z").remove_range(9..)?;
    assert!(!store.zset("none").exists()?);
    assert!(store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn indexes_count_from_either_end_and_are_clamped() -> Result<()> {
    let store = store_with_abcd()?;
    let read = |range: ZsetRange| store.zset("z").range_with(&range).map(names);
    assert_eq!(read(ZsetRange::by_index(-2, -1))?, "c d");
    assert_eq!(read(ZsetRange::by_index(i64::MIN, i64::MAX))?, "a b c d");
    assert_eq!(read(ZsetRange::by_index(2, 1))?, "");
    assert_eq!(read(ZsetRange::by_index(0, -9))?, "");
    assert_eq!(read(ZsetRange::by_index(0, -3).rev())?, "d c");
    assert_eq!(read(ZsetRange::by_rank(..=usize::MAX).skip(usize::MAX))?, "");
    Ok(())
}

#[test]
fn lexical_ranges_complete_a_prefix() -> Result<()> {
    let store = Store::new();
    let words = store.zset("words");
    words.add_many(["tap", "tea", "team", "ten", "toe"].map(|word| (word, 0.0)))?;
    assert_eq!(names(words.range_by_lex("te".."tf")?), "tea team ten");
    assert_eq!(words.count_by_lex("team"..)?, 3);
    assert_eq!(names(words.range_with(&ZsetRange::by_lex(..="ten").rev().take(2))?), "ten team");
    assert_eq!(words.read(|set| set.range_by_lex("tea"..="team").len())?, Some(2));
    assert_eq!(words.remove_range_with(&ZsetRange::by_lex("te".."tf"))?, 3);
    assert_eq!(names(words.range(..)?), "tap toe");
    Ok(())
}

#[test]
fn a_view_answers_as_the_handle_does() -> Result<()> {
    let store = store_with_abcd()?;
    let seen = store.zset("z").read(|set| {
        assert_eq!(
            (set.score("b"), set.rank("b"), set.rev_rank("b")),
            (Some(2.0), Some(1), Some(2))
        );
        assert_eq!(set.range(1..).rev().nth(1), Some((&b"c"[..], 3.0)));
        assert_eq!(set.range_by_score(f64::NAN..).count(), 0);
        set.into_iter().map(|(_, score)| score).sum::<f64>()
    })?;
    assert_eq!(seen, Some(10.0));
    assert_eq!(store.zset("none").read(|set| set.len())?, None);
    assert_eq!(store.zset("none").score_many(["a", "b"])?, [None, None]);
    assert_eq!(store.zset("z").score_many(["x", "b"])?, [None, Some(2.0)]);
    Ok(())
}

#[test]
fn a_pop_on_several_keys_takes_from_the_first_with_members() -> Result<()> {
    let store = store_with_abcd()?;
    store.counter("text").set(1)?;
    let none = store.zset("none");
    assert_eq!(
        none.pop_max_or(["z", "text"], 2)?,
        Some(("z".into(), pairs([("d", 4.0), ("c", 3.0)])))
    );
    assert_eq!(error_kind(none.pop_min_or(["text", "z"], 1)), ErrorKind::WrongType);
    assert_eq!(
        none.pop_min_or(["z"], usize::MAX)?.map(|(_, popped)| names(popped)).unwrap(),
        "a b"
    );
    assert_eq!(none.pop_min_or(["z"], 1)?, None);
    Ok(())
}

#[test]
fn weights_apply_before_the_aggregate() -> Result<()> {
    let store = Store::new();
    let a = store.zset("a");
    a.add_many([("x", 1.0), ("y", 2.0)])?;
    store.zset("b").add_many([("y", 10.0), ("z", 5.0)])?;
    let weights = CombineOptions::new().weights([10.0, -1.0]);
    assert_eq!(a.union(["b", "none"])?, pairs([("x", 1.0), ("z", 5.0), ("y", 12.0)]));
    assert_eq!(
        a.union_with(["b"], weights.clone())?,
        pairs([("z", -5.0), ("x", 10.0), ("y", 10.0)])
    );
    for (aggregate, score) in
        [(Aggregate::Min, -10.0), (Aggregate::Max, 20.0), (Aggregate::Count, 9.0)]
    {
        assert_eq!(
            a.intersection_with(["b"], weights.clone().aggregate(aggregate))?,
            pairs([("y", score)])
        );
    }
    assert_eq!(a.intersection(["none"])?, []);
    assert_eq!(a.difference(["b"])?, pairs([("x", 1.0)]));
    assert_eq!((a.count_intersection(["a"])?, a.count_intersection_up_to(["a"], 1)?), (2, 1));
    assert_eq!(error_kind(a.union_with(["b", "c"], weights)), ErrorKind::InvalidArgument);
    let nan = CombineOptions::new().weights([f64::NAN]);
    assert_eq!(error_kind(a.store_union_with(["b"], nan)), ErrorKind::NotANumber);
    Ok(())
}

#[test]
fn a_plain_set_takes_part_with_a_score_of_one() -> Result<()> {
    let store = store_with_abcd()?;
    store.set("s").add_many(["b", "x"])?;
    assert_eq!(store.zset("z").intersection(["s"])?, pairs([("b", 3.0)]));
    assert_eq!(store.zset("s").difference(["z"])?, pairs([("x", 1.0)]));
    assert_eq!(names(store.zset("z").union(["s"])?), "a x b c d");
    Ok(())
}

#[test]
fn a_combined_score_that_would_be_nan_is_as_in_redis() -> Result<()> {
    let store = Store::new();
    let a = store.zset("a");
    a.add("x", 5.0)?;
    store.zset("up").add_many([("x", INF), ("y", 0.0)])?;
    store.zset("down").add("x", -INF)?;
    let zeroed = CombineOptions::new().weights([1.0, 0.0]);
    assert_eq!(store.zset("up").intersection(["down"])?, pairs([("x", 0.0)]));
    assert_eq!(a.union_with(["up"], zeroed.clone())?, pairs([("y", 0.0), ("x", 5.0)]));
    assert_eq!(a.intersection_with(["up"], zeroed.clone())?, pairs([("x", 0.0)]));
    assert_eq!(a.intersection_with(["up"], zeroed.aggregate(Aggregate::Min))?, pairs([("x", 5.0)]));
    Ok(())
}

#[test]
fn storing_replaces_any_target_unless_a_source_has_the_wrong_type() -> Result<()> {
    let store = store_with_abcd()?;
    store.string("text").set_with("v", SECOND * 100)?;
    let error = store.zset("z").store_union(["none", "text"]).unwrap_err();
    assert_eq!((error.kind(), error.key().unwrap()), (ErrorKind::WrongType, &"text".into()));
    let out = store.zset("text");
    assert_eq!(out.store_range("z", &ZsetRange::by_score(2.0..).rev().take(2))?, 2);
    assert_eq!((names(out.range(..)?), out.ttl()?), ("c d".into(), Ttl::Never));
    assert_eq!(store.zset("z").store_difference(["z", "text"])?, 2);
    assert_eq!(out.store_intersection(["z", "text"])?, 0);
    assert!(!out.exists()?);
    Ok(())
}

#[test]
fn random_picks_are_members_and_a_huge_count_allocates_nothing() -> Result<()> {
    let store = store_with_abcd()?;
    let (set, all) = (store.zset("z"), store.zset("z").range(..)?);
    assert!(all.contains(&set.random()?.unwrap()));
    let mut picks = set.random_many(usize::MAX)?;
    picks.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(picks, all);
    let picks = set.random_with_repeats(99)?;
    assert!(picks.len() == 99 && picks.iter().all(|pick| all.contains(pick)));
    assert_eq!(error_kind(set.random_with_repeats(usize::MAX)), ErrorKind::TooLarge);
    assert_eq!(store.zset("none").random_with_repeats(usize::MAX)?, []);
    Ok(())
}

#[test]
fn iterating_meets_each_member_once_while_scores_change() -> Result<()> {
    let store = Store::new();
    let set = store.zset("z");
    set.add_many((0..2_000).map(|id| (id, 0.0)))?;
    for member in set.iter() {
        set.incr(member?.0, 1.0)?;
    }
    assert_eq!(set.count_by_score(1.0..=1.0)?, 2_000);
    assert_eq!(set.scan_page_with(Cursor::START, usize::MAX, "19?")?.items.len(), 10);
    assert_eq!(set.scan_page(u64::MAX.into(), 10)?.next, None);
    Ok(())
}

#[test]
fn ranks_leave_out_expired_members_and_the_key_goes_with_the_last() -> Result<()> {
    let (store, clock) = store_with_clock();
    let set = store.zset("z");
    set.add_with("a", 1.0, SECOND)?;
    set.add_with("b", 2.0, SECOND * 2)?;
    set.incr("b", 1.0)?;
    clock.advance(SECOND);
    assert_eq!((set.rank("b")?, set.member_ttl("b")?), (Some(0), Ttl::In(SECOND)));
    clock.advance(SECOND);
    assert!(!set.exists()?);
    Ok(())
}
