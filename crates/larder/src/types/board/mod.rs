//! A leaderboard: the handle, and its reads.

mod view;
mod write;

pub use view::{BoardView, Row, Standing};
pub use write::BoardOptions;

use super::zset::scan_page;
use crate::bytes::blobs;
use crate::page::Pages;
use crate::slot::{BoardValue, Ranking, Rules, View};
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
    Board { rules: Rules, cap: Option<usize> }
}

member_expiry!(Board, Ranking);

impl<S: Scope> Board<'_, S> {
    /// A handle to a board on which the lowest score leads, as in a race.
    pub fn lowest_first(mut self) -> Self {
        self.rules.lowest_first = true;
        self
    }

    /// A handle to a board that orders equal scores by a subscore, in the same direction.
    ///
    /// [`BoardOptions::subscore`] gives one; otherwise it is 0. Members that are equal in both
    /// share a place, and are listed in order of their bytes.
    pub fn ties_by_subscore(mut self) -> Self {
        self.rules.by_subscore = true;
        self
    }

    /// A handle that, after each write of a score, drops all but the best `len` members.
    ///
    /// The cap belongs to the handle and its clones, and is not stored with the board.
    pub fn capped(mut self, len: usize) -> Self {
        self.cap = Some(len);
        self
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Board<'_, S> {
    /// How many members there are. Takes O(1) time.
    pub fn len(&self) -> Result<usize> {
        self.query(|board| board.len())
    }

    /// Whether there are no members, which is when the key is missing. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// Whether `member` is on the board. Takes O(1) time.
    pub fn contains(&self, member: impl ToBytes) -> Result<bool> {
        Ok(self.score(member)?.is_some())
    }

    /// The score of `member`. Takes O(1) time.
    pub fn score(&self, member: impl ToBytes) -> Result<Option<i64>> {
        member.with_bytes(|member| self.query(|board| board.score(member)))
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

    /// Lends the board to `reader`, unless the key is missing. Writers wait until it returns.
    ///
    /// # Panics
    /// If `reader` uses the store.
    pub fn read<R>(&self, reader: impl FnOnce(BoardView<'_>) -> R) -> Result<Option<R>> {
        self.key.lend(|view| Ok(self.open(view)?.map(reader)))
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
        self.query(|BoardView(board)| {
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
        check_rules(self.rules, board.rules)?;
        Ok(Some(BoardView(board)))
    }
}

#[inline]
fn check_rules(asked: Rules, stored: Rules) -> Result<()> {
    let cause = if asked.lowest_first && !stored.lowest_first {
        "the board was created with the highest score first, not the lowest"
    } else if asked.by_subscore && !stored.by_subscore {
        "the board orders ties by arrival; for subscores, create it through `ties_by_subscore`"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidArgument, cause))
}
