//! Daily check-ins that machines share.

use super::blocks::{self, Users};
use super::keys::{DailyKeys, Write};
use crate::{Remote, Result, naming};
use futures_util::future::try_join_all;
use larder::ToBytes;
use larder_patterns::backend::Days;
use larder_patterns::calendar::Unit;
use larder_patterns::{AttendanceBuilder, Day};

/// How many days of a streak are asked for together.
const STREAK_STEP_DAYS: u32 = 32;

/// A [`larder_patterns::Attendance`] in Redis, for users on any machine.
///
/// The server's clock says which day it is. A user is any `u64`: ids that lie close together take
/// under two bits each a day, and scattered ones under 100 bytes. A call on several days reads them
/// in small steps, so it may or may not see a check-in that is made meanwhile.
///
/// # Errors
/// Every method fails as [`Remote::run`] does, and as the local one does.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let store = larder::Store::builder().clock(larder::ManualClock::new()).build();
/// # let remote = larder_redis::Remote::in_process(&store);
/// let logins = larder_redis::Attendance::builder(&remote, "logins").build()?;
/// logins.check_in_on(1 << 40, logins.today().await?.before(1)).await?;
/// assert!(logins.check_in(1 << 40).await?);
/// assert_eq!(logins.streak(1 << 40).await?, 2);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Attendance(DailyKeys);

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl Attendance {
    /// Settings for the attendance called `name`.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> AttendanceBuilder<Self> {
        let (namespace, remote) = (naming::in_one_slot(remote, "attendance", name), remote.clone());
        AttendanceBuilder::new(namespace, move |days| {
            Self(DailyKeys { remote: remote.clone(), days })
        })
    }

    /// The present day, by the server's clock. Takes a round trip.
    pub async fn today(&self) -> Result<Day> {
        self.0.today().await
    }

    /// Checks `user` in for today, and returns whether that is their first time today. Of calls
    /// that race, on any machines, one gets `true`. Takes a round trip.
    pub async fn check_in(&self, user: u64) -> Result<bool> {
        self.mark(user, None).await
    }

    /// [`check_in`](Self::check_in) for `day`, to make up for a missed one or to import history.
    ///
    /// # Errors
    /// [`OutOfRange`](crate::ErrorKind::OutOfRange) if `day` has not begun or is no longer kept.
    pub async fn check_in_on(&self, user: u64, day: Day) -> Result<bool> {
        self.mark(user, Some(day)).await
    }

    /// Whether `user` checked in on `day`. Takes a round trip.
    pub async fn was_present(&self, user: u64, day: Day) -> Result<bool> {
        blocks::contains(&self.0.remote, &self.0.days.key(Unit::Day, day)?, user).await
    }

    /// Those of `days` on which `user` checked in, to draw a calendar. The round trips overlap.
    pub fn days_present(
        &self,
        user: u64,
        days: impl IntoIterator<Item = Day>,
    ) -> impl Future<Output = Result<Vec<Day>>> + Send {
        let days = Days::bounded(days);
        async move {
            let if_present =
                |day| async move { self.was_present(user, day).await.map(|is| is.then_some(day)) };
            Ok(try_join_all(days?.into_iter().map(if_present))
                .await?
                .into_iter()
                .flatten()
                .collect())
        }
    }

    /// On how many days in a row `user` has checked in, up to today, or up to yesterday while they
    /// can still do so today. It counts only days that are kept. Takes a round trip, and one more
    /// for every 32 days.
    pub async fn streak(&self, user: u64) -> Result<u32> {
        let (today, mut streak) = (self.today().await?, 0);
        let mut last = today;
        loop {
            let first = last.before(STREAK_STEP_DAYS - 1);
            let present = self.days_present(user, first.through(last)).await?;
            for day in first.through(last).rev() {
                if present.contains(&day) {
                    streak += 1;
                } else if day != today {
                    return Ok(streak);
                }
            }
            last = first.before(1);
            if last == first {
                return Ok(streak);
            }
        }
    }

    /// How many users checked in on `day`. Takes a round trip.
    pub async fn count(&self, day: Day) -> Result<u64> {
        blocks::count(&self.0.remote, &self.0.days.key(Unit::Day, day)?).await
    }

    /// How many users checked in on at least one of `days`. It fetches each day whole.
    pub fn count_on_any(
        &self,
        days: impl IntoIterator<Item = Day>,
    ) -> impl Future<Output = Result<u64>> + Send {
        let keys = self.0.days.keys(days);
        async { Ok(Users::on_any(&self.0.remote, &keys?).await?.count()) }
    }

    /// How many users checked in on every one of `days`. It fetches the quietest day whole, and
    /// looks its users up in the others.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there are no days.
    pub fn count_on_all(
        &self,
        days: impl IntoIterator<Item = Day>,
    ) -> impl Future<Output = Result<u64>> + Send {
        let keys = self.0.days.keys_to_intersect(days);
        async { Ok(Users::on_all(&self.0.remote, &keys?).await?.count()) }
    }

    /// The users who checked in on every one of `days`, ascending. It costs and fails as
    /// [`count_on_all`](Self::count_on_all) does.
    pub fn users_on_all(
        &self,
        days: impl IntoIterator<Item = Day>,
    ) -> impl Future<Output = Result<Vec<u64>>> + Send {
        let keys = self.0.days.keys_to_intersect(days);
        async { Ok(Users::on_all(&self.0.remote, &keys?).await?.ids()) }
    }

    async fn mark(&self, user: u64, day: Option<Day>) -> Result<bool> {
        let (block, bit) = blocks::locate(user);
        let args = &[block.to_blob(), bit.to_blob()];
        self.0.write(day, Write { step: "check_in", units: &[Unit::Day], args }).await
    }
}
