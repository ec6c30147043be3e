//! Writing a small key for a directory without making it in memory.

use crate::batch::{Batch, Piece, Record, Shape};
use crate::item::Item;
use larder::journal::Transcript;

/// Returns whether `transcript` took the key. It takes none that is damaged, so making the key then
/// gives the error.
pub(super) fn offer(
    transcript: &mut Transcript,
    batch: &Batch,
    record: &Record,
    plain: &mut Vec<u8>,
    items: &mut Vec<Item>,
) -> bool {
    let (key, deadline) = (&batch.bytes[record.key.clone()], record.deadline);
    let pieces = &batch.pieces[record.pieces.clone()];
    let mut unpack = |width: usize| {
        items.clear();
        let is_small = pieces.iter().all(|piece| {
            piece.unpack(&batch.bytes, plain, items).is_ok()
                && items.len() <= width * Transcript::MAX_ITEMS
        });
        is_small && items.len().is_multiple_of(width)
    };
    match (&record.shape, pieces) {
        (Shape::String, [Piece::Integer(number)]) => transcript.string(key, deadline, number),
        (Shape::String, [Piece::Text(text)]) => {
            text.plain(&batch.bytes, plain).is_ok_and(|text| transcript.string(key, deadline, text))
        }
        (Shape::List, _) => unpack(1) && transcript.list(key, deadline, items.iter()),
        (Shape::Set, _) => unpack(1) && transcript.set(key, deadline, items.iter()),
        (Shape::Hash, _) if unpack(2) => transcript.hash(
            key,
            deadline,
            items.as_chunks().0.iter().map(|[field, value]| (field, value)),
        ),
        (Shape::Zset, _) if unpack(2) => {
            let members = items.as_chunks().0.iter().map(|[member, score]| (member, score.score()));
            transcript.zset(key, deadline, members)
        }
        _ => false,
    }
}
