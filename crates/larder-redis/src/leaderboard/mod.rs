//! Daily, weekly, monthly, seasonal and all-time boards that many machines share.

mod period_board;

pub use period_board::PeriodBoard;

use crate::{Command, Error, ErrorKind, Remote, Result, Script, naming};
use larder::{Blob, Timestamp, ToBytes};
use larder_patterns::namespace::Namespace;
use larder_patterns::{
    Edition, Leader, LeaderboardBuilder, Period, Schedule, Seasons, StoredSettings, Today,
};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::SystemTime;

static OPEN: Script = script!("leaderboard/open", "clock");
static END_SEASON: Script = script!("leaderboard/end_season", "memory");
static WRITE: Script =
    script!("leaderboard/write", "whole", "clock", "migration", "leaderboard/board");

/// Redis keeps a score as a double, which holds every integer up to this.
const MAX_EXACT: u64 = 1 << 53;

/// A [`larder_patterns::Leaderboard`] in Redis, for players on any machine.
///
/// The server's clock says which period it is. Scores are exact from -2^53 to 2^53, and of equal
/// ones the one that was reached first is listed first. A write is one script, and takes O(log n)
/// time on each board of n members.
///
/// # Errors
/// Every method fails as [`Remote::run`] does. A score or a change of score past 2^53 is
/// [`Overflow`](ErrorKind::Overflow), and changes no board. It is
/// [`InvalidArgument`](ErrorKind::InvalidArgument) if the scores under this name were written with
/// another time zone, turnover hour or direction.
///
/// # Examples
/// ```
/// use larder_patterns::Period;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let arena = larder_redis::Leaderboard::builder(&remote, "arena").build()?;
/// arena.incr("ann", 5).await?;
/// assert_eq!(arena.current(Period::AllTime).await?.top(10).await?[0].score, 5);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Leaderboard {
    remote: Remote,
    namespace: Namespace,
    schedule: Arc<Schedule>,
    leader: Leader,
    settings: StoredSettings,
    /// As the server last told them.
    seasons: Arc<Mutex<Option<Seasons>>>,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Leaderboard {
    /// Sets up the leaderboard called `name`. Those of one name on one server share their scores.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> LeaderboardBuilder<Self> {
        let (remote, namespace) =
            (remote.clone(), naming::in_one_slot(remote, "leaderboard", name));
        LeaderboardBuilder::new(move |schedule, leader| Self {
            settings: schedule.stored_settings(&namespace, leader),
            remote,
            namespace,
            schedule: Arc::new(schedule),
            leader,
            seasons: Arc::default(),
        })
    }

    /// Adds `delta` to the score of `member` on each current board, where it starts from zero.
    pub async fn incr(&self, member: impl ToBytes, delta: i64) -> Result<()> {
        self.write("incr", member.to_blob(), delta).await.map(drop)
    }

    /// Gives `member` this score on each current board where it has none as good, and returns
    /// whether there was such a board.
    pub async fn submit(&self, member: impl ToBytes, score: i64) -> Result<bool> {
        self.write("submit", member.to_blob(), score).await
    }

    /// Gives `member` this score on each current board, whatever it had.
    pub async fn set(&self, member: impl ToBytes, score: i64) -> Result<()> {
        self.write("set", member.to_blob(), score).await.map(drop)
    }

    /// Removes `member` from each current board, and returns whether it was on any.
    /// [`PeriodBoard::remove`] reaches earlier ones.
    pub async fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.write("remove", member.to_blob(), 0).await
    }

    /// The board that `period` has now. It takes a round trip, to read the server's clock.
    ///
    /// # Errors
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if the leaderboard was built without
    /// `period`.
    pub async fn current(&self, period: Period) -> Result<PeriodBoard> {
        self.previous(period, 0).await
    }

    /// The board of `back` periods ago: 1 is yesterday's, or last week's.
    ///
    /// # Errors
    /// As for [`current`](Self::current), and the same for a board before [`Period::AllTime`].
    /// [`OutOfRange`](ErrorKind::OutOfRange) for one before the year -9999, or the first season.
    pub async fn previous(&self, period: Period, back: u32) -> Result<PeriodBoard> {
        if period == Period::Season {
            let seasons = self.read_seasons().await?;
            return Ok(self.board(seasons.edition(&self.namespace, seasons.back(back)?)?));
        }
        let (now, _) = self.open(None).await?;
        Ok(self.board(self.schedule.edition(&self.namespace, period, now, back)?))
    }

    /// The number of the season that takes scores now. The first is 1.
    ///
    /// # Errors
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if the leaderboard was built without
    /// [`Period::Season`].
    pub async fn season_number(&self) -> Result<u64> {
        Ok(self.read_seasons().await?.current())
    }

    /// The board of season `number`. It is empty once the season is no longer
    /// [kept](LeaderboardBuilder::keep_seasons).
    ///
    /// # Errors
    /// As for [`season_number`](Self::season_number), and [`OutOfRange`](ErrorKind::OutOfRange) if
    /// no such season has begun.
    pub async fn season(&self, number: u64) -> Result<PeriodBoard> {
        Ok(self.board(self.read_seasons().await?.edition(&self.namespace, number)?))
    }

    /// Ends season `number` and begins the next. Returns `false` if it had ended already, so of
    /// several calls for one season, on any machines, only one ends it. It takes two round trips.
    ///
    /// Each write counts in exactly one season, and none counts in this one after the call. If the
    /// call fails, it is safe to make it again.
    ///
    /// # Errors
    /// As for [`season`](Self::season).
    pub async fn end_season(&self, number: u64) -> Result<bool> {
        let seasons = self.read_seasons().await?;
        let Some(end) = seasons.end(number, self.schedule.keep_seasons()?)? else {
            return Ok(false);
        };
        let mut call = END_SEASON.call().key(Seasons::key(&self.namespace));
        for number in end.dropped {
            call = call.keys(keys_of(&seasons.edition(&self.namespace, number)?));
        }
        let has_ended = self.remote.run(call.args([seasons, end.next])).await?;
        *self.seasons.lock() = Some(end.next);
        Ok(has_ended)
    }

    fn board(&self, edition: Edition) -> PeriodBoard {
        PeriodBoard { remote: self.remote.clone(), edition, leader: self.leader }
    }

    /// Compares the settings, and gives the server's date and what `seasons_key` holds.
    async fn open(&self, seasons_key: Option<Blob>) -> Result<(Timestamp, Option<Blob>)> {
        let call = OPEN.call().key(self.settings.key()).keys(seasons_key).read_only();
        let (now, settings, seasons): (u64, Option<Blob>, _) = self.remote.run(call).await?;
        self.settings.compare(settings.as_ref())?;
        Ok((Timestamp::from_unix_millis(now), seasons))
    }

    async fn read_seasons(&self) -> Result<Seasons> {
        self.schedule.keep_seasons()?;
        let (_, stored) = self.open(Some(Seasons::key(&self.namespace))).await?;
        self.note_seasons(stored.as_ref())
    }

    fn note_seasons(&self, stored: Option<&Blob>) -> Result<Seasons> {
        let seasons = Seasons::parse(stored)?;
        *self.seasons.lock() = Some(seasons);
        Ok(seasons)
    }

    /// Returns whether any board changed.
    ///
    /// A script knows no time zones. So it is sent the boards of the likely day, and if its clock
    /// disagrees it changes nothing and answers with the time. So it is with the season.
    async fn write(&self, step: &str, member: Blob, amount: i64) -> Result<bool> {
        if amount.unsigned_abs() > MAX_EXACT {
            return Err(inexact(&amount.to_string()));
        }
        let mut today = match self.schedule.latest() {
            Some(latest) => latest,
            None => self.schedule.today(&self.namespace, SystemTime::now().into())?,
        };
        let mut seasons = *self.seasons.lock();
        if seasons.is_none() && self.schedule.has_seasons() {
            seasons = Some(self.read_seasons().await?);
        }
        loop {
            let call = self.write_call(&today, seasons, step, &member, amount)?;
            let (outcome, number, stored): (String, i64, Option<Blob>) =
                self.remote.run(call).await.map_err(explain)?;
            match outcome.as_str() {
                "another day" => {
                    let now = Timestamp::from_unix_millis(number.cast_unsigned());
                    today = self.schedule.today(&self.namespace, now)?;
                }
                "another season" => seasons = Some(self.note_seasons(stored.as_ref())?),
                "other settings" => self.settings.compare(stored.as_ref())?,
                "overflow" => return Err(inexact(&format!("the score {number} plus {amount}"))),
                _ => return Ok(number > 0),
            }
        }
    }

    fn write_call(
        &self,
        today: &Today,
        seasons: Option<Seasons>,
        step: &str,
        member: &Blob,
        amount: i64,
    ) -> Result<Command> {
        let millis = |deadline: Option<Timestamp>| {
            deadline.map_or_else(Blob::default, |time| time.as_unix_millis().to_blob())
        };
        let season = seasons
            .map(|seasons| seasons.edition(&self.namespace, seasons.current()))
            .transpose()?;
        let editions = today.editions.iter().chain(&season);
        Ok(WRITE
            .call()
            .keys(editions.clone().flat_map(keys_of))
            .keys(seasons.map(|_| Seasons::key(&self.namespace)))
            .key(self.settings.key())
            .arg(step)
            .args([today.span.start, today.span.end].map(Timestamp::as_unix_millis))
            .arg(self.leader.as_str())
            .arg(member)
            .arg(amount)
            .arg(seasons.map_or_else(Blob::default, |seasons| seasons.to_blob()))
            .args(editions.map(|edition| millis(edition.deadline)))
            .arg(self.settings.text())
            .arg(millis(today.last_deadline())))
    }
}

fn keys_of(edition: &Edition) -> [Blob; 2] {
    [edition.key.clone(), (&edition.key, "ties").to_blob()]
}

fn inexact(what: &str) -> Error {
    let cause = format!("{what} is past 2^53, where Redis would round a score");
    Error::new(ErrorKind::Overflow, cause)
}

/// Puts the scripts' own refusal into words.
fn explain(error: Error) -> Error {
    match (error.code(), error.key()) {
        (Some("LEADER"), Some(key)) => {
            Error::invalid("the board was created with its scores in the other direction")
                .on_key(key)
        }
        _ => error,
    }
}
