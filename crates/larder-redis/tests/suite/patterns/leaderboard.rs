use super::{Leaderboard, Machines, go};
use crate::suite::kind;
use anyhow::Result;
use larder::Row;
use larder_patterns::Period;
use larder_redis::ErrorKind;

fn table(rows: &[Row]) -> String {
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
    assert_eq!(kind(go(race.current(Period::Day)).await), ErrorKind::InvalidArgument);
    Ok(())
}
