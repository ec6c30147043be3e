//! The stored forms of what this crate adds to the plain structures.

use crate::slot::board::{Mark, Ranking, Rules, SortKey};
use crate::slot::{Keyed, Members};
use crate::{Retention, Timestamp};
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::portable_fields;
use larder_collections::sorted::SortedSet;

/// No board gets this far, and one that claimed to could overflow.
const MOST_ARRIVALS: i64 = i64::MAX / 2;

#[doc(hidden)]
impl Portable for Timestamp {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.number(self.as_unix_millis());
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        input.get().map(Self::from_unix_millis)
    }
}

#[doc(hidden)]
impl Portable for Retention {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.byte(match self {
            Self::Normal => 0,
            Self::Evictable => 1,
            Self::Pinned => 2,
        });
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        match input.get::<u8>()? {
            0 => Ok(Self::Normal),
            1 => Ok(Self::Evictable),
            2 => Ok(Self::Pinned),
            _ => Err(Malformed("a key has an unknown retention")),
        }
    }
}

impl<K: Keyed> Portable for Members<K> {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.items);
        match &self.deadlines {
            Some(deadlines) => out.put(&**deadlines),
            None => out.number(0),
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (items, deadlines): (K, SortedSet<Timestamp>) = (input.get()?, input.get()?);
        if deadlines.is_empty() {
            return Ok(Self::new(items));
        }
        let all_present = deadlines.iter().all(|(member, _)| items.contains(member));
        Malformed::unless(all_present, "a deadline belongs to no member")?;
        Ok(Self { items, deadlines: Some(Box::new(deadlines)) })
    }
}

portable_fields!(Rules { lowest_first, by_subscore });
portable_fields!(SortKey { score, tie });

fn check_arrival(rules: Rules, key: SortKey) -> Result<(), Malformed> {
    Malformed::unless(rules.by_subscore || key.tie < MOST_ARRIVALS, "an arrival is too late")
}

impl Portable for Mark {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.rules);
        out.put(&self.key);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (rules, key) = (input.get()?, input.get()?);
        check_arrival(rules, key).map(|()| Self { key, rules })
    }
}

impl Portable for Ranking {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.rules);
        out.put(&self.entries);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut ranking = Self::new(input.seed(), input.get()?);
        ranking.entries = input.get()?;
        if let Some(latest) = ranking.entries.iter().map(|(_, key)| key).max_by_key(|key| key.tie) {
            check_arrival(ranking.rules, latest)?;
            ranking.note_arrival(latest);
        }
        Ok(ranking)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_arrival_leaves_room_for_the_next() {
        let rules = Rules { lowest_first: false, by_subscore: false };
        let fits = |tie| check_arrival(rules, SortKey { score: 0, tie }).is_ok();
        assert_eq!([MOST_ARRIVALS - 1, MOST_ARRIVALS].map(fits), [true, false]);
    }
}
