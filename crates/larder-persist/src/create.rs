//! Writing a new directory part by part, without holding its store in memory.

use crate::directory::{Directory, FileWriter};
use crate::disk::{Disk, RealDisk};
use crate::error::Origin;
use crate::frame::{Frame, Role};
use crate::manifest::Listed;
use crate::{Error, ErrorKind, Result, snapshot};
use larder::journal::{Image, Transcript};
use larder::{Maintenance, Staging, Store};
use parking_lot::Mutex;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// Makes a store in the missing or empty directory `dir`, of the [`Parts`] that `fill` adds.
///
/// Only the parts at hand are in memory, so it suits a bulk load of any size. The store is on the
/// disk when this returns. After an error `dir` is as it was.
///
/// A missing `dir` appears only once it is complete. Until then its files are beside it, in
/// `.NAME.draft`, which the next attempt takes over if the process is killed.
///
/// # Errors
/// What `fill` returns, [`ErrorKind::NotEmpty`], [`ErrorKind::InUse`] or [`ErrorKind::Io`].
///
/// # Examples
/// ```
/// # let dir = tempfile::tempdir()?;
/// larder_persist::create(&dir, |parts| {
///     for region in ["north", "south"] {
///         let part = parts.staging();
///         part.counter(("stock", region)).set(100)?;
///         parts.add(&part)?;
///     }
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// assert_eq!(larder_persist::Durable::open(&dir)?.store().len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn create<R, E: From<Error>>(
    dir: impl AsRef<Path>,
    fill: impl FnOnce(&Parts<'_>) -> Result<R, E>,
) -> Result<R, E> {
    let site = Site::claim(RealDisk::new(dir.as_ref()).path())?;
    let (mut manifest, generation) = (site.directory.new_manifest(), 1);
    let mut filled = None;
    let file = site.directory.put(manifest.identity(Role::Snapshot, generation), |frames| {
        let origin = frames.origin.clone();
        let empty = Store::builder().stripes(1).maintenance(Maintenance::Manual).build();
        let parts = Parts { empty, origin, frames: Mutex::new(Ok(frames)) };
        filled = Some(fill(&parts)?);
        let clock = Image::take(&parts.empty, || {}).clock();
        Ok::<(), E>(snapshot::write_end(clock, parts.frames.into_inner()?)?)
    })?;
    manifest.snapshot = Some(Listed { generation, bytes: file.len() });
    site.directory.put_manifest(&manifest)?;
    site.finish()?;
    Ok(filled.expect("the snapshot was written"))
}

/// The store that [`create`] is writing. Several threads may add to it at once.
pub struct Parts<'a> {
    /// Its clock is that of all the parts.
    empty: Store,
    origin: Origin,
    /// After a failed write the file is useless, and the error takes its place.
    frames: Mutex<Result<&'a mut FileWriter>>,
}

impl Parts<'_> {
    /// An empty part.
    #[must_use]
    pub fn staging(&self) -> Staging {
        self.empty.staging()
    }

    /// Writes the keys of `part`, which came from [`staging`](Self::staging).
    ///
    /// No two parts may have the same key. If they do, the store has it from either.
    ///
    /// # Errors
    /// As for [`save`](crate::save). After [`ErrorKind::Io`], `create` fails too.
    pub fn add(&self, part: &Staging) -> Result<()> {
        let image = Image::take(part, || {});
        image
            .check_storable()
            .map_err(|error| self.origin.refusal(ErrorKind::NotStorable, error))?;
        let mut packed = Vec::<Frame>::new();
        snapshot::pack(image, &mut |frame| {
            packed.push(std::mem::take(frame));
            Ok(())
        })?;
        self.write(packed)
    }

    /// [`add`](Self::add), for a part that is a [`Transcript`].
    ///
    /// # Errors
    /// [`ErrorKind::Io`], after which `create` fails too.
    pub fn add_transcript(&self, part: &Transcript) -> Result<()> {
        self.write(snapshot::pack_records(part.records()))
    }

    /// A part's frames stay together, since a key can span several.
    fn write(&self, mut packed: Vec<Frame>) -> Result<()> {
        let mut frames = self.frames.lock();
        let writer = frames.as_mut().map_err(|error| error.clone())?;
        let written = packed.iter_mut().try_for_each(|frame| writer.write(frame));
        written.inspect_err(|error| *frames = Err(error.clone()))
    }
}

impl fmt::Debug for Parts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parts").finish_non_exhaustive()
    }
}

/// Where the files are written. Unless it is finished, dropping it removes all that it made.
struct Site {
    directory: Directory,
    path: PathBuf,
    /// The name that it gets at the end, if it is a draft.
    target: Option<PathBuf>,
    /// The directories that it made, the innermost first.
    made: Vec<PathBuf>,
    is_finished: bool,
}

impl Site {
    /// A directory that exists is filled in place, since it may be a mount point.
    fn claim(dir: &Path) -> Result<Self> {
        let is_missing = |path: &Path| path.symlink_metadata().is_err();
        let draft = dir.file_name().filter(|_| is_missing(dir)).map(|name| {
            dir.with_file_name(OsString::from_iter([".".as_ref(), name, ".draft".as_ref()]))
        });
        let parents = dir.ancestors().skip(1).take_while(|path| is_missing(path));
        let made = draft.clone().into_iter().chain(parents.map(Into::into)).collect();
        let target = draft.is_some().then(|| dir.to_owned());
        let path = draft.unwrap_or_else(|| dir.into());
        let lock = if target.is_some() { Directory::take_over } else { Directory::lock_empty };
        let directory = lock(RealDisk::new(&path))?;
        Ok(Self { directory, path, target, made, is_finished: false })
    }

    fn finish(mut self) -> Result<()> {
        self.directory.sync()?;
        if let Some(target) = self.target.take() {
            // The system refuses this if someone has put a file there meanwhile.
            let origin = Origin::File(target.clone());
            fs::rename(&self.path, &target).map_err(origin.cannot("create the directory"))?;
            self.made[0].clone_from(&target);
            self.path = target;
            let parent = RealDisk::new(self.path.parent().unwrap_or(&self.path));
            parent.sync().map_err(origin.cannot("sync the directory"))?;
        }
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if !self.is_finished {
            Directory::remove_files(&RealDisk::new(&self.path));
            self.made.iter().for_each(|made| _ = fs::remove_dir(made));
        }
    }
}
