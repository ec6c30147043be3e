//! Members in order of score: the handle, and its methods on single members.

mod blocking;
mod combine;
mod range;
mod view;
pub(crate) mod write;

pub use combine::{Aggregate, CombineOptions};
pub use range::{ZsetBounds, ZsetRange};
pub use view::{ZsetIter, ZsetView};
pub use write::{Changes, ScoreOptions};

use super::rows::{self, collect_picks, look, look_up, look_up_many};
use crate::base::{Pages, blobs};
use crate::value::ZsetValue;
use crate::{Blob, Cursor, Error, ErrorKind, Page, Result, Scope, ToBytes};
use larder_collections::sorted::{Ordinal, Score, SortedSet};

handle! {
    /// Distinct members in order of an `f64` score, and of their bytes where scores are equal.
    ///
    /// Ranks count from 0 at the lowest score. Each member can have a deadline. For exact integer
    /// scores, or ties in order of arrival, use a [`Board`](crate::Board).
    ///
    /// Costs are for a set of n members, of which a call returns or changes k.
    ///
    /// # Errors
    /// Every method fails with [`ErrorKind::WrongType`] if a key holds another type, and with
    /// [`ErrorKind::NotANumber`] if a score, bound or weight is NaN. One that adds members fails
    /// with [`ErrorKind::TooLarge`] for a member over [`MAX_VALUE_BYTES`](crate::MAX_VALUE_BYTES),
    /// or if the set could get more than 2³² − 1 of them.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let sales = store.zset("sales");
    /// sales.add_many([("tea", 30.0), ("jam", 10.0), ("oil", 20.0)])?;
    /// assert_eq!(sales.incr("jam", 25.0)?, 35.0);
    /// assert_eq!(sales.rev_rank("tea")?, Some(1));
    /// assert_eq!(sales.rev_range(..2)?, [("jam".into(), 35.0), ("tea".into(), 30.0)]);
    /// assert_eq!(sales.count_by_score(20.0..35.0)?, 2);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Zset
}

member_expiry!(Zset, SortedSet<Score>);

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Zset<'_, S> {
    /// How many members there are. Takes O(1) time.
    #[doc(alias = "ZCARD")]
    pub fn len(&self) -> Result<usize> {
        self.key.peek(rows::len::<SortedSet<Score>>)
    }

    /// Whether there are no members, which is when the key is missing. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// Whether `member` is in the set. Takes O(1) time.
    pub fn contains(&self, member: impl ToBytes) -> Result<bool> {
        Ok(self.score(member)?.is_some())
    }

    /// The score of `member`. Takes O(1) time.
    #[doc(alias = "ZSCORE")]
    pub fn score(&self, member: impl ToBytes) -> Result<Option<f64>> {
        look_up(&self.key, member, score_of)
    }

    /// The score of each of `members`, at one instant. Takes O(k) time.
    #[doc(alias = "ZMSCORE")]
    pub fn score_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<f64>>> {
        look_up_many(&self.key, &blobs(members), score_of)
    }

    /// How many members are below `member`. Takes O(log n) time.
    #[doc(alias = "ZRANK")]
    pub fn rank(&self, member: impl ToBytes) -> Result<Option<usize>> {
        Ok(self.rank_and_score(member)?.map(|(rank, _)| rank))
    }

    /// How many members are above `member`. Takes O(log n) time.
    #[doc(alias = "ZREVRANK")]
    pub fn rev_rank(&self, member: impl ToBytes) -> Result<Option<usize>> {
        Ok(self.rev_rank_and_score(member)?.map(|(rank, _)| rank))
    }

    /// [`rank`](Self::rank) and [`score`](Self::score) at one instant.
    pub fn rank_and_score(&self, member: impl ToBytes) -> Result<Option<(usize, f64)>> {
        member.with_bytes(|member| {
            self.query(|set| set.rank_and_score(member).map(|(rank, score)| (rank, score.get())))
        })
    }

    /// [`rev_rank`](Self::rev_rank) and [`score`](Self::score) at one instant.
    pub fn rev_rank_and_score(&self, member: impl ToBytes) -> Result<Option<(usize, f64)>> {
        member.with_bytes(|member| {
            self.query(|set| {
                let (rank, score) = set.rank_and_score(member)?;
                Some((set.len() - 1 - rank, score.get()))
            })
        })
    }

    /// Lends the set to `reader`, unless the key is missing. Writers wait until it returns.
    ///
    /// # Panics
    /// If `reader` uses the store.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.zset("ms").add_many([("a", 12.0), ("b", 90.0), ("c", 15.0)])?;
    /// let median = store.zset("ms").read(|set| set.iter().nth(set.len() / 2).unwrap().1)?;
    /// assert_eq!(median, Some(15.0));
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn read<R>(&self, reader: impl FnOnce(ZsetView<'_>) -> R) -> Result<Option<R>> {
        self.key.lend(|view| Ok(view.get::<ZsetValue>()?.map(|set| reader(ZsetView(set)))))
    }

    /// A member, each as likely as any other. Takes O(1) time.
    #[doc(alias = "ZRANDMEMBER")]
    pub fn random(&self) -> Result<Option<(Blob, f64)>> {
        self.pick(|set, rng| Ok(set.random(rng).map(owned)))
    }

    /// `count` different members at random, or all if there are fewer. Takes O(k) time.
    pub fn random_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.pick(|set, rng| Ok(set.sample(rng, count).into_iter().map(owned).collect()))
    }

    /// `count` independent picks, or none from a missing key. Takes O(k) time.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`] if the picks would take more memory than the largest value may.
    pub fn random_with_repeats(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.pick(|set, rng| collect_picks(count, || set.random(rng), |pick| pick.0.len(), owned))
    }

    /// Every member with its score, in no particular order, read a page at a time.
    ///
    /// It yields each member that is there throughout. [`read`](Self::read) iterates in order.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Blob, f64)>> {
        Pages::new(|cursor, count| self.scan_page(cursor, count))
    }

    /// About `count` members from `cursor` on, as for [`iter`](Self::iter). Takes O(count) time.
    #[doc(alias = "ZSCAN")]
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<(Blob, f64)>> {
        self.query(|set| scan_page(set, cursor, count, Score::get))
    }

    /// [`scan_page`](Self::scan_page), keeping only members that match the glob `pattern`.
    pub fn scan_page_with(
        &self,
        cursor: Cursor,
        count: usize,
        pattern: impl ToBytes,
    ) -> Result<Page<(Blob, f64)>> {
        Ok(self.scan_page(cursor, count)?.matching(pattern, |(member, _)| member))
    }

    /// What `question` says of the set. A missing key gives the default.
    #[inline]
    fn query<R: Default>(&self, question: impl FnOnce(&SortedSet<Score>) -> R) -> Result<R> {
        self.key.read(|view| look(view, question))
    }

    fn pick<R: Default>(
        &self,
        draw: impl FnOnce(&SortedSet<Score>, &mut fastrand::Rng) -> Result<R>,
    ) -> Result<R> {
        self.key.read(|view| match view.get::<ZsetValue>()? {
            Some(set) => draw(set, &mut view.rng()),
            None => Ok(R::default()),
        })
    }
}

#[inline]
fn score_of(set: &ZsetValue, member: &[u8]) -> Option<f64> {
    set.score(member).map(Score::get)
}

pub(super) fn scan_page<K: Ordinal, T>(
    set: &SortedSet<K>,
    cursor: Cursor,
    count: usize,
    show: impl Fn(K) -> T,
) -> Page<(Blob, T)> {
    Page::of_table(cursor, |from, items| {
        set.scan(from, count, |member, key| items.push((member.into(), show(key))))
    })
}

#[inline(always)]
fn owned((member, score): (&[u8], Score)) -> (Blob, f64) {
    (member.into(), score.get())
}

/// `number` as a score. `what` names it in the error.
#[inline]
fn checked_score(what: &'static str, number: f64) -> Result<Score> {
    #[cold]
    fn not_a_number(what: &str) -> Error {
        Error::new(ErrorKind::NotANumber, format!("{what} is NaN"))
    }
    Score::new(number).ok_or_else(|| not_a_number(what))
}
