//! Reading and changing a list by index.

use super::{List, ListView};
use crate::base::{Action, checked_blob};
use crate::engine::Slot;
use crate::types::string::Span;
use crate::{Blob, End, Error, ErrorKind, FromBytes, Result, Scope, ToBytes};
use larder_collections::deque::Deque;
use std::ops::RangeBounds;

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> List<'_, S> {
    /// The number of items.
    #[doc(alias = "LLEN")]
    pub fn len(&self) -> Result<usize> {
        self.look(Deque::len)
    }

    /// Whether there are no items, which is to say that the key is missing.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The item at `index`.
    #[doc(alias = "LINDEX")]
    pub fn get(&self, index: i64) -> Result<Option<Blob>> {
        self.look(|list| list.get(position(index, list.len())?).cloned())
    }

    /// The item at `index`, parsed.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if it is no `T`.
    pub fn get_as<T: FromBytes>(&self, index: i64) -> Result<Option<T>> {
        self.key.parse(self.get(index)?)
    }

    /// The items at those of `indices` that exist: `..10` are the first ten, `-10..` the last.
    #[doc(alias = "LRANGE")]
    pub fn range(&self, indices: impl RangeBounds<i64>) -> Result<Vec<Blob>> {
        let indices = Span::new(indices);
        self.look(|list| list.range(indices.resolve_in_list(list.len())).cloned().collect())
    }

    /// The items as they are now, from front to back. It holds no lock, and shares the list's memory.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Result<Blob>> + use<S> {
        let (list, error) = match self.look(Deque::clone) {
            Ok(list) => (list, None),
            Err(error) => (Deque::new(), Some(Err(error))),
        };
        error
            .into_iter()
            .chain((0..list.len()).filter_map(move |index| list.get(index).cloned().map(Ok)))
    }

    /// Lends the list to `reader`, if it exists. Writers of the key wait meanwhile.
    ///
    /// # Panics
    /// If `reader` uses the store.
    pub fn read<R>(&self, reader: impl FnOnce(ListView<'_>) -> R) -> Result<Option<R>> {
        self.key.lend(|view| Ok(view.get()?.map(|list| reader(ListView(list)))))
    }

    /// Replaces the item at `index`, and returns it.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the list is missing, and [`ErrorKind::OutOfRange`] if it has no
    /// such index.
    #[doc(alias = "LSET")]
    pub fn set(&self, index: i64, item: impl ToBytes) -> Result<Blob> {
        let item = self.key.about(checked_blob("value", item))?;
        self.key.write(|slot| set(slot, index, &item))
    }

    /// Keeps only the items at `indices`, and returns how many went.
    ///
    /// Takes O(1) time for each item that goes, and less if few stay. As in Redis, it trips a
    /// watch on the list even if none goes.
    #[doc(alias = "LTRIM")]
    pub fn trim(&self, indices: impl RangeBounds<i64>) -> Result<usize> {
        let indices = Span::new(indices);
        self.key.write(|slot| trim(slot, indices))
    }

    /// Reads the list. A missing one gives the default.
    #[inline]
    pub(super) fn look<R: Default>(&self, reader: impl FnOnce(&Deque) -> R) -> Result<R> {
        self.key.read(|view| Ok(view.get()?.map(reader).unwrap_or_default()))
    }
}

/// `index` as counted from the front, unless it lies before the list.
fn position(index: i64, len: usize) -> Option<usize> {
    if index < 0 { index + len as i64 } else { index }.try_into().ok()
}

fn set(slot: &mut Slot<'_>, index: i64, item: &Blob) -> Result<Blob> {
    slot.stand_for(Action::LSet);
    let missing = || Error::new(ErrorKind::NotFound, "it does not exist");
    let mut list = slot.edit::<Deque>()?.ok_or_else(missing)?;
    let len = list.len();
    position(index, len).and_then(|position| list.replace(position, item)).ok_or_else(|| {
        Error::new(ErrorKind::OutOfRange, format!("index {index} is outside a list of {len} items"))
    })
}

fn trim(slot: &mut Slot<'_>, indices: Span) -> Result<usize> {
    let Some(mut list) = slot.edit::<Deque>()? else { return Ok(0) };
    let len = list.len();
    let kept = indices.resolve_in_list(len);
    list.cut(End::Back, len - kept.end);
    list.cut(End::Front, kept.start);
    drop(list);
    slot.touch();
    slot.notify(Action::LTrim);
    Ok(len - kept.len())
}
