//! The two places that a file can go: into a store, or into a new directory.

use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::{self, Destination};
use crate::read::{Foreign, Reader, SeenKeys, Treatment};
use crate::summary::Summary;
use larder::{AllKeys, Limits, Staging, Store};
use larder_persist::Parts;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// Adds the keys of an RDB file to `store`, as [`Import::load`] does with no options.
///
/// # Errors
/// As that.
pub fn load(store: &Store, input: impl Read + Send) -> Result<Summary> {
    Import::new().load(store, input)
}

/// The options of an import.
///
/// An import reads its input once, in large blocks, and uses up to eight threads. It takes O(n) time
/// in the size of the data. Keys and fields that have expired are left out, and so are functions
/// and cached scripts. Any other data that cannot be imported is an error unless it is skipped here.
///
/// # Examples
/// ```
/// use larder_rdb::Import;
///
/// // A file with the string `tea` in database 1.
/// let file = b"REDIS0003\xfe\x01\x00\x03tea\x05green\xff";
/// let store = larder::Store::new();
/// let summary = Import::new().skip_modules().load(&store, &file[..])?;
/// assert_eq!(summary.keys(), 1);
/// assert_eq!(store.namespace(("db", 1)).string("tea").get()?.unwrap(), "green");
/// # Ok::<(), larder_rdb::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Import {
    foreign: Foreign,
}

impl Import {
    /// Nothing is skipped.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out the data of modules, such as JSON documents, search indexes and vector sets.
    pub fn skip_modules(mut self) -> Self {
        self.foreign.modules = Treatment::Skip;
        self
    }

    /// Leaves out arrays, the type of Redis 8.8's `ARSET`.
    pub fn skip_arrays(mut self) -> Self {
        self.foreign.arrays = Treatment::Skip;
        self
    }

    /// Adds the keys of the file to `store`, in one commit.
    ///
    /// The store may be durable, a namespace, or in use. The keys are built aside, and the store is
    /// locked only once the whole file has been checked, for O(1) time for each key. A durable
    /// store logs them all as one record, so [`convert`](Self::convert) suits a big file better.
    ///
    /// # Errors
    /// Any [`ErrorKind`] but `Directory`. No key is replaced: one that the store has already gives
    /// `Store(AlreadyExists)`. The store is then as it was, except after `Store(NotDurable)`.
    ///
    /// # Panics
    /// Inside a closure of `store`.
    pub fn load(self, store: &Store, input: impl Read + Send) -> Result<Summary> {
        let gathered = Gathered { store, limits: store.limits(), so_far: Mutex::default() };
        let summary = self.bring([input], &gathered)?;
        let parts = gathered.so_far.into_inner().parts;
        // Each is dropped as soon as it is adopted, so that the next can use its memory.
        store
            .transact_on(AllKeys, |tx| parts.into_values().try_for_each(|part| tx.adopt(&part)))?;
        Ok(summary)
    }

    /// Turns the file into a store in `dir`, for [`Durable::open`](larder_persist::Durable::open).
    ///
    /// `dir` must be missing or empty. It holds only the keys at hand in memory, and up to 60 bytes
    /// for each of the others.
    ///
    /// # Errors
    /// Any [`ErrorKind`]. `dir` is then as it was.
    pub fn convert(self, input: impl Read + Send, dir: impl AsRef<Path>) -> Result<Summary> {
        self.convert_many([input], dir)
    }

    /// [`convert`](Self::convert) for several files, such as those of a cluster's primaries.
    ///
    /// # Errors
    /// As that, with [`ErrorKind::DuplicateKey`] if two have the same key. [`Error::file`] says
    /// which file failed.
    pub fn convert_many(
        self,
        inputs: impl IntoIterator<Item: Read + Send>,
        dir: impl AsRef<Path>,
    ) -> Result<Summary> {
        larder_persist::create(dir, |parts| self.bring(inputs, parts))
    }

    fn bring(
        self,
        inputs: impl IntoIterator<Item: Read + Send>,
        destination: &impl Destination,
    ) -> Result<Summary> {
        let (mut summary, mut seen) = (Summary::default(), SeenKeys::new());
        for (number, input) in inputs.into_iter().enumerate() {
            let reader = Reader::start(input, self.foreign, destination.staging().now(), &mut seen);
            let brought = reader.and_then(|reader| pipeline::run(reader, destination));
            summary.add(brought.map_err(|error| error.in_file(number))?);
        }
        Ok(summary)
    }
}

impl Destination for Parts<'_> {
    fn staging(&self) -> Staging {
        self.staging()
    }

    fn take(&self, _: u64, part: Staging) -> Result<()> {
        Ok(self.add(&part)?)
    }
}

/// The parts of one file, which wait for its end.
struct Gathered<'a> {
    store: &'a Store,
    limits: Limits,
    so_far: Mutex<SoFar>,
}

#[derive(Default)]
struct SoFar {
    /// In the order of the file, so that a seeded store comes out the same each time.
    parts: BTreeMap<u64, Staging>,
    keys: usize,
    memory_bytes: usize,
}

impl Destination for Gathered<'_> {
    fn staging(&self) -> Staging {
        self.store.staging()
    }

    /// A file that can never fit is refused before it has taken much more than the limit.
    fn take(&self, number: u64, part: Staging) -> Result<()> {
        let (stats, mut so_far) = (part.stats(), self.so_far.lock());
        so_far.keys += stats.keys;
        so_far.memory_bytes += stats.memory_bytes;
        let totals = [
            (so_far.keys, self.limits.max_keys, "keys"),
            (so_far.memory_bytes, self.limits.max_memory, "bytes"),
        ];
        for (total, limit, unit) in totals {
            if let Some(limit) = limit.filter(|&limit| total > limit) {
                let cause = format_args!("the data is over the store's limit of {limit} {unit}");
                return Err(Error::new(ErrorKind::Store(larder::ErrorKind::OutOfMemory), cause));
            }
        }
        if stats.keys > 0 {
            so_far.parts.insert(number, part);
        }
        Ok(())
    }
}
