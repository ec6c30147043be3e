//! Deciding what a trim removes.

use super::{Span, Stream, StreamId};

/// An approximate trim counts in batches of this many entries, as many as a Redis node holds by
/// default. It does not follow the chunks, so that equal streams always trim alike.
const BATCH: usize = 100;

/// What a trim keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// This many of the newest entries.
    Newest(usize),
    /// The entries from this id on.
    From(StreamId),
}

/// How closely a trim follows its [`Keep`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// It removes all that is not to be kept.
    Exact,
    /// It may leave more.
    Approximate {
        /// The most that it removes.
        limit: usize,
    },
}

impl Stream {
    /// How many of the oldest entries a trim removes if it works in whole batches where it may.
    #[inline]
    pub fn excess_in_batches(&self, keep: Keep, precision: Precision) -> usize {
        match self.excess(keep, precision) {
            excess if precision == Precision::Exact || excess == self.len() => excess,
            excess => excess - excess % BATCH,
        }
    }

    /// How many of the oldest entries a trim removes if it goes entry by entry.
    #[inline]
    pub fn excess(&self, keep: Keep, precision: Precision) -> usize {
        let allowance = self.allowance(precision);
        match keep {
            Keep::Newest(len) => self.len().saturating_sub(len).min(allowance),
            Keep::From(id) => self.log.count_before(id, allowance),
        }
    }

    /// The ids that a trim removes if it spares what some group still needs.
    pub fn acknowledged_excess(&self, keep: Keep, precision: Precision) -> Vec<StreamId> {
        let (mut span, most) = match keep {
            Keep::Newest(_) => (Span::ALL, self.excess(keep, precision)),
            Keep::From(id) => (Span::new(..id), self.allowance(precision)),
        };
        for (_, group) in self.groups() {
            span.last = span.last.min(group.cursor().last_delivered);
        }
        self.range(span).map(|(id, _)| id).filter(|id| !self.is_needed(*id)).take(most).collect()
    }

    /// Whether some group has yet to read `id`, or to acknowledge it.
    pub fn is_needed(&self, id: StreamId) -> bool {
        self.groups()
            .any(|(_, group)| group.cursor().last_delivered < id || group.delivery(id).is_some())
    }

    #[inline]
    fn allowance(&self, precision: Precision) -> usize {
        match precision {
            Precision::Approximate { limit } if limit < self.len() => limit - limit % BATCH,
            _ => self.len(),
        }
    }
}
