use crate::support::{HOUR, SECOND, error_kind, failure, open, seeded, store_with_clock};
use larder::{ErrorKind, ManualClock, Result, Store};
use larder_patterns::{Session, Sessions};
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::time::Duration;

const IDLE_SECONDS: u32 = 10;
const LIFETIME_SECONDS: u32 = 25;

fn web(store: &Store) -> Sessions {
    Sessions::builder(store, "web")
        .idle(IDLE_SECONDS * SECOND)
        .lifetime(LIFETIME_SECONDS * SECOND)
        .build()
}

#[test]
fn ids_differ_even_in_seeded_stores_and_stay_out_of_messages() -> Result<()> {
    let [one, other] =
        [(); 2].map(|()| web(&store_with_clock().0).create([("n", "text")]).unwrap());
    assert!(one.id() != other.id() && one.id().len() == 32);
    let shown = format!("{one:?} {:?}", one.get_as::<u8>("n").unwrap_err());
    assert!(!shown.contains(one.id()), "{shown}");
    Ok(())
}

#[test]
fn a_forged_cookie_or_field_reaches_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    let session = web(&store).create([("user", "root"), ("ends", "0")])?;
    assert_eq!(web(&store).open(session.id())?.unwrap().user(), None);
    let id = session.id();
    for cookie in [
        "",
        &id[1..],
        &id.to_uppercase().replace('0', "O"),
        &format!("{id}:x"),
        &"a".repeat(4 << 20),
    ] {
        assert!(web(&store).open(cookie)?.is_none());
    }
    assert!(Sessions::builder(&store, "admin").build().open(id)?.is_none());
    Ok(())
}

#[test]
fn a_login_keeps_the_fields_unless_they_were_another_users() -> Result<()> {
    let visitor = web(&store_with_clock().0).create([("cart", "tea")])?;
    let ann = visitor.login("ann")?.login("ann")?;
    assert_eq!(ann.get("cart")?.unwrap(), "tea");
    assert_eq!(error_kind(visitor.login("mallory")), ErrorKind::NotFound);
    assert_eq!(error_kind(visitor.set("cart", "rum")), ErrorKind::NotFound);
    assert_eq!(ann.login("bo")?.get_all()?, []);
    Ok(())
}

#[test]
fn a_session_survives_a_crash_and_a_logout_that_is_rolled_back() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    let session = web(db.store()).create([("cart", "tea")])?.login("ann")?;
    assert!(db.store().transact(|tx| session.within(tx).logout().and(failure::<()>())).is_err());
    db.sync().unwrap();
    let db = open(&disk.after_power_loss(), &clock);
    assert_eq!(web(db.store()).open(session.id())?.unwrap().get("cart")?.unwrap(), "tea");
    assert_eq!((web(db.store()).logout_all("ann")?, db.store().len()), (1, 0));
    Ok(())
}

#[test]
fn a_time_of_zero_is_named_and_the_longest_does_not_wrap() -> Result<()> {
    let (store, clock) = store_with_clock();
    let builder = || Sessions::builder(&store, "web");
    for (builder, cause) in
        [(builder().idle(Duration::ZERO), "idle"), (builder().lifetime(Duration::ZERO), "lifetime")]
    {
        assert!(builder.build().open("").unwrap_err().to_string().contains(cause));
    }
    let sessions = builder().idle(Duration::MAX).lifetime(Duration::MAX).build();
    let session = sessions.create_empty()?;
    clock.advance(1_000_000 * HOUR);
    assert!(sessions.open(session.id())?.is_some());
    Ok(())
}

struct Plain {
    session: Session,
    user: Option<u8>,
    began: u32,
    ends: u32,
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn sessions_end_when_a_plain_list_says(
        steps in prop::collection::vec((0..8_u8, 0..4_usize, 0..2_u8, 0..4_u32), 0..80),
    ) {
        let (store, clock) = store_with_clock();
        let (web, mut now, mut all) = (web(&store), 0, Vec::<Plain>::new());
        for (action, back, user, seconds) in steps {
            now += seconds;
            clock.advance(seconds * SECOND);
            let fresh = |session, user| Plain { session, user, began: now, ends: now + IDLE_SECONDS };
            match (action, all.iter_mut().nth_back(back)) {
                (0, _) | (_, None) => all.push(fresh(web.create_empty()?, None)),
                (1 | 2, Some(old)) => {
                    let new = old.session.login(user).ok();
                    prop_assert_eq!(new.is_some(), std::mem::take(&mut old.ends) > now);
                    all.extend(new.map(|session| fresh(session, Some(user))));
                }
                (3, _) => {
                    let own = all.iter_mut().filter(|plain| plain.user == Some(user));
                    let ended = own.map(|plain| std::mem::take(&mut plain.ends)).filter(|&ends| ends > now);
                    prop_assert_eq!(web.logout_all(user)?, ended.count());
                }
                (_, Some(plain)) => {
                    prop_assert_eq!(web.open(plain.session.id())?.is_some(), plain.ends > now);
                    if plain.ends > now {
                        plain.ends = (now + IDLE_SECONDS).min(plain.began + LIFETIME_SECONDS);
                    }
                }
            }
        }
        clock.advance(IDLE_SECONDS * SECOND);
        store.tick(Duration::MAX);
        prop_assert!(store.is_empty());
    }
}
