//! Tells which loaders a call comes from, since each of them waits for whatever that call does.

use super::deadlock::Node;
use async_lock::Semaphore;
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

thread_local! {
    /// The loaders that this thread is polling, outermost first.
    static ENTERED: RefCell<Vec<Arc<Frame>>> = const { RefCell::new(Vec::new()) };
}

/// A semaphore that is a node of the wait-for graph.
#[derive(Clone, Debug)]
pub(super) struct Permits {
    pub(super) node: Node,
    pub(super) semaphore: Arc<Semaphore>,
}

impl Permits {
    pub(super) fn new(count: usize) -> Self {
        Self { node: Node::new(), semaphore: Arc::new(Semaphore::new(count)) }
    }
}

/// One call of a loader.
pub(super) struct Frame {
    /// The flights and permits that stay taken until it returns.
    pub(super) holds: Vec<Node>,
    /// The node of its cache's permits, and the one permit that it lends to the loads inside it.
    pub(super) loan: Option<(Node, Permits)>,
}

fn entered<R: Default>(look: impl FnOnce(&[Arc<Frame>]) -> R) -> R {
    ENTERED.try_with(|frames| look(&frames.borrow())).unwrap_or_default()
}

/// What the loaders around this call hold.
pub(super) fn held() -> Vec<Node> {
    entered(|frames| frames.iter().flat_map(|frame| &frame.holds).copied().collect())
}

/// The permit that is lent by the nearest loader around this call that is under `cap`.
pub(super) fn loan_under(cap: Node) -> Option<Permits> {
    entered(|frames| {
        let mut loans = frames.iter().rev().filter_map(|frame| frame.loan.as_ref());
        loans.find(|(under, _)| *under == cap).map(|(_, loan)| loan.clone())
    })
}

/// Runs `loader`, which is inside `frame` whenever it is polled.
pub(super) async fn inside<T>(frame: Frame, loader: impl Future<Output = T>) -> T {
    let (frame, mut loader) = (Arc::new(frame), pin!(loader));
    poll_fn(|context| {
        _ = ENTERED.try_with(|frames| frames.borrow_mut().push(frame.clone()));
        let _leave = Leave;
        loader.as_mut().poll(context)
    })
    .await
}

struct Leave;

impl Drop for Leave {
    fn drop(&mut self) {
        _ = ENTERED.try_with(|frames| frames.borrow_mut().pop());
    }
}
