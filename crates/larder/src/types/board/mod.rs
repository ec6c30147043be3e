//! A leaderboard: the handle, and its reads.

mod view;
mod write;

pub use view::{BoardView, Row, Standing};
pub use write::BoardOptions;

use self::view::Places;
use super::rows;
use super::zset::scan_page;
use crate::base::{Pages, blobs};
use crate::engine::View;
use crate::value::{BoardSettings, BoardValue, Ranking, Rules};
use crate::{Blob, Cursor, Error, ErrorKind, Page, Result, Scope, ToBytes};
use std::ops::RangeBounds;

handle! {
    /// A leaderboard: members with exact `i64` scores, best first.
    ///
    /// The highest score leads, and of equal scores the one that was reached first. A board keeps
    /// the rules of the handle that creates it: see [`lowest_first`](Self::lowest_first) and
    /// [`ties_by_subscore`](Self::ties_by_subscore). A handle that names no rule works on any
    /// board. Each member can have a deadline.
    ///
    /// A board that is lowest first, has subscores or is [`capped`](Self::capped) keeps its key
    /// and those settings when its last member goes, until the key is deleted or expires. Any other
    /// board goes with its last member.
    ///
    /// Costs are for a board of n members, of which a call returns or changes k.
    ///
    /// # Errors
    /// Every method fails with [`ErrorKind::WrongType`] if the key holds another type. One that
    /// reads the board or writes a score fails with [`ErrorKind::InvalidArgument`] if the handle
    /// names a rule that the board lacks. The size limits are those of a [`Zset`](crate::Zset).
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let arena = store.board("arena");
    /// arena.set_many([("zed", 90), ("amy", 90), ("kit", 70)])?;
    /// let top = arena.top(3)?;
    /// assert_eq!(top[0].member, "zed");
    /// assert_eq!(top.iter().map(|row| row.place).collect::<Vec<_>>(), [1, 1, 3]);
    ///
    /// let laps = store.board("laps").lowest_first().capped(100);
    /// laps.submit("ann", 61_000)?;
    /// assert!(!laps.submit("ann", 64_000)?);
    /// assert_eq!(laps.standing("ann")?.unwrap().score, 61_000);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Board { named: Named, places: Places }
}

member_expiry!(Board, Ranking);

/// The settings that a handle names. It leaves the others to the board.
#[derive(Clone, Copy, Default)]
struct Named {
    lowest_first: Option<bool>,
    by_subscore: bool,
    cap: Option<usize>,
}

impl<S: Scope> Board<'_, S> {
    /// A handle to a board on which the lowest score leads, as in a race.
    pub fn lowest_first(mut self) -> Self {
        self.named.lowest_first = Some(true);
        self
    }

    /// A handle to a board on which the highest score leads.
    ///
    /// That is the default for a new board, but this handle also refuses one that is lowest first.
    pub fn highest_first(mut self) -> Self {
        self.named.lowest_first = Some(false);
        self
    }

    /// A handle to a board that orders equal scores by a subscore, in the same direction.
    ///
    /// [`BoardOptions::subscore`] gives one; otherwise it is 0. Members that are equal in both
    /// share a place, and are listed in order of their bytes.
    pub fn ties_by_subscore(mut self) -> Self {
        self.named.by_subscore = true;
        self
    }

    /// A handle whose rows and standings skip no place after a tie: 1, 1, 2 in place of 1, 1, 3.
    ///
    /// Nothing is stored, so it works on any board, and its calls keep their costs.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.board("ladder").set_many([("ann", 90), ("bo", 90), ("cy", 70)])?;
    /// assert_eq!(store.board("ladder").dense_places().standing("cy")?.unwrap().place, 2);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn dense_places(mut self) -> Self {
        self.places = Places::Dense;
        self
    }

    /// A handle to a board that keeps only its best `len` members.
    ///
    /// Writing a score through it stores the cap with the board, in place of any other. From then
    /// on the cap holds for every handle. `usize::MAX` lifts it.
    pub fn capped(mut self, len: usize) -> Self {
        self.named.cap = Some(len);
        self
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Board<'_, S> {
    /// How many members there are. Takes O(1) time.
    pub fn len(&self) -> Result<usize> {
        self.key.peek(|view| self.open(view).and(rows::len::<Ranking>(view)))
    }

    /// Whether there are no members. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The [cap](Self::capped) that is stored with the board. Takes O(1) time.
    pub fn cap(&self) -> Result<Option<usize>> {
        self.key.peek(|view| Ok(self.open(view)?.and_then(|BoardView(board, _)| board.cap)))
    }

    /// Whether `member` is on the board. Takes O(1) time.
    pub fn contains(&self, member: impl ToBytes) -> Result<bool> {
        Ok(self.score(member)?.is_some())
    }

    /// The score of `member`. Takes O(1) time.
    pub fn score(&self, member: impl ToBytes) -> Result<Option<i64>> {
        member.with_bytes(|member| {
            self.key.peek(|view| {
                let board = self.open(view)?.zip(view.about::<Ranking>(member)?);
                Ok(board.and_then(|(board, _)| board.score(member)))
            })
        })
    }

    /// How many members are listed before `member`. Takes O(log n) time.
    pub fn rank(&self, member: impl ToBytes) -> Result<Option<usize>> {
        member.with_bytes(|member| self.query(|board| board.rank(member)))
    }

    /// The score, rank, place and percentile of `member`. Takes O(log n) time.
    pub fn standing(&self, member: impl ToBytes) -> Result<Option<Standing>> {
        member.with_bytes(|member| self.query(|board| board.standing(member)))
    }

    /// The best `count` members. Takes O(log n + k) time.
    pub fn top(&self, count: usize) -> Result<Vec<Row>> {
        self.query(|board| board.top(count))
    }

    /// The members with these ranks. Ranks past the end are ignored. Takes O(log n + k) time.
    pub fn range(&self, ranks: impl RangeBounds<usize>) -> Result<Vec<Row>> {
        let ranks = (ranks.start_bound().cloned(), ranks.end_bound().cloned());
        self.query(|board| board.range(ranks))
    }

    /// How many members have one of these scores. Takes O(log n) time.
    ///
    /// The range goes from the lower score to the higher, whichever leads.
    pub fn count_by_score(&self, scores: impl RangeBounds<i64>) -> Result<usize> {
        let scores = (scores.start_bound().cloned(), scores.end_bound().cloned());
        self.query(|board| board.count_by_score(scores))
    }

    /// The best `count` members of those with these scores. Takes O(log n + k) time.
    ///
    /// Ranks and places are those on the whole board, so [`range`](Self::range) can go on from the
    /// last row.
    pub fn range_by_score(&self, scores: impl RangeBounds<i64>, count: usize) -> Result<Vec<Row>> {
        let scores = (scores.start_bound().cloned(), scores.end_bound().cloned());
        self.query(|board| board.range_by_score(scores, count))
    }

    /// Page `index`, counted from 0, when a page has `rows` rows. Takes O(log n + k) time.
    pub fn page(&self, index: usize, rows: usize) -> Result<Vec<Row>> {
        let start = index.saturating_mul(rows);
        self.range(start..start.saturating_add(rows))
    }

    /// `member`, with up to `each_side` members above it and as many below; nothing if it is
    /// missing. Takes O(log n + k) time.
    pub fn around(&self, member: impl ToBytes, each_side: usize) -> Result<Vec<Row>> {
        member.with_bytes(|member| self.query(|board| board.around(member, each_side)))
    }

    /// The board as it would be with only `members` on it, such as a player's friends.
    ///
    /// Ranks and places count among them. Takes O(k log k) time.
    pub fn among(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Row>> {
        let members = blobs(members);
        self.query(|board| board.among_these(&members))
    }

    /// Lends the board to `reader`, unless it has no members. Writers wait until it returns.
    ///
    /// # Panics
    /// If `reader` uses the store.
    pub fn read<R>(&self, reader: impl FnOnce(BoardView<'_>) -> R) -> Result<Option<R>> {
        self.key.lend(|view| Ok(self.open(view)?.filter(|board| board.len() > 0).map(reader)))
    }

    /// Every member with its score, in no particular order, read a page at a time.
    ///
    /// Unlike a walk by [`page`](Self::page), it yields each member that is there throughout,
    /// however the scores change.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Blob, i64)>> {
        Pages::new(|cursor, count| self.scan_page(cursor, count))
    }

    /// About `count` members from `cursor` on, as for [`iter`](Self::iter). Takes O(count) time.
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<(Blob, i64)>> {
        self.query(|BoardView(board, _)| {
            scan_page(&board.entries, cursor, count, |key| board.rules.score(key))
        })
    }

    /// What `question` says of the board. A missing key gives the default.
    #[inline]
    fn query<R: Default>(&self, question: impl FnOnce(BoardView<'_>) -> R) -> Result<R> {
        self.key.read(|view| Ok(self.open(view)?.map_or_else(R::default, question)))
    }

    #[inline]
    fn open<'v>(&self, view: View<'v>) -> Result<Option<BoardView<'v>>> {
        let Some(board) = view.get::<BoardValue>()? else { return Ok(None) };
        self.named.check(board.rules)?;
        Ok(Some(BoardView(board, self.places)))
    }
}

impl Named {
    #[inline]
    fn check(self, stored: Rules) -> Result<()> {
        let cause = match (self.lowest_first, stored.lowest_first) {
            (Some(true), false) => {
                "the board was created with the highest score first, not the lowest"
            }
            (Some(false), true) => {
                "the board was created with the lowest score first, not the highest"
            }
            _ if self.by_subscore && !stored.by_subscore => {
                "the board orders ties by arrival; for subscores, create it through `ties_by_subscore`"
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }

    /// The settings that `board`, or else a new one, has once a score is written to it.
    #[inline]
    fn settings_for(self, board: Option<&Ranking>) -> Result<BoardSettings> {
        let stored = board.map_or_else(
            || {
                let lowest_first = self.lowest_first == Some(true);
                let rules = Rules { lowest_first, by_subscore: self.by_subscore };
                BoardSettings { rules, cap: None }
            },
            Ranking::settings,
        );
        self.check(stored.rules)?;
        Ok(BoardSettings { cap: self.cap.or(stored.cap).filter(|&cap| cap < usize::MAX), ..stored })
    }
}
