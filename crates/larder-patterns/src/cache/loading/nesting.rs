//! Tells whether a call comes from inside a loader, where waiting for that loader would never end.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;

thread_local! {
    /// The sources and flights whose loaders this thread is polling.
    static ENTERED: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn id<T>(thing: &T) -> usize {
    std::ptr::from_ref(thing).addr()
}

pub(super) fn is_inside(id: usize) -> bool {
    ENTERED.try_with(|entered| entered.borrow().contains(&id)).unwrap_or(false)
}

/// Runs `loader`, which is inside each of `ids` whenever it is polled.
pub(super) async fn inside<T>(ids: &[usize], loader: impl Future<Output = T>) -> T {
    let mut loader = pin!(loader);
    poll_fn(|context| {
        _ = ENTERED.try_with(|entered| entered.borrow_mut().extend_from_slice(ids));
        let _leave = Leave(ids.len());
        loader.as_mut().poll(context)
    })
    .await
}

struct Leave(usize);

impl Drop for Leave {
    fn drop(&mut self) {
        _ = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let depth = entered.len() - self.0;
            entered.truncate(depth);
        });
    }
}
