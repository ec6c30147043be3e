//! Timers on the clock of a namespace.

use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{ErrorKind, ManualClock, Result};
use std::sync::Arc;

#[test]
fn they_run_while_it_has_keys_and_go_with_it() -> Result<()> {
    let ((store, _), clock, captured) = (store_with_clock(), ManualClock::new(), Arc::new(()));
    let team = store.namespace_with("room", clock.clone())?.namespace("team");
    store.namespace("room").counter("round").set(1)?;
    for delay in [SECOND, 2 * SECOND] {
        let captured = captured.clone();
        team.schedule(team.steady_now() + delay, move |team| {
            team.counter("waves").incr(1).unwrap();
            drop(captured);
        });
    }
    drop(team);
    clock.advance(SECOND);
    assert_eq!(store.namespace("room").namespace("team").counter("waves").get()?, 1);
    let with_new_clock = || store.namespace_with("room", ManualClock::new());
    assert_eq!(error_kind(with_new_clock()), ErrorKind::InvalidArgument);

    store.namespace("room").clear()?;
    assert_eq!(Arc::strong_count(&captured), 1);
    with_new_clock().map(drop)
}
