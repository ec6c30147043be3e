use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{BitField, BitOp, BitRange, ErrorKind, FieldOp, OnOverflow, Result, Ttl};

#[test]
fn a_string_has_one_digest_however_it_was_written() -> Result<()> {
    let [(as_bits, _), (as_bytes, _)] = [(); 2].map(|()| store_with_clock());
    as_bits.bitmap("k").set_many([1, 7, 8_001], true)?;
    as_bytes.string("k").set([&b"A"[..], &[0; 999], b"@"].concat())?;
    assert_eq!(as_bits.digest(), as_bytes.digest());
    assert_eq!(as_bits.string("k").get()?, as_bytes.string("k").get()?);
    Ok(())
}

#[test]
fn a_counter_and_a_bitmap_are_the_same_string() -> Result<()> {
    let (store, _) = store_with_clock();
    store.counter("n").set_with(12, SECOND)?;
    assert_eq!(store.bitmap("n").count()?, 6);
    store.bitmap("n").set(15, true)?;
    assert_eq!(store.counter("n").incr(1)?, 14);
    store.bitmap("n").set(1 << 40, true)?;
    assert_eq!(store.bitmap("n").ttl()?, Ttl::In(SECOND));
    assert_eq!(store.string("n").get_range(..2)?, "14");
    Ok(())
}

#[test]
fn the_last_offset_works_but_is_too_far_for_a_string() -> Result<()> {
    let (store, _) = store_with_clock();
    let bitmap = store.bitmap("k");
    bitmap.set(u64::MAX, false)?;
    assert_eq!(error_kind(bitmap.count_not()), ErrorKind::Overflow);
    assert_eq!(bitmap.incr_field(BitField::unsigned(2).at(u64::MAX - 1), 1)?, 1);
    assert_eq!(bitmap.get_many([0, u64::MAX])?, [false, true]);
    assert_eq!(bitmap.find(true, BitRange::bytes(-1..))?, Some(u64::MAX));
    assert_eq!(bitmap.find(false, u64::MAX..)?, None);
    assert_eq!(bitmap.count_in(BitRange::bits(..))?, 1);
    assert_eq!(store.string("k").get_range(-1..)?, [1]);
    assert_eq!(error_kind(store.string("k").get()), ErrorKind::TooLarge);
    assert_eq!(error_kind(store.string("k").get_range(..)), ErrorKind::TooLarge);
    assert_eq!(error_kind(store.get_many(["k"])), ErrorKind::TooLarge);
    assert_eq!(error_kind(bitmap.store_not("k")), ErrorKind::TooLarge);
    Ok(())
}

#[test]
fn ranges_from_the_end_answer_as_in_redis() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many([("mixed", &b"\xff\x0f\x01"[..]), ("full", b"\xff\xff"), ("empty", b"")])?;
    let (bytes, bits) =
        (|start, end| BitRange::bytes(start..=end), |start, end| BitRange::bits(start..=end));
    for (range, ones) in [
        (bytes(-2, -1), 5),
        (bytes(-99, 99), 13),
        (bytes(2, 1), 0),
        (bytes(-9, -10), 0),
        (bits(6, 13), 4),
        (bits(-1, -1), 1),
    ] {
        assert_eq!(store.bitmap("mixed").count_in(range)?, ones);
    }
    for (key, range, zero) in [
        ("mixed", bits(12, -1), Some(16)),
        ("full", BitRange::bytes(1..), Some(16)),
        ("full", BitRange::bytes(2..), None),
        ("full", bytes(0, 99), None),
        ("empty", BitRange::bytes(..), None),
        ("missing", bytes(3, 4), Some(0)),
    ] {
        assert_eq!(store.bitmap(key).find(false, range)?, zero);
    }
    Ok(())
}

#[test]
fn each_operation_stores_what_it_counts() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set_many([("a", &[0b1111_0000, 1][..]), ("b", &[0b1100_1100]), ("c", &[0b1010_1010])])?;
    let out = store.bitmap("out");
    for (op, bytes) in [
        (BitOp::And, [0b1000_0000_u8, 0]),
        (BitOp::Or, [0b1111_1110, 1]),
        (BitOp::Xor, [0b1001_0110, 1]),
        (BitOp::OnlyFirst, [0b0001_0000, 1]),
        (BitOp::OnlyRest, [0b0000_1110, 0]),
        (BitOp::FirstAndAny, [0b1110_0000, 0]),
        (BitOp::ExactlyOne, [0b0001_0110, 1]),
    ] {
        assert_eq!(out.store_combined(op, ["a", "b", "c"])?, 2);
        assert_eq!(store.string("out").get()?.unwrap(), bytes, "{op:?}");
        assert_eq!(store.bitmap("a").count_combined(op, ["b", "c"])?, out.count()?);
    }
    out.expire(SECOND)?;
    out.store_not("a")?;
    assert_eq!(
        (store.string("out").get()?.unwrap(), out.ttl()?),
        ((&[0x0f, 0xfe]).into(), Ttl::Never)
    );
    assert_eq!(out.store_or(["missing"])?, 0);
    assert!(!out.exists()?);
    Ok(())
}

#[test]
fn a_bad_source_is_named_and_the_target_stays() -> Result<()> {
    let (store, _) = store_with_clock();
    store.hash("cart").set("tea", 1)?;
    let out = store.bitmap("out");
    out.set(3, true)?;
    let error = out.store_and(["missing", "cart"]).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::WrongType, Some(&"cart".into())));
    assert_eq!(error_kind(out.store_or([""; 0])), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(out.store_combined(BitOp::OnlyFirst, ["a"])), ErrorKind::InvalidArgument);
    assert_eq!(out.count()?, 1);
    Ok(())
}

#[test]
fn fields_wrap_saturate_or_fail() -> Result<()> {
    let (store, _) = store_with_clock();
    let (bitmap, wide) = (store.bitmap("k"), BitField::signed(64).at(3));
    let saturating = |field: BitField| field.on_overflow(OnOverflow::Saturate);
    let (nibble, failing) = (
        saturating(BitField::unsigned(4).nth(20)),
        BitField::signed(2).at(100).on_overflow(OnOverflow::Fail),
    );
    let (ops, answers): (Vec<_>, Vec<_>) = [
        (FieldOp::Set(wide, i64::MAX), Some(0)),
        (FieldOp::Incr(wide, 1), Some(i64::MIN)),
        (FieldOp::Incr(saturating(wide), -1), Some(i64::MIN)),
        (FieldOp::Incr(nibble, -99), Some(0)),
        (FieldOp::Set(nibble, -1), Some(0)),
        (FieldOp::Get(nibble), Some(15)),
        (FieldOp::Get(BitField::signed(4).at(80)), Some(-1)),
        (FieldOp::Incr(failing, 2), None),
    ]
    .into_iter()
    .unzip();
    assert_eq!(bitmap.apply_fields(ops)?, answers);
    assert_eq!(store.string("k").len()?, 13);
    assert_eq!(error_kind(store.bitmap("other").set_field(failing, -3)), ErrorKind::Overflow);
    assert_eq!(store.bitmap("other").apply_fields([FieldOp::Get(wide)])?, [Some(0)]);
    assert!(!store.bitmap("other").exists()?);
    Ok(())
}

#[test]
fn one_bad_field_stops_them_all() -> Result<()> {
    let (store, _) = store_with_clock();
    for (field, kind) in [
        (BitField::unsigned(0), ErrorKind::InvalidArgument),
        (BitField::unsigned(64), ErrorKind::InvalidArgument),
        (BitField::signed(u32::MAX).nth(u64::MAX), ErrorKind::InvalidArgument),
        (BitField::signed(2).at(u64::MAX), ErrorKind::OutOfRange),
        (BitField::signed(8).nth(1 << 61), ErrorKind::OutOfRange),
    ] {
        let ops = [FieldOp::Set(BitField::signed(8), 1), FieldOp::Get(field)];
        assert_eq!(error_kind(store.bitmap("k").apply_fields(ops)), kind);
        assert_eq!(error_kind(store.bitmap("k").get_field(field)), kind);
    }
    assert!(!store.bitmap("k").exists()?);
    Ok(())
}

#[test]
fn iteration_crosses_pages_in_either_form() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("k").set([0x11; 1_000])?;
    for _ in 0..2 {
        let ones: Vec<_> = store.bitmap("k").iter().collect::<Result<_>>()?;
        assert!(ones.into_iter().eq((3..8_000).step_by(4)));
        store.bitmap("k").set(0, false)?;
    }
    Ok(())
}

#[test]
fn a_few_low_bits_cost_what_their_string_does_and_a_far_bit_little_more() -> Result<()> {
    let (store, _) = store_with_clock();
    store.bitmap("low").set(1, true).and(store.bitmap("far").set(400_000, true))?;
    store.string("str").set("@")?;
    assert_eq!(store.key("low").memory_bytes()?, store.key("str").memory_bytes()?);
    assert!(store.key("far").memory_bytes()?.is_some_and(|bytes| bytes < 2_000));
    Ok(())
}
