//! A board in the files.

use super::{BoardSettings, Mark, Ranking, Rules, SortKey};
use crate::Result;
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::portable_fields;

/// No board gets this far, and one that claimed to could overflow.
const MOST_ARRIVALS: i64 = i64::MAX / 2;

portable_fields!(Rules { lowest_first, by_subscore });
portable_fields!(SortKey { score, tie });

const LOWEST_FIRST: u8 = 1;
const HAS_CAP: u8 = 2;

/// Without a cap these are the bytes of [`Rules`], which is all that format 1 has.
impl Portable for BoardSettings {
    fn encode(&self, out: &mut impl Sink) {
        let direction = if self.rules.lowest_first { LOWEST_FIRST } else { 0 };
        out.byte(direction | self.cap.map_or(0, |_| HAS_CAP));
        out.put(&self.rules.by_subscore);
        self.cap.iter().for_each(|cap| out.put(cap));
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (bits, by_subscore): (u8, bool) = (input.get()?, input.get()?);
        Malformed::unless(bits <= LOWEST_FIRST | HAS_CAP, "a board has an unknown setting")?;
        let cap = (bits & HAS_CAP != 0).then(|| input.get::<u64>()).transpose()?;
        Ok(Self {
            rules: Rules { lowest_first: bits & LOWEST_FIRST != 0, by_subscore },
            // A cap that this platform cannot count to is never reached on it.
            cap: cap.map(|cap| cap.try_into().unwrap_or(usize::MAX)),
        })
    }
}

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
        out.put(&self.settings());
        out.put(&self.entries);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut ranking = Self::new(input.seed(), input.get()?);
        ranking.entries = input.get()?;
        if let Some(latest) = ranking.entries.iter().map(|(_, key)| key).max_by_key(|key| key.tie) {
            check_arrival(ranking.rules, latest)?;
            ranking.note_write(latest);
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
