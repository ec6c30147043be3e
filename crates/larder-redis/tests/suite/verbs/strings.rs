use super::{Dice, Pair, in_hours};
use larder::{BitField, BitOp, BitRange, Condition, FieldOp, OnOverflow};
use larder_test_servers::Release;

pub(super) async fn keys(pair: &Pair, dice: &mut Dice) {
    let kind = dice.pick(&["string", "hash", "set", "list", "zset"]);
    let (key, other, expiry, when) = (&dice.key(kind), &dice.key(kind), dice.expiry(), dice.when());
    same!(pair, key(key).exists());
    same!(pair, key(key).kind());
    same!(pair, key(key).expire_with(expiry, when));
    same!(pair, key(key).ttl() => in_hours);
    same!(pair, key(key).deadline() => |deadline| deadline.is_some());
    same!(pair, string(key).len());
    same!(pair, hash(key).len());
    same!(pair, zset(key).remove_many(Vec::<&str>::new()));
    match dice.pick(&[0, 1, 2, 3, 4, 5]) {
        0 => same!(pair, key(key).persist()),
        1 => same!(pair, key(key).rename(other)),
        2 => same!(pair, key(key).rename_if_absent(other)),
        3 => same!(pair, key(key).copy_to(other)),
        4 => same!(pair, key(key).copy_to_if_absent(other)),
        _ => same!(pair, key(key).delete()),
    }
    let keys = &dice.several(|dice| dice.key(kind));
    same!(pair, get_many(keys));
    same!(pair, count_existing(keys));
    let pairs = dice.several(|dice| (dice.key("string"), dice.word()));
    same!(pair, set_many(pairs.clone()));
    let keys = &dice.several(|dice| dice.key("string"));
    same!(pair, delete_many(keys));
}

pub(super) async fn strings(pair: &Pair, dice: &mut Dice) {
    for _ in 0..3 {
        let (key, word, expiry) = (&dice.key("string"), dice.word(), dice.expiry());
        let checksum = pair.store.string(dice.key("string")).checksum().unwrap().unwrap_or(0);
        let expected = pair.store.string(dice.key("string")).get().unwrap().unwrap_or_default();
        let condition = dice.pick(&[
            Condition::ALWAYS,
            Condition::ABSENT,
            Condition::PRESENT,
            Condition::equal(&expected),
            Condition::not_equal(&expected),
            Condition::checksum_equal(checksum),
            Condition::checksum_not_equal(checksum),
        ]);
        match dice.pick(&[0, 0, 1, 1, 2, 3, 4, 5, 6]) {
            0 => same!(pair, string(key).set_if(word, condition, expiry)),
            1 => same!(pair, string(key).get_and_set_if(word, condition, expiry)),
            2 => same!(pair, string(key).delete_if(condition)),
            3 => same!(pair, string(key).get_and_expire(expiry)),
            4 => same!(pair, string(key).get_and_delete()),
            5 => same!(pair, string(key).append(word)),
            _ => {
                let offset = dice.pick(&[0, 3, 1 << 29, u64::MAX]);
                same!(pair, string(key).set_range(offset, word));
            }
        }
        let range = dice.range(Dice::index);
        same!(pair, string(key).get());
        same!(pair, string(key).ttl() => in_hours);
        same!(pair, string(key).checksum());
        same!(pair, string(key).get_range(range));
        same!(pair, counter(key).get());
    }

    let (key, delta) = (&dice.key("count"), dice.pick(&[1, 95, -7, i64::MAX - 200, i64::MIN]));
    let amount = dice.pick(&[0, 1, 9, 100, i64::MAX as u64 - 200, u64::MAX]);
    same!(pair, counter(key).incr(delta));
    same!(pair, counter(key).take(amount));
    same!(pair, counter(key).get());
    let (key, delta) = (&dice.key("float"), dice.pick(&[0.5, -2.25, f64::NAN, f64::INFINITY]));
    same!(pair, counter(key).incr_float(delta));

    let (key, others) = (&dice.key("hll"), dice.several(|dice| dice.key("hll")));
    let items = dice.several(Dice::word);
    same!(pair, hll(key).add_many(items));
    same!(pair, hll(key).count());
    same!(pair, hll(key).count_union(others));
    same!(pair, hll(key).merge_from(others));
}

pub(super) async fn bitmaps(pair: &Pair, dice: &mut Dice) {
    let offset = |dice: &mut Dice| dice.pick(&[0, 1, 7, 8, 9, 23, 100]);
    let (key, value) = (&dice.key("bits"), !dice.one_in(3));
    let (one, many) = (offset(dice), dice.several(offset));
    same!(pair, bitmap(key).set(one, value));
    same!(pair, bitmap(key).set_many(many, value));
    if dice.one_in(4) {
        same!(pair, string(key).set([0xff_u8; 2]));
    } else if dice.one_in(4) {
        same!(pair, bitmap(key).delete());
    }

    let far = |dice: &mut Dice| {
        if dice.one_in(4) { dice.pick(&[1 << 32, u64::MAX]) } else { offset(dice) }
    };
    for _ in 0..4 {
        let (offsets, indices, value) = (dice.range(far), dice.range(Dice::index), dice.one_in(2));
        let range = dice.pick(&[offsets.into(), BitRange::bytes(indices), BitRange::bits(indices)]);
        same!(pair, bitmap(key).count_in(range));
        same!(pair, bitmap(key).find(value, range));
    }
    let (one, many) = (far(dice), dice.several(far));
    same!(pair, bitmap(key).get(one));
    same!(pair, bitmap(key).get_many(many));
    same!(pair, bitmap(key).count());

    let overflow = dice.pick(&[OnOverflow::Wrap, OnOverflow::Saturate, OnOverflow::Fail]);
    let field = dice.pick(&[BitField::unsigned(4), BitField::signed(9), BitField::unsigned(64)]);
    let (field, number) = (field.at(offset(dice)).on_overflow(overflow), dice.pick(&[3, 200, -1]));
    let ops = [FieldOp::Set(field, number), FieldOp::Incr(field, number), FieldOp::Get(field)];
    same!(pair, bitmap(key).apply_fields(ops));
    same!(pair, bitmap(key).incr_field(field, number));
    same!(pair, bitmap(key).get_field(field));

    let (op, others) =
        (dice.pick(&[BitOp::And, BitOp::Or, BitOp::Xor]), dice.several(|dice| dice.key("bits")));
    same!(pair, bitmap(key).count_combined(op, others));
    same!(pair, bitmap("{v}combined").store_combined(op, others));
    let (has, sources) = (pair.release == Release::Redis8_8, [key, key]);
    same_if!(has, "8.2", pair, bitmap(key).count_combined(BitOp::OnlyFirst, sources));
    same!(pair, bitmap("{v}combined").store_not("{v}combined"));
    same!(pair, string("{v}combined").get());
}
