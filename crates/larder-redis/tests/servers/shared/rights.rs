//! Users whom an ACL restricts.

use super::in_time;
use crate::suite::{self, LONG, Time, kind};
use crate::support::{Outcome, calls, unhurried, until};
use larder_redis::{ErrorKind, Lock, Queue, Remote, Tiered};
use larder_test_servers::{Cluster, Engine, Server};
use std::collections::HashMap;

async fn user(server: &Server, rules: &str) -> Outcome<Remote> {
    server.run::<()>(&Vec::from_iter(
        format!("ACL SETUSER shop reset on >sesame {rules}").split(' '),
    ));
    Ok(unhurried(server.url()).login("shop", "sesame").connect().await?)
}

async fn once_it_has_looked_twice(server: &Server, before: u64) {
    until("it waits", async || (calls(server, "evalsha") >= before + 2).then_some(())).await;
}

#[tokio::test]
async fn a_user_without_channels_can_wait_for_a_lock_and_use_a_queue() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        let remote = user(&server, "resetchannels ~* +@all").await?;
        let lock = Lock::builder(&remote, "payout").lease(LONG).build();
        let (first, before) = (lock.acquire().await?, calls(&server, "evalsha"));
        let release = async {
            once_it_has_looked_twice(&server, before).await;
            first.release().await
        };
        assert!(in_time(async { tokio::try_join!(lock.acquire(), release) }).await?.1);

        // A worker that does listen hears nothing from this user.
        let queue = Queue::builder(&remote, "mail").build();
        for worker in [remote.clone(), unhurried(server.url()).connect().await?] {
            let (worker, before) =
                (Queue::builder(&worker, "mail").build(), calls(&server, "evalsha"));
            let push = async {
                once_it_has_looked_twice(&server, before).await;
                queue.push("welcome").await
            };
            let (job, _) = in_time(async { tokio::try_join!(worker.claim(), push) }).await?;
            queue.renew(&job).await?;
            queue.complete(&job).await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_right_that_a_script_lacks_is_denied() -> Outcome {
    for engine in Engine::each() {
        let server = Server::start(engine, &[]);
        for rules in ["~* +@all -time", "~* +@all -@sortedset", "~other:* +@all"] {
            let remote = user(&server, rules).await?;
            let lock = Lock::builder(&remote, "payout").build();
            assert_eq!(kind(lock.try_acquire().await), ErrorKind::Denied, "{rules}");
            let queue = Queue::builder(&remote, "mail").build();
            assert_eq!(kind(queue.push("job").await), ErrorKind::Denied, "{rules}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_key_that_holds_foreign_data_is_of_the_wrong_type() -> Outcome {
    let server = Server::redis();
    let remote = unhurried(server.url()).connect().await?;
    let quota = larder_redis::Quota::token_bucket(1, LONG);
    server.run::<()>(&["SET", "larder:rate:login:v1:t:ann", "foreign"]);
    let limiter = larder_redis::RateLimiter::new(&remote, "login", quota);
    assert_eq!(kind(limiter.check("ann").await), ErrorKind::WrongType);
    Ok(())
}

/// A cluster needs every right that one server does.
#[tokio::test]
async fn the_manuals_acl_line_is_enough_for_every_pattern_and_for_l1() -> Outcome {
    let cluster = Cluster::start(Engine::Redis);
    let nodes = cluster.nodes();
    let manual = include_str!("../../../../../docs/redis.md");
    let (_, rest) = manual.split_once("ACL SETUSER").expect("the manual has an ACL line");
    let rules = rest.split("```").next().unwrap().split_whitespace();
    let line = Vec::from_iter(["ACL", "SETUSER"].into_iter().chain(rules));
    nodes.iter().for_each(|node| node.run::<()>(&line));
    let machine = || unhurried(nodes[0].url()).login("app", "password").connect();
    let machines = [&machine().await?, &machine().await?];
    suite::patterns::check_all(machines, &Time::Real).await?;
    suite::cache::check_all(machines, &Time::Real).await?;
    suite::waits::check_all(machines).await?;
    suite::verbs::compare(Tiered::new(machines[0]), 7, nodes[0].release()).await;
    // What falls back when it is denied leaves its only trace here.
    for node in nodes {
        let log: Vec<HashMap<String, redis::Value>> = node.run(&["ACL", "LOG", "128"]);
        for mut entry in log {
            let denied: String = redis::from_redis_value(entry.remove("object").unwrap())?;
            // The redis crate offers its name, with a command that older servers lack.
            assert!(["client", "client|setinfo"].contains(&&*denied), "{denied} was denied");
        }
    }
    Ok(())
}
