//! Random calls of every verb, on a store and through an L1, whose answers must agree.
//!
//! `LARDER_VERB_ROUNDS=2000` makes the run longer.

/// Makes one call on both sides, and compares what `$view` shows of the answers.
macro_rules! same {
    ($pair:ident, $open:ident($key:expr)$(.$verb:ident($($arg:expr),*))* $(=> $view:expr)?) => {{
        let expected = $pair.store.$open($key)$(.$verb($(Clone::clone(&$arg)),*))*$(.map($view))?;
        let actual = $pair.l1.$open($key)$(.$verb($(Clone::clone(&$arg)),*))*.await$(.map($view))?;
        let call = format!("{} on {:?}", stringify!($($verb)*), ($key, $($(&$arg,)*)*));
        $crate::suite::verbs::agree(&call, expected, actual);
    }};
}

/// [`same!`] if the server `$has` what the call needs. Otherwise the error must name Redis `$version`.
macro_rules! same_if {
    ($has:expr, $version:literal, $pair:ident, $open:ident($key:expr)$(.$verb:ident($($arg:expr),*))*) => {
        if $has {
            same!($pair, $open($key)$(.$verb($($arg),*))*);
        } else {
            let error = $pair.l1.$open($key)$(.$verb($(Clone::clone(&$arg)),*))*.await.unwrap_err();
            assert_eq!(error.kind(), larder_redis::ErrorKind::Unsupported, "{error}");
            assert!(error.to_string().contains(concat!("needs Redis ", $version)), "{error}");
        }
    };
}

mod collections;
mod dice;
mod sorted;
mod streams;
mod strings;

use dice::Dice;
use larder::Store;
use larder_redis::{ErrorKind, Tiered};
use larder_test_servers::Release;
use std::fmt::Debug;

struct Pair {
    store: Store,
    l1: Tiered,
    release: Release,
}

pub(crate) async fn compare(l1: Tiered, seed: u64, release: Release) {
    let rounds = std::env::var("LARDER_VERB_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let (pair, dice) = (Pair { store: Store::new(), l1, release }, &mut Dice::new(seed));
    for _ in 0..rounds {
        Box::pin(strings::keys(&pair, dice)).await;
        Box::pin(strings::strings(&pair, dice)).await;
        Box::pin(strings::bitmaps(&pair, dice)).await;
        Box::pin(collections::hashes(&pair, dice)).await;
        Box::pin(collections::sets(&pair, dice)).await;
        Box::pin(collections::lists(&pair, dice)).await;
        Box::pin(sorted::zsets(&pair, dice)).await;
        Box::pin(sorted::geo_sets(&pair, dice)).await;
        Box::pin(streams::streams(&pair, dice)).await;
    }
}

#[track_caller]
fn agree<T: Debug + PartialEq>(
    call: &str,
    expected: larder::Result<T>,
    actual: larder_redis::Result<T>,
) {
    let is_same = match (&expected, &actual) {
        (Ok(expected), Ok(actual)) => expected == actual,
        (Err(expected), Err(actual)) => ErrorKind::from(expected.kind()) == actual.kind(),
        _ => false,
    };
    assert!(is_same, "{call}\n a store: {expected:?}\n  the L1: {actual:?}");
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}

/// The two sides set their deadlines a moment apart.
fn in_hours(ttl: larder::Ttl) -> Result<u64, larder::Ttl> {
    if let larder::Ttl::In(left) = ttl { Ok((left.as_secs() + 1_800) / 3_600) } else { Err(ttl) }
}
