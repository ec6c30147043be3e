//! Deciding what a trim removes.

use super::tree::Tree;
use super::{Span, Stream, StreamId};

/// An approximate trim counts in batches of this many entries, as many as a Redis node holds by
/// default. It does not follow the chunks, so that equal streams always trim alike.
const BATCH: usize = 100;

/// What a trim keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrimThreshold {
    /// This many of the newest entries.
    MaxLen(usize),
    /// The entries from this id on.
    MinId(StreamId),
}

/// How closely a trim follows its [`TrimThreshold`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrimPrecision {
    /// It removes all that is not to be kept.
    Exact,
    /// It may leave more.
    Approximate {
        /// The most that it removes.
        limit: usize,
    },
}

/// What the trims that spare pending entries have learnt, so that none looks at those again.
///
/// Every entry before `end` is pending in some group, or is among the `candidates`.
#[derive(Clone, Default)]
pub(super) struct Searched {
    end: StreamId,
    pub(super) candidates: Tree<StreamId, ()>,
}

impl Searched {
    pub(super) const NOTHING: Self = Self { end: StreamId::MIN, candidates: Tree::EMPTY };

    /// Notes that `id` may now be an entry that is pending nowhere.
    #[inline]
    pub(super) fn reconsider(&mut self, id: StreamId) {
        if id < self.end {
            self.candidates.insert(id, ());
        }
    }

    fn first_candidate(&self, from: StreamId) -> Option<StreamId> {
        self.candidates.starting_at(from).next().map(|(id, ())| *id)
    }

    /// Has the next trim start over.
    pub(super) fn restart(&mut self) {
        self.end = StreamId::MIN;
    }

    pub(super) fn check_invariants(&self, stream: &Stream) {
        self.candidates.check_invariants();
        for (id, _) in stream.range(Span::new(..self.end)) {
            assert!(
                stream.is_pending(id) || self.candidates.get(&id).is_some(),
                "{id} is overlooked"
            );
        }
    }
}

impl Stream {
    /// How many of the oldest entries a trim removes if it works in whole batches where it may.
    #[inline]
    pub fn excess_in_batches(&self, keep: TrimThreshold, precision: TrimPrecision) -> usize {
        match self.excess(keep, precision) {
            excess if precision == TrimPrecision::Exact || excess == self.len() => excess,
            excess => excess - excess % BATCH,
        }
    }

    /// How many of the oldest entries a trim removes if it goes entry by entry.
    #[inline]
    pub fn excess(&self, keep: TrimThreshold, precision: TrimPrecision) -> usize {
        let allowance = self.allowance(precision);
        match keep {
            TrimThreshold::MaxLen(len) => self.len().saturating_sub(len).min(allowance),
            TrimThreshold::MinId(id) => self.log.count_before(id, allowance),
        }
    }

    /// The ids that a trim removes if it spares what some group still needs.
    ///
    /// It passes over a pending entry once, and again only after that has been acknowledged.
    pub fn acknowledged_excess(
        &mut self,
        keep: TrimThreshold,
        precision: TrimPrecision,
    ) -> Vec<StreamId> {
        let (mut span, most) = match keep {
            TrimThreshold::MaxLen(_) => (Span::ALL, self.excess(keep, precision)),
            TrimThreshold::MinId(id) => (Span::new(..id), self.allowance(precision)),
        };
        for (_, group) in self.groups() {
            span.last = span.last.min(group.cursor().last_delivered);
        }
        let (mut searched, mut ids) = (std::mem::take(&mut self.searched), Vec::new());
        let mut start = Some(span.first);
        while ids.len() < most
            && let Some(from) = start
            && let Some(id) = searched.first_candidate(from)
            && id <= span.last
            && id < searched.end
        {
            if !self.is_pending(id) && self.get(id).is_some() {
                ids.push(id);
            } else {
                searched.candidates.remove(&id);
            }
            start = id.successor();
        }
        span.first = span.first.max(searched.end);
        let mut listed = ids.len();
        for (id, _) in self.range(span) {
            if ids.len() == most {
                break;
            }
            if !self.is_pending(id) {
                ids.push(id);
            } else {
                // The search ends at a pending entry, so a stream with none keeps no candidates.
                ids[listed..].iter().for_each(|id| _ = searched.candidates.insert(*id, ()));
                (listed, searched.end) = (ids.len(), id.successor().unwrap_or(id));
            }
        }
        self.searched = searched;
        ids
    }

    fn is_pending(&self, id: StreamId) -> bool {
        super::count_visit();
        self.groups().any(|(_, group)| group.delivery(id).is_some())
    }

    /// Whether some group has yet to read `id`, or to acknowledge it.
    pub fn is_needed(&self, id: StreamId) -> bool {
        self.groups()
            .any(|(_, group)| group.cursor().last_delivered < id || group.delivery(id).is_some())
    }

    #[inline]
    fn allowance(&self, precision: TrimPrecision) -> usize {
        match precision {
            TrimPrecision::Approximate { limit } if limit < self.len() => limit - limit % BATCH,
            _ => self.len(),
        }
    }
}
