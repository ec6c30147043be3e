//! A run of entries, packed together.
//!
//! `bytes` opens with the field names that the chunk's entries share. Each entry is then its own
//! names, or an empty item if it has the shared ones, followed by its values.
//!
//! Invariants, verified by `check_invariants`:
//! - A chunk has at least one entry and at most `MAX_ENTRIES`.
//! - It is over `MAX_BYTES` only if it has a single entry, so no write copies more than that.

use triomphe::Arc;

use super::fields::{put_length, take_item};
use super::{Entry, Fields, StreamId, arc_bytes};
use crate::allocation_bytes;

/// Tests use small chunks, so that a few dozen entries fill many.
const MAX_ENTRIES: usize = if cfg!(test) { 5 } else { 128 };
const MAX_BYTES: usize = if cfg!(test) { 200 } else { 8192 };
/// What an entry that fits a chunk takes besides its fields: the length of its names.
const HEADER_BYTES: usize = 2;

#[derive(Clone, Copy)]
#[repr(C, packed(2))]
struct Slot {
    id: StreamId,
    /// Counted from the end of the shared names.
    offset: u16,
}

#[derive(Clone)]
struct Body {
    slots: Vec<Slot>,
    bytes: Vec<u8>,
    shared_names_len: usize,
}

impl Body {
    #[inline]
    fn start(&self, index: usize) -> usize {
        let start = |slot: &Slot| self.shared_names_len + usize::from(slot.offset);
        self.slots.get(index).map_or(self.bytes.len(), start)
    }

    #[inline]
    fn push(&mut self, (id, fields): Entry<'_>) {
        let offset = (self.bytes.len() - self.shared_names_len) as u16;
        self.slots.push(Slot { id, offset });
        if *fields.names == self.bytes[..self.shared_names_len] {
            self.bytes.push(0);
        } else {
            put_length(fields.names.len(), |byte| self.bytes.push(byte));
            self.bytes.extend_from_slice(fields.names);
        }
        self.bytes.extend_from_slice(fields.values);
    }

    fn cut(&mut self, from: usize, to: usize) {
        let gap = self.bytes.drain(self.start(from)..self.start(to)).len();
        self.slots.drain(from..to);
        self.slots[from..].iter_mut().for_each(|slot| slot.offset -= gap as u16);
    }

    fn shrink_to_fit(&mut self) {
        self.slots.shrink_to_fit();
        self.bytes.shrink_to_fit();
    }
}

#[derive(Clone)]
pub(super) struct Chunk {
    body: Arc<Body>,
    /// How many entries at the front are gone. Trimming moves this, and copies nothing.
    head: usize,
}

impl Chunk {
    /// A chunk of one entry. After a full `previous` one, it has room to become as large.
    pub(super) fn new(entry: Entry<'_>, previous: Option<&Self>) -> Self {
        let needed = entry.1.packed_len() + 1;
        let (slots, bytes) = match previous {
            Some(chunk) if needed < MAX_BYTES / 2 && !chunk.is_oversized() => {
                let bytes = chunk.body.bytes.len();
                (chunk.body.slots.len(), (bytes + bytes / 16).clamp(needed, MAX_BYTES))
            }
            _ => (1, needed),
        };
        let mut body = Body {
            slots: Vec::with_capacity(slots),
            bytes: Vec::with_capacity(bytes),
            shared_names_len: entry.1.names.len(),
        };
        body.bytes.extend_from_slice(entry.1.names);
        body.push(entry);
        Self { body: Arc::new(body), head: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.slots().len()
    }

    #[inline]
    pub(super) fn id(&self, index: usize) -> StreamId {
        self.slots()[index].id
    }

    #[inline]
    pub(super) fn last_id(&self) -> StreamId {
        self.id(self.len() - 1)
    }

    #[inline]
    pub(super) fn entry(&self, index: usize) -> Entry<'_> {
        let (body, at) = (&*self.body, self.head + index);
        let mut values = &body.bytes[body.start(at)..body.start(at + 1)];
        let names = match take_item(&mut values) {
            Some([]) | None => &body.bytes[..body.shared_names_len],
            Some(own) => own,
        };
        (body.slots[at].id, Fields { names, values })
    }

    /// The index of `id`, or else how many entries are before it.
    #[inline]
    pub(super) fn search(&self, id: StreamId) -> Result<usize, usize> {
        if id < self.id(0) {
            return Err(0);
        }
        self.slots().binary_search_by_key(&id, |slot| slot.id)
    }

    #[inline]
    pub(super) fn has_room(&self, fields: Fields<'_>) -> bool {
        self.body.slots.len() < MAX_ENTRIES
            && self.body.bytes.len() + HEADER_BYTES + fields.packed_len() <= MAX_BYTES
    }

    /// Adds an entry that is after all the others, and for which there is room.
    #[inline]
    pub(super) fn push(&mut self, entry: Entry<'_>) {
        Arc::make_mut(&mut self.body).push(entry);
    }

    /// Gives back spare room, when no more entries will come.
    pub(super) fn seal(&mut self) {
        if let Some(body) = Arc::get_mut(&mut self.body)
            && body.bytes.capacity() - body.bytes.len() > body.bytes.len() / 8
        {
            body.shrink_to_fit();
        }
    }

    /// Drops the first `count` entries, which are not all of them.
    #[inline]
    pub(super) fn skip(&mut self, count: usize) {
        self.head += count;
    }

    /// Drops an entry that is not the only one.
    pub(super) fn remove(&mut self, index: usize) {
        if index == 0 && self.len() > self.head / 4 {
            return self.skip(1);
        }
        let body = Arc::make_mut(&mut self.body);
        body.cut(self.head + index, self.head + index + 1);
        if self.head > 0 {
            body.cut(0, self.head);
            self.head = 0;
        }
        if body.bytes.len() < body.bytes.capacity() / 4 {
            body.shrink_to_fit();
        }
    }

    /// The chunks, in order, that hold these entries and also `entry`, whose id is new.
    pub(super) fn with(self, entry: Entry<'_>) -> Vec<Self> {
        let (Ok(index) | Err(index)) = self.search(entry.0);
        if self.is_oversized() {
            let mut chunks = vec![self];
            chunks.insert(index, Self::new(entry, None));
            return chunks;
        }
        let mut entries: Vec<_> = (0..self.len()).map(|index| self.entry(index)).collect();
        entries.insert(index, entry);
        Self::pack(&entries)
    }

    /// Halves what does not fit, so that inserting again and again leaves no trail of tiny chunks.
    fn pack(entries: &[Entry<'_>]) -> Vec<Self> {
        let mut chunk = Self::new(entries[0], None);
        for &entry in &entries[1..] {
            if !chunk.has_room(entry.1) {
                let (lower, upper) = entries.split_at(entries.len() / 2);
                return [Self::pack(lower), Self::pack(upper)].concat();
            }
            chunk.push(entry);
        }
        chunk.seal();
        vec![chunk]
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        arc_bytes::<Body>()
            + allocation_bytes(self.body.slots.capacity() * size_of::<Slot>())
            + allocation_bytes(self.body.bytes.capacity())
    }

    pub(super) fn check_invariants(&self) {
        assert!(self.len() > 0 && self.body.slots.len() <= MAX_ENTRIES, "a chunk's size is wrong");
        assert!(!self.is_oversized() || self.body.slots.len() == 1, "a large entry has company");
    }

    fn is_oversized(&self) -> bool {
        self.body.bytes.len() > MAX_BYTES
    }

    #[inline]
    fn slots(&self) -> &[Slot] {
        &self.body.slots[self.head..]
    }
}
