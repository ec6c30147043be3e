use super::{Dice, Pair, in_hours, sorted};
use larder::{Cursor, Expiry, ListSearch, When};
use larder_test_servers::Release;

pub(super) async fn hashes(pair: &Pair, dice: &mut Dice) {
    let key = &dice.key("hash");
    for _ in 0..4 {
        let (field, value, expiry, when) = (dice.word(), dice.word(), dice.expiry(), dice.when());
        let (fields, mut pairs) =
            (dice.several(Dice::word), dice.several(|dice| (dice.word(), dice.word())));
        pairs.sort_unstable();
        pairs.dedup_by(|one, other| one.0 == other.0);
        let has =
            pair.release >= Release::Redis7_4 || matches!(expiry, Expiry::Never | Expiry::Keep);
        match dice.pick(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]) {
            0 => same!(pair, hash(key).set(field, value)),
            1 => same!(pair, hash(key).set_many(pairs)),
            2 => same_if!(
                has || pairs.is_empty(),
                "7.4",
                pair,
                hash(key).set_many_with(pairs, expiry)
            ),
            3 => same_if!(has, "7.4", pair, hash(key).set_if_absent(field, value, expiry)),
            4 => same_if!(
                has || pairs.is_empty(),
                "7.4",
                pair,
                hash(key).set_many_if_present(pairs, expiry)
            ),
            5 => same!(pair, hash(key).remove_many(fields)),
            6 => same!(pair, hash(key).get_and_delete(field)),
            7 => same_if!(has, "7.4", pair, hash(key).get_and_expire(field, expiry)),
            8 => same!(pair, hash(key).persist_field(field)),
            _ if when != When::PresentAndLess => {
                same_if!(has, "7.4", pair, hash(key).expire_field_with(field, expiry, when))
            }
            _ => same!(pair, hash(key).remove(field)),
        }
        same!(pair, hash(key).field_ttl(field) => in_hours);
        same!(pair, hash(key).field_deadline(field) => |deadline| deadline.is_some());
        same!(pair, hash(key).get_all() => sorted);
        same!(pair, hash(key).get(field));
        same!(pair, hash(key).get_many(fields));
    }
    let (field, count, delta) = (dice.word(), dice.count(), dice.pick(&[5, -2, i64::MAX - 20]));
    same!(pair, hash(key).contains(field));
    same!(pair, hash(key).value_len(field));
    same!(pair, hash(key).fields() => sorted);
    same!(pair, hash(key).values() => sorted);
    same!(pair, hash(key).random_many(count) => |picks| picks.len());
    same!(pair, hash(key).random_with_repeats(3) => |picks| picks.len());
    same!(pair, hash(key).scan_page_with(Cursor::START, 1_000, "a*") => |page| (sorted(page.items), page.next));
    same!(pair, hash(key).incr_if_present(field, delta));
    same!(pair, hash(key).incr(field, delta));
    same!(pair, hash(key).take(field, 4));
    same!(pair, hash("{v}floats").incr_float(field, 0.25));
}

pub(super) async fn sets(pair: &Pair, dice: &mut Dice) {
    let (key, other, others) =
        (&dice.key("set"), &dice.key("set"), dice.several(|dice| dice.key("set")));
    let (member, members, count) = (dice.word(), dice.several(Dice::word), dice.count());
    same!(pair, set(key).contains_many(members));
    same!(pair, set(key).add_many(members));
    same!(pair, set(key).len());
    same!(pair, set(key).contains(member));
    same!(pair, set(key).members() => sorted);
    same!(pair, set(key).random() => |pick| pick.is_some());
    same!(pair, set(key).random_many(count) => |picks| picks.len());
    same!(pair, set(key).random_with_repeats(3) => |picks| picks.len());
    same!(pair, set(key).scan_page(Cursor::START, 1_000) => |page| sorted(page.items));
    same!(pair, set(key).intersection(others) => sorted);
    same!(pair, set(key).union(others) => sorted);
    same!(pair, set(key).difference(others) => sorted);
    same!(pair, set(key).count_intersection_up_to(others, count));
    match dice.pick(&[0, 1, 2, 3, 4, 5, 6, 7]) {
        0 => same!(pair, set(key).add(member)),
        1 => same!(pair, set(key).remove(member)),
        2 => same!(pair, set(other).remove_many(members)),
        3 => same!(pair, set(key).move_to(other, member)),
        4 => same!(pair, set(key).pop_many(usize::MAX) => sorted),
        5 => same!(pair, set(key).store_intersection(others)),
        6 => same!(pair, set(key).store_union(others)),
        _ => same!(pair, set(key).store_difference(others)),
    }
}

pub(super) async fn lists(pair: &Pair, dice: &mut Dice) {
    let (key, other, others) =
        (&dice.key("list"), &dice.key("list"), dice.several(|dice| dice.key("list")));
    for _ in 0..3 {
        let (item, pivot, items) = (dice.word(), dice.word(), dice.several(Dice::word));
        let (index, range, count) = (dice.index(), dice.range(Dice::index), dice.count());
        let (from, to) = (dice.end(), dice.end());
        let search = ListSearch::new().starting_at(from).limit(count);
        match dice.pick(&[0, 1, 2]) {
            0 => same!(pair, list(key).push_front_many(items)),
            1 => same!(pair, list(key).push_back_many(items)),
            _ => same!(pair, list(key).push_many_if_present(to, items)),
        }
        let narrow = search.skip(dice.pick(&[0, 0, 1])).within(dice.count());
        same!(pair, list(key).get(index));
        same!(pair, list(key).range(range));
        same!(pair, list(key).position(item));
        same!(pair, list(key).positions(item, narrow));
        match dice.pick(&[0, 1, 2, 3, 4, 5, 6, 7, 8]) {
            0 => same!(pair, list(key).pop_front()),
            1 => same!(pair, list(key).pop_back_many(count)),
            2 => same!(pair, list(key).pop_front_or(others, count)),
            3 => same!(pair, list(key).move_to(other, from, to)),
            4 => same!(pair, list(key).set(index, item)),
            5 => same!(pair, list(key).trim(range)),
            6 => same!(pair, list(key).remove_with(item, search)),
            7 => same!(pair, list(key).insert_before(pivot, item)),
            _ => same!(pair, list(key).insert_after(pivot, item)),
        }
        same!(pair, list(key).range(..));
    }
}
