//! `Remote` and the engine of `Tiered`, with no server.

use anyhow::Result;
use larder::Store;
use larder_redis::{Attendance, Cache, Command, Error, ErrorKind, Lock, Once, Remote, Tiered};
use std::time::Duration;

#[tokio::test]
async fn commands_behave_as_on_a_server() -> Result<()> {
    crate::suite::commands::check_all(&Remote::in_process(&Store::new())).await
}

#[tokio::test]
async fn l1_reads_the_store_itself() -> Result<()> {
    let store = Store::new();
    let l1 = Tiered::builder(&Remote::in_process(&store)).build();
    for score in [1.0, 2.0] {
        store.zset("board").add("ann", score)?;
        assert_eq!(l1.zset("board").score("ann").await?, Some(score));
        assert_eq!(l1.peek(l1.zset("board").score("ann"))?, Some(Some(score)));
    }
    l1.barrier().await?;
    assert_eq!((l1.stats().hits, l1.stats().keys), (4, 0));
    assert_eq!(l1.peek(l1.counter("n").incr(1))?, None);
    assert!(!store.key("n").exists()?);
    Ok(())
}

#[tokio::test]
async fn a_bad_url_is_refused_without_being_repeated() {
    for url in [
        "",
        "s3cret",
        "http://:s3cret@127.0.0.1",
        "redis://:s3cret@",
        "redis://:s3cret@127.0.0.1:99999",
        "redis://:s3cret@127.0.0.1/s3cret",
        "redis://:s3cret@127.0.0.1,",
        "redis://127.0.0.1?password=s3cret",
        "redis://127.0.0.1:1#s3cret@127.0.0.1",
        "redis://ann:s3cret/more@127.0.0.1",
    ] {
        let error = Remote::connect(url).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{url}: {error}");
        assert!(!format!("{error:?}").contains("s3cret"), "{error}");
    }
}

#[tokio::test]
async fn a_bad_duration_is_named() {
    let builder = || Remote::builder("unused");
    for duration in [Duration::ZERO, Duration::MAX] {
        for (name, builder) in [
            ("timeout", builder().timeout(duration)),
            ("max_staleness", builder().max_staleness(duration)),
            ("max_backoff", builder().max_backoff(duration)),
        ] {
            let error = builder.connect().await.unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(name));
        }
    }
}

#[test]
fn a_commands_arguments_stay_out_of_debug() {
    let shown = format!("{:?}", Command::new("SET").key("token").arg("s3cret"));
    assert!(shown.contains("token") && !shown.contains("s3cret"), "{shown}");
}

#[test]
fn a_stores_error_keeps_its_kind_key_and_words() {
    let store = Store::new();
    store.string("k").set("text").unwrap();
    let original = store.zset("k").len().unwrap_err();
    let error = Error::from(original.clone());
    assert_eq!((error.kind(), error.key()), (ErrorKind::WrongType, original.key()));
    assert_eq!(error.to_string(), original.to_string());
}

#[test]
fn futures_can_move_between_threads() {
    fn sendable(_: impl Future + Send) {}
    let remote = Remote::in_process(&Store::new());
    let l1 = Tiered::builder(&remote).build();
    sendable(Remote::connect("unused"));
    sendable(remote.run::<()>(Command::new("PING")));
    sendable(remote.atomic::<()>([]));
    sendable(l1.served(l1.barrier()));
    let rows = Cache::<u8, u8>::builder(&l1, "k").tags(|&row| [row]).build();
    sendable(rows.insert(&1, 1));
    sendable(rows.invalidate_tag("k"));
    sendable(Once::builder(&remote, "k").build().run("k", async { anyhow::Ok(1) }));
    let logins = Attendance::builder(&remote, "k").build().unwrap();
    sendable(logins.check_in(1));
    sendable(logins.streak(1));
    sendable(l1.served(l1.zset("k").rank("ann")));
}

/// The compiler gives up on a future that nests too deeply, and most of that depth is the caller's.
#[tokio::test]
async fn futures_leave_room_for_a_programs_own_nesting() -> Result<()> {
    macro_rules! spawn_nested {
        ([] $call:expr) => { tokio::spawn($call).await? };
        ([$level:tt $($deeper:tt)*] $call:expr) => {
            spawn_nested!([$($deeper)*] async move { $call.await })
        };
        (|$l1:ident| $call:expr) => {{
            let $l1 = Tiered::new(&Remote::in_process(&Store::new()));
            spawn_nested!([1 2 3 4 5 6 7 8 9 10 11 12 13] $call)
        }};
    }
    assert!(spawn_nested!(|_l1| Remote::connect("")).is_err());
    assert_eq!(spawn_nested!(|l1| l1.zset("k").rank("ann"))?, None);
    assert_eq!(spawn_nested!(|l1| l1.counter("k").incr(1))?, 1);
    spawn_nested!(|l1| l1.barrier())?;
    drop(spawn_nested!(|l1| l1.remote().subscribe("news"))?);
    assert!(spawn_nested!(|l1| Lock::builder(l1.remote(), "k").build().try_acquire())?.is_held());
    let row = async { std::io::Result::Ok(Some(7)) };
    let loaded =
        spawn_nested!(|l1| Cache::<u8, u8>::builder(&l1, "k").build().get_or_load(&1, row));
    assert_eq!(loaded?.as_deref(), Some(&7));
    Ok(())
}
