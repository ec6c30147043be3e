//! The two places that a file can go: into a store, or into a new directory.

use crate::batch::Batch;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::{self, Destination};
use crate::read::{Foreign, Reader, SeenKeys, Treatment};
use crate::stage::Stager;
use crate::summary::Summary;
use larder::journal::Transcript;
use larder::{AllKeys, Limits, Staging, Stats, Store, Timestamp};
use larder_persist::Parts;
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
    /// locked only once the whole file has been checked, while it [adopts](larder::Txn::adopt)
    /// them. A durable store logs them all as one record, so [`convert`](Self::convert) suits a big
    /// file better.
    ///
    /// # Errors
    /// Any [`ErrorKind`] but `Directory`. No key is replaced: one that the store has already gives
    /// `Store(AlreadyExists)`. The store is then as it was, except after `Store(NotDurable)`.
    ///
    /// # Panics
    /// Inside a closure of `store`.
    pub fn load(self, store: &Store, input: impl Read + Send) -> Result<Summary> {
        let aside = Aside { staging: store.staging(), limits: store.limits() };
        let summary = self.bring([input], &aside)?;
        store.transact_on(AllKeys, |tx| tx.adopt(&aside.staging))?;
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
            let reader = Reader::start(input, self.foreign, destination.now(), &mut seen);
            let brought = reader.and_then(|reader| pipeline::run(reader, destination));
            summary.add(brought.map_err(|error| error.in_file(number))?);
        }
        Ok(summary)
    }
}

/// Each batch is written at once, so that its keys never leave the processor's cache.
impl Destination for Parts<'_> {
    fn now(&self) -> Timestamp {
        self.staging().now()
    }

    fn allows_any_order(&self) -> bool {
        true
    }

    fn take(&self, batch: &Batch, stager: &mut Stager) -> Result<()> {
        let (mut small, others) = (Transcript::new(), self.staging());
        stager.stage(batch, &others, Some(&mut small))?;
        self.add_transcript(&small)?;
        Ok(self.add(&others)?)
    }
}

/// The keys for a store with `limits`, which wait for the end of the file.
struct Aside {
    staging: Staging,
    limits: Limits,
}

impl Destination for Aside {
    fn now(&self) -> Timestamp {
        self.staging.now()
    }

    fn allows_any_order(&self) -> bool {
        self.staging.allows_any_order()
    }

    /// A file that can never fit is refused before it has taken much more than the limit.
    fn take(&self, batch: &Batch, stager: &mut Stager) -> Result<()> {
        stager.stage(batch, &self.staging, None)?;
        let check = |limit: Option<usize>, used: fn(Stats) -> usize, unit| match limit {
            Some(limit) if used(self.staging.stats()) > limit => {
                let cause = format_args!("the data is over the store's limit of {limit} {unit}");
                Err(Error::new(ErrorKind::Store(larder::ErrorKind::OutOfMemory), cause))
            }
            _ => Ok(()),
        };
        check(self.limits.max_keys, |stats| stats.keys, "keys")?;
        check(self.limits.max_memory, |stats| stats.memory_bytes, "bytes")
    }
}
