use super::{Leaderboard, Machines, go};
use crate::suite::kind;
use anyhow::Result;
use larder::Row;
use larder_patterns::Period;
use larder_redis::ErrorKind;

pub(super) fn table(rows: &[Row]) -> String {
    let rows = rows.iter().map(|row| format!("{}.{}={}", row.place, row.member, row.score));
    rows.collect::<Vec<_>>().join(" ")
}

/// It reads the all-time board, since a server's day may turn over meanwhile.
pub(super) async fn check_all([a, b]: Machines<'_>) -> Result<()> {
    let (here, there) =
        (Leaderboard::builder(a, "arena").build()?, Leaderboard::builder(b, "arena").build()?);
    for (player, points) in [("cy", 5), ("ann", 3), ("bo", 9), ("ann", 2), ("di", 1)] {
        go(here.incr(player, points)).await?;
    }
    let board = go(there.current(Period::AllTime)).await?;
    let view = go(board.top_and_standing(3, "di")).await?;
    assert_eq!(table(&view.top), "1.bo=9 2.cy=5 2.ann=5");
    assert_eq!(view.standing.unwrap().place, 4);
    assert_eq!(table(&go(board.page(1, 2)).await?), "2.ann=5 4.di=1");
    assert_eq!(table(&go(board.around("bo", 1)).await?), "1.bo=9 2.cy=5");
    assert_eq!(table(&go(board.among(["di", "ann", "nobody"])).await?), "1.ann=5 2.di=1");
    assert_eq!(go(board.count_by_score(5..)).await?, 3);
    assert_eq!(table(&go(board.range_by_score(..9, 2)).await?), "2.cy=5 2.ann=5");
    assert!(go(board.range_by_score(i64::MAX.., 9)).await?.is_empty());
    assert!(go(there.remove("bo")).await? && go(board.len()).await? == 3);
    assert_eq!(kind(go(here.incr("ann", i64::MAX)).await), ErrorKind::Overflow);
    assert_eq!(go(board.score("ann")).await?, Some(5));

    let race = Leaderboard::builder(a, "race").periods([Period::AllTime]).lowest_first().build()?;
    for (runner, seconds, is_best) in [("ann", 61, true), ("bo", 59, true), ("ann", 62, false)] {
        assert_eq!(go(race.submit(runner, seconds)).await?, is_best);
    }
    assert_eq!(
        table(&go(go(race.current(Period::AllTime)).await?.top(9)).await?),
        "1.bo=59 2.ann=61"
    );
    let times = go(race.current(Period::AllTime)).await?;
    assert_eq!(table(&go(times.range_by_score(60..=61, usize::MAX)).await?), "2.ann=61");
    assert!(go(times.range_by_score(..i64::MIN, 9)).await?.is_empty());
    go(race.submit("cy", 1 << 53)).await?;
    assert_eq!(go(times.count_by_score(1 << 53..)).await?, 1);
    assert_eq!(go(times.count_by_score((1 << 53) + 1..)).await?, 0);
    assert_eq!(kind(go(race.current(Period::Day)).await), ErrorKind::InvalidArgument);
    one_name_has_one_zone_and_one_direction([a, b]).await
}

async fn one_name_has_one_zone_and_one_direction([a, b]: Machines<'_>) -> Result<()> {
    let builder = |machine| Leaderboard::builder(machine, "laps");
    let laps = builder(a).time_zone("Asia/Tokyo").lowest_first().build()?;
    go(laps.submit("cheat", 1)).await?;
    go(laps.remove("cheat")).await?;
    for other in [
        builder(b).time_zone("Asia/Tokyo"),
        builder(b).lowest_first(),
        builder(b).time_zone("Asia/Tokyo").turnover_hour(5).lowest_first(),
    ] {
        let other = other.build()?;
        assert_eq!(kind(go(other.remove("ann")).await), ErrorKind::InvalidArgument);
        assert_eq!(kind(go(other.current(Period::Day)).await), ErrorKind::InvalidArgument);
        let error = go(other.submit("ann", 99)).await.unwrap_err().to_string();
        assert!(error.contains("zone=Asia/Tokyo hour=0 first=lowest"), "{error}");
    }
    let same = builder(b).time_zone("asia/tokyo").lowest_first().build()?;
    assert!(go(go(same.current(Period::AllTime)).await?.is_empty()).await?);

    // A leaderboard that is highest first is forgotten with its last member.
    let builder = || Leaderboard::builder(a, "room").periods([Period::AllTime]);
    go(builder().build()?.incr("ann", 1)).await?;
    go(builder().build()?.remove("ann")).await?;
    assert!(go(builder().lowest_first().build()?.submit("ann", 1)).await?);

    // But not if it can have earlier boards.
    for (name, period) in [("days", Period::Day), ("seasons", Period::Season)] {
        let builder = || Leaderboard::builder(a, name).periods([period, Period::AllTime]);
        go(builder().build()?.incr("ann", 1)).await?;
        go(builder().build()?.remove("ann")).await?;
        let other = builder().lowest_first().build()?;
        assert_eq!(kind(go(other.submit("ann", 1)).await), ErrorKind::InvalidArgument);
    }
    Ok(())
}
