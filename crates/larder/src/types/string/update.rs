//! Reading and replacing a string under one lock, for `larder-patterns`.

use super::Str;
use crate::{Blob, Result, Scope, SetOptions, Timestamp};

impl<S: Scope> Str<'_, S> {
    /// Shows `change` the string with its deadline, and the time. Stores what it gives, if anything.
    ///
    /// It is faster than a transaction on the key. `change` may run again, and must not use the
    /// store: nothing checks that, so it would deadlock.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and what `change` returns.
    #[doc(hidden)]
    #[inline]
    pub fn update<R>(
        &self,
        change: impl Fn(
            Option<(&[u8], Option<Timestamp>)>,
            Timestamp,
        ) -> Result<(R, Option<(Blob, SetOptions)>)>,
    ) -> Result<R> {
        self.key.write(|slot| {
            let view = slot.view();
            let (reply, new) = match view.text()? {
                Some(text) => {
                    text.with_bytes(|old| change(Some((old, view.deadline())), view.now()))??
                }
                None => change(None, view.now())?,
            };
            if let Some((value, options)) = new {
                slot.put_text(&value, options);
            }
            Ok(reply)
        })
    }
}
