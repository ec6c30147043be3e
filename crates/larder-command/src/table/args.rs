//! Reading a command's arguments from left to right.

use crate::budget::Budget;
use crate::databases::Db;
use crate::failure::{Failure, NOT_A_FLOAT, NOT_AN_INTEGER, Outcome, SYNTAX, require};
use crate::number::{parse_float, parse_integer, saturated};
use crate::{Command, Protocol, Reply};
use larder::Blob;
use smallvec::SmallVec;
use std::ops::Deref;

/// A command's name and arguments, borrowed. Few commands have more than fit inline.
pub(crate) type Words<'a> = SmallVec<[&'a [u8]; 16]>;

/// The arguments that a command has not read yet. Running out is a syntax error.
#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    rest: &'a [&'a [u8]],
    /// The last word of the name, as it was typed.
    typed: &'a &'a [u8],
    pub(crate) command: &'a Command,
    pub(crate) protocol: Protocol,
    /// For a command whose reply can be far larger than its arguments, to stop building it.
    pub(crate) budget: &'a Budget,
}

/// An argument in upper case, to match with keywords. One too long to be any is empty.
pub(crate) struct Keyword {
    bytes: [u8; 16],
    len: usize,
}

impl Keyword {
    pub(crate) fn new(word: &[u8]) -> Self {
        let mut bytes = [0; 16];
        let len = if word.len() <= bytes.len() { word.len() } else { 0 };
        bytes[..len].copy_from_slice(&word[..len]);
        bytes.make_ascii_uppercase();
        Self { bytes, len }
    }
}

impl Deref for Keyword {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl<'a> Args<'a> {
    /// `words` start with the name of `command`.
    #[inline]
    pub(crate) fn new(
        command: &'a Command,
        words: &'a [&'a [u8]],
        protocol: Protocol,
        budget: &'a Budget,
    ) -> Self {
        let rest = words.get(command.name_words..).unwrap_or_default();
        let typed = words.get(command.name_words - 1).unwrap_or(const { &b"".as_slice() });
        Self { rest, typed, command, protocol, budget }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.rest.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub(crate) fn optional(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off_first().copied()
    }

    #[inline]
    pub(crate) fn bytes(&mut self) -> Outcome<&'a [u8]> {
        self.optional().ok_or(SYNTAX)
    }

    /// All that is left.
    #[inline]
    pub(crate) fn rest(&mut self) -> &'a [&'a [u8]] {
        std::mem::take(&mut self.rest)
    }

    /// All that is left, two at a time.
    pub(crate) fn pairs(
        &mut self,
    ) -> Outcome<impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone + use<'a>> {
        match self.rest().as_chunks() {
            (pairs, []) => Ok(pairs.iter().map(|&[first, second]| (first, second))),
            _ => Err(self.wrong_arity()),
        }
    }

    #[inline]
    pub(crate) fn keyword(&mut self) -> Option<Keyword> {
        self.optional().map(Keyword::new)
    }

    /// Reads the next argument only if it is `keyword`, in any case.
    pub(crate) fn accept(&mut self, keyword: &str) -> bool {
        let found =
            self.rest.first().is_some_and(|next| next.eq_ignore_ascii_case(keyword.as_bytes()));
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    pub(crate) fn integer(&mut self) -> Outcome<i64> {
        self.integer_or(NOT_AN_INTEGER)
    }

    pub(crate) fn integer_or(&mut self, failure: impl Into<Failure>) -> Outcome<i64> {
        parse_integer(self.bytes()?).ok_or_else(|| failure.into())
    }

    /// An integer whose negative is one too.
    pub(crate) fn negatable(&mut self) -> Outcome<i64> {
        let refusal = "ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807";
        Some(self.integer()?).filter(|&number| number != i64::MIN).ok_or(refusal.into())
    }

    /// A count of `least` or more. Anything else is `failure`.
    pub(crate) fn at_least(&mut self, least: usize, failure: &'static str) -> Outcome<usize> {
        let count = u64::try_from(self.integer_or(failure)?).ok().map(saturated);
        count.filter(|&count| count >= least).ok_or(failure.into())
    }

    /// How many keys or fields follow, where Redis keeps that in 32 bits.
    pub(crate) fn small_count(&mut self, failure: &'static str) -> Outcome<usize> {
        let count = self.at_least(1, failure)?;
        require(i32::try_from(count).is_ok(), failure).map(|()| count)
    }

    /// The number of a database.
    pub(crate) fn database(&mut self) -> Outcome<Db> {
        let refusal = "ERR value is out of range, value must between -2147483648 and 2147483647";
        let number = i32::try_from(self.integer()?).or(Err(refusal))?;
        Db::new(number.into()).ok_or("ERR DB index is out of range".into())
    }

    /// How many items to pop.
    pub(crate) fn count(&mut self) -> Outcome<usize> {
        self.at_least(0, "ERR value is out of range, must be positive")
    }

    #[inline]
    pub(crate) fn float(&mut self) -> Outcome<f64> {
        self.float_or(NOT_A_FLOAT)
    }

    #[inline]
    pub(crate) fn float_or(&mut self, failure: impl Into<Failure>) -> Outcome<f64> {
        parse_float(self.bytes()?).ok_or_else(|| failure.into())
    }

    /// The value of whichever keyword comes next.
    pub(crate) fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Outcome<T> {
        self.accept_any(choices).ok_or(SYNTAX)
    }

    /// [`one_of`](Self::one_of), which reads nothing if none comes next.
    pub(crate) fn accept_any<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|choice| self.accept(choice.0)).map(|choice| choice.1)
    }

    /// The next `count` arguments, if there are that many.
    pub(crate) fn take(&mut self, count: usize) -> Option<&'a [&'a [u8]]> {
        self.rest.split_off(..count)
    }

    /// Reads the next `count` arguments, if there are that many, to be parsed later.
    pub(crate) fn split(&mut self, count: usize) -> Outcome<Self> {
        Ok(Self { rest: self.take(count).ok_or(SYNTAX)?, ..*self })
    }

    /// A last argument that may be left out.
    pub(crate) fn last<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        require(self.len() <= 1, SYNTAX)?;
        (!self.is_empty()).then(|| parse(self)).transpose()
    }

    /// Members with scores or values: nested in RESP3, and flat in RESP2.
    pub(crate) fn paired(&self, pairs: Vec<(Blob, impl Into<Reply>)>) -> Reply {
        match self.protocol {
            Protocol::Resp2 => Reply::flat(pairs),
            Protocol::Resp3 => Reply::array(pairs),
        }
    }

    /// Fails if anything is left.
    #[inline]
    pub(crate) fn end(&self) -> Outcome<()> {
        require(self.is_empty(), SYNTAX)
    }

    /// What Redis says of a subcommand with options that it does not know.
    pub(crate) fn unknown_options(&self) -> Failure {
        let (container, _) = self.command.name.split_once(' ').unwrap_or_default();
        let lead = "ERR unknown subcommand or wrong number of arguments for '";
        Failure::quoting(lead, self.typed, &format!("'. Try {container} HELP."))
    }

    pub(crate) fn wrong_arity(&self) -> Failure {
        self.command.wrong_arity()
    }
}
