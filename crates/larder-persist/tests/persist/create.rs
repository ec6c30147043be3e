//! Writing a new directory part by part.

use crate::support::{Outcome, noise};
use larder::journal::Transcript;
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
fn the_draft_of_an_attempt_that_was_killed_at_its_very_end_is_taken_over() -> Outcome {
    for is_listed in [false, true] {
        let parent = tempfile::tempdir()?;
        let (dir, draft) = (parent.path().join("new"), parent.path().join(".new.draft"));
        let write = |dir: &Path, key: &str| {
            create(dir, |parts| {
                let part = parts.staging();
                part.counter(key).set(1)?;
                Outcome::Ok(parts.add(&part)?)
            })
        };
        write(&draft, "old")?;
        if !is_listed {
            std::fs::remove_file(draft.join("larder.manifest"))?;
        }
        write(&dir, "new")?;
        assert_eq!(names_in(parent.path()), ["new"]);
        assert_eq!(Vec::from_iter(Durable::open(&dir)?.store().scan("*")), ["new"]);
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

#[test]
fn a_transcript_stores_what_the_handles_would_and_declines_the_rest() -> Outcome {
    let (dir, whole, mut rng) = (tempfile::tempdir()?, Store::new(), fastrand::Rng::with_seed(1));
    let (mut part, mut store, mut declined) = (Transcript::new(), whole.clone(), 0);
    for key in 0..300 {
        if key % 100 == 99 {
            let name = (key < 200).then_some(key);
            part.enter(name);
            store = name.map_or(whole.clone(), |name| whole.namespace(name));
        }
        let lengths =
            Vec::from_iter((0..rng.usize(..6)).map(|_| [0, 1, 9, 9_000, 30_000][rng.usize(..5)]));
        let texts = Vec::from_iter(lengths.iter().map(|&len| vec![rng.u8(b'0'..b'4'); len]));
        let scores =
            texts.iter().map(|_| [-0.0, 1.5, -7.0, f64::INFINITY, f64::NAN][rng.usize(..5)]);
        let rows = Vec::from_iter(texts.iter().zip(scores));
        let (pairs, deadline) =
            (texts.iter().map(|text| (text, key)), rng.bool().then_some(Timestamp::MAX));
        match key % 5 {
            0 if part.string(key, deadline, texts.concat()) => {
                _ = store.string(key).set(texts.concat())
            }
            1 if part.list(key, deadline, &texts) => _ = store.list(key).push_back_many(&texts)?,
            2 if part.set(key, deadline, &texts) => _ = store.set(key).add_many(&texts)?,
            3 if part.hash(key, deadline, pairs.clone()) => _ = store.hash(key).set_many(pairs)?,
            4 if part.zset(key, deadline, rows.clone()) => _ = store.zset(key).add_many(rows)?,
            _ => declined += 1,
        }
        deadline.map(|date| store.key(key).expire(date)).transpose()?;
    }
    assert!((50..200).contains(&declined), "{declined}");
    assert!(!part.list("long", None, 0..Transcript::MAX_ITEMS + 1));
    part.enter(Some(vec![0; larder::MAX_NAMESPACE_NAME_BYTES + 1]));
    assert!(!part.string("lost", None, 1));
    create(&dir, |parts| parts.add_transcript(&part))?;
    assert_eq!(Durable::open(&dir)?.store().digest(), whole.digest());
    Ok(())
}
