use crate::support::{SECOND, abort, error_kind, received, store_with_clock};
use larder::journal::Loader;
use larder::{ErrorKind, EventKind, Eviction, Expiry, Kind, Result, Store, Ttl};
use std::time::Duration;

/// Ids on a lattice that is 20 wide.
fn lattice(ids: impl Iterator<Item = u64>) -> impl Iterator<Item = (u64, [f32; 2])> {
    ids.map(|id| (id, [(id % 20) as f32, (id / 20) as f32]))
}

#[test]
fn a_plane_finds_who_is_near() -> Result<()> {
    let store = Store::new();
    let map = store.plane("map");
    assert_eq!(map.set_many([(1, [500.0, 300.0]), (2, [530.0, 340.0]), (3, [-9e4, 0.1])])?, 3);
    assert!(map.set(4, [0.0, 0.0])? && !map.set(4, [500.0, 351.0])?);
    assert_eq!((map.position(3)?, map.position(5)?), (Some([-9e4, 0.1]), None));
    assert_eq!((map.len()?, store.key("map").kind()?), (4, Some(Kind::Plane)));

    assert_eq!(map.within([500.0, 300.0], 50.0)?, [1, 2]);
    assert_eq!(map.nearest([500.0, 300.0], 2)?, [(1, 0.0), (2, 50.0)]);
    assert_eq!(map.nearest([0.0, 0.0], usize::MAX)?.len(), 4);
    assert_eq!(map.in_box([-1e5, 0.0], [0.0, 1.0])?, [3]);
    assert_eq!(map.in_box([0.0, 0.0], [-1e5, 1.0])?, [3]);

    assert!(map.remove(1)? && !map.remove(1)? && !map.contains(1)?);
    assert_eq!(map.remove_many([2, 3, 4, 5])?, 3);
    assert!(!map.exists()? && map.read(|map| map.len())?.is_none());
    assert!(map.set_many([])? == 0 && !map.exists()? && map.nearest([0.0; 2], 3)?.is_empty());
    Ok(())
}

#[test]
fn the_view_finds_what_the_handle_does() -> Result<()> {
    let store = Store::new();
    let map = store.plane("map");
    map.set_many(lattice(0..400))?;
    let (mut within, mut boxed, mut all) = (Vec::new(), Vec::new(), Vec::new());
    let mut buffer = [(0, 0.0); 5];
    let nearest = map.read(|view| {
        assert!(view.contains(399));
        assert_eq!(
            (view.len(), view.contains(400), view.position(21)),
            (400, false, Some([1.0; 2]))
        );
        view.for_each_within([8.0, 8.0], 2.0, |id, _| within.push(id));
        view.for_each_in_box([7.0, 7.0], [9.0, 8.0], |id, _| boxed.push(id));
        view.for_each(|id, at| all.push((id, at)));
        view.nearest_into([8.0, 8.0], &mut buffer)
    })?;
    assert_eq!((within.len(), within), (13, map.within([8.0, 8.0], 2.0)?));
    assert_eq!((boxed.len(), boxed), (6, map.in_box([7.0, 7.0], [9.0, 8.0])?));
    assert_eq!(all, map.get_all()?);
    assert_eq!(nearest.unwrap(), [(168, 0.0), (148, 1.0), (167, 1.0), (169, 1.0), (188, 1.0)]);
    Ok(())
}

#[test]
fn what_is_not_finite_is_refused_and_changes_nothing() -> Result<()> {
    let store = Store::new();
    let map = store.plane("map");
    map.set(1, [0.0, 0.0])?;
    let before = store.digest();
    for (bad, kind) in [(f32::NAN, ErrorKind::NotANumber), (f32::INFINITY, ErrorKind::OutOfRange)] {
        assert_eq!(error_kind(map.set(1, [bad, 0.0])), kind);
        assert_eq!(error_kind(map.set_many([(1, [5.0, 5.0]), (2, [0.0, -bad])])), kind);
        assert_eq!(error_kind(map.within([0.0, bad], 1.0)), kind);
        assert_eq!(error_kind(map.within([0.0, 0.0], bad)), kind);
        assert_eq!(error_kind(map.in_box([0.0, 0.0], [bad, 1.0])), kind);
        assert_eq!(error_kind(map.nearest([bad, 0.0], 1)), kind);
        map.read(|view| {
            view.for_each_within([0.0, 0.0], bad, |id, _| panic!("found {id}"));
            view.for_each_within([bad, 0.0], 1.0, |id, _| panic!("found {id}"));
            view.for_each_in_box([-1.0, -1.0], [bad, 1.0], |id, _| panic!("found {id}"));
            assert_eq!(view.nearest_into([bad, 0.0], &mut [(0, 0.0)]), []);
        })?;
    }
    assert_eq!(error_kind(map.within([0.0, 0.0], -1.0)), ErrorKind::OutOfRange);
    let message = map.set(2, [1.5, f32::NAN]).unwrap_err().to_string();
    assert!(message.contains("map") && message.contains("position 1.5, NaN is not finite"));
    map.set(1, [-0.0, -0.0])?;
    assert_eq!(store.digest(), before);
    Ok(())
}

#[test]
fn order_and_digest_do_not_depend_on_history() -> Result<()> {
    let seen = |store: &Store| Ok((store.plane("map").within([9.0; 2], 8.0)?, store.digest()));
    let (store, other) = (Store::new(), Store::new());
    store.plane("map").set_many(lattice(0..400))?;
    other.plane("map").set_many((0..900).map(|id| (id, [1e9, -3.0])))?;
    other.plane("map").set_many(lattice((0..400).rev()))?;
    other.plane("map").remove_many(400..900)?;
    let before: Result<_> = seen(&store);
    assert_eq!(seen(&other), before);

    let fork = store.fork();
    let failed = store.transact(|tx| {
        tx.plane("map").remove_many(100..300)?;
        tx.plane("map").set_many((0..200).map(|id| (id, [9.0, 9.0])))?;
        abort::<()>()
    });
    assert!(failed.is_err() && seen(&store) == before);
    store.plane("map").set(7, [7.0, 0.001])?;
    assert!(seen(&store) != before && seen(&fork) == before);
    store.check_invariants();
    Ok(())
}

#[test]
fn an_id_is_gone_from_its_deadline_on() -> Result<()> {
    let (store, clock) = store_with_clock();
    let map = store.plane("map");
    map.set_many_with(lattice(0..100), SECOND)?;
    map.set(0, [0.5, 0.0])?;
    map.set_with(1, [1.5, 0.0], Expiry::Keep)?;
    assert!(map.persist_member(2)? && map.expire_member(3, 2 * SECOND)?);
    assert_eq!([map.member_ttl(0)?, map.member_ttl(1)?], [Ttl::Never, Ttl::In(SECOND)]);

    clock.advance(SECOND);
    assert_eq!((map.len()?, map.position(1)?, map.member_ttl(1)?), (3, None, Ttl::Missing));
    assert!(map.set(50, [9.0, 9.0])?);
    assert_eq!(map.nearest([0.0, 0.0], 3)?, [(0, 0.5), (2, 2.0), (3, 3.0)]);
    clock.advance(SECOND);
    assert_eq!(map.read(|map| map.len())?, Some(3));
    Ok(())
}

#[test]
fn events_tell_the_id_and_its_position() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (map, events) = (store.plane("map"), store.events("map").subscribe());
    map.set_many([(u64::MAX, [0.1, -2.0]), (7, [1.0, 1.0])])?;
    map.set_with(7, [1.0, 1.0], SECOND)?;
    map.set(8, [0.0, 0.0])?;
    map.remove(8)?;
    clock.advance(SECOND);
    _ = store.tick(Duration::MAX);
    let told = received(&events).into_iter().filter_map(|e| Some((e.kind, e.member?, e.value?)));
    let expected = [
        (EventKind::Set, "18446744073709551615", "0.1:-2"),
        (EventKind::Set, "7", "1:1"),
        (EventKind::Set, "8", "0:0"),
        (EventKind::Deleted, "8", "0:0"),
        (EventKind::Expired, "7", "1:1"),
    ];
    assert_eq!(Vec::from_iter(told), expected.map(|(kind, id, at)| (kind, id.into(), at.into())));
    Ok(())
}

#[test]
fn the_stored_form_is_read_as_documented_and_damage_is_refused() -> Result<()> {
    // The key "m" with id 5 at [1, -2] and no deadlines, and then an edit that puts `member` at [x, 0].
    let load = |member: &[u8], x: f32| {
        let put = [0x0b, 2, b'm', 1, 5, 0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0, 0];
        let record = [&put[..], &[0xab, 0], member, &[1], &x.to_le_bytes(), &[0; 4]].concat();
        let loader = Loader::new(Store::builder());
        loader.apply_whole(record).ok().map(|_| loader.finish(None))
    };
    let store = load(&[15], 0.5).unwrap();
    assert_eq!(store.plane("m").get_all()?, [(5, [1.0, -2.0]), (7, [0.5, 0.0])]);
    assert!(load(&[15], f32::NAN).is_none());
    assert!(load(b"\x02x", 0.5).is_none() && load(b"\x0407", 0.5).is_none());
    Ok(())
}

#[test]
fn a_stored_plane_that_has_an_id_twice_is_refused() {
    let is_read = |[first, second]: [u8; 2]| {
        let record = [&[0x0b, 2, b'm', 2, first][..], &[0; 8], &[second], &[0; 8], &[0]].concat();
        Loader::new(Store::builder().stripes(1)).apply_whole(record).is_ok()
    };
    assert!(is_read([5, 6]) && !is_read([5, 5]));
}

#[test]
fn the_digest_tells_which_id_is_where() -> Result<()> {
    let digest = |id| {
        let (store, _) = store_with_clock();
        store.plane("map").set(id, [1.0, 2.0]).map(|_| store.digest())
    };
    assert_ne!(digest(1)?, digest(2)?);
    Ok(())
}

#[test]
fn an_id_on_the_far_edge_of_a_crowds_square_is_found() -> Result<()> {
    for edge in [32.0, 64.0, 128.0].into_iter().flat_map(|far| [[3.0, far], [far, 3.0]]) {
        let (store, _) = store_with_clock();
        let map = store.plane("map");
        map.set_many(lattice(0..400))?;
        map.set(400, edge)?;
        assert_eq!(map.in_box(edge, edge)?, [400]);
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn neither_new_ids_nor_moves_take_a_plane_past_the_limit() -> Result<()> {
    const LIMIT: usize = 200_000;
    let store = Store::builder().max_memory(LIMIT).eviction(Eviction::Refuse).build();
    let map = store.plane("map");
    assert_eq!(error_kind(map.set_many(lattice(0..20_000))), ErrorKind::OutOfMemory);
    assert!(!map.exists()?);
    let len = (0..).take_while(|&id| map.set(id, [1.0, 1.0]).is_ok()).count() as u64;
    assert!(len > 2_000 && map.len()? as u64 == len);

    // Spreading out leaves more leaves part full.
    let before = (store.digest(), store.stats().memory_bytes);
    let spread = (0..len).map(|id| (id, [1.01_f32.powi(id as i32), 0.0]));
    assert_eq!(error_kind(map.set_many(spread)), ErrorKind::OutOfMemory);
    assert_eq!((store.digest(), store.stats().memory_bytes), before);
    assert!(before.1 <= LIMIT);
    store.check_invariants();
    Ok(())
}
