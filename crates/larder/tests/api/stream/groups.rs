use std::time::Duration;

use larder::{
    ClaimIdleOptions, ClaimOptions, ConsumerGroup, Deliveries, ErrorKind, FetchOptions, GroupStart,
    ManualClock, PendingOptions, Result, Store, StreamId, StreamStart, Timestamp, Trim,
};

use super::{ALL, fill, id, millis};
use crate::support::{SECOND, error_kind, store_with_clock};

/// A group at the start of a stream of `len` entries.
fn group_on(len: u64) -> Result<(Store, ManualClock, ConsumerGroup<'static>)> {
    let (store, clock) = store_with_clock();
    fill(&store, len)?;
    let group = store.stream("s").group("g").into_owned();
    group.create_on_existing(StreamId::MIN)?;
    Ok((store, clock, group))
}

fn progress(group: &ConsumerGroup<'_>) -> Result<(Option<u64>, Option<u64>)> {
    let info = group.info()?.unwrap();
    Ok((info.entries_read, info.lag))
}

#[test]
fn calls_on_a_missing_group_name_it_and_change_nothing() -> Result<()> {
    let store = Store::new();
    let group = store.stream("s").group("g");
    let error = group.fetch("ann", 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_eq!(error.to_string(), r#"key "s": there is no consumer group "g""#);
    assert_eq!(error_kind(group.create_on_existing(StreamId::MIN)), ErrorKind::NotFound);
    assert_eq!(error_kind(group.seek(StreamId::MIN)), ErrorKind::NotFound);
    assert_eq!(error_kind(group.consumers()), ErrorKind::NotFound);
    assert!(!group.ack(id(1))? && !group.delete()? && !store.stream("s").exists()?);
    group.create(StreamStart::End)?;
    assert_eq!(error_kind(group.create(StreamId::MIN)), ErrorKind::AlreadyExists);
    Ok(())
}

#[test]
fn claiming_idle_entries_keeps_to_its_limit_after_a_removed_one() -> Result<()> {
    let (store, _, group) = group_on(6)?;
    group.fetch("ann", 6)?;
    store.stream("s").remove(id(1))?;
    assert_eq!(millis(group.claim_idle("bo", Duration::ZERO, 2)?), [2, 3]);
    Ok(())
}

#[test]
fn lag_is_unknown_only_while_a_removed_entry_may_lie_ahead() -> Result<()> {
    let (store, _, group) = group_on(5)?;
    assert_eq!(progress(&group)?, (None, Some(5)));
    group.fetch("ann", 1)?;
    assert_eq!(progress(&group)?, (Some(1), Some(4)));
    store.stream("s").remove(id(3))?;
    assert_eq!(progress(&group)?, (Some(1), None));
    group.fetch("ann", ALL)?;
    assert_eq!(progress(&group)?, (Some(5), Some(0)));
    group.seek(GroupStart::new(id(4)).entries_read(4))?;
    assert_eq!(progress(&group)?, (Some(4), Some(1)));
    Ok(())
}

#[test]
fn lag_leaves_out_entries_that_were_trimmed_unread() -> Result<()> {
    let (store, _, group) = group_on(4)?;
    group.fetch("ann", 1)?;
    store.stream("s").trim(Trim::min_id(id(4)))?;
    assert_eq!(progress(&group)?, (Some(1), Some(1)));
    group.fetch("ann", ALL)?;
    assert_eq!(progress(&group)?, (Some(4), Some(0)));
    Ok(())
}

#[test]
fn a_consumer_is_seen_when_it_asks_and_active_when_it_gets() -> Result<()> {
    let (_, clock, group) = group_on(1)?;
    let start = clock.now();
    assert!(group.add_consumer("bo")? && !group.add_consumer("bo")?);
    group.fetch("ann", 1)?;
    clock.advance(SECOND);
    group.fetch("ann", 1)?;
    group.redeliver("ann", StreamId::MIN, 1)?;
    let times: Vec<_> = group.consumers()?.iter().map(|one| (one.seen_at, one.active_at)).collect();
    assert_eq!(times, [(clock.now(), Some(start)), (start, None)]);
    Ok(())
}

#[test]
fn a_claim_can_set_time_count_and_position() -> Result<()> {
    let (_, clock, group) = group_on(4)?;
    let forced = ClaimOptions::new().force();
    let claim =
        |n, options| group.claim_with("ann", Duration::MAX, [id(n), id(9)], options).map(millis);
    assert_eq!(claim(1, ClaimOptions::new())?, [0; 0]);
    assert_eq!(claim(1, forced.idle(SECOND).deliveries(Deliveries::Set(7)))?, [1]);
    assert_eq!(claim(2, forced.delivered_at(Timestamp::MAX).deliveries(Deliveries::Keep))?, [2]);
    assert_eq!(claim(3, forced.idle(Duration::MAX).last_delivered(id(3)))?, [3]);
    assert_eq!(claim(3, forced.last_delivered(id(1)))?, [0; 0]);
    let pending: Vec<_> =
        group.pending(.., ALL)?.iter().map(|p| (p.delivered_at, p.deliveries)).collect();
    assert_eq!(pending, [(clock.now() - SECOND, 7), (clock.now(), 1), (clock.now(), 2)]);
    assert_eq!(millis(group.fetch("bo", ALL)?), [4]);
    let of = |consumer| PendingOptions::new().consumer(consumer);
    assert_eq!(group.pending_with(.., ALL, of("ann").min_idle(SECOND))?.len(), 1);
    assert_eq!(group.pending_with(.., ALL, of("nobody"))?, []);
    Ok(())
}

#[test]
fn a_step_of_claiming_is_bounded_and_a_plain_claim_is_thorough() -> Result<()> {
    let (store, clock, group) = group_on(30)?;
    group.fetch("ann", ALL)?;
    clock.advance(SECOND);
    group.claim("bo", SECOND, (1..=25).map(id))?;
    store.stream("s").remove_many([id(26), id(28)])?;
    let step = group.claim_idle_with("cy", SECOND, 2, ClaimIdleOptions::new())?;
    assert_eq!((step.entries, step.next), (vec![], Some(id(21))));
    let step = group.claim_idle_with("cy", SECOND, 2, ClaimIdleOptions::new().start(id(21)))?;
    assert_eq!(
        (millis(step.entries), step.missing, step.next),
        (vec![27], vec![id(26)], Some(id(28)))
    );
    assert_eq!(millis(group.claim_idle("cy", SECOND, 2)?), [29, 30]);
    Ok(())
}

#[test]
fn a_fetch_that_claims_gives_the_longest_idle_first_and_then_new_entries() -> Result<()> {
    let (store, clock, group) = group_on(5)?;
    group.fetch("ann", 3)?;
    group.claim_with("ann", Duration::ZERO, [id(3)], ClaimOptions::new().idle(SECOND))?;
    store.stream("s").remove(id(1))?;
    clock.advance(SECOND);
    let fetched =
        group.fetch_with("bo", 3, FetchOptions::new().claim_idle(SECOND).acknowledged())?;
    let fetched: Vec<_> =
        fetched.iter().map(|f| (f.entry.id, f.idle.as_secs(), f.earlier_deliveries)).collect();
    assert_eq!(fetched, [(id(3), 2, 2), (id(2), 1, 1), (id(4), 0, 0)]);
    let summary = group.pending_summary()?;
    assert_eq!((summary.len, summary.first_id, summary.last_id), (3, Some(id(1)), Some(id(3))));
    assert_eq!(summary.consumers, [("ann".into(), 1), ("bo".into(), 2)]);
    Ok(())
}

#[test]
fn details_cut_every_list_to_the_limit() -> Result<()> {
    let (store, _, group) = group_on(9)?;
    group.fetch("bo", 3)?;
    group.fetch("ann", 3)?;
    let details = store.stream("s").details(2)?.unwrap();
    assert_eq!((details.info.len, millis(details.entries)), (9, vec![1, 2]));
    let [only] = &details.groups[..] else { panic!("there is one group") };
    assert_eq!(store.stream("s").groups()?, std::slice::from_ref(&only.info));
    assert_eq!(only.pending, group.pending(.., 2)?);
    assert_eq!(only.consumers[0].1, group.pending(id(4).., 2)?);
    Ok(())
}
