//! The options that `XADD` and `XTRIM` share.

use super::{REFERENCES, id};
use crate::failure::{Outcome, require};
use crate::number::{clamped, zero_as_unlimited};
use crate::table::Args;
use larder::{References, Trim};

#[derive(Default)]
pub(super) struct TrimOptions {
    threshold: Option<Trim>,
    approximate: bool,
    limit: Option<usize>,
    references: Option<References>,
}

fn not_negative(args: &mut Args<'_>, refusal: &'static str) -> Outcome<usize> {
    let count = args.integer()?;
    require(count >= 0, refusal).map(|()| clamped(count))
}

impl TrimOptions {
    /// Reads one option, and says whether there was one.
    pub(super) fn read(&mut self, args: &mut Args<'_>) -> Outcome<bool> {
        let has_value = args.len() >= 2;
        if has_value && let Some(by_len) = args.accept_any(&[("MAXLEN", true), ("MINID", false)]) {
            require(
                self.threshold.is_none(),
                "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
            )?;
            self.approximate =
                args.len() >= 2 && args.accept_any(&[("~", true), ("=", false)]) == Some(true);
            self.threshold = Some(if by_len {
                Trim::max_len(not_negative(args, "ERR The MAXLEN argument must be >= 0.")?)
            } else {
                Trim::min_id(id::exact(args.bytes()?)?)
            });
        } else if has_value && args.accept("LIMIT") {
            self.limit = Some(not_negative(args, "ERR The LIMIT argument must be >= 0.")?);
        } else if self.references.is_none()
            && let Some(references) = args.accept_any(&REFERENCES)
        {
            self.references = Some(references);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `None` if no threshold was given and none is `needed`.
    pub(super) fn finish(self, needed: bool) -> Outcome<Option<Trim>> {
        if self.threshold.is_none() {
            require(
                self.limit.unwrap_or(0) == 0,
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy",
            )?;
            require(!needed, "ERR syntax error, XTRIM must be called with a trimming strategy")?;
        }
        require(
            self.limit.is_none() || self.approximate,
            "ERR syntax error, LIMIT cannot be used without the special ~ option",
        )?;
        let trim =
            self.threshold.map(|trim| trim.references(self.references.unwrap_or(References::Keep)));
        Ok(trim.map(|trim| match self.limit {
            Some(limit) => trim.approximate_up_to(zero_as_unlimited(limit)),
            None if self.approximate => trim.approximate(),
            None => trim,
        }))
    }
}
