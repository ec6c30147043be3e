//! A copy of a real directory that is open holds every write that has returned.

use larder::Store;
use larder_persist::Durable;
use std::fs;

pub(crate) fn check(steps: Vec<(u8, u16)>) {
    // On Linux this is a tmpfs, which is mapped and has no disk to wait for.
    let temporary = || match cfg!(target_os = "linux") {
        true => tempfile::tempdir_in("/dev/shm").unwrap(),
        false => tempfile::tempdir().unwrap(),
    };
    let settings = || Durable::builder().store(Store::builder().stripes(1));
    let (dir, copy) = (temporary(), temporary());
    let db = settings().open(&dir).unwrap();
    for &(what, len) in steps.iter().take(32) {
        match what % 16 {
            0 => db.sync().unwrap(),
            1 => db.snapshot().unwrap(),
            // The longest is about as long as the part of the log that is mapped.
            _ => {
                let len = (usize::from(len) * 5) >> (what >> 4);
                db.store().string(what % 4).set(vec![what; len]).unwrap();
            }
        }
    }
    for file in fs::read_dir(&dir).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    let (copied, recovery) = settings().check(&copy).unwrap();
    assert!(recovery.torn_tail.is_none());
    assert_eq!(copied.digest(), db.store().digest());
}
