//! Writing a new directory part by part.

use crate::support::{Outcome, noise};
use larder::{Store, Timestamp};
use larder_persist::{Durable, ErrorKind, create};
use std::path::Path;

fn fill(store: &Store, part: u64) -> larder::Result<()> {
    store.string(("text", part)).set_with(noise(600 << 10, 0), Timestamp::MAX)?;
    store.namespace("room").hash(("user", part)).set("name", "ann").map(drop)
}

fn names_in(dir: &Path) -> Vec<String> {
    let names = dir.read_dir().unwrap().map(|file| file.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).collect()
}

#[test]
fn parts_from_several_threads_make_one_store_that_appears_whole() -> Outcome {
    let (parent, whole) = (tempfile::tempdir()?, Store::new());
    let dir = parent.path().join("new");
    (0..3).try_for_each(|number| fill(&whole, number))?;
    create(&dir, |parts| {
        std::thread::scope(|threads| {
            for number in 0..3 {
                threads.spawn(move || {
                    let part = parts.staging();
                    fill(&part, number).unwrap();
                    parts.add(&part).unwrap();
                });
            }
        });
        assert!(!dir.exists());
        let rival = create(&dir, |_| Ok::<_, larder_persist::Error>(()));
        assert_eq!(rival.unwrap_err().kind(), ErrorKind::InUse);
        Outcome::Ok(())
    })?;
    assert_eq!(names_in(parent.path()), ["new"]);

    let again = create(&dir, |_| Ok::<_, larder_persist::Error>(()));
    assert_eq!(again.unwrap_err().kind(), ErrorKind::NotEmpty);
    assert_eq!(Durable::open(&dir)?.store().digest(), whole.digest());
    Ok(())
}

#[test]
fn a_failure_leaves_a_missing_directory_missing_and_an_empty_one_empty() -> Outcome {
    let parent = tempfile::tempdir()?;
    for dir in [parent.path().join("a/b/c"), parent.path().into()] {
        let failed = create(dir, |parts| {
            let part = parts.staging();
            fill(&part, 0)?;
            parts.add(&part)?;
            Outcome::<()>::Err("the source broke".into())
        });
        assert_eq!(failed.unwrap_err().to_string(), "the source broke");
        assert_eq!(names_in(parent.path()), [""; 0]);
    }
    Ok(())
}

#[test]
fn a_directory_that_is_filled_meanwhile_is_not_replaced() -> Outcome {
    let parent = tempfile::tempdir()?;
    let dir = parent.path().join("new");
    let beaten = create(&dir, |_| {
        std::fs::create_dir(&dir)?;
        Outcome::Ok(std::fs::write(dir.join("mine"), "")?)
    });
    assert!(beaten.is_err());
    assert_eq!([names_in(parent.path()), names_in(&dir)], [["new"], ["mine"]]);
    Ok(())
}
