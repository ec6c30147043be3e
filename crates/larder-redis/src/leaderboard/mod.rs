//! Daily, weekly, monthly and all-time boards that many machines share.

mod period_board;

pub use period_board::PeriodBoard;

use crate::{Command, Error, ErrorKind, Remote, Result, Script};
use larder::{Blob, Timestamp, ToBytes};
use larder_patterns::namespace::Namespace;
use larder_patterns::{Edition, Leader, LeaderboardBuilder, Period, Schedule, Today};
use std::sync::Arc;
use std::time::SystemTime;

static NOW: Script = script!("now", "clock");
static WRITE: Script = script!("leaderboard/write", "whole", "clock", "leaderboard/board");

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
/// [`Overflow`](ErrorKind::Overflow), and changes no board.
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
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Leaderboard {
    /// Sets up the leaderboard called `name`. Those of one name on one server share their scores,
    /// and should have the same settings.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> LeaderboardBuilder<Self> {
        let (remote, namespace) = (remote.clone(), Namespace::in_one_slot("leaderboard", name));
        LeaderboardBuilder::new(move |schedule, leader| Self {
            remote,
            namespace,
            schedule: Arc::new(schedule),
            leader,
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
    /// [`OutOfRange`](ErrorKind::OutOfRange) for one before the year -9999.
    pub async fn previous(&self, period: Period, back: u32) -> Result<PeriodBoard> {
        // The key picks the node whose clock the writes go by.
        let now = self.remote.run(NOW.call().key(&self.namespace).read_only()).await?;
        let now = Timestamp::from_unix_millis(now);
        let edition = self.schedule.edition(&self.namespace, period, now, back)?;
        Ok(PeriodBoard { remote: self.remote.clone(), edition, leader: self.leader })
    }

    /// Returns whether any board changed.
    ///
    /// A script knows no time zones. So it is sent the boards of the likely day, and if its clock
    /// disagrees it changes nothing and answers with the time.
    async fn write(&self, step: &str, member: Blob, amount: i64) -> Result<bool> {
        if amount.unsigned_abs() > MAX_EXACT {
            return Err(inexact(&amount.to_string()));
        }
        let mut today = match self.schedule.latest() {
            Some(latest) => latest,
            None => self.schedule.today(&self.namespace, SystemTime::now().into())?,
        };
        loop {
            let call = self.write_call(&today, step, &member, amount);
            let (outcome, number): (String, i64) = self.remote.run(call).await.map_err(explain)?;
            let now = match outcome.as_str() {
                "another day" => Timestamp::from_unix_millis(number.cast_unsigned()),
                "overflow" => return Err(inexact(&format!("the score {number} plus {amount}"))),
                _ => return Ok(number > 0),
            };
            today = self.schedule.today(&self.namespace, now)?;
        }
    }

    fn write_call(&self, today: &Today, step: &str, member: &Blob, amount: i64) -> Command {
        let deadline = |edition: &Edition| {
            edition.deadline.map_or_else(Blob::default, |time| time.as_unix_millis().to_blob())
        };
        WRITE
            .call()
            .keys(today.editions.iter().flat_map(keys_of))
            .arg(step)
            .args([today.span.start, today.span.end].map(Timestamp::as_unix_millis))
            .arg(leader_word(self.leader))
            .arg(member)
            .arg(amount)
            .args(today.editions.iter().map(deadline))
    }
}

fn keys_of(edition: &Edition) -> [Blob; 2] {
    [edition.key.clone(), (&edition.key, "ties").to_blob()]
}

fn leader_word(leader: Leader) -> &'static str {
    match leader {
        Leader::Highest => "highest",
        Leader::Lowest => "lowest",
    }
}

fn inexact(what: &str) -> Error {
    let cause = format!("{what} is past 2^53, where Redis would round a score");
    Error::new(ErrorKind::Overflow, cause)
}

/// Puts the scripts' own refusal into words.
fn explain(error: Error) -> Error {
    match (error.code(), error.key()) {
        (Some("LEADER"), Some(key)) => {
            Error::invalid("the board was created with the highest score first, not the lowest")
                .on_key(key)
        }
        _ => error,
    }
}
