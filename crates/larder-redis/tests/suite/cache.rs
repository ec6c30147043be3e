//! A cache on two machines.

use super::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_redis::{Cache, CacheBuilder, ErrorKind, Postcard, Remote, Tiered};
use parking_lot::Mutex;
use std::future::pending;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::{Barrier, Notify};

type Names = Cache<u64, String>;

pub(crate) async fn check_all(machines: [&Remote; 2], time: &Time) -> Result<()> {
    let l1s = machines.map(|remote| Tiered::builder(remote).build());
    many_misses_on_many_machines_load_once(&l1s).await?;
    an_invalidation_wins_over_another_machines_load(&l1s).await?;
    a_cancelled_load_passes_to_another_machine(&l1s).await?;
    a_load_may_need_one_that_is_in_line(&l1s).await?;
    loads_that_need_each_other_fail(&l1s).await?;
    misses_are_remembered_and_guarded(&l1s).await?;
    values_are_plain_and_a_foreign_one_is_a_miss(&l1s).await?;
    an_old_value_stands_in_for_a_failed_load(&l1s, time).await?;
    super::tags::check_all(machines).await?;
    super::adoption::check_all(machines, time).await
}

fn builder(l1: &Tiered, name: &str) -> CacheBuilder<u64, String> {
    Cache::builder(l1, name).ttl(LONG).lease(LONG)
}

fn caches(l1s: &[Tiered; 2], name: &str) -> [Names; 2] {
    l1s.each_ref().map(|l1| builder(l1, name).build())
}

pub(super) fn prefixed(l1: &Tiered, key: &str) -> Vec<u8> {
    [l1.remote().pattern_prefix(), key.as_bytes()].concat()
}

pub(crate) async fn row(name: &str) -> io::Result<Option<String>> {
    Ok(Some(name.to_owned()))
}

pub(super) async fn not_asked() -> io::Result<Option<String>> {
    panic!("the loader was asked")
}

async fn many_misses_on_many_machines_load_once(l1s: &[Tiered; 2]) -> Result<()> {
    let (caches, loads) = (caches(l1s, "once"), AtomicUsize::new(0));
    let slow = async || {
        loads.fetch_add(1, SeqCst);
        tokio::task::yield_now().await;
        row("Ann").await
    };
    let names =
        try_join_all((0..1_000).map(|caller| caches[caller % 2].get_or_load(&1, slow()))).await?;
    assert!(names.iter().all(|name| **name.as_ref().unwrap() == "Ann"));
    assert_eq!(loads.into_inner(), 1);

    let others = async |ids: Vec<u64>| {
        assert_eq!(ids, [2, 3]);
        io::Result::Ok([(3, "Cy".to_owned())])
    };
    let names = caches[1].get_or_load_many([1, 2, 3], others).await?;
    assert_eq!(
        Vec::from_iter(names.iter().map(|name| name.as_deref().map(String::as_str))),
        [Some("Ann"), None, Some("Cy")]
    );

    caches[0].invalidate_all().await?;
    l1s[1].barrier().await?;
    assert_eq!((caches[1].get(&1).await?, caches[1].get(&3).await?), (None, None));
    Ok(())
}

async fn an_invalidation_wins_over_another_machines_load(l1s: &[Tiered; 2]) -> Result<()> {
    let [here, there] = caches(l1s, "race");
    for id in 0..3 {
        let overtaken = async {
            match id {
                0 => there.invalidate(&id).await?,
                1 => there.invalidate_all().await?,
                _ => there.insert(&id, "new".to_owned()).await?,
            }
            anyhow::Ok(Some("old".to_owned()))
        };
        assert_eq!(*here.get_or_load(&id, overtaken).await?.unwrap(), "old");
        l1s[0].barrier().await?;
        assert_eq!(*here.get_or_load(&id, row("new")).await?.unwrap(), "new");
    }
    Ok(())
}

async fn a_cancelled_load_passes_to_another_machine(l1s: &[Tiered; 2]) -> Result<()> {
    let ([here, there], has_started) = (caches(l1s, "handover"), Notify::new());
    let endless = async {
        has_started.notify_one();
        pending::<io::Result<Option<String>>>().await
    };
    tokio::select! {
        loaded = here.get_or_load(&1, endless) => panic!("{loaded:?}"),
        () = has_started.notified() => {}
    }
    assert_eq!(*there.get_or_load(&1, row("Ann")).await?.unwrap(), "Ann");
    Ok(())
}

async fn a_load_may_need_one_that_is_in_line([l1, _]: &[Tiered; 2]) -> Result<()> {
    let (names, has_started) =
        (builder(l1, "nested").max_concurrent_loads(1).build(), Notify::new());
    let page = names.get_or_load(&1, async {
        has_started.notify_one();
        while !l1.key(prefixed(l1, "larder:cache:{nested:v1:2}:load")).exists().await? {
            tokio::task::yield_now().await;
        }
        anyhow::Ok(names.get_or_load(&2, not_asked()).await?.map(|name| format!("by {name}")))
    });
    let author = async {
        has_started.notified().await;
        names.get_or_load(&2, row("Ann")).await
    };
    let (page, author) = tokio::join!(page, author);
    assert_eq!([page?.unwrap().as_str(), author?.unwrap().as_str()], ["by Ann", "Ann"]);
    Ok(())
}

async fn loads_that_need_each_other_fail(l1s: &[Tiered; 2]) -> Result<()> {
    async fn needing(names: &Names, id: u64, other: u64) -> Result<Option<String>> {
        let loaded = names.get_or_load(&id, Box::pin(needing(names, other, id))).await?;
        Ok(loaded.map(Arc::unwrap_or_clone))
    }
    let [here, there] = l1s.each_ref().map(|l1| builder(l1, "circle").lease(BRIEF / 2).build());
    for (second, [one, other]) in [(&here, [1, 2]), (&there, [3, 4])] {
        let both_loading = Barrier::new(2);
        let load = async |names: &Names, id, other| {
            let loader = async {
                both_loading.wait().await;
                needing(names, other, id).await
            };
            names.get_or_load(&id, loader).await.unwrap_err().to_string()
        };
        let errors = tokio::join!(load(&here, one, other), load(second, other, one));
        assert!([errors.0, errors.1].iter().all(|error| error.contains("needs that same key")));
    }
    Ok(())
}

async fn misses_are_remembered_and_guarded(l1s: &[Tiered; 2]) -> Result<()> {
    let guarded = |l1| builder(l1, "guarded").negative_ttl(LONG).bloom_guard(1_000, 1e-6).build();
    let [here, there] = l1s.each_ref().map(guarded);
    assert_eq!(here.get_or_load(&0, async { io::Result::Ok(None) }).await?, None);
    assert_eq!(there.get_or_load(&0, not_asked()).await?, None);

    here.fill_guard(1..=600).await?;
    here.add_to_guard(&9_000).await?;
    for id in 700..750 {
        assert_eq!(there.get_or_load(&id, not_asked()).await?, None);
    }
    for id in [1, 600, 9_000] {
        assert!(there.get_or_load(&id, row("there")).await?.is_some());
    }
    assert_eq!(there.stats().guarded, 50);
    Ok(())
}

async fn values_are_plain_and_a_foreign_one_is_a_miss([l1, _]: &[Tiered; 2]) -> Result<()> {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let report = reports.clone();
    let names =
        builder(l1, "plain").on_error(move |error| report.lock().push(error.to_string())).build();
    let stored = l1.string(prefixed(l1, "larder:cache:{plain:v1:7}"));
    names.insert(&7, "Ann".to_owned()).await?;
    assert_eq!(stored.get().await?.unwrap(), r#""Ann""#);

    stored.set("[1, 2]").await?;
    assert_eq!(kind(names.get(&7).await), ErrorKind::Decode);
    assert_eq!(*names.get_or_load(&7, row("Bo")).await?.unwrap(), "Bo");
    assert!(reports.lock()[0].contains("{plain:v1:7}"));
    assert_eq!(stored.get().await?.unwrap(), r#""Bo""#);

    let binary: Cache<String, (u8, bool)> = Cache::builder_with(l1, "binary", Postcard).build();
    binary.insert("a}b", (7, true)).await?;
    assert_eq!(
        l1.string(prefixed(l1, "larder:cache:{binary:v1:a%7Db}")).get().await?.unwrap(),
        "\x07\x01"
    );
    assert_eq!(*binary.get("a}b").await?.unwrap(), (7, true));
    Ok(())
}

async fn an_old_value_stands_in_for_a_failed_load(
    [l1, _]: &[Tiered; 2],
    time: &Time,
) -> Result<()> {
    let names = builder(l1, "stale").ttl(BRIEF / 5).stale_on_error(LONG).build();
    names.insert(&1, "old".to_owned()).await?;
    time.pass(BRIEF / 5).await;
    let failing = async || Err(io::Error::other("the database is down"));
    assert_eq!(names.get(&1).await?, None);
    assert_eq!(*names.get_or_load(&1, failing()).await?.unwrap(), "old");
    assert!(names.get_or_load(&2, failing()).await.unwrap_err().loader_error().is_some());
    assert_eq!(*names.get_or_load(&1, row("new")).await?.unwrap(), "new");
    Ok(())
}
