//! Moving a filter between stores, a chunk at a time.
//!
//! A chunk is a tag of eight bytes and then little-endian `u64`s. The first chunk, `HEADER`, has
//! the capacity, the error rate's bits, the expansion and the number of items. Each later one,
//! `BITS`, has the index of a byte of the filter, and then the bytes from there on.

use super::{Bloom, Filter, create};
use crate::base::Action;
use crate::engine::Slot;
use crate::{Blob, Cursor, Error, ErrorKind, Page, Result, Scope, ToBytes};
use larder_collections::bloom::Shape;

const HEADER: [u8; 8] = *b"bloom1:h";
const BITS: [u8; 8] = *b"bloom1:b";
const CHUNK_BYTES: u64 = 128 << 10;

impl<S: Scope> Bloom<'_, S> {
    /// The chunk of the filter at `cursor`, of up to about 128 KiB, for
    /// [`load_chunk`](Self::load_chunk). A missing filter has none. The format is not Redis's.
    ///
    /// The filter must not change between the first chunk and the last. If it might, read them
    /// from a [`fork`](crate::Store::fork).
    ///
    /// # Errors
    /// As for [`contains`](Self::contains).
    #[doc(alias = "BF.SCANDUMP")]
    pub fn dump_page(&self, cursor: Cursor) -> Result<Page<Blob>> {
        self.key.read(|view| Ok(view.get()?.map(|filter| dump(filter, cursor)).unwrap_or_default()))
    }

    /// Takes the next chunk of a dump. The first creates the filter, which may deny items until
    /// it has had the last.
    ///
    /// # Errors
    /// [`ErrorKind::Corrupt`] if it is no chunk of this filter. For the first chunk as for
    /// [`create`](Self::create), and [`ErrorKind::NotFound`] if another comes before it.
    #[doc(alias = "BF.LOADCHUNK")]
    pub fn load_chunk(&self, chunk: impl ToBytes) -> Result<()> {
        chunk.with_bytes(|chunk| self.key.write(|slot| load(slot, chunk)))
    }
}

/// After the start, a cursor is one more than the index of a byte.
fn dump(filter: &Filter, cursor: Cursor) -> Page<Blob> {
    let bits = filter.bits();
    let (chunk, end) = match u64::from(cursor).checked_sub(1) {
        None => {
            let Shape { capacity, error_rate, expansion } = filter.shape();
            let numbers = [capacity, error_rate.to_bits(), expansion.into(), filter.len()];
            ([&HEADER, numbers.map(u64::to_le_bytes).as_flattened()].concat(), 0)
        }
        Some(start) if start >= bits.len_bytes() => return Page::default(),
        Some(start) => {
            let mut bytes = bits.to_bytes(start..start + CHUNK_BYTES);
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            ([&BITS[..], &start.to_le_bytes(), &bytes].concat(), start + CHUNK_BYTES)
        }
    };
    let next = bits.find(true, end * 8..=u64::MAX).map(|offset| Cursor::from(offset / 8 + 1));
    Page { items: vec![chunk.into()], next }
}

fn load(slot: &mut Slot<'_>, chunk: &[u8]) -> Result<()> {
    slot.stand_for(Action::BfLoadChunk);
    let corrupt = || Error::new(ErrorKind::Corrupt, "the bytes are no chunk of this filter");
    match chunk.as_chunks() {
        (&[HEADER, capacity, error_rate, expansion, len], []) => {
            let shape = Shape {
                capacity: u64::from_le_bytes(capacity),
                error_rate: f64::from_le_bytes(error_rate),
                expansion: u64::from_le_bytes(expansion).try_into().map_err(|_| corrupt())?,
            };
            create(slot, Filter::blank(shape, u64::from_le_bytes(len)).map_err(|_| corrupt())?)
        }
        (&[BITS, start, ..], _) => {
            let (start, bytes) = (u64::from_le_bytes(start), &chunk[16..]);
            let missing =
                || Error::new(ErrorKind::NotFound, "a dump's first chunk must come first");
            let mut filter = slot.edit::<Filter>()?.ok_or_else(missing)?;
            if start.saturating_add(bytes.len() as u64) > filter.bits().len_bytes() {
                return Err(corrupt());
            }
            filter.write(start, bytes);
            Ok(())
        }
        _ => Err(corrupt()),
    }
}
