//! Distinct visitors that machines count together.

use super::keys::{DailyKeys, Write};
use crate::{Command, Remote, Result, naming};
use larder::{Blob, ToBytes};
use larder_patterns::calendar::Unit;
use larder_patterns::{Day, UniquesBuilder};

/// A [`larder_patterns::Uniques`] in Redis: a HyperLogLog for each day and for each week.
///
/// The server's clock says which day it is. Each call takes a round trip.
///
/// # Errors
/// Every method fails as [`Remote::run`] does, and as the local one does.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let store = larder::Store::builder().clock(larder::ManualClock::new()).build();
/// # let remote = larder_redis::Remote::in_process(&store);
/// let visitors = larder_redis::Uniques::builder(&remote, "site").build()?;
/// for visitor in ["ann", "bo", "ann"] {
///     visitors.add(visitor).await?;
/// }
/// assert_eq!(visitors.count(visitors.today().await?).await?, 2);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Uniques(DailyKeys);

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl Uniques {
    /// Settings for the visitors of `name`.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> UniquesBuilder<Self> {
        let (namespace, remote) = (naming::in_one_slot(remote, "uniques", name), remote.clone());
        UniquesBuilder::new(namespace, move |days| Self(DailyKeys { remote: remote.clone(), days }))
    }

    /// The present day, by the server's clock.
    pub async fn today(&self) -> Result<Day> {
        self.0.today().await
    }

    /// Notes a visit today and this week, in one step.
    pub fn add(&self, visitor: impl ToBytes) -> impl Future<Output = Result<()>> + Send {
        self.note(visitor.to_blob(), None)
    }

    /// [`add`](Self::add) for `day`, as when a log is read late.
    ///
    /// # Errors
    /// [`OutOfRange`](crate::ErrorKind::OutOfRange) if `day` has not begun or is no longer kept.
    pub fn add_on(
        &self,
        visitor: impl ToBytes,
        day: Day,
    ) -> impl Future<Output = Result<()>> + Send {
        self.note(visitor.to_blob(), Some(day))
    }

    /// The distinct visitors of `day`.
    pub async fn count(&self, day: Day) -> Result<u64> {
        self.count_union(vec![self.0.days.key(Unit::Day, day)?]).await
    }

    /// The distinct visitors of the week, from Monday to Sunday, that holds `day`.
    pub async fn count_week(&self, day: Day) -> Result<u64> {
        self.count_union(vec![self.0.days.key(Unit::Week, day)?]).await
    }

    /// The distinct visitors of `days` together, such as the last 30.
    ///
    /// # Errors
    /// [`TooLarge`](crate::ErrorKind::TooLarge) past 3,660 days.
    pub fn count_on_any(
        &self,
        days: impl IntoIterator<Item = Day>,
    ) -> impl Future<Output = Result<u64>> + Send {
        let keys = self.0.days.keys(days);
        async { self.count_union(keys?).await }
    }

    async fn note(&self, visitor: Blob, day: Option<Day>) -> Result<()> {
        let write = Write { step: "visit", units: &[Unit::Day, Unit::Week], args: &[visitor] };
        self.0.write(day, write).await.map(drop)
    }

    async fn count_union(&self, keys: Vec<Blob>) -> Result<u64> {
        if keys.is_empty() {
            return Ok(0);
        }
        self.0.remote.run(Command::new("PFCOUNT").keys(keys).read_only()).await
    }
}
