//! Unions, intersections and differences of sorted sets and plain sets.

use super::range::replace;
use super::{Zset, checked_score, owned};
use crate::base::Action;
use crate::engine::View;
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::value::{SetValue, ZsetValue, check_room};
use crate::{Blob, Error, ErrorKind, Result, Scope, ToBytes};
use larder_collections::set::Set;
use larder_collections::sorted::{Score, SortedSet};
use std::collections::HashMap;

/// How the weighted scores that a member has in several sets become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// Their sum. As in Redis, what would be NaN is zero.
    #[default]
    Sum,
    /// The lowest.
    Min,
    /// The highest.
    Max,
    /// Their sum, with every score taken as 1 before it is weighted.
    Count,
}

/// How a union or an intersection scores its members. An [`Aggregate`] converts into one.
///
/// # Examples
/// ```
/// use larder::{CombineOptions, Store};
///
/// let store = Store::new();
/// store.zset("today").add("tea", 4.0)?;
/// store.zset("yesterday").add("tea", 10.0)?;
/// let fading = CombineOptions::new().weights([1.0, 0.5]);
/// store.zset("trending").store_union_with(["today", "yesterday"], fading)?;
/// assert_eq!(store.zset("trending").score("tea")?, Some(9.0));
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct CombineOptions {
    /// What multiplies the scores of each set, if anything does.
    pub weights: Option<Vec<f64>>,
    /// How a member's scores become one.
    pub aggregate: Aggregate,
}

impl CombineOptions {
    /// Adds scores up as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Multiplies the scores of each set by its weight.
    ///
    /// Unless there is one for each set, the call fails with [`ErrorKind::InvalidArgument`].
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// Sets how a member's scores become one.
    pub fn aggregate(self, aggregate: Aggregate) -> Self {
        Self { aggregate, ..self }
    }

    fn check(&self, sets: usize) -> Result<()> {
        let Some(weights) = &self.weights else { return Ok(()) };
        if weights.len() != sets {
            let cause = format!("{} weights were given for {sets} sets", weights.len());
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        weights.iter().try_for_each(|&weight| checked_score("a weight", weight).map(drop))
    }
}

converts!(Aggregate => CombineOptions: |aggregate| Self::new().aggregate(aggregate));

impl Aggregate {
    /// May be NaN, as the product of zero and infinity is.
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    /// `total` is not NaN, and neither is the result.
    fn merge(self, total: f64, score: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => or_zero(total + score).get(),
            Self::Min => total.min(score),
            Self::Max => total.max(score),
        }
    }
}

fn or_zero(number: f64) -> Score {
    Score::new(number).unwrap_or_default()
}

#[derive(Clone, Copy)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Set algebra. A plain set may take part, with 1 for every score; a missing key is an empty set.
///
/// Results are in order of score, which takes O(k log k) time beyond what each method states. A
/// `store_` method replaces this key, whatever it held, with the result for `sources` alone. It
/// returns the length; the members have no deadlines, and an empty result deletes the key.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Zset<'_, S> {
    /// The members of this set or any of `others`, with the sums of their scores.
    ///
    /// Takes time in proportion to the sum of the sets' lengths.
    #[doc(alias = "ZUNION")]
    pub fn union(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<(Blob, f64)>> {
        self.union_with(others, CombineOptions::new())
    }

    /// [`union`](Self::union), scored by `options`. The first weight is this set's.
    pub fn union_with(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.list(&self.key.and(others), Operation::Union, &options.into())
    }

    /// The members of this set that are in all `others`, with the sums of their scores.
    ///
    /// Takes time in proportion to the shortest set's length, times the number of sets.
    #[doc(alias = "ZINTER")]
    pub fn intersection(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.intersection_with(others, CombineOptions::new())
    }

    /// [`intersection`](Self::intersection), scored by `options`. The first weight is this set's.
    pub fn intersection_with(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.list(&self.key.and(others), Operation::Intersection, &options.into())
    }

    /// The length of the [`intersection`](Self::intersection), which is not built.
    #[doc(alias = "ZINTERCARD")]
    pub fn count_intersection(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.count_intersection_up_to(others, usize::MAX)
    }

    /// [`count_intersection`](Self::count_intersection), which stops when it reaches `limit`.
    pub fn count_intersection_up_to(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        limit: usize,
    ) -> Result<usize> {
        let keys = self.key.and(others);
        self.key.scope().read_many(&keys, |views| {
            let sources = sources(&keys, views, &CombineOptions::new())?;
            Ok(intersection(sources, Aggregate::Count).take(limit).count())
        })
    }

    /// The members of this set that are in none of `others`, with their scores.
    ///
    /// Takes time in proportion to this set's length, times the number of sets.
    #[doc(alias = "ZDIFF")]
    pub fn difference(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<(Blob, f64)>> {
        self.list(&self.key.and(others), Operation::Difference, &CombineOptions::new())
    }

    /// Stores the [`union`](Self::union) of `sources`.
    #[doc(alias = "ZUNIONSTORE")]
    pub fn store_union(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.store_union_with(sources, CombineOptions::new())
    }

    /// Stores the [`union`](Self::union) of `sources`, scored by `options`.
    pub fn store_union_with(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<usize> {
        self.store(&self.key.and(sources), Operation::Union, &options.into())
    }

    /// Stores the [`intersection`](Self::intersection) of `sources`.
    #[doc(alias = "ZINTERSTORE")]
    pub fn store_intersection(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.store_intersection_with(sources, CombineOptions::new())
    }

    /// Stores the [`intersection`](Self::intersection) of `sources`, scored by `options`.
    pub fn store_intersection_with(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<usize> {
        self.store(&self.key.and(sources), Operation::Intersection, &options.into())
    }

    /// Stores the [`difference`](Self::difference) between the first of `sources` and the rest.
    #[doc(alias = "ZDIFFSTORE")]
    pub fn store_difference(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.store(&self.key.and(sources), Operation::Difference, &CombineOptions::new())
    }

    fn list(
        &self,
        keys: &[KeyName],
        operation: Operation,
        options: &CombineOptions,
    ) -> Result<Vec<(Blob, f64)>> {
        self.key.about(self.key.scope().read_many(keys, |views| {
            Ok(combine(keys, views, operation, options)?.into_iter().map(owned).collect())
        }))
    }

    fn store(
        &self,
        keys: &[KeyName],
        operation: Operation,
        options: &CombineOptions,
    ) -> Result<usize> {
        self.key.about(self.key.scope().write_many(keys, |tx| {
            let mut result = SortedSet::new(tx.shared().seed);
            tx.read_many(&keys[1..], |views| {
                let members = combine(&keys[1..], views, operation, options)?;
                check_room(0, members.len())?;
                for (member, score) in members {
                    result.insert(member, score);
                }
                Ok(())
            })?;
            let action = match operation {
                Operation::Intersection => Action::ZInterStore,
                Operation::Union => Action::ZUnionStore,
                Operation::Difference => Action::ZDiffStore,
            };
            tx.write(&keys[0], |slot| Ok(replace(slot, &result, action)))
        }))
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Missing,
    Sorted(&'a SortedSet<Score>),
    Plain(&'a Set),
}

impl<'a> Source<'a> {
    fn of(view: View<'a>) -> Result<Self> {
        if let Ok(Some(set)) = view.get::<SetValue>() {
            return Ok(Self::Plain(set));
        }
        Ok(view.get::<ZsetValue>()?.map_or(Self::Missing, |set| Self::Sorted(set)))
    }

    fn len(self) -> usize {
        match self {
            Self::Missing => 0,
            Self::Sorted(set) => set.len(),
            Self::Plain(set) => set.len(),
        }
    }

    fn score(self, member: &[u8]) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Sorted(set) => set.score(member).map(Score::get),
            Self::Plain(set) => set.contains(member).then_some(1.0),
        }
    }

    fn iter(self) -> Box<dyn Iterator<Item = (&'a [u8], f64)> + 'a> {
        match self {
            Self::Missing => Box::new(std::iter::empty()),
            Self::Sorted(set) => Box::new(set.iter().map(|(member, score)| (member, score.get()))),
            Self::Plain(set) => Box::new(set.iter().map(|member| (member, 1.0))),
        }
    }
}

/// A source and its weight.
type Weighted<'a> = (Source<'a>, f64);

fn sources<'a>(
    keys: &[KeyName],
    views: &[View<'a>],
    options: &CombineOptions,
) -> Result<Vec<Weighted<'a>>> {
    options.check(keys.len())?;
    let weights = options.weights.iter().flatten().copied().chain(std::iter::repeat(1.0));
    let weighted = keys.iter().zip(views).zip(weights).map(|((key, &view), weight)| {
        Ok((Source::of(view).map_err(|error| error.on_key(key.bytes()))?, weight))
    });
    weighted.collect()
}

/// The result, in order.
fn combine<'a>(
    keys: &[KeyName],
    views: &[View<'a>],
    operation: Operation,
    options: &CombineOptions,
) -> Result<Vec<(&'a [u8], Score)>> {
    let sources = sources(keys, views, options)?;
    let scored = |(member, score)| (member, or_zero(score));
    let mut members: Vec<_> = match operation {
        Operation::Union => union(sources, options.aggregate).into_iter().map(scored).collect(),
        Operation::Intersection => intersection(sources, options.aggregate).map(scored).collect(),
        Operation::Difference => difference(&sources).map(scored).collect(),
    };
    members.sort_unstable_by_key(|&(member, score)| (score, member));
    Ok(members)
}

/// Sums of floats depend on their order. Redis adds from the shortest set to the longest.
fn shortest_first(mut sources: Vec<Weighted<'_>>) -> Vec<Weighted<'_>> {
    sources.sort_by_key(|(source, _)| source.len());
    sources
}

fn union(sources: Vec<Weighted<'_>>, aggregate: Aggregate) -> HashMap<&[u8], f64> {
    let sources = shortest_first(sources);
    let mut totals = HashMap::with_capacity(sources.last().map_or(0, |(source, _)| source.len()));
    for (source, weight) in sources {
        for (member, score) in source.iter() {
            let score = or_zero(aggregate.weigh(score, weight)).get();
            totals
                .entry(member)
                .and_modify(|total| *total = aggregate.merge(*total, score))
                .or_insert(score);
        }
    }
    totals
}

fn intersection(
    sources: Vec<Weighted<'_>>,
    aggregate: Aggregate,
) -> impl Iterator<Item = (&[u8], f64)> {
    let sources = shortest_first(sources);
    let (shortest, weight) = sources.first().copied().unwrap_or((Source::Missing, 1.0));
    shortest.iter().filter_map(move |(member, score)| {
        let first = or_zero(aggregate.weigh(score, weight)).get();
        let total = sources[1..].iter().try_fold(first, |total, &(source, weight)| {
            Some(aggregate.merge(total, aggregate.weigh(source.score(member)?, weight)))
        });
        Some((member, total?))
    })
}

fn difference<'a>(sources: &[Weighted<'a>]) -> impl Iterator<Item = (&'a [u8], f64)> {
    let first = sources.first().map_or(Source::Missing, |&(source, _)| source);
    first
        .iter()
        .filter(|(member, _)| sources[1..].iter().all(|(other, _)| other.score(member).is_none()))
}
