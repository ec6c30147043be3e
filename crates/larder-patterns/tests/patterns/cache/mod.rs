//! The local cache.

mod basics;
mod bulk;
mod capacity;
mod idle;
mod model;
mod nested;
mod protection;
mod races;
mod refresh;
mod tags;

use futures_util::FutureExt;
use larder::{ManualClock, Store};
use larder_patterns::{Cache, CacheBuilder, LoadError};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

const MILLI: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

type Numbers = Cache<u64, u32>;
type Row = io::Result<Option<u32>>;
type Reply = Result<Option<u32>, LoadError<io::Error>>;

fn setup(
    settings: impl FnOnce(CacheBuilder<u64, u32>) -> CacheBuilder<u64, u32>,
) -> (Numbers, Store, ManualClock) {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).build();
    (settings(Cache::builder(&store, "n")).build(), store, clock)
}

fn down() -> Row {
    Err(io::Error::other("the database is down"))
}

fn cached(cache: &Numbers, key: u64) -> Option<u32> {
    cache.get(&key).unwrap().as_deref().copied()
}

/// Asks for `key` with a loader that returns `row` at once.
fn ask(cache: &Numbers, key: u64, row: Row) -> Reply {
    Ok(cache.get_or_load(&key, || row)?.as_deref().copied())
}

/// The answer for `key` when the source has `value`.
fn load(cache: &Numbers, key: u64, value: u32) -> Option<u32> {
    ask(cache, key, Ok(Some(value))).unwrap()
}

/// A call that the test polls itself, and whose loader ends when the test says so.
struct Call {
    future: Pin<Box<dyn Future<Output = Reply> + Send>>,
    row: Option<oneshot::Sender<Row>>,
}

impl Call {
    /// Starts a call that must not finish yet.
    #[track_caller]
    fn pending(cache: &Numbers, key: u64) -> Self {
        let (cache, (row, loaded)) = (cache.clone(), oneshot::channel());
        let future = Box::pin(async move {
            let answer = cache.get_or_load_async(&key, async { loaded.await.unwrap() }).await;
            Ok(answer?.map(Arc::unwrap_or_clone))
        });
        let mut call = Self { future, row: Some(row) };
        assert!(call.poll().is_none());
        call
    }

    fn poll(&mut self) -> Option<Reply> {
        self.future.as_mut().now_or_never()
    }

    /// Lets its loader, if that ever runs, return `row`.
    fn offer(&mut self, row: Row) {
        self.row.take().unwrap().send(row).unwrap();
    }

    #[track_caller]
    fn finish(mut self, row: Row) -> Reply {
        self.offer(row);
        self.poll().expect("the call is still waiting")
    }

    #[track_caller]
    fn finish_with(self, value: u32) -> Option<u32> {
        self.finish(Ok(Some(value))).unwrap()
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        std::thread::yield_now();
    }
}
