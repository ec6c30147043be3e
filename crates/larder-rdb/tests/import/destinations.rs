//! Stores that are in use, limited or durable, and new directories.

use crate::file::{File, MANY};
use crate::{Outcome, new_store};
use larder::ErrorKind::{AlreadyExists, OutOfMemory};
use larder::Store;
use larder_persist::Durable;
use larder_rdb::{ErrorKind, Import, load};
use std::io::Cursor;

fn file() -> Vec<u8> {
    let file = File::redis().many_strings().key(2, "set").length(200);
    let file = (0..200).fold(file, |file, number| file.text(format!("member:{number}")));
    file.database(99).string("last", "v").end()
}

#[test]
fn a_store_keeps_its_own_keys_and_gets_all_or_none() -> Outcome {
    let store = new_store();
    store.string("own").set(1)?;
    store.namespace(("db", 99)).string("last").set("mine")?;
    let before = store.digest();
    let error = load(&store, &file()[..]).unwrap_err();
    assert_eq!((error.kind(), store.digest()), (ErrorKind::Store(AlreadyExists), before));

    let inner = store.namespace("from redis");
    assert_eq!(load(&inner, &file()[..])?.databases, [(0, MANY as u64 + 1), (99, 1)].into());
    assert_eq!((store.len(), inner.len(), inner.namespace(("db", 99)).len()), (1, MANY + 1, 1));
    store.check_invariants();
    Ok(())
}

#[test]
fn a_file_that_cannot_fit_is_refused_before_its_end() -> Outcome {
    let file =
        (0..8).fold(File::redis(), |file, number| file.database(number).many_strings()).end();
    for limited in [Store::builder().max_keys(50), Store::builder().max_memory(30_000)] {
        let (store, mut rest) = (limited.build(), Cursor::new(&file));
        assert_eq!(load(&store, &mut rest).unwrap_err().kind(), ErrorKind::Store(OutOfMemory));
        assert!(store.stats().keys == 0 && rest.position() < file.len() as u64);
    }
    Ok(())
}

#[test]
fn a_file_may_fill_a_store_to_its_last_key() -> Outcome {
    let store = Store::builder().stripes(2).max_keys(2).build();
    assert_eq!(load(&store, &File::redis().string("a", "1").string("b", "2").end()[..])?.keys(), 2);
    Ok(())
}

#[test]
fn a_seeded_store_comes_out_in_the_same_order() -> Outcome {
    let [first, second] = [(); 2].map(|()| {
        let store = new_store();
        load(&store, &file()[..]).unwrap();
        (Vec::from_iter(store.scan("*")), store.set("set").members().unwrap())
    });
    assert_eq!(first, second);
    Ok(())
}

#[test]
fn a_durable_store_and_a_new_directory_have_the_same_after_opening() -> Outcome {
    let (parent, in_memory) = (tempfile::tempdir()?, Store::new());
    let [logged, converted] = ["logged", "converted"].map(|name| parent.path().join(name));
    let summary = load(&in_memory, &file()[..])?;
    assert_eq!(load(Durable::open(&logged)?.store(), &file()[..])?, summary);
    assert_eq!(Import::new().convert(&file()[..], &converted)?, summary);
    for dir in [logged, converted] {
        assert_eq!(Durable::open(dir)?.store().digest(), in_memory.digest());
    }
    Ok(())
}

#[test]
fn several_files_make_one_directory_unless_they_share_a_key() -> Outcome {
    let parent = tempfile::tempdir()?;
    let (dir, other) = (parent.path().join("new"), File::redis().string("last", "w").end());
    let error = Import::new().convert_many([&file()[..], &other, &other], &dir).unwrap_err();
    assert_eq!((error.kind(), error.file()), (ErrorKind::DuplicateKey, Some(2)));
    assert_eq!(parent.path().read_dir()?.count(), 0);

    Import::new().convert_many([&file()[..], &other], &dir)?;
    assert_eq!(Durable::open(dir)?.store().stats().keys, MANY + 3);
    Ok(())
}
