//! Making the keys of a batch, through the store's own handles.

mod stream;
mod transcribe;

use crate::batch::{Batch, Piece, Record, Shape};
use crate::error::{Error, Result};
use crate::item::{Item, date};
use crate::summary::Summary;
use larder::journal::Transcript;
use larder::{Expiry, Hash, Store, Timestamp, Zset};

/// A big collection is written about this many items at a time.
const ITEMS_AT_ONCE: usize = 512;

/// One thread's room to work in, and its count of keys.
#[derive(Default)]
pub(crate) struct Stager {
    items: Vec<Item>,
    plain: Vec<u8>,
    pub(crate) summary: Summary,
}

/// What became of a key.
enum Outcome {
    Made,
    Expired,
    /// It had no elements. Old servers wrote such keys, and no server loads them.
    Empty,
}

impl Stager {
    /// Makes the keys in `store`, which has none of them, except for those that `transcript` takes.
    pub(crate) fn stage(
        &mut self,
        batch: &Batch,
        store: &Store,
        mut transcript: Option<&mut Transcript>,
    ) -> Result<()> {
        for records in batch.records.chunk_by(|one, next| one.database == next.database) {
            let number = records[0].database;
            let name = (number > 0).then_some(("db", number));
            let database = name.map_or_else(|| store.clone(), |name| store.namespace(name));
            transcript.iter_mut().for_each(|transcript| transcript.enter(name));
            let mut made = 0;
            for record in records {
                let key = &batch.bytes[record.key.clone()];
                let is_transcribed = transcript.as_deref_mut().is_some_and(|transcript| {
                    transcribe::offer(transcript, batch, record, &mut self.plain, &mut self.items)
                });
                let outcome = match is_transcribed {
                    true => Ok(Outcome::Made),
                    false => self.key(batch, record, &database, key),
                };
                match outcome.map_err(|error| error.on_key(key).at(record.offset))? {
                    Outcome::Made => made += 1,
                    Outcome::Expired => self.summary.expired_keys += 1,
                    Outcome::Empty => {}
                }
            }
            if made > 0 {
                *self.summary.databases.entry(number).or_default() += made;
            }
        }
        Ok(())
    }

    fn key(
        &mut self,
        batch: &Batch,
        record: &Record,
        store: &Store,
        key: &[u8],
    ) -> Result<Outcome> {
        let (pieces, bytes) = (&batch.pieces[record.pieces.clone()], &batch.bytes[..]);
        let rows = match &record.shape {
            Shape::String => {
                let expiry = record.deadline.map_or(Expiry::Never, Expiry::At);
                match *pieces {
                    [Piece::Text(text)] => {
                        store.string(key).set_with(text.plain(bytes, &mut self.plain)?, expiry)?
                    }
                    [Piece::Integer(number)] => store.string(key).set_with(number, expiry)?,
                    _ => unreachable!("a string is read as one piece"),
                };
                return Ok(Outcome::Made);
            }
            Shape::List => self.rows(pieces, bytes, |rows: &[[Item; 1]]| {
                store.list(key).push_back_many(rows.as_flattened())?;
                Ok(())
            })?,
            Shape::Set => self.rows(pieces, bytes, |rows: &[[Item; 1]]| {
                all_new(store.set(key).add_many(rows.as_flattened())?, rows.len())
            })?,
            Shape::Zset => self.rows(pieces, bytes, |rows| add_members(&store.zset(key), rows))?,
            Shape::Hash => self.rows(pieces, bytes, |rows| {
                let pairs = rows.iter().map(|[field, value]| (field, value));
                all_new(store.hash(key).set_many(pairs)?, rows.len())
            })?,
            Shape::TimedHash => {
                let (hash, now) = (store.hash(key), store.now());
                let rows = self.rows(pieces, bytes, |rows| set_timed_fields(&hash, rows, now))?;
                if rows > 0 && !store.key(key).exists()? {
                    return Ok(Outcome::Expired);
                }
                rows
            }
            Shape::Stream(state) => {
                let stream = store.stream(key);
                stream::create(&stream)?;
                for (piece, &node_id) in pieces.iter().zip(&state.node_ids) {
                    self.items.clear();
                    piece.unpack(bytes, &mut self.plain, &mut self.items)?;
                    stream::add_node(&stream, node_id, &self.items)?;
                }
                stream::restore(&stream, state)?;
                1
            }
        };
        if let Some(deadline) = record.deadline {
            store.key(key).expire(deadline)?;
        }
        Ok(if rows > 0 { Outcome::Made } else { Outcome::Empty })
    }

    /// Gives `write` the items of `pieces` in rows of `N`, and returns how many rows there were.
    #[inline]
    fn rows<const N: usize>(
        &mut self,
        pieces: &[Piece],
        bytes: &[u8],
        mut write: impl FnMut(&[[Item; N]]) -> Result<()>,
    ) -> Result<usize> {
        self.items.clear();
        let mut count = 0;
        for (left, piece) in (0..pieces.len()).rev().zip(pieces) {
            piece.unpack(bytes, &mut self.plain, &mut self.items)?;
            if left == 0 || self.items.len() >= ITEMS_AT_ONCE {
                let rows = self.items.as_chunks().0;
                rows.chunks(ITEMS_AT_ONCE).try_for_each(&mut write)?;
                let written = rows.len();
                self.items.drain(..written * N);
                count += written;
            }
        }
        Error::unless(self.items.is_empty(), "a field or a member lacks its value")?;
        Ok(count)
    }
}

fn all_new(new: usize, given: usize) -> Result<()> {
    Error::unless(new == given, "a field or a member occurs twice")
}

fn add_members(zset: &Zset<'_>, rows: &[[Item; 2]]) -> Result<()> {
    match zset.add_many(rows.iter().map(|[member, score]| (member, score.score()))) {
        Err(error) if error.kind() == larder::ErrorKind::NotANumber => {
            Err(Error::damaged("a score is no number"))
        }
        added => all_new(added?, rows.len()),
    }
}

fn set_timed_fields(hash: &Hash<'_>, rows: &[[Item; 3]], now: Timestamp) -> Result<()> {
    rows.chunk_by(|[.., one], [.., next]| one == next).try_for_each(|rows| {
        let expiry = match rows[0][2].integer()? {
            0 => Expiry::Never,
            millis if date(millis) <= now => return Ok(()),
            millis => Expiry::At(date(millis)),
        };
        let pairs = rows.iter().map(|[field, value, _]| (field, value));
        all_new(hash.set_many_with(pairs, expiry)?, rows.len())
    })
}
