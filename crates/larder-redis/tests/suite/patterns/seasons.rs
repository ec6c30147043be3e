use super::leaderboard::table;
use super::{Backend, Leaderboard, Machines, go};
use crate::suite::kind;
use anyhow::Result;
use larder_patterns::Period;
use larder_redis::ErrorKind;

pub(super) async fn check_all(machines: Machines<'_>) -> Result<()> {
    a_season_ends_once_and_stays_readable(machines).await?;
    only_the_last_seasons_are_kept(machines).await?;
    each_write_counts_in_one_season(machines).await?;
    seasons_can_be_added_to_a_leaderboard(machines).await
}

fn ladder(machine: &Backend, name: &str, keep_seasons: u32) -> larder::Result<Leaderboard> {
    let builder = Leaderboard::builder(machine, name).periods([Period::Season, Period::AllTime]);
    builder.keep_seasons(keep_seasons).build()
}

async fn rows(ladder: &Leaderboard, season: u64) -> Result<String> {
    Ok(table(&go(go(ladder.season(season)).await?.top(9)).await?))
}

async fn a_season_ends_once_and_stays_readable([a, b]: Machines<'_>) -> Result<()> {
    let (here, there) = (ladder(a, "ladder", 9)?, ladder(b, "ladder", 9)?);
    assert_eq!(go(here.season_number()).await?, 1);
    assert_eq!(kind(go(here.previous(Period::Season, 1)).await), ErrorKind::OutOfRange);
    go(here.incr("ann", 5)).await?;
    go(there.incr("bo", 7)).await?;
    let first = go(here.current(Period::Season)).await?;

    let ends = tokio::join!(go(here.end_season(1)), go(there.end_season(1)));
    assert_ne!(ends.0?, ends.1?);
    assert_eq!(go(there.season_number()).await?, 2);
    assert!(go(there.end_season(2)).await? && !go(there.end_season(1)).await?);
    // This handle has not heard that the second has ended.
    go(here.incr("ann", 1)).await?;
    assert!(go(here.remove("bo")).await?);
    assert_eq!(rows(&there, 1).await?, "1.bo=7 2.ann=5");
    assert_eq!([rows(&there, 2).await?, rows(&there, 3).await?], ["", "1.ann=1"]);
    assert_eq!((first.label(), go(first.len()).await?), ("season-1", 2));
    assert_eq!(go(here.previous(Period::Season, 2)).await?.label(), "season-1");
    assert_eq!(go(go(here.current(Period::AllTime)).await?.score("ann")).await?, Some(6));

    for number in [0, 4, u64::MAX] {
        assert_eq!(kind(go(here.end_season(number)).await), ErrorKind::OutOfRange);
        assert_eq!(kind(go(here.season(number)).await), ErrorKind::OutOfRange);
    }
    let other =
        Leaderboard::builder(b, "ladder").periods([Period::Season]).lowest_first().build()?;
    assert_eq!(kind(go(other.end_season(3)).await), ErrorKind::InvalidArgument);
    assert!(go(here.remove("ann")).await?);
    assert_eq!(go(there.season_number()).await?, 3);
    Ok(())
}

async fn only_the_last_seasons_are_kept([a, b]: Machines<'_>) -> Result<()> {
    let generous = ladder(a, "kept", 3)?;
    for season in 1..=5 {
        go(generous.set("ann", season)).await?;
        assert!(go(generous.end_season(season.cast_unsigned())).await?);
    }
    assert_eq!([rows(&generous, 2).await?, rows(&generous, 3).await?], ["", "1.ann=3"]);
    go(generous.set("ann", 6)).await?;
    assert!(go(ladder(b, "kept", 1)?.end_season(6)).await?);
    for season in 1..=5 {
        assert_eq!(rows(&generous, season).await?, "");
    }
    assert_eq!(rows(&generous, 6).await?, "1.ann=6");
    Ok(())
}

async fn each_write_counts_in_one_season([a, b]: Machines<'_>) -> Result<()> {
    const POINTS: i64 = 60;
    let (here, there) = (ladder(a, "busy", 99)?, ladder(b, "busy", 99)?);
    let score = async |season| {
        anyhow::Ok(go(go(there.season(season)).await?.score("ann")).await?.unwrap_or(0))
    };
    let writes = async {
        for _ in 0..POINTS {
            go(here.incr("ann", 1)).await?;
            tokio::task::yield_now().await;
        }
        anyhow::Ok(())
    };
    let ends = async {
        let mut scores = Vec::new();
        for season in 1..=10 {
            assert!(go(there.end_season(season)).await?);
            scores.push(score(season).await?);
            tokio::task::yield_now().await;
        }
        anyhow::Ok(scores)
    };
    let ((), scores) = tokio::try_join!(writes, ends)?;
    for (season, &at_its_end) in (1..).zip(&scores) {
        assert_eq!(score(season).await?, at_its_end);
    }
    assert_eq!(scores.iter().sum::<i64>() + score(11).await?, POINTS);
    Ok(())
}

async fn seasons_can_be_added_to_a_leaderboard([a, b]: Machines<'_>) -> Result<()> {
    let plain = Leaderboard::builder(a, "grown").build()?;
    go(plain.incr("ann", 5)).await?;
    assert_eq!(kind(go(plain.end_season(1)).await), ErrorKind::InvalidArgument);
    assert_eq!(kind(go(plain.current(Period::Season)).await), ErrorKind::InvalidArgument);
    assert!(Leaderboard::builder(a, "grown").keep_seasons(3).build().is_err());

    let seasonal = ladder(b, "grown", 1)?;
    go(seasonal.incr("ann", 1)).await?;
    assert_eq!(rows(&seasonal, 1).await?, "1.ann=1");
    assert_eq!(go(go(plain.current(Period::AllTime)).await?.score("ann")).await?, Some(6));
    Ok(())
}
