//! Reading and replacing a string under one lock.

use super::Str;
use crate::base::check_len;
use crate::engine::{Entered, Intent};
use crate::value::Text;
use crate::{Blob, Error, ErrorKind, Result, Scope, SetOptions, SteadyTime, ToBytes};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A string as [`Str::update`] finds it, and what is to take its place.
#[derive(Debug)]
pub struct StrUpdate<'a> {
    /// The string, if the key exists.
    pub value: Option<&'a [u8]>,
    /// When the key expires, if it does.
    pub deadline: Option<SteadyTime>,
    /// The instant of the call.
    pub now: SteadyTime,
    new: &'a mut Option<(Blob, SetOptions)>,
}

impl StrUpdate<'_> {
    /// As [`Str::set_with`], once the closure has returned `Ok`. The last call counts.
    #[inline]
    pub fn set_with(&mut self, value: impl ToBytes, options: impl Into<SetOptions>) {
        *self.new = Some((value.to_blob(), options.into()));
    }
}

impl<S: Scope> Str<'_, S> {
    /// Lets `change` read the string and replace it in one step, which is faster than a transaction.
    ///
    /// # Errors
    /// As for [`get`](Self::get) and [`set_with`](Self::set_with), and what `change` returns.
    ///
    /// # Panics
    /// If `change` uses the store. Like a transaction, it may run more than once.
    #[inline]
    pub fn update<R>(&self, change: impl Fn(&mut StrUpdate<'_>) -> Result<R>) -> Result<R> {
        let mut panic = None;
        let result = self.key.write_with(Intent::ANY_AT_EXACT_TIME, |slot| {
            let (view, mut new, written_out) = (slot.view(), None, &mut None);
            let (deadline, now) = (view.deadline().map(|at| view.steady_of(at)), view.steady_now());
            let value = match view.text()? {
                Some(Text::Plain(bytes)) => Some(bytes),
                Some(_) => view.blob()?.map(|blob| &written_out.insert(blob)[..]),
                None => None,
            };
            let entered = Entered::new(self.key.scope().shared());
            let mut update = StrUpdate { value, deadline, now, new: &mut new };
            // The write must end as usual, since it may have reclaimed the key or reserved memory.
            let reply =
                catch_unwind(AssertUnwindSafe(|| change(&mut update))).map_err(|payload| {
                    panic = Some(payload);
                    Error::new(ErrorKind::InvalidArgument, "the closure panicked")
                })??;
            drop(entered);
            if let Some((value, options)) = &new {
                check_len("string", value.len() as u64)?;
                slot.put_text(value, *options);
                slot.stand_for_set(options.expiry);
            }
            Ok(reply)
        });
        panic.map_or(result, |payload| resume_unwind(payload))
    }
}
