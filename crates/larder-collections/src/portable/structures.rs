//! The structures whose public methods are enough to store them.

use super::{Malformed, Portable, Sink, Source};
use crate::blob::Blob;
use crate::deque::{Deque, End};
use crate::dict::Dict;
use crate::set::Set;
use crate::sorted::{MAX_LEN, Ordinal, Score, SortedSet};

const TWICE: &str = "a member occurs twice";

impl Portable for Dict {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        for (field, value) in self.iter() {
            out.text(field);
            out.text(value);
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut dict = Self::new(input.seed());
        for _ in 0..input.get::<u64>()? {
            let (field, value): (Blob, Blob) = (input.get()?, input.get()?);
            Malformed::unless(dict.insert_piece(&field, (&value).into()).is_none(), TWICE)?;
        }
        Ok(dict)
    }
}

impl Portable for Set {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        self.iter().for_each(|member| out.text(member));
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut set = Self::new(input.seed());
        for _ in 0..input.get::<u64>()? {
            Malformed::unless(set.insert_piece((&input.get::<Blob>()?).into()), TWICE)?;
        }
        Ok(set)
    }
}

impl Portable for Deque {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        self.iter().for_each(|item| out.text(item));
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut deque = Self::new();
        for _ in 0..input.get::<u64>()? {
            deque.push(End::Back, input.get()?);
        }
        Ok(deque)
    }
}

impl Portable for End {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&(*self == Self::Back));
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        Ok(if input.get()? { Self::Back } else { Self::Front })
    }
}

impl Portable for Score {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.get());
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        Self::new(input.get()?).ok_or(Malformed("a score is not a number"))
    }
}

impl<S: Portable + Ordinal> Portable for SortedSet<S> {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        for (member, score) in self.iter() {
            out.text(member);
            out.put(&score);
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (mut set, len) = (Self::new(input.seed()), input.get::<u64>()?);
        Malformed::unless(len <= MAX_LEN as u64, "a sorted set has too many members")?;
        for _ in 0..len {
            let member: Blob = input.get()?;
            Malformed::unless(set.insert(&member, input.get()?).is_none(), TWICE)?;
        }
        Ok(set)
    }
}
