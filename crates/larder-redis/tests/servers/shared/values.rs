//! What comes back from a cache, and what it weighs in L1.

use crate::suite::kind;
use crate::support::{Outcome, l1_under, unhurried};
use larder::Store;
use larder_redis::{Cache, ErrorKind, Tiered};
use larder_test_servers::{Engine, Release, Server};
use serde_json::{Value, json};
use std::sync::{Arc, Weak};

#[tokio::test]
async fn a_float_comes_back_from_the_cache_unchanged() -> Outcome {
    let server = Server::redis();
    let here: Cache<u8, Vec<f64>> = Cache::builder(&l1_under(server.url()).await?, "p").build();
    let there: Cache<u8, Vec<f64>> = Cache::builder(&l1_under(server.url()).await?, "p").build();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut prices = vec![8.0 * 1.19 / 7.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324];
    prices.extend((0..2_000).map(|_| f64::from_bits(rng.u64(..))).filter(|it| it.is_finite()));
    here.insert(&1, prices.clone()).await?;
    let bits = |prices: &[f64]| Vec::from_iter(prices.iter().map(|price| price.to_bits()));
    assert!(bits(&there.get(&1).await?.unwrap()) == bits(&prices));

    assert_eq!(kind(here.insert(&1, vec![1.0, f64::NAN]).await), ErrorKind::Encode);
    assert_eq!(here.get(&1).await?, None, "the value that it was to replace is gone");
    let endless = async { std::io::Result::Ok(Some(vec![f64::INFINITY])) };
    let error = larder_redis::Error::from(here.get_or_load(&1, endless).await.unwrap_err());
    assert_eq!(error.kind(), ErrorKind::Encode);
    assert_eq!(server.run::<u64>(&["EXISTS", "larder:cache:{p:v1:1}"]), 0);
    Ok(())
}

const LIMIT: usize = 1 << 20;

async fn small_l1() -> Outcome<(Server, Tiered)> {
    let server = Server::start(Engine::Redis.at_least(Release::Redis7_0), &[]);
    let remote = unhurried(server.url()).connect().await?;
    Ok((server, Tiered::builder(&remote).store(Store::builder().max_memory(LIMIT)).build()))
}

/// How many copies of `value` L1 holds once it has been offered a hundred.
async fn copies_kept<V: Clone + Send + Sync + 'static>(
    cache: &Cache<u8, V>,
    value: V,
) -> Outcome<usize> {
    let mut copies = Vec::new();
    for id in 0..100 {
        cache.insert(&id, value.clone()).await?;
        copies.push(Arc::downgrade(&cache.get(&id).await?.unwrap()));
    }
    Ok(copies.iter().filter_map(Weak::upgrade).count())
}

#[tokio::test]
async fn l1_counts_what_a_value_takes_once_decoded() -> Outcome {
    // However few its keys, a B-tree's node has room for eleven.
    let node = 11 * (size_of::<String>() + size_of::<Value>());
    let shapes = [
        (json!(vec![0; 2_000]), 2_000 * size_of::<Value>()),
        (json!(vec![json!({"a": 1}); 100]), 100 * node),
    ];
    for (value, least_bytes) in shapes {
        let (_server, l1) = small_l1().await?;
        let held = copies_kept(&Cache::builder(&l1, "v").build(), value).await? * least_bytes;
        assert!((LIMIT / 4..=2 * LIMIT).contains(&held), "{held} bytes are held");
    }
    Ok(())
}

#[tokio::test]
async fn a_weigher_overrides_the_estimate() -> Outcome {
    let (_server, l1) = small_l1().await?;
    let cache = Cache::builder(&l1, "v").weigher(|_| LIMIT / 10).build();
    assert!((1..10).contains(&copies_kept(&cache, 0_u8).await?));
    Ok(())
}
