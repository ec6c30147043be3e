//! Daily, weekly, monthly, seasonal and all-time boards that one call updates.

mod period_board;
mod schedule;
mod seasons;
mod settings;
mod within;

pub use period_board::{PeriodBoard, TopAndStanding};
pub use schedule::{Edition, Leader, Period, Schedule, Today};
pub use seasons::{SeasonEnd, Seasons};
pub use settings::LeaderboardBuilder;
pub use within::LeaderboardWithin;

use crate::StoredSettings;
use crate::joined::Joined;
use crate::namespace::Namespace;
use larder::{Result, Scope, Store, ToBytes};
use std::sync::Arc;

/// A board for each day, week and month, and one for all time, which a write updates together.
/// With [`Period::Season`] it also has one for each season, which lasts until the game ends it.
///
/// Scores are exact. Of equal scores, the one that was reached first is listed first. A write is
/// atomic, and takes O(log n) time on each board of n members.
///
/// # Errors
/// Every method passes on the store's errors, and fails with
/// [`OutOfRange`](larder::ErrorKind::OutOfRange) for a period outside the years -9999 to 9999. It
/// fails with [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the scores under this name
/// were written with another time zone, turnover hour or direction.
///
/// # Examples
/// ```
/// use larder_patterns::{Leaderboard, Period};
///
/// let arena = Leaderboard::builder(&larder::Store::new(), "arena").build()?;
/// arena.incr("ann", 5)?;
/// arena.incr("bo", 8)?;
/// let view = arena.current(Period::AllTime)?.top_and_standing(1, "ann")?;
/// assert_eq!(view.top[0].member, "bo");
/// assert_eq!(view.standing.unwrap().place, 2);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Leaderboard {
    store: Store,
    layout: Arc<Layout>,
}

#[derive(Debug)]
struct Layout {
    namespace: Namespace,
    schedule: Schedule,
    leader: Leader,
    settings: StoredSettings,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Leaderboard {
    /// Sets up the leaderboard called `name`. Those of one name on one store share their scores.
    pub fn builder(store: &Store, name: impl ToBytes) -> LeaderboardBuilder {
        let (store, namespace) = (store.clone(), Namespace::new("leaderboard", name));
        LeaderboardBuilder::new(move |schedule, leader| {
            let settings = schedule.stored_settings(&namespace, leader);
            Self { store, layout: Arc::new(Layout { namespace, schedule, leader, settings }) }
        })
    }

    /// The same leaderboard, as a part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> LeaderboardWithin<'a, S> {
        LeaderboardWithin { layout: &self.layout, scope: Joined::new(scope, &self.store) }
    }

    /// Adds `delta` to the score of `member` on each current board, where it starts from zero.
    ///
    /// # Errors
    /// [`Overflow`](larder::ErrorKind::Overflow) if any of the scores would not fit an `i64`. Then
    /// none changes.
    pub fn incr(&self, member: impl ToBytes, delta: i64) -> Result<()> {
        self.within(&self.store).incr(member, delta)
    }

    /// Gives `member` this score on each current board where it has none as good, and returns
    /// whether there was such a board.
    pub fn submit(&self, member: impl ToBytes, score: i64) -> Result<bool> {
        self.within(&self.store).submit(member, score)
    }

    /// Gives `member` this score on each current board, whatever it had.
    pub fn set(&self, member: impl ToBytes, score: i64) -> Result<()> {
        self.within(&self.store).set(member, score)
    }

    /// Removes `member` from each current board, and returns whether it was on any.
    /// [`PeriodBoard::remove`] reaches earlier ones.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.within(&self.store).remove(member)
    }

    /// The board that `period` has now. Takes O(1) time.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the leaderboard was built without
    /// `period`.
    pub fn current(&self, period: Period) -> Result<PeriodBoard<'_>> {
        self.within(&self.store).current(period)
    }

    /// The board of `back` periods ago: 1 is yesterday's, or last week's. Takes O(1) time.
    ///
    /// # Errors
    /// As for [`current`](Self::current), and the same for a board before [`Period::AllTime`].
    /// [`OutOfRange`](larder::ErrorKind::OutOfRange) for a season before the first.
    pub fn previous(&self, period: Period, back: u32) -> Result<PeriodBoard<'_>> {
        self.within(&self.store).previous(period, back)
    }

    /// The number of the season that takes scores now. The first is 1. Takes O(1) time.
    ///
    /// # Errors
    /// [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if the leaderboard was built without
    /// [`Period::Season`].
    pub fn season_number(&self) -> Result<u64> {
        self.within(&self.store).season_number()
    }

    /// The board of season `number`. It is empty once the season is no longer
    /// [kept](LeaderboardBuilder::keep_seasons). Takes O(1) time.
    ///
    /// # Errors
    /// As for [`season_number`](Self::season_number), and
    /// [`OutOfRange`](larder::ErrorKind::OutOfRange) if no such season has begun.
    pub fn season(&self, number: u64) -> Result<PeriodBoard<'_>> {
        self.within(&self.store).season(number)
    }

    /// Ends season `number` and begins the next. Returns `false` if it had ended already, so of
    /// several calls for one season, only one ends it. Takes O(1) time.
    ///
    /// Each write counts in exactly one season, and none counts in this one after the call.
    ///
    /// # Errors
    /// As for [`season`](Self::season).
    ///
    /// # Examples
    /// ```
    /// use larder_patterns::{Leaderboard, Period};
    ///
    /// let store = larder::Store::new();
    /// let ladder = Leaderboard::builder(&store, "ladder").periods([Period::Season]).build()?;
    /// ladder.incr("ann", 5)?;
    /// assert!(ladder.end_season(1)? && !ladder.end_season(1)?);
    /// assert!(ladder.current(Period::Season)?.is_empty()?);
    /// assert_eq!(ladder.season(1)?.score("ann")?, Some(5));
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn end_season(&self, number: u64) -> Result<bool> {
        self.within(&self.store).end_season(number)
    }
}
