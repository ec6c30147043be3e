//! Append-only logs, and the groups that share the work of reading them.

mod blocking;
mod consume;
mod delivery;
mod entries;
mod entry;
mod group;
mod group_options;
mod options;
mod reports;
mod restore;

use self::entry::copy_out;
pub use self::entry::{StreamEntry, StreamView};
pub use self::group::ConsumerGroup;
pub use self::group_options::{
    ClaimIdleOptions, ClaimOptions, Deliveries, FetchOptions, GroupStart, PendingOptions,
};
pub use self::options::{
    NewStreamId, References, StreamAddOptions, StreamHistory, StreamStart, Trim,
};
pub use self::reports::{
    Claimed, ConsumerInfo, Fetched, GroupDetails, GroupInfo, PendingEntry, PendingSummary, Removal,
    StreamDetails, StreamInfo,
};
#[cfg(doc)]
use crate::ErrorKind;
use crate::base::Action;
use crate::{Result, Scope, ToBytes};
use larder_collections::stream::{FieldsBuilder, Span, Stream as Log};
pub use larder_collections::stream::{ParseStreamIdError, StreamId};
use smallvec::SmallVec;
use std::ops::RangeBounds;

/// The ids of a bulk call, gathered before any lock is taken.
type Ids = SmallVec<[StreamId; 16]>;

handle! {
    /// A log of entries, each with fields and an id that is greater than all before it.
    ///
    /// Unlike other collections, a stream stays when it has emptied: it still has its last id and
    /// its [groups](Self::group). A missing stream reads as an empty one. In the costs below, n
    /// is its length and k the number of entries that a call returns or names.
    ///
    /// # Examples
    /// ```
    /// use larder::{Store, Trim};
    ///
    /// let store = Store::new();
    /// let moves = store.stream("moves");
    /// for square in ["e4", "e5", "f4"] {
    ///     moves.add_with([("to", square)], Trim::max_len(2))?;
    /// }
    /// let kept = moves.range(.., 10)?;
    /// assert_eq!(kept[0].get("to").unwrap(), "e5");
    /// assert_eq!(moves.since(kept[0].id, 10)?[0].get("to").unwrap(), "f4");
    /// # Ok::<(), larder::Error>(())
    /// ```
    Stream
}

impl<'a, S: Scope> Stream<'a, S> {
    /// Adds an entry and returns its id, which comes from the clock but never goes back.
    ///
    /// Takes O(1) time for each field.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, [`ErrorKind::InvalidArgument`] if
    /// there are no fields, [`ErrorKind::TooLarge`] if a name or value is, and
    /// [`ErrorKind::Overflow`] if the stream has used [`StreamId::MAX`].
    #[doc(alias = "XADD")]
    pub fn add(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<StreamId> {
        self.add_with(fields, StreamAddOptions::new())
    }

    /// Like [`add`](Self::add), with a given [`StreamId`], a [`Trim`] or other options.
    ///
    /// # Errors
    /// As for `add`, [`ErrorKind::OutOfRange`] if the id is not after the last one (at first
    /// `0-0`), and [`ErrorKind::NotFound`] if the stream must exist and does not.
    pub fn add_with(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        options: impl Into<StreamAddOptions>,
    ) -> Result<StreamId> {
        let (mut packed, options) = (FieldsBuilder::default(), options.into());
        self.key.about(entries::pack(&mut packed, fields))?;
        self.key.write(|slot| entries::add(slot, packed.fields(), &options))
    }

    /// How many entries there are. Takes O(1) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type.
    #[doc(alias = "XLEN")]
    pub fn len(&self) -> Result<usize> {
        self.look(Log::len)
    }

    /// Whether there are no entries. Takes O(1) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    pub fn is_empty(&self) -> Result<bool> {
        self.look(Log::is_empty)
    }

    /// The entry `id`. Takes O(log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    pub fn get(&self, id: StreamId) -> Result<Option<StreamEntry>> {
        self.look(|log| Some(StreamEntry::copied((id, log.get(id)?))))
    }

    /// Up to `limit` entries with ids in `range`, oldest first. Takes O(log n + k) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XRANGE")]
    pub fn range(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        let span = Span::new(range);
        self.look(|log| copy_out(log.range(span), limit, log.len()))
    }

    /// Like [`range`](Self::range), newest first. The lesser id is still the range's start.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XREVRANGE")]
    pub fn rev_range(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        let span = Span::new(range);
        self.look(|log| copy_out(log.range_rev(span), limit, log.len()))
    }

    /// Up to `limit` entries after an id or from another `start`. Takes O(log n + k) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XREAD")]
    pub fn since(&self, start: impl Into<StreamStart>, limit: usize) -> Result<Vec<StreamEntry>> {
        let start = start.into();
        self.look(|log| copy_out(log.range(Span::after(start.resolve(log))), limit, log.len()))
    }

    /// Lends the entries to `reader` without copying them. Writers wait meanwhile.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    ///
    /// # Panics
    /// If `reader` uses the store.
    pub fn read<R>(&self, reader: impl FnOnce(StreamView<'_>) -> R) -> Result<R> {
        self.key.lend(|view| Ok(reader(StreamView(view.get()?.unwrap_or(Log::EMPTY)))))
    }

    /// Removes the entry `id`, and returns whether it was there. Takes O(log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XDEL")]
    pub fn remove(&self, id: StreamId) -> Result<bool> {
        self.remove_many([id]).map(|count| count > 0)
    }

    /// Removes entries, and returns how many were there. Takes O(k log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    pub fn remove_many(&self, ids: impl IntoIterator<Item = StreamId>) -> Result<usize> {
        let ids = Ids::from_iter(ids);
        self.key.write(|slot| {
            slot.stand_for(Action::XDel);
            let Some(mut log) = slot.edit::<Log>()? else { return Ok(0) };
            let outcomes = ids.iter().map(|id| entries::remove(&mut log, *id, References::Keep));
            Ok(outcomes.filter(|outcome| *outcome == Removal::Removed).count())
        })
    }

    /// Removes entries with regard to the groups, and says what became of each.
    ///
    /// Takes O(k log n) time, and that again for each group unless references are kept.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XDELEX")]
    pub fn remove_many_with(
        &self,
        ids: impl IntoIterator<Item = StreamId>,
        references: References,
    ) -> Result<Vec<Removal>> {
        let ids = Ids::from_iter(ids);
        let outcomes = self.key.write(|slot| {
            entries::removing(slot, |log| {
                ids.iter().map(|id| entries::remove(log, *id, references)).collect()
            })
        })?;
        Ok(outcomes.unwrap_or_else(|| vec![Removal::Missing; ids.len()]))
    }

    /// Removes old entries, and returns how many.
    ///
    /// Takes time for each chunk of about a hundred entries that goes. Unless references are kept,
    /// it takes time for each entry that goes, and once for each that is spared.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XTRIM")]
    pub fn trim(&self, trim: Trim) -> Result<usize> {
        self.key.write(|slot| {
            let removed = slot.edit::<Log>()?.map_or(0, |mut log| entries::trim(&mut log, trim));
            if removed > 0 {
                slot.stand_for(Action::XTrim);
            }
            Ok(removed)
        })
    }

    /// Sets the id that new entries must be after, and what else the stream remembers.
    ///
    /// Takes O(log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len), [`ErrorKind::NotFound`] if there is no stream,
    /// [`ErrorKind::OutOfRange`] if the id is before an entry or a removed one, and
    /// [`ErrorKind::InvalidArgument`] if fewer entries would have been added than it has.
    #[doc(alias = "XSETID")]
    pub fn set_history(&self, history: impl Into<StreamHistory>) -> Result<()> {
        let history = history.into();
        self.key.write(|slot| entries::set_history(slot, history))
    }

    /// The stream in brief, if it exists. Takes O(log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XINFO")]
    pub fn info(&self) -> Result<Option<StreamInfo>> {
        self.key.read(|view| Ok(view.get()?.map(StreamInfo::of)))
    }

    /// The whole stream, if it exists, with each list of entries cut to its oldest `limit`.
    ///
    /// Takes O(k log n) time.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XINFO")]
    pub fn details(&self, limit: usize) -> Result<Option<StreamDetails>> {
        self.key.read(|view| Ok(view.get()?.map(|log| StreamDetails::of(log, limit, view.now()))))
    }

    /// Its groups, by name. Takes O(log n) time for each.
    ///
    /// # Errors
    /// As for [`len`](Self::len).
    #[doc(alias = "XINFO")]
    pub fn groups(&self) -> Result<Vec<GroupInfo>> {
        self.look(|log| log.groups().map(|group| GroupInfo::of(log, group)).collect())
    }

    /// The consumer group `name`, which need not exist yet.
    pub fn group(&self, name: impl ToBytes) -> ConsumerGroup<'a, S> {
        ConsumerGroup { key: self.key.clone(), name: name.to_blob() }
    }

    #[inline]
    fn look<R>(&self, reader: impl FnOnce(&Log) -> R) -> Result<R> {
        self.key.read(|view| Ok(reader(view.get()?.unwrap_or(Log::EMPTY))))
    }
}
