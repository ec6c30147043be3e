//! A stream's entries: a deque of chunks, the last of which takes appends.
//!
//! Invariants, verified by `check_invariants`:
//! - Ids ascend through the sealed chunks and then through the tail.
//! - A sealed chunk's key is at least its last id, and less than every id of a later chunk.
//! - `len` and `sealed_bytes` match the chunks.

use std::{fmt, iter};

use smallvec::SmallVec;

use super::chunk::Chunk;
use super::tree::{Finger, Tree};
use super::{Entry, Fields, Span, Stream, StreamId};
use crate::Shed;

#[derive(Clone, Default)]
pub(super) struct Log {
    sealed: Tree<StreamId, Chunk>,
    tail: Option<Chunk>,
    len: usize,
    sealed_bytes: usize,
}

/// The entries that a trim took out, still in their chunks. It can put them back.
#[derive(Clone, Default)]
pub struct Trimmed {
    whole: SmallVec<[Chunk; 1]>,
    /// A chunk that stayed, as it was, and how many entries it lost.
    partial: Option<(Chunk, usize)>,
}

impl Trimmed {
    /// The bytes that dropping it may free.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.whole.iter().map(Chunk::heap_bytes).sum()
    }

    /// Those bytes as a stream that is fit only to be shed.
    pub fn into_remains(self) -> Stream {
        let mut remains = Stream::new();
        remains.log.untrim(Self { partial: None, ..self });
        remains
    }
}

impl fmt::Debug for Trimmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trimmed").finish_non_exhaustive()
    }
}

/// Where an entry was last seen. It is checked at each use, so no change has to keep it up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bookmark {
    /// To a sealed chunk. Without one, it is in the tail.
    finger: Option<Finger>,
    index: u8,
}

/// Where a chunk is: sealed under a key, or the tail.
type Place = Option<StreamId>;

impl Log {
    pub(super) const EMPTY: Self =
        Self { sealed: Tree::EMPTY, tail: None, len: 0, sealed_bytes: 0 };

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn first_id(&self) -> Option<StreamId> {
        Some(self.first_chunk()?.1.id(0))
    }

    pub(super) fn last_id(&self) -> Option<StreamId> {
        self.tail.as_ref().or_else(|| Some(&self.sealed.last()?.1)).map(Chunk::last_id)
    }

    pub(super) fn get(&self, id: StreamId) -> Option<Fields<'_>> {
        let (_, chunk) = self.chunk_for(id)?;
        Some(chunk.entry(chunk.search(id).ok()?).1)
    }

    #[inline]
    pub(super) fn range(&self, span: Span) -> impl Iterator<Item = Entry<'_>> {
        self.read_from(self.seek(span.first), span.last)
    }

    /// The entries after `id`. If `mark` is on that entry, they are found without a search.
    #[inline]
    pub(super) fn after(&self, id: StreamId, mark: Bookmark) -> impl Iterator<Item = Entry<'_>> {
        let next = self.marked(mark, id).map(|chunk| (chunk, usize::from(mark.index) + 1));
        self.read_from(next.or_else(|| self.seek(id.successor()?)), StreamId::MAX)
    }

    /// A mark on the entry `id`, which is likely to be `count` entries after that of `mark`.
    #[inline]
    pub(super) fn move_mark(&self, mark: Bookmark, count: usize, id: StreamId) -> Bookmark {
        let moved = Bookmark { index: mark.index.wrapping_add(count as u8), ..mark };
        if self.marked(moved, id).is_some() { moved } else { self.mark(id) }
    }

    fn mark(&self, id: StreamId) -> Bookmark {
        let Some((place, chunk)) = self.chunk_for(id) else { return Bookmark::default() };
        let (finger, index) = (place.map(|key| self.sealed.finger(&key)), chunk.search(id));
        Bookmark { finger, index: index.unwrap_or(0) as u8 }
    }

    /// The chunk in which `mark` is, if it is on the entry `id`.
    #[inline]
    fn marked(&self, mark: Bookmark, id: StreamId) -> Option<&Chunk> {
        let chunk = match mark.finger {
            Some(finger) => &self.sealed.at(finger)?.1,
            None => self.tail.as_ref()?,
        };
        let index = usize::from(mark.index);
        (index < chunk.len() && chunk.id(index) == id).then_some(chunk)
    }

    #[inline]
    fn read_from<'a>(
        &'a self,
        mut at: Option<(&'a Chunk, usize)>,
        last: StreamId,
    ) -> impl Iterator<Item = Entry<'a>> {
        iter::from_fn(move || {
            let (chunk, index) = at.as_mut()?;
            if *index == chunk.len() {
                (*chunk, *index) = self.seek(chunk.last_id().successor()?)?;
            }
            let entry = Some(chunk.entry(*index)).filter(|(id, _)| *id <= last)?;
            *index += 1;
            Some(entry)
        })
    }

    /// Where the first entry from `id` on is.
    fn seek(&self, id: StreamId) -> Option<(&Chunk, usize)> {
        // A reader that keeps up is in the tail.
        let (place, mut chunk) = match &self.tail {
            Some(tail) if tail.id(0) <= id => (None, tail),
            _ => self.chunk_for(id)?,
        };
        if chunk.last_id() < id {
            chunk = self.chunk_for(place?.successor()?)?.1;
        }
        let (Ok(index) | Err(index)) = chunk.search(id);
        Some((chunk, index))
    }

    #[inline]
    pub(super) fn range_rev(&self, span: Span) -> impl Iterator<Item = Entry<'_>> {
        let last = self.chunk_for(span.last).map(|(_, chunk)| chunk);
        let chunks = last.into_iter().chain(self.sealed.before(span.last).map(|(_, chunk)| chunk));
        let entries = chunks.flat_map(move |chunk| {
            let end = chunk.search(span.last).map_or_else(|before| before, |index| index + 1);
            (0..end).rev().map(|index| chunk.entry(index))
        });
        entries.take_while(move |(id, _)| *id >= span.first)
    }

    /// How many entries are before `id`, counting no further than `limit`.
    pub(super) fn count_before(&self, id: StreamId, limit: usize) -> usize {
        let mut count = 0;
        for chunk in self.chunks() {
            let (Ok(before) | Err(before)) = chunk.search(id);
            count += before;
            if before < chunk.len() || count >= limit {
                break;
            }
        }
        count.min(limit)
    }

    /// Adds an entry whose id is not there yet.
    #[inline]
    pub(super) fn insert(&mut self, entry: Entry<'_>) {
        match &mut self.tail {
            Some(tail) if tail.last_id() < entry.0 && tail.has_room(entry.1) => tail.push(entry),
            _ => self.insert_by_new_chunks(entry),
        }
        self.len += 1;
    }

    #[cold]
    fn insert_by_new_chunks(&mut self, entry: Entry<'_>) {
        match self.chunk_for(entry.0) {
            Some((place, chunk)) if place.is_some() || entry.0 < chunk.last_id() => {
                let mut chunks = self.take(place).with(entry);
                if place.is_none() {
                    self.tail = chunks.pop();
                }
                chunks.into_iter().for_each(|chunk| self.seal(chunk));
            }
            _ => {
                let next = Chunk::new(entry, self.tail.as_ref());
                if let Some(full) = self.tail.replace(next) {
                    self.seal(full);
                }
            }
        }
    }

    pub(super) fn remove(&mut self, id: StreamId) -> Option<()> {
        let (place, chunk) = self.chunk_for(id)?;
        let index = chunk.search(id).ok()?;
        if chunk.len() == 1 {
            self.take(place);
        } else {
            self.edit(place, |chunk| chunk.remove(index));
        }
        self.len -= 1;
        Some(())
    }

    pub(super) fn trim(&mut self, mut count: usize) -> Trimmed {
        let mut trimmed = Trimmed::default();
        while count > 0
            && let Some((place, chunk)) = self.first_chunk()
        {
            let taken = count.min(chunk.len());
            if taken == chunk.len() {
                trimmed.whole.push(self.take(place));
            } else {
                trimmed.partial = Some((chunk.clone(), taken));
                self.edit(place, |chunk| chunk.skip(taken));
            }
            self.len -= taken;
            count -= taken;
        }
        trimmed
    }

    pub(super) fn untrim(&mut self, trimmed: Trimmed) {
        if let Some((chunk, count)) = trimmed.partial {
            (0..count).rev().for_each(|index| self.insert(chunk.entry(index)));
        }
        for chunk in trimmed.whole {
            self.len += chunk.len();
            self.seal(chunk);
        }
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.sealed.heap_bytes()
            + self.sealed_bytes
            + self.tail.as_ref().map_or(0, Chunk::heap_bytes)
    }

    pub(super) fn shed(&mut self) -> Shed {
        self.sealed.shed(|_| Shed::Done)
    }

    pub(super) fn check_invariants(&self) {
        self.sealed.check_invariants();
        self.chunks().for_each(Chunk::check_invariants);
        for ((key, chunk), next) in
            self.sealed.iter().zip(self.chunks().skip(1).map(Some).chain([None]))
        {
            assert!(chunk.last_id() <= *key, "a chunk runs past its key");
            assert!(next.is_none_or(|next| *key < next.id(0)), "a key overlaps the next chunk");
        }
        assert!(self.range(Span::ALL).is_sorted_by(|a, b| a.0 < b.0), "ids do not ascend");
        assert_eq!(self.len, self.chunks().map(Chunk::len).sum::<usize>());
        let sealed_bytes = self.sealed.iter().map(|(_, chunk)| chunk.heap_bytes());
        assert_eq!(self.sealed_bytes, sealed_bytes.sum::<usize>());
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.sealed.iter().map(|(_, chunk)| chunk).chain(&self.tail)
    }

    #[inline]
    fn first_chunk(&self) -> Option<(Place, &Chunk)> {
        self.sealed_or_tail(self.sealed.first())
    }

    /// The chunk that has `id`, or would have it.
    fn chunk_for(&self, id: StreamId) -> Option<(Place, &Chunk)> {
        self.sealed_or_tail(self.sealed.starting_at(id).next())
    }

    #[inline]
    fn sealed_or_tail<'a>(
        &'a self,
        sealed: Option<&'a (StreamId, Chunk)>,
    ) -> Option<(Place, &'a Chunk)> {
        match sealed {
            Some((key, chunk)) => Some((Some(*key), chunk)),
            None => Some((None, self.tail.as_ref()?)),
        }
    }

    fn seal(&mut self, mut chunk: Chunk) {
        chunk.seal();
        self.sealed_bytes += chunk.heap_bytes();
        self.sealed.insert(chunk.last_id(), chunk);
    }

    fn take(&mut self, place: Place) -> Chunk {
        let Some(key) = place else { return self.tail.take().expect("the tail was just found") };
        let chunk = self.sealed.remove(&key).expect("the chunk was just found");
        self.sealed_bytes -= chunk.heap_bytes();
        chunk
    }

    fn edit(&mut self, place: Place, change: impl FnOnce(&mut Chunk)) {
        let Some(key) = place else {
            return change(self.tail.as_mut().expect("the tail was just found"));
        };
        let chunk = self.sealed.get_mut(&key).expect("the chunk was just found");
        self.sealed_bytes -= chunk.heap_bytes();
        change(chunk);
        self.sealed_bytes += chunk.heap_bytes();
    }
}
