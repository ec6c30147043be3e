//! A locked directory: which files are ours, and how one is put in place.

use crate::disk::{Access, Disk, File, Input, Lock, Patched};
use crate::error::Origin;
use crate::frame::{Frame, FrameReader, FrameWriter, Identity, Role};
use crate::manifest::Manifest;
use crate::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use std::fs::TryLockError;
use std::io::{self, BufReader};
use std::path::PathBuf;

const LOCK: &str = "larder.lock";
const MANIFEST: &str = "larder.manifest";
/// Ends the name of a file that is not complete yet.
const DRAFT: &str = ".draft";

pub(crate) type FileReader = FrameReader<BufReader<Box<dyn Input>>>;
pub(crate) type FileWriter = FrameWriter<Box<dyn File>>;

fn name_of(file: Identity) -> String {
    match file.role {
        Role::Manifest => MANIFEST.into(),
        Role::Snapshot => format!("larder-{:08}.snapshot", file.generation),
        Role::Log => format!("larder-{:08}.log", file.generation),
    }
}

/// The role and generation of a snapshot or a log.
fn parse_name(name: &str) -> Option<(Role, u64)> {
    let (generation, extension) = name.strip_prefix("larder-")?.split_once('.')?;
    let role = if extension == "log" { Role::Log } else { Role::Snapshot };
    let file = Identity { role, store_id: 0, generation: generation.parse().ok()? };
    (name_of(file) == name).then_some((role, file.generation))
}

fn is_draft(name: &str) -> bool {
    name.strip_suffix(DRAFT).is_some_and(|name| name == MANIFEST || parse_name(name).is_some())
}

/// What a directory may hold and still count as empty.
fn is_litter(name: &str) -> bool {
    name.starts_with('.') || ["lost+found", LOCK].contains(&name) || is_draft(name)
}

impl FileWriter {
    pub(crate) fn sync(&mut self) -> Result<()> {
        self.output.sync().map_err(self.origin.cannot("sync"))
    }
}

pub(crate) struct Directory {
    disk: Box<dyn Disk>,
    lock: Mutex<Option<Lock>>,
}

impl Directory {
    /// Locks a store's directory to read it, or with `Access::Create` a store's or an empty one.
    pub(crate) fn lock(disk: impl Disk + 'static, access: Access) -> Result<Self> {
        let directory = Self { disk: Box::new(disk), lock: Mutex::new(None) };
        if access == Access::Create {
            directory.disk.create().map_err(directory.origin().cannot("create the directory"))?;
        }
        let names = directory.list()?;
        if !names.iter().any(|name| name == MANIFEST || parse_name(name).is_some()) {
            if let Some(other) = names.iter().find(|name| !is_litter(name)) {
                let cause = format!("it holds no Larder store, but other files, such as {other:?}");
                return Err(directory.error(ErrorKind::NotAStore, cause));
            }
            if access == Access::Read {
                return Err(directory.error(ErrorKind::NotAStore, "it is empty"));
            }
        }
        match directory.disk.lock(LOCK, access) {
            Ok(lock) => *directory.lock.lock() = Some(lock),
            Err(TryLockError::WouldBlock) => {
                let cause = "the store is already open, in this process or another";
                return Err(directory.error(ErrorKind::InUse, cause));
            }
            // Nobody has it open, or the file would be there.
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::NotFound => {}
            Err(TryLockError::Error(error)) => {
                return Err(directory.origin().cannot("lock")(error));
            }
        }
        Ok(directory)
    }

    /// Locks a directory that is empty or missing.
    pub(crate) fn lock_empty(disk: impl Disk + 'static) -> Result<Self> {
        let taken = Error::new(ErrorKind::NotEmpty, disk.path(), "it is not empty");
        if disk.list().is_ok_and(|names| !names.iter().all(|name| is_litter(name))) {
            return Err(taken);
        }
        // Another process may have filled it before the lock was taken.
        let directory = Self::lock(disk, Access::Create)?;
        if directory.is_empty()? { Ok(directory) } else { Err(taken) }
    }

    /// Locks a directory that a killed writer may have begun to fill, and removes its store's files.
    pub(crate) fn take_over(disk: impl Disk + 'static) -> Result<Self> {
        let directory = Self::lock(disk, Access::Create)?;
        if directory.list()?.iter().any(|name| name == MANIFEST) {
            directory
                .disk
                .remove(MANIFEST)
                .map_err(directory.origin_of(MANIFEST).cannot("remove"))?;
        }
        directory.tidy(&directory.new_manifest())?;
        Ok(directory)
    }

    /// Removes as many as it can of a store's files, and no others.
    pub(crate) fn remove_files(disk: &impl Disk) {
        let mut names = disk.list().unwrap_or_default();
        names.retain(|name| is_draft(name) || parse_name(name).is_some());
        for name in [MANIFEST].into_iter().chain(names.iter().map(String::as_str)).chain([LOCK]) {
            _ = disk.remove(name);
        }
    }

    /// Lets others in. Clones of the store keep the `Directory` itself alive.
    pub(crate) fn unlock(&self) {
        *self.lock.lock() = None;
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.lock.lock().is_some()
    }

    fn error(&self, kind: ErrorKind, cause: impl Into<String>) -> Error {
        Error::new(kind, self.disk.path(), cause.into())
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin::File(self.disk.path().into())
    }

    pub(crate) fn path_of(&self, file: Identity) -> PathBuf {
        self.disk.path().join(name_of(file))
    }

    fn origin_of(&self, name: &str) -> Origin {
        Origin::File(self.disk.path().join(name))
    }

    fn list(&self) -> Result<Vec<String>> {
        self.disk.list().map_err(self.origin().cannot("list the directory"))
    }

    pub(crate) fn is_empty(&self) -> Result<bool> {
        Ok(self.list()?.iter().all(|name| is_litter(name)))
    }

    /// The generations of the files with `role`, ascending, whether or not they are listed.
    pub(crate) fn generations(&self, role: Role) -> Result<Vec<u64>> {
        let files = self.list()?.into_iter().filter_map(|name| parse_name(&name));
        let mut found: Vec<_> = files.filter(|file| file.0 == role).map(|file| file.1).collect();
        found.sort_unstable();
        Ok(found)
    }

    pub(crate) fn new_manifest(&self) -> Manifest {
        Manifest::empty(self.disk.new_id())
    }

    /// Opens a file, and gives its length.
    pub(crate) fn open(&self, file: Identity, access: Access) -> Result<(Box<dyn File>, u64)> {
        let name = name_of(file);
        let opened = self.disk.open(&name, access).and_then(|file| Ok((file.len()?, file)));
        opened.map(|(len, file)| (file, len)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                let cause = "the store needs this file, and it is missing";
                Error::new(ErrorKind::MissingFile, &self.path_of(file), cause)
            }
            _ => self.origin_of(&name).cannot("open")(error),
        })
    }

    /// Opens a file at its header, and gives its length.
    pub(crate) fn read(&self, file: Identity) -> Result<(FileReader, u64)> {
        let (input, len) = self.open(file, Access::Read)?;
        Ok((self.frames_of(file, input), len))
    }

    /// Like [`read`](Self::read), but what the disk cannot read looks like damage.
    pub(crate) fn read_patched(&self, file: Identity) -> Result<(FileReader, u64)> {
        let (input, len) = self.open(file, Access::Read)?;
        Ok((self.frames_of(file, Box::new(Patched::new(input, len))), len))
    }

    fn frames_of(&self, file: Identity, input: Box<dyn Input>) -> FileReader {
        FrameReader::new(BufReader::new(input), Origin::File(self.path_of(file)))
    }

    pub(crate) fn read_manifest(&self) -> Result<Manifest> {
        let file = Identity { role: Role::Manifest, store_id: 0, generation: 0 };
        let (mut frames, len) = self.read(file)?;
        let (store_id, mut body) = (frames.header(Role::Manifest)?.store_id, Vec::new());
        let is_whole = frames.next(&mut body)? && frames.end() == len;
        let manifest = Manifest::decode(store_id, frames.format, body).filter(|_| is_whole);
        manifest.ok_or_else(|| frames.damaged("it is not one whole list of files"))
    }

    /// Writes a file under another name, syncs it, and renames it. On an error it is not there.
    ///
    /// The new name is durable only after [`sync`](Self::sync).
    pub(crate) fn put<E: From<Error>>(
        &self,
        file: Identity,
        fill: impl FnOnce(&mut FileWriter) -> Result<(), E>,
    ) -> Result<FileWriter, E> {
        let name = name_of(file);
        let (draft, origin) = (format!("{name}{DRAFT}"), self.origin_of(&name));
        let write = || {
            let output = self.disk.open(&draft, Access::Create).map_err(origin.cannot("create"))?;
            let mut writer = FrameWriter::start(output, origin.clone(), file)?;
            fill(&mut writer)?;
            writer.sync()?;
            self.disk.rename(&draft, &name).map_err(origin.cannot("rename its draft"))?;
            Ok(writer)
        };
        write().inspect_err(|_| _ = self.disk.remove(&draft))
    }

    /// Like [`put`](Self::put). The files that it lists are made durable first.
    pub(crate) fn put_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.sync()?;
        let mut frame = Frame::default();
        manifest.encode(frame.buffer());
        self.put(manifest.identity(Role::Manifest, 0), |writer| writer.write(&mut frame)).map(drop)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.disk.sync().map_err(self.origin().cannot("sync the directory"))
    }

    /// Removes our files that `manifest`, the one in place, does not list.
    pub(crate) fn tidy(&self, manifest: &Manifest) -> Result<()> {
        let listed: Vec<_> = manifest.files().map(|(file, _)| name_of(file)).collect();
        let mut stale = self.list()?;
        stale.retain(|name| is_draft(name) || parse_name(name).is_some() && !listed.contains(name));
        if !stale.is_empty() {
            // Otherwise a crash could bring back an older manifest, which needs them.
            self.sync()?;
        }
        let remove =
            |name: &String| self.disk.remove(name).map_err(self.origin_of(name).cannot("remove"));
        stale.iter().try_for_each(remove)
    }
}
