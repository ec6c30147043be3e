//! What happens when the system's date is set.

use crate::support::{SECOND, store_with_clock};
use fastrand::Rng;
use larder::journal::ClockState;
use larder::{Expiry, ManualClock, Result, Store, StreamId, StreamStart, Timestamp, Ttl, When};
use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3_600);
const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn a_duration_keeps_its_length_and_a_date_its_day() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (start, steady) = (store.now(), store.steady_now());
    store.string("lease").set_with("v", HOUR)?;
    store.string("sale").set_with("v", start + 2 * DAY)?;
    for (date, sale_left) in [(start + DAY, DAY), (start - DAY, 3 * DAY)] {
        clock.set_wall(date);
        assert_eq!((store.now(), store.steady_now()), (date, steady));
        assert_eq!(store.transact(|tx| Ok((tx.now(), tx.steady_now())))?, (date, steady));
        let (lease, sale) = (store.key("lease"), store.key("sale"));
        assert_eq!((lease.ttl()?, lease.deadline()?), (Ttl::In(HOUR), Some(date + HOUR)));
        assert_eq!((sale.ttl()?, sale.deadline()?), (Ttl::In(sale_left), Some(start + 2 * DAY)));
        assert_eq!(sale.steady_deadline()?, Some(steady + sale_left));
        assert!(!sale.expire_with(sale_left - SECOND, When::Greater)?);
    }
    clock.set_wall(start + 2 * DAY);
    assert_eq!(store.tick(Duration::MAX).expired, 1);
    assert!(store.key("lease").exists()?);
    Ok(())
}

#[test]
fn what_has_expired_stays_so_and_its_date_can_be_used_again() -> Result<()> {
    let (store, clock) = store_with_clock();
    let start = store.now();
    store.string("old").set_with("v", start + HOUR)?;
    store.set("members").add_with("old", start + HOUR)?;
    store.set("members").add("lasting")?;
    clock.advance(DAY);
    let fork = store.fork_with_clock(ManualClock::starting_at(start));
    clock.set_wall(start);
    // The fork has had no chance to reclaim before its date went back.
    for store in [&store, &fork] {
        assert!(!store.key("old").exists()?);
        assert_eq!(store.set("members").len()?, 1);
        store.string("new").set_with("v", start + HOUR)?;
        assert_eq!(store.key("new").ttl()?, Ttl::In(HOUR));
        assert!(!store.key("old").exists()?);
        store.check_invariants();
    }
    clock.set_wall(start + HOUR);
    assert!(!store.key("new").exists()?);
    Ok(())
}

#[test]
fn the_very_date_that_was_reached_before_a_step_back_is_to_come_again() -> Result<()> {
    let (store, clock) = store_with_clock();
    clock.advance(DAY);
    let reached = store.now();
    clock.set_wall(reached - HOUR);
    store.string("sale").set_with("on", reached)?;
    assert_eq!(store.key("sale").ttl()?, Ttl::In(HOUR));
    Ok(())
}

#[test]
fn a_manual_clock_stops_at_the_dated_timer_of_each_of_its_stores() -> Result<()> {
    let clock = ManualClock::new();
    let start = clock.now();
    let stores = Vec::from_iter((1..=10).map(|hours| {
        let store = Store::builder().stripes(1).clock(clock.clone()).build();
        store.schedule(start + hours * HOUR, move |store| {
            store.string("hours").set(store.now().duration_since(start).as_secs() / 3_600).unwrap();
        });
        (hours, store)
    }));
    clock.advance(DAY);
    for (hours, store) in stores {
        assert_eq!(store.string("hours").get_as()?, Some(hours));
    }
    Ok(())
}

#[test]
fn a_thread_that_waits_for_a_date_on_the_systems_clock_is_woken() -> Result<()> {
    let store = Store::builder().stripes(1).build();
    let date = store.now() + Duration::from_millis(10);
    let reached = store.wait_for(move |tx| {
        tx.retry_at(date);
        Ok((tx.now() >= date).then_some(()))
    });
    reached.wait()
}

#[test]
fn a_stored_clock_that_makes_no_sense_is_refused() {
    // A revision, the steady time and the date that has passed, and then offsets that descend.
    let is_read = |parts: [&[u8]; 2]| ClockState::from_bytes(&parts.join(&[0, 0][..])).is_ok();
    assert!(is_read([&[1], &[8, 6, 4, 2, 0]]));
    for offsets in [&[][..], &[0, 2], &[2, 2], &[10, 8, 6, 4, 2, 0]] {
        assert!(!is_read([&[1], offsets]), "{offsets:?}");
    }
    let last_revision = [&[0xff; 9][..], &[1]].concat();
    assert!(!is_read([&last_revision, &[0]]));
}

#[test]
fn timers_waits_and_watches_follow_their_own_reading() -> Result<()> {
    let (store, clock) = store_with_clock();
    let fired = || store.list("fired").range(..).unwrap();
    store.schedule(store.steady_now() + HOUR, |store| _ = store.list("fired").push_back("delay"));
    store.schedule(store.now() + DAY, |store| _ = store.list("fired").push_back("date"));
    store.string("sale").set_with("on", store.now() + DAY)?;
    let watch = store.watch(["sale"])?;
    let mut ended = pin!(store.wait_for(|tx| Ok((!tx.key("sale").exists()?).then_some(()))));
    let mut pop = pin!(store.list("jobs").next_front().timeout(HOUR));
    let context = &mut Context::from_waker(Waker::noop());
    assert!(ended.as_mut().poll(context).is_pending() && pop.as_mut().poll(context).is_pending());

    clock.set_wall(store.now() + DAY);
    assert_eq!(fired(), ["date"]);
    assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    assert!(ended.poll(context).is_ready() && pop.as_mut().poll(context).is_pending());

    clock.set_wall(Timestamp::EPOCH);
    clock.advance(HOUR);
    assert_eq!(fired(), ["date", "delay"]);
    assert_eq!(pop.poll(context), Poll::Ready(Ok(None)));
    Ok(())
}

#[test]
fn a_streams_ids_never_go_back_and_its_idle_times_ignore_the_date() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (stream, start) = (store.stream("jobs"), store.now());
    let first = stream.add([("n", 1)])?;
    stream.group("workers").create(StreamStart::from(StreamId::MIN))?;
    stream.group("workers").fetch("ann", 1)?;
    clock.set_wall(start + DAY);
    assert!(stream.group("workers").claim_idle("bo", HOUR, 1)?.is_empty());
    let second = stream.add([("n", 2)])?;
    assert_eq!(second.millis(), first.millis() + DAY.as_millis() as u64);
    clock.set_wall(start - DAY);
    assert!(stream.add([("n", 3)])? > second);
    clock.advance(HOUR);
    assert_eq!(stream.group("workers").claim_idle("bo", HOUR, 1)?.len(), 1);
    Ok(())
}

/// The model looks at every deadline after every move of the clock.
#[test]
fn keys_and_members_agree_with_a_model_however_the_date_is_set() -> Result<()> {
    for seed in 0..20 {
        let ((store, clock), mut rng) = (store_with_clock(), Rng::with_seed(seed));
        let mut model = BTreeMap::new();
        for _ in 0..150 {
            let (id, span) = (rng.u8(..12), rng.u32(1..20) * SECOND);
            let expiry = [Expiry::Until(store.steady_now() + span), Expiry::At(store.now() + span)];
            match rng.u8(..10) {
                0 => clock.advance(span / 2),
                1 => clock.set_wall(store.now() + span),
                2 => clock.set_wall(store.now() - span),
                3 => _ = store.tick(Duration::ZERO),
                what => {
                    let expiry = expiry[usize::from(what % 2)];
                    store.string(id).set_with("v", expiry)?;
                    store.set("all").add_with(id, expiry)?;
                    model.insert(id, expiry);
                }
            }
            let left = |expiry: &Expiry| match *expiry {
                Expiry::Until(time) => time.duration_since(store.steady_now()),
                Expiry::At(date) => date.duration_since(store.now()),
                _ => unreachable!(),
            };
            model.retain(|_, expiry| !left(expiry).is_zero());
            let ttl = model.get(&id).map_or(Ttl::Missing, |expiry| Ttl::In(left(expiry)));
            assert_eq!(
                (store.key(id).ttl()?, store.set("all").member_ttl(id)?),
                (ttl, ttl),
                "{seed}"
            );
            assert_eq!(store.set("all").len()?, model.len(), "seed {seed}");
            assert_eq!(store.key("all").exists()?, !model.is_empty(), "seed {seed}");
            assert_eq!(store.count_existing(0..12)?, model.len(), "seed {seed}");
            store.check_invariants();
        }
    }
    Ok(())
}

#[test]
fn a_transaction_sees_no_key_that_has_expired_because_the_date_was_set_during_it() -> Result<()> {
    let (store, clock) = store_with_clock();
    let start = store.now();
    store.string("sale").set_with("v", start + HOUR)?;
    let set_the_date = || {
        clock.set_wall(start + DAY);
        assert_eq!(store.key("sale").exists(), Ok(false));
    };
    let seen = store.transact(|tx| {
        if tx.now() == start {
            std::thread::scope(|threads| _ = threads.spawn(set_the_date));
        }
        Ok((tx.key("sale").exists()?, tx.now()))
    })?;
    assert_eq!(seen, (false, start + DAY));
    Ok(())
}
