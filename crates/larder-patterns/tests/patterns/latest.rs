use crate::support::{HOUR, error_kind, failure, open, seeded, store_with_clock};
use larder::{ErrorKind, ManualClock, Result, ToBytes};
use larder_patterns::Latest;
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::time::Duration;

#[test]
fn a_feed_survives_a_crash_and_goes_once_it_is_idle() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let feed = |store: &_| Latest::builder(store, ("viewed", "ann")).keep(2 * HOUR).build();
    let db = open(&disk, &clock);
    for page in ["tea", "honey"] {
        clock.advance(HOUR);
        feed(db.store()).push(page)?;
    }
    db.sync().unwrap();
    let db = open(&disk.after_power_loss(), &clock);
    clock.advance(HOUR);
    assert_eq!(feed(db.store()).newest(usize::MAX)?, ["honey", "tea"]);
    clock.advance(HOUR);
    assert_eq!(db.store().scan("*").count(), 0);
    Ok(())
}

#[test]
fn a_push_that_is_refused_or_rolled_back_leaves_nothing() {
    let (store, _) = store_with_clock();
    let builder = || Latest::builder(&store, "news");
    for builder in [builder().capacity(0), builder().keep(Duration::ZERO)] {
        assert_eq!(error_kind(builder.build().push("a")), ErrorKind::InvalidArgument);
    }
    let news = builder().build();
    assert!(store.transact(|tx| news.within(tx).push("a").and(failure::<()>())).is_err());
    assert!(store.is_empty());
}

#[test]
fn a_handle_without_a_capacity_neither_hides_nor_cuts_a_longer_feed() -> Result<()> {
    let (store, _) = store_with_clock();
    let plain = Latest::builder(&store, "news").build();
    (0..120).try_for_each(|item| plain.push(item))?;
    assert_eq!(plain.len()?, 100);
    let long = Latest::builder(&store, "news").capacity(150).build();
    (120..200).try_for_each(|item| long.push(item))?;
    plain.push(200)?;
    assert_eq!((plain.len()?, long.len()?), (150, 150));
    assert_eq!(plain.page(149, 1)?, ["51"]);
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_feed_agrees_with_a_plain_list(
        capacity in 1..6_usize,
        is_distinct: bool,
        steps in prop::collection::vec((0..5_u8, 0..8_u8, 0..3_usize), 0..40),
    ) {
        let builder = Latest::builder(&store_with_clock().0, "news").capacity(capacity);
        let (news, mut plain) = (if is_distinct { builder.distinct() } else { builder }.build(), Vec::new());
        for (action, item, page) in steps {
            let item = item.to_blob();
            if action == 0 {
                prop_assert_eq!(news.remove(&item)?, plain.contains(&item));
                plain.retain(|old| *old != item);
            } else {
                news.push(&item)?;
                plain.retain(|old| !is_distinct || *old != item);
                plain.insert(0, item);
                plain.truncate(capacity);
            }
            prop_assert_eq!(&news.newest(9)?, &plain);
            prop_assert_eq!(news.page(page, 2)?, plain.chunks(2).nth(page).unwrap_or_default());
        }
    }
}
