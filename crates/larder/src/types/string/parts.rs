//! Reading and writing part of a string.

use super::{Span, Str};
use crate::base::{Action, check_len, checked_blob};
use crate::engine::{Slot, View};
use crate::{Blob, Result, Scope, ToBytes};
use std::ops::RangeBounds;

impl<S: Scope> Str<'_, S> {
    /// The length in bytes, which is zero for a missing key. Takes O(1) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds another type.
    #[doc(alias = "STRLEN")]
    pub fn len(&self) -> Result<u64> {
        self.key.read(len)
    }

    /// Whether the string is empty or missing.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The bytes of `range` that exist. A negative bound counts from the end, so -1 is the last
    /// byte. Takes O(n) time for the n bytes returned.
    ///
    /// # Errors
    /// As for [`len`](Self::len), and [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) for more
    /// than 512 MiB of a bitmap.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.string("word").set("pantry")?;
    /// assert_eq!(store.string("word").get_range(..3)?, "pan");
    /// assert_eq!(store.string("word").get_range(-3..)?, "try");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "GETRANGE", alias = "SUBSTR")]
    pub fn get_range(&self, range: impl RangeBounds<i64>) -> Result<Blob> {
        let span = Span::new(range);
        self.key.read(|view| get_range(view, span))
    }

    /// Overwrites the string from `offset` on, and returns its length. The deadline stays.
    ///
    /// A missing or shorter string is padded with zeros, and a wide gap takes no memory. An empty
    /// `value` changes nothing. Takes O(n) time for the n bytes written, amortised.
    ///
    /// # Errors
    /// As for [`len`](Self::len), and [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if
    /// `value` would end past 512 MiB.
    #[doc(alias = "SETRANGE")]
    pub fn set_range(&self, offset: u64, value: impl ToBytes) -> Result<u64> {
        value.with_bytes(|value| {
            self.key.write(|slot| {
                slot.stand_for(Action::SetRange);
                set_range(slot, offset, value)
            })
        })
    }

    /// Adds `value` at the end, creating the string if need be, and returns its length. The
    /// deadline stays. Takes O(n) time for the n bytes added, amortised.
    ///
    /// # Errors
    /// As for [`set_range`](Self::set_range).
    #[doc(alias = "APPEND")]
    pub fn append(&self, value: impl ToBytes) -> Result<u64> {
        value.with_bytes(|value| self.key.write(|slot| append(slot, value)))
    }
}

fn len(view: View<'_>) -> Result<u64> {
    Ok(view.text()?.unwrap_or_default().len())
}

fn get_range(view: View<'_>, span: Span) -> Result<Blob> {
    let text = view.text()?.filter(|_| !span.is_reversed()).unwrap_or_default();
    let range = span.resolve(text.len().into());
    let (start, end) = (range.start as u64, range.end as u64);
    check_len("string", end - start)?;
    Ok(text.part(start..end))
}

fn set_range(slot: &mut Slot<'_>, offset: u64, value: &[u8]) -> Result<u64> {
    let old_len = len(slot.view())?;
    if value.is_empty() {
        return Ok(old_len);
    }
    check_len("string", offset.saturating_add(value.len() as u64))?;
    slot.write_text(offset, value)
}

fn append(slot: &mut Slot<'_>, value: &[u8]) -> Result<u64> {
    if !slot.exists() {
        slot.put_text(&checked_blob("value", value)?, crate::SetOptions::new());
        slot.stand_for(Action::Append);
        return Ok(value.len() as u64);
    }
    let len = set_range(slot, len(slot.view())?, value)?;
    slot.notify(Action::Append);
    Ok(len)
}
