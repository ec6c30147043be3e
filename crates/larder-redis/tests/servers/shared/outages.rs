//! A cache while Redis is out of reach, and once it is back.

use super::{FIRST, Names, failing, load};
use crate::suite::cache::row;
use crate::suite::{LONG, kind};
use crate::support::{BOUND, Outcome, connect, hasty, l1_under, until};
use larder_redis::{Cache, ErrorKind, Tiered};
use larder_test_servers::{Engine, Proxy, Release, Server};

async fn until_down(l1: &Tiered) {
    until("it is down", async || l1.barrier().await.err()).await;
}

async fn until_keys(server: &Server, count: u64) {
    until("the keys are gone", async || (server.run::<u64>(&["DBSIZE"]) == count).then_some(()))
        .await;
}

#[tokio::test]
async fn a_write_that_fails_during_a_restart_takes_the_old_value_away_afterwards() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let names: Names = Cache::builder(&l1, "name").build();
    for id in 1..=3 {
        names.insert(&id, "old".to_owned()).await?;
    }
    server.run::<()>(&["SAVE"]);
    server.kill();
    until_down(&l1).await;
    assert_eq!(kind(names.invalidate(&1).await), ErrorKind::Unavailable);
    assert_eq!(kind(names.insert(&2, "new".to_owned()).await), ErrorKind::Unavailable);
    drop(names);
    server.restart();
    until_keys(&server, 1).await;
    assert_eq!(server.run::<String>(&["GET", "larder:cache:{name:v1:3}"]), r#""old""#);
    Ok(())
}

#[tokio::test]
async fn a_key_is_not_served_until_its_invalidation_is_made() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let [names, twin]: [Names; 2] = [(); 2].map(|()| Cache::builder(&l1, "name").build());
    for id in [1, 2] {
        names.insert(&id, "old".to_owned()).await?;
    }
    // Redis then refuses writes, and answers reads.
    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    assert!(names.invalidate(&1).await.is_err());
    assert_eq!((names.get(&1).await?, twin.get(&1).await?), (None, None));
    assert_eq!(load(&names, 1, row("new")).await?, "new");
    assert_eq!(*names.get(&2).await?.unwrap(), "old");

    server.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "0"]);
    names.insert(&1, "newer".to_owned()).await?;
    assert_eq!(*twin.get(&1).await?.unwrap(), "newer");
    Ok(())
}

#[tokio::test]
async fn too_many_failed_invalidations_empty_the_cache() -> Outcome {
    let server = Server::redis();
    let proxy = Proxy::to(&server);
    let l1 = l1_under(proxy.url()).await?;
    let names: Names = Cache::builder(&l1, "name").build();
    server.run::<()>(&["SET", "bystander", ""]);
    for many in [10_001, 0] {
        names.insert(&1, "old".to_owned()).await?;
        proxy.cut();
        until_down(&l1).await;
        for id in 2..2 + many {
            assert!(names.invalidate(&id).await.is_err());
        }
        if many == 0 {
            assert!(names.invalidate_all().await.is_err());
        }
        proxy.heal();
        until("it is back", async || l1.barrier().await.ok()).await;
        assert_eq!(names.get(&1).await?, None);
        until_keys(&server, 1).await;
        until("it is in use again", async || {
            load(&names, 1, row("new")).await.ok();
            server.run::<Option<String>>(&["GET", FIRST])
        })
        .await;
    }
    Ok(())
}

#[tokio::test]
async fn a_hot_key_is_loaded_once_while_redis_is_down() -> Outcome {
    let server = Server::redis();
    let l1 = l1_under(server.url()).await?;
    let [names, twin]: [Names; 2] = [(); 2].map(|()| Cache::builder(&l1, "name").build());
    server.kill();
    until_down(&l1).await;
    assert_eq!(load(&names, 1, row("first")).await?, "first");
    assert_eq!(load(&names, 1, row("not asked")).await?, "first");

    assert!(twin.invalidate(&1).await.is_err());
    assert_eq!(load(&names, 1, row("second")).await?, "second");
    assert!(names.insert(&1, "inserted".to_owned()).await.is_err());
    let overtaken = async {
        assert!(twin.invalidate(&1).await.is_err());
        row("third").await
    };
    assert_eq!(load(&names, 1, overtaken).await?, "third");
    assert_eq!(load(&names, 1, row("fourth")).await?, "fourth");
    assert!(names.invalidate_all().await.is_err());
    assert_eq!(load(&names, 1, row("fifth")).await?, "fifth");
    Ok(())
}

#[tokio::test]
async fn past_the_bound_what_was_loaded_only_stands_in_for_a_failed_load() -> Outcome {
    let server = Server::redis();
    let l1 = Tiered::new(&connect(hasty(server.url())).await);
    let strict: Names = Cache::builder(&l1, "strict").build();
    let lenient: Names = Cache::builder(&l1, "lenient").ttl(LONG).stale_on_error(LONG).build();
    server.kill();
    until_down(&l1).await;
    for (names, id) in [(&strict, 1), (&lenient, 1), (&lenient, 2), (&lenient, 3)] {
        load(names, id, row("old")).await?;
    }
    tokio::time::sleep(BOUND).await;
    assert!(load(&strict, 1, failing()).await.is_err());
    assert_eq!(load(&lenient, 1, failing()).await?, "old");
    assert_eq!(load(&lenient, 1, row("new")).await?, "new");

    assert!(lenient.invalidate(&2).await.is_err());
    assert_eq!(lenient.get_or_load(&3, async { std::io::Result::Ok(None) }).await?, None);
    for id in [2, 3] {
        assert!(lenient.get_or_load(&id, failing()).await.is_err());
    }
    Ok(())
}

#[tokio::test]
async fn what_was_valid_when_redis_went_down_stands_in_for_a_failed_load() -> Outcome {
    let server = Server::start(Engine::Redis.at_least(Release::Redis7_0), &[]);
    let l1 = l1_under(server.url()).await?;
    let names: Names = Cache::builder(&l1, "name").ttl(LONG).stale_on_error(LONG).build();
    for id in [1, 2] {
        load(&names, id, row("old")).await?;
    }
    server.run::<()>(&["DEL", FIRST]);
    l1.barrier().await?;
    server.kill();
    until_down(&l1).await;
    assert!(load(&names, 1, failing()).await.is_err());
    assert_eq!(load(&names, 2, failing()).await?, "old");
    Ok(())
}
