//! How old an entry is, whoever wrote it.

use super::{FIRST, Names, failing, load, names};
use crate::suite::LONG;
use crate::suite::cache::row;
use crate::support::{Outcome, calls, l1_under, until};
use larder_redis::{Cache, Postcard};
use larder_test_servers::{Engine, Server};
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(20);

#[tokio::test]
async fn no_shared_entry_lives_forever_by_default() -> Outcome {
    let server = Server::redis();
    let names = names(server.url()).await?.build();
    names.insert(&1, "Ann".to_owned()).await?;
    load(&names, 2, row("Bo")).await?;
    for key in [FIRST, "larder:cache:{name:v1:2}"] {
        assert!((1..=3_600).contains(&server.run::<i64>(&["TTL", key])));
    }
    Ok(())
}

#[tokio::test]
async fn a_value_that_another_program_writes_is_fresh_until_it_expires() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let l1 = l1_under(server.url()).await?;
        let codecs = [
            (Cache::builder(&l1, "name"), r#""Ann""#),
            (Cache::builder_with(&l1, "name", Postcard), "\x03Ann"),
        ];
        for (builder, ann) in codecs {
            let names: Names = builder.ttl(MOMENT).stale_on_error(LONG).build();
            let expire = async |name: &str| {
                names.insert(&1, name.to_owned()).await.unwrap();
                // A copy ages a little sooner than its key.
                let left = || server.run::<u128>(&["PTTL", FIRST]);
                until("Redis agrees", async || (left() < LONG.as_millis()).then_some(())).await;
                until("it expires", async || names.get(&1).await.unwrap().is_none().then_some(()))
                    .await;
            };
            // The other program may write the very value that has expired, or keep its deadline.
            for (old, expiry) in [("Ann", &["EX", "600"][..]), ("Bo", &["KEEPTTL"])] {
                expire(old).await;
                assert_eq!(load(&names, 1, failing()).await?, old);
                server.run::<()>(&[&["SET", FIRST, ann], expiry].concat());
                l1.barrier().await?;
                assert_eq!(*names.get(&1).await?.unwrap(), "Ann");
                assert_eq!(load(&names, 1, row("not asked")).await?, "Ann");
            }
            if l1.peek(names.get(&1))?.is_some() {
                let before = calls(&server, "get");
                assert!(names.get(&1).await?.is_some());
                assert_eq!(calls(&server, "get"), before);
            }
            expire("Cy").await;
            assert_eq!(load(&names, 1, row("Di")).await?, "Di");
            names.invalidate_all().await?;
            assert_eq!(server.run::<u64>(&["DBSIZE"]), 0);
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_json_entry_tells_its_age_with_no_other_key_and_stays_json() -> Outcome {
    let server = Server::redis();
    let names = names(server.url()).await?.ttl(MOMENT).stale_on_error(LONG).build();
    load(&names, 1, row("Ann")).await?;
    assert_eq!(server.run::<Vec<String>>(&["KEYS", "*"]), [FIRST]);
    assert_eq!(serde_json::from_str::<String>(&server.run::<String>(&["GET", FIRST]))?, "Ann");
    until("it expires", async || names.get(&1).await.unwrap().is_none().then_some(())).await;
    Ok(())
}
