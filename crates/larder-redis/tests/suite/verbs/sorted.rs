use super::{Dice, Pair};
use larder::{
    Aggregate, CombineOptions, Cursor, Distance, GeoOptions, GeoSearch, Point, ZsetRange,
};
use larder_test_servers::Release;

pub(super) async fn zsets(pair: &Pair, dice: &mut Dice) {
    let (key, others) = (&dice.key("zset"), dice.several(|dice| dice.key("zset")));
    let (member, score, when, count) = (dice.word(), dice.score(), dice.when(), dice.count());
    let (members, scored) =
        (dice.several(Dice::word), dice.several(|dice| (dice.word(), dice.score())));
    same!(pair, zset(key).add_many_with(scored, when));
    same!(pair, zset(key).incr_with(member, score, when));
    same!(pair, zset(key).add(member, f64::NAN));
    same!(pair, zset(key).range_by_score(f64::NAN..));
    same!(pair, zset(key).score(member));
    same!(pair, zset(key).score_many(members));
    same!(pair, zset(key).rank(member));
    same!(pair, zset(key).rev_rank(member));
    same!(pair, zset(key).rank_and_score(member));
    same!(pair, zset(key).rev_rank_and_score(member));
    same!(pair, zset(key).random_many(count) => |picks| picks.len());
    same!(pair, zset(key).scan_page(Cursor::START, 1_000) => |page| page.items.len());
    same!(pair, zset(key).add_many(scored));
    same!(
        pair,
        zset("{v}level")
            .add_many(Vec::from_iter(members.iter().map(|member| (member.clone(), 0.0))))
    );

    for _ in 0..4 {
        let (scores, words) = (dice.range(Dice::score), dice.range(Dice::word));
        let ranges = [
            (key.as_str(), ZsetRange::by_rank(dice.range(Dice::count))),
            (key, ZsetRange::by_index(dice.index(), dice.index())),
            (key, ZsetRange::by_score(scores)),
            ("{v}level", ZsetRange::by_lex(words.clone())),
        ];
        let (key, range) = dice.pick(&ranges);
        let range = if dice.one_in(2) { range.rev() } else { range };
        let range =
            &if dice.one_in(2) { range.skip(dice.count()).take(dice.count()) } else { range };
        same!(pair, zset(key).range_with(range));
        same!(pair, zset(key).count_by_score(scores));
        same!(pair, zset("{v}level").count_by_lex(words));
        same!(pair, zset("{v}part").store_range(key, range));
        same!(pair, zset("{v}part").range(..));
        if dice.one_in(4) {
            same!(pair, zset(key).remove_range_with(range));
        }
    }

    let aggregate = dice.pick(&[Aggregate::Min, Aggregate::Max]);
    let options = CombineOptions::new().aggregate(aggregate).weights(vec![2.0; others.len() + 1]);
    same!(pair, zset(key).union_with(others, options));
    same!(pair, zset(key).intersection_with(others, options));
    let has = pair.release == Release::Redis8_8;
    same_if!(has, "8.8", pair, zset(key).union_with(others, Aggregate::Count));
    same!(pair, zset(key).difference(others));
    same!(pair, zset(key).count_intersection_up_to(others, count));
    match dice.pick(&[0, 1, 2, 3, 4, 5, 6]) {
        0 => same!(pair, zset(key).incr(member, score)),
        1 => same!(pair, zset(key).remove_many(members)),
        2 => same!(pair, zset(key).pop_min()),
        3 => same!(pair, zset(key).pop_max_many(count)),
        4 => same!(pair, zset(key).pop_min_or(others, count)),
        5 => same!(pair, zset(key).store_union_with(others, aggregate)),
        _ => same!(pair, zset(key).store_difference(others)),
    }
    same!(pair, zset(key).range(..));
}

pub(super) async fn geo_sets(pair: &Pair, dice: &mut Dice) {
    // No two members are equally far from anywhere, so a limit keeps the same ones on both sides.
    let point = |dice: &mut Dice| {
        let (lon, lat) =
            dice.pick(&[(2.3, 48.8), (2.4, 48.9), (-70.0, -33.0), (179.0, 1.0), (0.0, 89.0)]);
        Point::lon_lat(lon + dice.fraction() / 10.0, lat + dice.fraction() / 10.0)
    };
    let (key, member, other, members) =
        (&dice.key("geo"), dice.word(), dice.word(), dice.several(Dice::word));
    let options = dice.pick(&[
        GeoOptions::new(),
        GeoOptions::new().if_absent(),
        GeoOptions::new().if_present(),
    ]);
    let (one, centre) = (point(dice), point(dice));
    same!(pair, geo(key).add(other, one));
    same!(pair, geo(key).add_with(member, centre, options));
    same!(pair, geo(key).position_many(members));
    same!(pair, geo(key).geohash_many(members));
    same!(pair, geo(key).distance(member, other));

    let length = Distance::km(dice.pick(&[0.5, 20.0, 900.0]));
    same!(pair, geo(key).within(centre, Distance::km(-1.0)));
    let search = dice.pick(&[GeoSearch::around(centre), GeoSearch::around_member(&other)]);
    let search = dice.pick(&[
        search.clone(),
        search.clone().radius(length),
        search.rectangle(length, length),
    ]);
    let search = if dice.one_in(3) { search.farthest_first() } else { search };
    let search = &if dice.one_in(2) { search.limit(dice.count()) } else { search };
    let cell = dice.pick(&["u", "u09", "u09t", "66", "ai"]);
    same!(pair, geo(key).search(search));
    same!(pair, geo(key).in_cell(cell));
    same!(pair, geo(key).in_cell_and_neighbors(cell));
    same!(pair, geo("{v}found").store_search(key, search));
}
