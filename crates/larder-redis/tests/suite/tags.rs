//! A cache's tags on two machines. A value such as `a b` has the tags `a` and `b`.

use super::cache::{not_asked, prefixed, row};
use super::{LONG, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_redis::{Cache, CacheBuilder, Command, ErrorKind, Remote, Tiered};
use std::collections::BTreeMap;

pub(crate) type Names = Cache<u64, String>;

pub(crate) async fn check_all(machines: [&Remote; 2]) -> Result<()> {
    let l1s = machines.map(Tiered::new);
    tags_drop_what_a_model_drops(&l1s).await?;
    an_invalidation_wins_over_a_load_that_turns_out_to_have_the_tag(&l1s).await?;
    a_lost_index_lets_no_value_escape(&l1s).await?;
    too_many_tags_are_refused(&l1s).await
}

pub(crate) fn tagged(l1: &Tiered, name: &str) -> CacheBuilder<u64, String> {
    let words = |text: &String| Vec::from_iter(text.split_whitespace().map(str::to_owned));
    Cache::builder(l1, name).lease(LONG).tags(words)
}

pub(crate) async fn read(names: &Names, id: u64) -> Result<Option<String>> {
    Ok(names.get(&id).await?.map(|name| name.to_string()))
}

fn index_keys(l1: &Tiered, name: &str) -> impl Iterator<Item = Vec<u8>> {
    (0..16).map(move |shard| prefixed(l1, &format!("larder:tags:{{{name}:v1:{shard}}}:index")))
}

/// How many members of the index of `name` start with `kind`.
pub(crate) async fn index_members(l1: &Tiered, name: &str, kind: &str) -> Result<usize> {
    let range = [format!("[{kind}"), format!("({kind}~")];
    let count = |key| l1.remote().run(Command::new("ZLEXCOUNT").key(key).args(&range));
    let counts: Vec<usize> = try_join_all(index_keys(l1, name).map(count)).await?;
    Ok(counts.into_iter().sum())
}

async fn tags_drop_what_a_model_drops(l1s: &[Tiered; 2]) -> Result<()> {
    const TAGS: [&str; 4] = ["a", "b", "{c}", "*"];
    let caches = l1s.each_ref().map(|l1| tagged(l1, "model").negative_ttl(LONG).build());
    let (mut model, mut dice) =
        (BTreeMap::<u64, Option<String>>::new(), fastrand::Rng::with_seed(3));
    for step in 0..100 {
        let (machine, id, tag) = (dice.usize(..2), dice.u64(..12), TAGS[dice.usize(..4)]);
        let names = &caches[machine];
        let text =
            ["", tag, &format!("{tag} {}", TAGS[dice.usize(..4)])][dice.usize(..3)].to_owned();
        l1s[machine].barrier().await?;
        match dice.u8(..10) {
            0..3 => {
                names.insert(&id, text.clone()).await?;
                model.insert(id, Some(text));
            }
            3..7 => {
                let loaded = Some(text).filter(|_| step % 7 != 0);
                let answer = names.get_or_load(&id, async { anyhow::Ok(loaded.clone()) }).await?;
                assert_eq!(
                    answer.as_deref(),
                    model.entry(id).or_insert(loaded).as_ref(),
                    "step {step}"
                );
            }
            7 => {
                names.invalidate(&id).await?;
                model.remove(&id);
            }
            _ => {
                names.invalidate_tag(tag).await?;
                model.retain(|_, text| !text.as_ref().is_some_and(|text| text.contains(tag)));
                l1s[1 - machine].barrier().await?;
                for id in 0..12 {
                    let expected = model.get(&id).cloned().flatten();
                    assert_eq!(read(&caches[1 - machine], id).await?, expected, "step {step}");
                }
                assert_eq!(
                    index_members(&l1s[0], "model", "r").await?,
                    model.values().flatten().count()
                );
            }
        }
    }
    caches[0].invalidate_all().await?;
    assert_eq!(index_members(&l1s[0], "model", "").await?, 0);
    Ok(())
}

async fn an_invalidation_wins_over_a_load_that_turns_out_to_have_the_tag(
    l1s: &[Tiered; 2],
) -> Result<()> {
    let [here, there] = l1s.each_ref().map(|l1| tagged(l1, "tag race").build());
    let cases = [(&there, "old", "new"), (&here, "old", "new"), (&here, "other", "old")];
    for (id, (writer, tag, expected)) in (0..).zip(cases) {
        let overtaken = async {
            writer.invalidate_tag(tag).await?;
            anyhow::Ok(Some("old".to_owned()))
        };
        assert_eq!(*here.get_or_load(&id, overtaken).await?.unwrap(), "old");
        assert_eq!(*there.get_or_load(&id, row("new")).await?.unwrap(), expected);
    }
    // A load that begins afterwards is stored, though an older one keeps the invalidation on record.
    let outer = async {
        there.invalidate_tag("late").await?;
        let inner =
            |ids: Vec<u64>| async { anyhow::Ok(ids.into_iter().map(|id| (id, "late".to_owned()))) };
        there.get_or_load_many(100..164, inner).await?;
        anyhow::Ok(None)
    };
    here.get_or_load(&99, outer).await?;
    try_join_all((100..164).map(async |id| here.get_or_load(&id, not_asked()).await)).await?;

    for tag in ["old", "new", "late"] {
        here.invalidate_tag(tag).await?;
    }
    assert_eq!(index_members(&l1s[0], "tag race", "").await?, 0);
    Ok(())
}

async fn a_lost_index_lets_no_value_escape(l1s: &[Tiered; 2]) -> Result<()> {
    let [here, there] = l1s.each_ref().map(|l1| tagged(l1, "lost").build());
    let evict_index = async || {
        let delete = |key| l1s[0].remote().run::<()>(Command::new("DEL").key(key));
        try_join_all(index_keys(&l1s[0], "lost").map(delete)).await
    };
    here.insert(&1, "old".to_owned()).await?;
    for names in [&here, &there] {
        assert_eq!(read(names, 1).await?.unwrap(), "old");
        if l1s[0].stats().off.is_none() {
            assert!(l1s[0].peek(names.get(&1))?.is_some(), "a hit sends nothing");
        }
    }
    evict_index().await?;
    here.invalidate_tag("old").await?;
    assert_eq!(read(&here, 1).await?, None);
    l1s[1].barrier().await?;
    assert_eq!(read(&there, 1).await?, None);

    let overtaken = async {
        here.invalidate_tag("stale").await?;
        evict_index().await?;
        anyhow::Ok(Some("stale".to_owned()))
    };
    assert_eq!(*there.get_or_load(&1, overtaken).await?.unwrap(), "stale");
    assert_eq!(*there.get_or_load(&1, row("new")).await?.unwrap(), "new");
    assert_eq!(*here.get_or_load(&1, not_asked()).await?.unwrap(), "new");
    Ok(())
}

async fn too_many_tags_are_refused([l1, _]: &[Tiered; 2]) -> Result<()> {
    let pages: Cache<u8, u64> = Cache::builder(l1, "many").tags(|&parts: &u64| 0..parts).build();
    pages.insert(&1, 1_024).await?;
    pages.invalidate_tag(1_023).await?;
    assert_eq!(pages.get(&1).await?, None);
    assert_eq!(kind(pages.insert(&1, u64::MAX).await), ErrorKind::TooLarge);
    Ok(())
}
