use crate::support::{abort, received, store_with_clock};
use larder::{ErrorKind, Result};
use larder_collections::glob::Glob;
use proptest::prelude::*;

#[test]
fn a_message_comes_once_for_each_name_and_pattern() -> Result<()> {
    let (store, _) = store_with_clock();
    let subscription = store.subscribe("news");
    assert!(subscription.add_matching("n*") && !subscription.add("news"));
    assert_eq!(store.channel("news").publish(1)?, 2);
    let patterns: Vec<_> =
        received(&subscription).into_iter().map(|message| message.pattern).collect();
    assert_eq!(patterns, [None, Some("n*".into())]);
    assert_eq!(store.channel("news").subscribers(), 1);
    assert_eq!(
        (store.subscribed_channels("*"), store.subscribed_patterns()),
        (vec!["news".into()], vec!["n*".into()])
    );
    assert!(subscription.remove("news") && !subscription.remove_matching("news"));
    assert_eq!(store.channel("news").publish(2)?, 1);
    drop(subscription);
    assert_eq!(store.channel("news").publish(3)?, 0);
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn a_transaction_publishes_at_its_commit_or_not_at_all() -> Result<()> {
    let (store, _) = store_with_clock();
    let subscription = store.subscribe("c");
    assert!(store.transact(|tx| tx.channel("c").publish("lost").and(abort::<()>())).is_err());
    store.transact_on(["unrelated"], |tx| {
        tx.channel("c").publish("kept")?;
        subscription.try_recv().map(|early| assert_eq!(early, None))
    })?;
    assert_eq!(
        received(&subscription).iter().map(|message| &message.payload).collect::<Vec<_>>(),
        ["kept"]
    );
    Ok(())
}

#[test]
fn a_subscriber_that_never_reads_keeps_the_newest_and_learns_what_it_missed() -> Result<()> {
    let (store, _) = store_with_clock();
    let subscription = store.subscribe("c").capacity_bytes(10_000);
    (0..5_000).try_for_each(|id| store.channel("c").publish(id).map(drop))?;
    let error = subscription.try_recv().unwrap_err();
    let (missed, kept) = (error.missed().unwrap(), received(&subscription));
    assert_eq!(error.kind(), ErrorKind::Lagged);
    assert!(kept.len() < 150);
    assert!(
        kept.iter()
            .map(|message| message.payload.to_string())
            .eq((missed..5_000).map(|id| id.to_string()))
    );
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn routing_by_prefix_agrees_with_trying_every_pattern(
        patterns in prop::collection::vec(r"[ab]{0,3}[ab*?\\]{0,2}", 0..20),
        channels in prop::collection::vec("[ab*]{0,4}", 1..20),
    ) {
        let (store, _) = store_with_clock();
        let _subscriptions: Vec<_> = patterns.iter().map(|pattern| store.subscribe_matching(pattern)).collect();
        for channel in channels {
            let matching = patterns.iter().filter(|pattern| Glob::new(pattern.as_bytes()).matches(channel.as_bytes()));
            prop_assert_eq!(store.channel(&channel).publish(0)?, matching.count());
        }
    }
}

#[test]
fn all_subscribers_share_one_bound_and_the_oldest_go_first() -> Result<()> {
    let store = larder::Store::builder().max_memory(16 << 20).build();
    store.string("kept").set_with(vec![0_u8; 15 << 20], larder::Retention::Evictable)?;
    let [early, middle, late] = ["early", "middle", "late"].map(|name| store.subscribe(name));
    let text = vec![1_u8; 100_000];
    for channel in ["early", "middle", "late"] {
        (0..30).try_for_each(|_| store.channel(channel).publish(&text).map(drop))?;
    }
    assert_eq!(early.try_recv().unwrap_err().missed(), Some(30));
    let missed = middle.try_recv().unwrap_err().missed().unwrap();
    assert!(missed < 30 && missed + received(&middle).len() as u64 == 30);
    assert_eq!(received(&late).len(), 30);
    assert!(store.key("kept").exists()?);
    Ok(())
}

#[test]
fn a_payload_counts_once_however_many_get_it_and_a_larger_capacity_holds() -> Result<()> {
    let store = larder::Store::builder().max_memory(1 << 20).build();
    let (crowd, text) = ([(); 50].map(|()| store.subscribe("all")), vec![1_u8; 1 << 20]);
    (0..3).try_for_each(|_| store.channel("all").publish(&text).map(drop))?;
    assert!(crowd.iter().all(|subscription| received(subscription).len() == 3));
    store.channel("all").publish(vec![1_u8; 5 << 20])?;
    assert!(crowd.iter().all(|subscription| received(subscription).len() == 1));
    let patient = store.subscribe("one").capacity_bytes(20 << 20);
    (0..15).try_for_each(|_| store.channel("one").publish(&text).map(drop))?;
    assert_eq!(received(&patient).len(), 15);
    Ok(())
}

#[test]
fn what_a_long_transaction_cannot_hold_is_counted_as_missed() -> Result<()> {
    let store = larder::Store::builder().max_memory(1 << 20).build();
    let (subscription, text) = (store.subscribe("c"), vec![1_u8; 1 << 20]);
    store.channel("c").publish("before")?;
    store.transact(|tx| {
        (0..20).try_for_each(|_| tx.channel("c").publish(&text).map(drop))?;
        tx.channel("c").publish("last")
    })?;
    let missed = subscription.try_recv().unwrap_err().missed().unwrap();
    let kept = received(&subscription);
    assert_eq!(missed + kept.len() as u64, 22);
    assert_eq!(kept.last().unwrap().payload, "last");
    Ok(())
}
