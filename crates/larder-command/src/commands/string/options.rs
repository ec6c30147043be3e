//! The options of `SET`, `GETEX` and `MSETEX`, and the conditions of `DELEX`.

use crate::commands::time::{TIMES, Time};
use crate::failure::{Outcome, Reword, SYNTAX, require};
use crate::table::Args;
use larder::{Condition, Expiry, Scope, Str};

/// The command whose options are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Of {
    Set,
    SetMany,
    Get,
}

/// What a condition asks of the key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Absent,
    Present,
    Equal,
    NotEqual,
    DigestEqual,
    DigestNotEqual,
}

pub(super) const COMPARISONS: [(&str, Test); 4] = [
    ("IFEQ", Test::Equal),
    ("IFNE", Test::NotEqual),
    ("IFDEQ", Test::DigestEqual),
    ("IFDNE", Test::DigestNotEqual),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lifetime {
    Keep,
    Persist,
    Until(Time),
}

#[derive(Default)]
pub(super) struct Options<'a> {
    pub(super) test: Option<(Test, &'a [u8])>,
    /// With its number, which is read only once all the options are known to be good.
    lifetime: Option<(Lifetime, Args<'a>)>,
    pub(super) get: bool,
}

/// Fills `slot`. An option may be repeated, but not given with a rival.
fn choose<K: PartialEq, V>(slot: &mut Option<(K, V)>, kind: K, value: V) -> Outcome<()> {
    require(slot.as_ref().is_none_or(|(chosen, _)| *chosen == kind), SYNTAX)?;
    *slot = Some((kind, value));
    Ok(())
}

impl<'a> Options<'a> {
    pub(super) fn parse(mut args: Args<'a>, of: Of) -> Outcome<Self> {
        let mut options = Self::default();
        while !args.is_empty() {
            if let Some(time) = args.accept_any(&TIMES) {
                choose(&mut options.lifetime, Lifetime::Until(time), args.split(1)?)?;
            } else if of == Of::Get {
                let lifetime = args.one_of(&[("PERSIST", Lifetime::Persist)])?;
                choose(&mut options.lifetime, lifetime, args)?;
            } else if args.accept("KEEPTTL") {
                choose(&mut options.lifetime, Lifetime::Keep, args)?;
            } else if let Some(test) =
                args.accept_any(&[("NX", Test::Absent), ("XX", Test::Present)])
            {
                choose(&mut options.test, test, &[])?;
            } else if of == Of::SetMany {
                return Err(SYNTAX);
            } else if args.accept("GET") {
                options.get = true;
            } else {
                choose(&mut options.test, args.one_of(&COMPARISONS)?, args.bytes()?)?;
            }
        }
        Ok(options)
    }

    pub(super) fn expiry(&self, db: &impl Scope, default: Expiry) -> Outcome<Expiry> {
        match self.lifetime {
            None => Ok(default),
            Some((Lifetime::Keep, _)) => Ok(Expiry::Keep),
            Some((Lifetime::Persist, _)) => Ok(Expiry::Never),
            Some((Lifetime::Until(time), mut number)) => time.expiry(&mut number, db.now()),
        }
    }
}

impl Test {
    /// The condition on `string`, with the `operand` that followed the keyword.
    pub(super) fn condition(
        self,
        operand: &[u8],
        string: &Str<'_, impl Scope>,
    ) -> Outcome<Condition> {
        let digest = || -> Outcome<Option<u64>> {
            // Redis looks at a digest only when there is a string to compare it with.
            let is_usable = operand.len() == 16 || !string.exists()?;
            require(is_usable, "ERR must be exactly 16 hexadecimal characters")
                .after(|| string.len())?;
            let digits = str::from_utf8(operand).ok().filter(|text| !text.starts_with('+'));
            Ok(digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()))
        };
        // What is not hexadecimal matches no string, and zero does so but for a chance of 2^-64.
        Ok(match self {
            Self::Absent => Condition::ABSENT,
            Self::Present => Condition::PRESENT,
            Self::Equal => Condition::equal(operand),
            Self::NotEqual => Condition::not_equal(operand),
            Self::DigestEqual => Condition::checksum_equal(digest()?.unwrap_or(0)),
            Self::DigestNotEqual => Condition::checksum_not_equal(digest()?.unwrap_or(0)),
        })
    }
}
