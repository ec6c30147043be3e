//! Counting how far a group has come, which deletions in the middle of a stream can make unknown.

use super::{Cursor, Stream, StreamId};

impl Stream {
    /// Where a group at `cursor` stands once it has been given the next entries, `ids`.
    #[inline]
    pub fn advance(&self, cursor: Cursor, ids: impl Iterator<Item = StreamId>) -> Cursor {
        let oldest = self.oldest();
        ids.fold(cursor, |cursor, id| {
            let counted = self.trusted_count(cursor).filter(|_| cursor.last_delivered >= oldest);
            let entries_read =
                counted.map_or_else(|| self.added_through(id), |read| read.checked_add(1));
            Cursor { last_delivered: id, entries_read }
        })
    }

    /// How many entries a group at `cursor` has yet to be given, if that can be told without a walk.
    pub fn lag(&self, cursor: Cursor) -> Option<u64> {
        let history = self.history();
        if self.is_empty() || cursor.last_delivered.max(history.max_deleted_id) < self.oldest() {
            return Some(self.len() as u64);
        }
        let read = self.trusted_count(cursor).or_else(|| self.added_through(cursor.last_delivered));
        read.map(|read| history.entries_added.saturating_sub(read))
    }

    #[inline]
    fn oldest(&self) -> StreamId {
        self.first_id().unwrap_or(StreamId::MIN)
    }

    /// The group's own count, unless an entry ahead of it may have been deleted.
    #[inline]
    fn trusted_count(&self, cursor: Cursor) -> Option<u64> {
        let deleted = self.history().max_deleted_id;
        cursor.entries_read.filter(|_| deleted == StreamId::MIN || deleted < cursor.last_delivered)
    }

    /// How many entries were ever added up to `id`. Only the ends of a stream give that away.
    fn added_through(&self, id: StreamId) -> Option<u64> {
        let (history, oldest) = (self.history(), self.oldest());
        if id > history.last_id || (id != StreamId::MIN && id < history.max_deleted_id) {
            None
        } else if id == history.last_id {
            Some(history.entries_added)
        } else if id <= oldest && history.max_deleted_id < oldest {
            Some(history.entries_added.saturating_sub(self.len() as u64) + u64::from(id == oldest))
        } else {
            None
        }
    }
}
