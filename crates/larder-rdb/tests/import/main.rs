//! Files that are put together by hand: those that no supported server writes, and damaged ones.

mod destinations;
mod encodings;
mod file;
mod refusals;

use larder::{ManualClock, Store};
use larder_rdb::{ErrorKind, Import};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn new_store() -> Store {
    Store::builder().clock(ManualClock::new()).stripes(2).seed(1).build()
}

/// The kind and the message of the error, which must leave the store empty.
#[track_caller]
fn refusal(bytes: &[u8]) -> (ErrorKind, String) {
    let store = new_store();
    let error = Import::new().load(&store, bytes).unwrap_err();
    assert_eq!(store.stats().keys, 0);
    (error.kind(), error.to_string())
}
