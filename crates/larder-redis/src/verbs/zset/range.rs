//! Reading, counting, removing and storing a run of members.

use super::Zset;
use crate::verbs::words;
use crate::{Command, Reply, Result, Script};
use larder::{Blob, ToBytes, ZsetBounds, ZsetRange};
use std::ops::{Bound, RangeBounds};

static WINDOW: Script = script!("verbs/zset_window", "whole");

impl Zset<'_> {
    /// The members with these ranks, lowest first.
    #[doc(alias = "ZRANGE")]
    pub async fn range(&self, ranks: impl RangeBounds<usize>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_rank(ranks)).await
    }

    /// The members with these ranks from the top, highest first.
    #[doc(alias = "ZREVRANGE")]
    pub async fn rev_range(&self, ranks: impl RangeBounds<usize>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_rank(ranks).rev()).await
    }

    /// The members with these scores, lowest first.
    #[doc(alias = "ZRANGEBYSCORE")]
    pub async fn range_by_score(&self, scores: impl RangeBounds<f64>) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_score(scores)).await
    }

    /// The members of [`ZsetRange::by_lex`], lowest first.
    #[doc(alias = "ZRANGEBYLEX")]
    pub async fn range_by_lex<T: ToBytes>(
        &self,
        members: impl RangeBounds<T>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.range_with(&ZsetRange::by_lex(members)).await
    }

    /// The members of `range`, in its direction.
    pub async fn range_with(&self, range: &ZsetRange) -> Result<Vec<(Blob, f64)>> {
        self.read_or(|zset| zset.range_with(range), || self.ask_for_range(range)).await
    }

    /// How many members have these scores.
    #[doc(alias = "ZCOUNT")]
    pub async fn count_by_score(&self, scores: impl RangeBounds<f64>) -> Result<usize> {
        let scores = (scores.start_bound().cloned(), scores.end_bound().cloned());
        read!(
            self,
            |zset| zset.count_by_score(scores),
            self.key.command("ZCOUNT").args(score_ends(scores))
        )
    }

    /// How many members [`ZsetRange::by_lex`] covers.
    #[doc(alias = "ZLEXCOUNT")]
    pub async fn count_by_lex<T: ToBytes>(&self, members: impl RangeBounds<T>) -> Result<usize> {
        let members = (members.start_bound().map(T::to_blob), members.end_bound().map(T::to_blob));
        read!(
            self,
            |zset| zset.count_by_lex(members.clone()),
            self.key.command("ZLEXCOUNT").args(lex_ends(members.clone()))
        )
    }

    /// Removes the members with these ranks, and returns how many.
    #[doc(alias = "ZREMRANGEBYRANK")]
    pub async fn remove_range(&self, ranks: impl RangeBounds<usize>) -> Result<usize> {
        self.remove_range_with(&ZsetRange::by_rank(ranks)).await
    }

    /// Removes the members with these scores, and returns how many.
    #[doc(alias = "ZREMRANGEBYSCORE")]
    pub async fn remove_range_by_score(&self, scores: impl RangeBounds<f64>) -> Result<usize> {
        self.remove_range_with(&ZsetRange::by_score(scores)).await
    }

    /// Removes the members of `range`, and returns how many.
    #[doc(alias = "ZREMRANGEBYLEX")]
    pub async fn remove_range_with(&self, range: &ZsetRange) -> Result<usize> {
        let run = self.key.about(Run::of(range))?;
        let name = match run.by {
            _ if run.is_limited() || run.is_reversed => {
                return self.key.run(run.on_script(self.key.call(&WINDOW).arg("remove"))).await;
            }
            By::Index => "ZREMRANGEBYRANK",
            By::Score => "ZREMRANGEBYSCORE",
            By::Lex => "ZREMRANGEBYLEX",
        };
        self.key.run(self.key.command(name).args(run.ends)).await
    }

    /// Replaces this key with `range` of the set `source`, and returns its length.
    #[doc(alias = "ZRANGESTORE")]
    pub async fn store_range(&self, source: impl ToBytes, range: &ZsetRange) -> Result<usize> {
        let call = WINDOW.call().key(source).key(self.key.name()).arg("store");
        self.key.run(self.key.about(Run::of(range))?.on_script(call)).await
    }

    async fn ask_for_range(&self, range: &ZsetRange) -> Result<Vec<(Blob, f64)>> {
        let run = Run::of(range)?;
        let [low, high] = run.ends.clone();
        let (name, ends) = match (run.by, run.is_reversed) {
            (By::Index, false) if !run.is_limited() => ("ZRANGE", [low, high]),
            (By::Index, true) if !run.is_limited() => ("ZREVRANGE", [low, high]),
            (By::Score, false) if !run.is_limited() => ("ZRANGEBYSCORE", [low, high]),
            (By::Score, true) if !run.is_limited() => ("ZREVRANGEBYSCORE", [high, low]),
            // No command gives scores with a range of bytes, or limits a range of ranks.
            _ => {
                let rows: Reply =
                    self.key.ask(run.on_script(self.key.call(&WINDOW).arg("read"))).await?;
                let mut rows = rows.into_pairs()?;
                if run.is_reversed {
                    rows.reverse();
                }
                return Ok(rows);
            }
        };
        self.key.ask(self.key.command(name).args(ends).arg("WITHSCORES")).await
    }
}

/// A [`ZsetRange`] in Redis's terms.
struct Run {
    by: By,
    /// Scores and bytes are lowest first, whatever the direction.
    ends: [Blob; 2],
    is_reversed: bool,
    skip: usize,
    take: usize,
}

#[derive(Clone, Copy)]
enum By {
    Index,
    Score,
    Lex,
}

impl Run {
    fn of(range: &ZsetRange) -> Result<Self> {
        let ZsetRange { bounds, is_reversed, skip, take, .. } = range.clone();
        let index = |rank| i64::from(words::count(rank));
        let (by, ends) = match bounds {
            ZsetBounds::Rank(start, end) => {
                let ranks = (start.map(index), end.map(index));
                (By::Index, words::indices(ranks).map(|index| index.to_blob()))
            }
            ZsetBounds::Index(first, last) => (By::Index, [first.to_blob(), last.to_blob()]),
            ZsetBounds::Score(low, high) => {
                for bound in [low, high] {
                    if let Bound::Included(score) | Bound::Excluded(score) = bound {
                        words::number("a bound", score)?;
                    }
                }
                (By::Score, score_ends((low, high)))
            }
            ZsetBounds::Lex(low, high) => (By::Lex, lex_ends((low, high))),
            _ => return Err(words::unsupported("these bounds")),
        };
        Ok(Self { by, ends, is_reversed, skip, take })
    }

    fn is_limited(&self) -> bool {
        (self.skip, self.take) != (0, usize::MAX)
    }

    fn on_script(&self, call: Command) -> Command {
        let by = match self.by {
            By::Index => "BYINDEX",
            By::Score => "BYSCORE",
            By::Lex => "BYLEX",
        };
        let direction = if self.is_reversed { "REV" } else { "" };
        call.arg(by).args(&self.ends).arg(direction).args([self.skip, self.take].map(words::count))
    }
}

fn score_ends((low, high): (Bound<f64>, Bound<f64>)) -> [Blob; 2] {
    [end(low, "", "-inf"), end(high, "", "+inf")]
}

fn lex_ends((low, high): (Bound<Blob>, Bound<Blob>)) -> [Blob; 2] {
    [end(low, "[", "-"), end(high, "[", "+")]
}

fn end(bound: Bound<impl ToBytes>, inclusive_mark: &str, unbounded: &str) -> Blob {
    let (mark, value) = match bound {
        Bound::Included(value) => (inclusive_mark, value),
        Bound::Excluded(value) => ("(", value),
        Bound::Unbounded => return unbounded.into(),
    };
    value.with_bytes(|value| [mark.as_bytes(), value].concat().into())
}
