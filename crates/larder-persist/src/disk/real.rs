//! The operating system's files.

use super::{Access, Disk, File, Lock, Window};
use std::fs::{self, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub(crate) struct RealDisk {
    path: PathBuf,
}

impl RealDisk {
    /// The path is made absolute, since the program may change its working directory.
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: std::path::absolute(path).unwrap_or_else(|_| path.into()) }
    }
}

fn options(access: Access) -> fs::OpenOptions {
    let (mut options, create) = (fs::File::options(), access == Access::Create);
    options.read(true).write(access != Access::Read).create(create).truncate(create);
    // A store holds sessions and other secrets.
    #[cfg(unix)]
    options.mode(0o600);
    options
}

/// Windows cannot open a directory as a file, and journals names by itself.
fn sync_directory(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    if !cfg!(unix) {
        return Ok(());
    }
    match fs::File::open(path)?.sync_all() {
        // Some network and shared file systems have no such call, and nothing to do in its place.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        result => result,
    }
}

struct Locked(fs::File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        _ = self.0.unlock();
    }
}

impl Disk for RealDisk {
    fn path(&self) -> &Path {
        &self.path
    }

    fn create(&self) -> io::Result<()> {
        let missing = self.path.ancestors().take_while(|path| !path.exists()).count();
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(&self.path)?;
        self.path.ancestors().skip(1).take(missing).try_for_each(sync_directory)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        fs::read_dir(&self.path)?.map(|entry| entry.map(name)).collect()
    }

    fn lock(&self, name: &str, access: Access) -> Result<Lock, TryLockError> {
        let file = options(access).truncate(false).open(self.path.join(name));
        let file = file.map_err(TryLockError::Error)?;
        if access == Access::Read { file.try_lock_shared() } else { file.try_lock() }?;
        Ok(Box::new(Locked(file)))
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        Ok(Box::new(options(access).open(self.path.join(name))?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        sync_directory(&self.path)
    }

    fn new_id(&self) -> u64 {
        super::random_id()
    }
}

impl File for fs::File {
    fn len(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn map(&mut self, start: u64) -> io::Result<Box<dyn Window>> {
        Ok(Box::new(super::mapped::Mapped::new(self, start)?))
    }

    #[cfg(not(target_os = "linux"))]
    fn map(&mut self, _: u64) -> io::Result<Box<dyn Window>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_cannot_be_synced_is_no_failure() {
        let refusal = fs::File::open("/proc").unwrap().sync_all().unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::InvalidInput);
        RealDisk::new(Path::new("/proc")).sync().unwrap();
    }
}
