//! Checking what real threads saw for linearizability.
//!
//! The search is todc-utils's: Wing and Gong's, with Lowe's memory of the states that it has met.

use crate::op::{GroupOp, Op};
use crate::perform::Company;
use crate::{Model, Reply, Simulation};
use parking_lot::Mutex;
use std::marker::PhantomData;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, thread};
use todc_utils::{Action, Specification, WGLChecker};

/// Calls that threads made at the same time, each with its reply and when it began and ended.
///
/// It is linearizable if each call can be given one instant between those two, so that a [`Model`]
/// answers alike in that order. `Debug` lists the calls.
///
/// # Examples
/// ```
/// use larder_testkit::{History, Model, Simulation, op::*};
///
/// let incr = Op::Counter("visits".into(), CounterOp::Incr { delta: 1 });
/// let history = History::run(&Simulation::new(1), &[vec![incr.clone(); 5], vec![incr; 5]]);
/// assert!(history.is_linearizable(&Model::new()), "{history:?}");
/// ```
#[derive(Default)]
pub struct History {
    ticks: AtomicU64,
    calls: Mutex<Vec<Call>>,
}

#[derive(Clone, Debug)]
struct Call {
    began: u64,
    ended: u64,
    op: Op,
    /// `None` if any will do.
    reply: Option<Reply>,
}

impl History {
    /// An empty history, to [`record`](Self::record) your own calls in.
    pub fn new() -> Self {
        Self::default()
    }

    /// Does each list of operations on a thread of its own, all at once.
    ///
    /// A wait gives the others 2 ms of real time. Leave out [`Family::Time`](crate::Family::Time):
    /// a call reads the clock and its keys at different instants.
    pub fn run(sim: &Simulation, threads: &[Vec<Op>]) -> Self {
        let (history, start) = (Self::new(), Barrier::new(threads.len()));
        thread::scope(|scope| {
            for ops in threads {
                scope.spawn(|| {
                    start.wait();
                    for op in ops.iter() {
                        history.record(op, || sim.apply_in(op, Company::Threads));
                    }
                });
            }
        });
        history
    }

    /// Runs `call`, which is meant to do `op`, and notes its reply. Any thread may do so.
    pub fn record(&self, op: &Op, call: impl FnOnce() -> Reply) {
        let began = self.ticks.fetch_add(1, Ordering::SeqCst);
        let reply = Some(call());
        let ended = self.ticks.fetch_add(1, Ordering::SeqCst);
        let arrival = arrival(op).map(|op| Call { began, ended, op, reply: None });
        self.calls.lock().extend(arrival.into_iter().chain([Call {
            began,
            ended,
            op: op.clone(),
            reply,
        }]));
    }

    /// How many calls began while another was under way. With none, the check proves little.
    pub fn overlaps(&self) -> usize {
        let calls = self.calls.lock();
        let real = calls.iter().filter(|call| call.reply.is_some());
        let overlaps = |call: &&Call| {
            calls.iter().any(|other| other.began < call.began && call.began < other.ended)
        };
        real.filter(overlaps).count()
    }

    /// Whether the calls could have been made one at a time on `start`, the state before them.
    ///
    /// At worst it takes time exponential in the number that overlap, so keep to a few threads.
    pub fn is_linearizable(&self, start: &Model) -> bool {
        let calls = self.calls.lock();
        let events = calls.iter().enumerate().flat_map(|(index, call)| {
            let step = (start, call);
            [(call.began, index, Action::Call(step)), (call.ended, index, Action::Response(step))]
        });
        let mut events = Vec::from_iter(events);
        events.sort_by_key(|&(tick, ..)| tick);
        let actions = Vec::from_iter(events.into_iter().map(|(_, index, action)| (index, action)));
        actions.is_empty()
            || WGLChecker::<Sequential<'_>>::is_linearizable(todc_utils::History::from_actions(
                actions,
            ))
    }
}

/// A consumer that waits is seen when it arrives, which is a step apart from getting its entries.
fn arrival(op: &Op) -> Option<Op> {
    if let Op::Namespace(name, op) = op {
        return Some(Op::Namespace(name.clone(), Box::new(arrival(op)?)));
    }
    let Op::Wait(op) = op else { return None };
    let mut arrival = Op::clone(op);
    let Op::Group(.., GroupOp::Fetch { limit: limit @ 1.., .. }) = &mut arrival else {
        return None;
    };
    *limit = 0;
    Some(arrival)
}

struct Sequential<'a>(PhantomData<&'a ()>);

impl<'a> Specification for Sequential<'a> {
    /// `init` cannot be given the model to start from, so each operation brings it along.
    type State = Option<Model>;
    type Operation = (&'a Model, &'a Call);

    fn init() -> Self::State {
        None
    }

    fn apply(&(start, call): &Self::Operation, state: &Self::State) -> (bool, Self::State) {
        let mut model = state.as_ref().unwrap_or(start).clone();
        // Only a pop that has yet to get in line fails on a key of another type.
        let has_failed = matches!(call.reply, Some(Reply::Error(_)));
        let expected =
            if has_failed { model.apply(&call.op) } else { model.apply_in_line(&call.op) };
        (call.reply.as_ref().is_none_or(|reply| *reply == expected), Some(model))
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut calls = self.calls.lock().clone();
        calls.sort_by_key(|call| call.began);
        for Call { began, ended, op, reply } in calls {
            reply.map_or(Ok(()), |reply| writeln!(f, "{began}..{ended}: {op:?} -> {reply:?}"))?;
        }
        Ok(())
    }
}
