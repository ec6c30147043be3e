//! The patterns, on two machines. The parent module says whether they are the local or the shared ones.

mod daily;
mod leaderboard;
mod limiter;
mod lock;
mod once;
mod queue;
mod seasons;
mod sessions;

use super::{
    Attendance, Backend, Leaderboard, Lock, Once, Queue, RateLimiter, Sessions, Uniques, go,
    run_once,
};
use crate::suite::Time;
use anyhow::Result;

type Machines<'a> = [&'a Backend; 2];

pub(crate) async fn check_all(machines: Machines<'_>, time: &Time) -> Result<()> {
    lock::check_all(machines, time).await?;
    limiter::check_all(machines, time).await?;
    queue::check_all(machines, time).await?;
    sessions::check_all(machines, time).await?;
    once::check_all(machines, time).await?;
    daily::check_all(machines).await?;
    seasons::check_all(machines).await?;
    leaderboard::check_all(machines).await
}
