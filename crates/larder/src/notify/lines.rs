//! Lines of waiters that compete for one thing, so that a change wakes only the first.
//!
//! The first wakes the next when it leaves. A task that has been woken is *called* until it is
//! polled. If that takes too long it is *skipped*: it is out of its lines until its next poll, and
//! then has its old places again.
//!
//! Invariants, verified by `check_invariants`:
//! - A line holds exactly the members that have a place in it and are not skipped, and is not empty.
//! - `calls` holds exactly the calls of the members, and `occupancy` counts the lines.
//!
//! The lock is taken last. Whom to wake, and a member's attachment, are returned to the caller.

use super::Signal;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicU32, Ordering};
use crate::{Blob, Kind, SteadyTime};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// For each waiter that is skipped, this many behind it are woken to show that they are polled. So
/// a run of n that were set aside is passed in O(log n) rounds, for O(n) wake-ups.
const PROBES_A_SKIP: usize = 16;
const BUCKETS: usize = 256;

/// Keeps the lines of different users apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LineKind {
    /// Something in a key that holds this kind of value.
    Contents(Kind),
    /// Whatever a program means by the name.
    Named,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineName {
    /// Any function of the name.
    pub(crate) hash: u64,
    pub(crate) kind: LineKind,
    pub(crate) name: Blob,
}

/// A line is in order of rank, and then of arrival.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) line: LineName,
    pub(crate) rank: u64,
}

/// These grow in order of arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WaiterId(u64);

/// These grow in order of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(u64);

pub(crate) type Places = SmallVec<[Place; 1]>;
pub(super) type Signals = SmallVec<[Arc<Signal>; 2]>;

/// What is to be done about a call.
#[derive(Default)]
pub(crate) struct Called {
    /// No check for overdue calls is to come, so the caller must arrange one.
    pub(crate) needs_check: bool,
    /// The last of each line that the waiter leads.
    pub(crate) last: Signals,
}

/// What is to be done about waiters that have been skipped.
pub(crate) struct Skipped<T> {
    pub(crate) waiters: Vec<(WaiterId, T)>,
    /// Those waiters, and then those who lead now.
    pub(crate) to_raise: Signals,
    pub(crate) to_probe: Signals,
}

/// All the lines of a store. Each waiter carries an attachment of type `T`.
pub(crate) struct Lines<T> {
    /// How many lines there are for each part of the hashes, to be read without the lock.
    occupancy: [AtomicU32; BUCKETS],
    state: Mutex<State<T>>,
}

struct State<T> {
    lines: BTreeMap<LineName, BTreeSet<(u64, WaiterId)>>,
    members: BTreeMap<WaiterId, Member<T>>,
    calls: BTreeMap<CallId, (SteadyTime, WaiterId)>,
    serial: u64,
    is_check_set: bool,
}

struct Member<T> {
    signal: Arc<Signal>,
    places: Places,
    status: Status,
    attachment: T,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Present,
    Called(CallId),
    Skipped,
}

impl<T> Default for Lines<T> {
    fn default() -> Self {
        let state = State {
            lines: BTreeMap::new(),
            members: BTreeMap::new(),
            calls: BTreeMap::new(),
            serial: 0,
            is_check_set: false,
        };
        Self { occupancy: std::array::from_fn(|_| AtomicU32::new(0)), state: Mutex::new(state) }
    }
}

impl<T: Clone> Lines<T> {
    /// If not, there is no line with this hash.
    #[inline]
    pub(crate) fn may_hold(&self, hash: u64) -> bool {
        self.bucket(hash).load(Ordering::Relaxed) > 0
    }

    /// Whether no one is ahead of `place`. A waiter without an id has yet to arrive.
    pub(crate) fn leads(&self, id: Option<WaiterId>, place: &Place) -> bool {
        !self.may_hold(place.line.hash)
            || self.state.lock().leads(id.unwrap_or(WaiterId(u64::MAX)), place)
    }

    /// For each of the waiter's places, whether someone is ahead.
    pub(crate) fn where_behind(&self, id: WaiterId) -> SmallVec<[bool; 8]> {
        let state = self.state.lock();
        let places = state.members.get(&id).into_iter().flat_map(|member| &member.places);
        places.map(|place| !state.leads(id, place)).collect()
    }

    pub(crate) fn enter(&self, signal: Arc<Signal>, places: Places, attachment: T) -> WaiterId {
        let mut state = self.state.lock();
        state.serial += 1;
        let id = WaiterId(state.serial);
        self.occupy(&mut state, id, &places);
        state.members.insert(id, Member { signal, places, status: Status::Present, attachment });
        id
    }

    /// Gives a waiter other places, and returns those who lead in its stead.
    pub(crate) fn change_places(&self, id: WaiterId, places: Places) -> Signals {
        let mut state = self.state.lock();
        let Some(member) = state.members.get_mut(&id).filter(|member| member.places != places)
        else {
            return Signals::new();
        };
        let old = std::mem::replace(&mut member.places, places.clone());
        if member.status == Status::Skipped {
            return Signals::new();
        }
        let leaders = self.vacate(&mut state, id, &old);
        self.occupy(&mut state, id, &places);
        leaders
    }

    /// Returns those who lead in the waiter's stead.
    pub(crate) fn leave(&self, id: WaiterId) -> Signals {
        let mut state = self.state.lock();
        let Some(member) = state.members.remove(&id) else { return Signals::new() };
        if let Status::Called(call) = member.status {
            state.calls.remove(&call);
        }
        let leaders = self.vacate(&mut state, id, &member.places);
        // Dropping the attachment can run any code.
        drop(state);
        leaders
    }

    /// Notes that the waiter's task is being woken.
    pub(crate) fn call(&self, id: WaiterId, now: SteadyTime) -> Called {
        let state = &mut *self.state.lock();
        let member = state.members.get_mut(&id).filter(|member| member.status == Status::Present);
        let Some(member) = member else { return Called::default() };
        state.serial += 1;
        member.status = Status::Called(CallId(state.serial));
        state.calls.insert(CallId(state.serial), (now, id));
        let needs_check = !std::mem::replace(&mut state.is_check_set, true);
        let led = state.members[&id].places.iter().filter(|place| state.leads(id, place));
        let last = led.filter_map(|place| Some(state.lines.get(&place.line)?.last()?.1));
        let last = last.filter(|last| *last != id).map(|last| state.signal(last)).collect();
        Called { needs_check, last }
    }

    /// Notes that the waiter is being polled.
    pub(crate) fn answer(&self, id: WaiterId) {
        let mut state = self.state.lock();
        let Some(member) = state.members.get_mut(&id) else { return };
        match std::mem::replace(&mut member.status, Status::Present) {
            Status::Present => {}
            Status::Called(call) => _ = state.calls.remove(&call),
            Status::Skipped => {
                let places = member.places.clone();
                self.occupy(&mut state, id, &places);
            }
        }
    }

    /// `None` if the waiter has left.
    pub(crate) fn is_skipped(&self, id: WaiterId) -> Option<bool> {
        self.state.lock().members.get(&id).map(|member| member.status == Status::Skipped)
    }

    /// Whether the waiter is the last of a line whose first has been called.
    pub(crate) fn is_last_behind_a_call(&self, id: WaiterId) -> bool {
        let state = self.state.lock();
        let places = state.members.get(&id).into_iter().flat_map(|member| &member.places);
        let lines = places.filter_map(|place| state.lines.get(&place.line));
        lines.filter_map(|line| line.first().zip(line.last())).any(|((_, first), (_, last))| {
            *last == id && *first != id && state.members[first].status != Status::Present
        })
    }

    /// No call so far is after this one.
    pub(crate) fn latest_call(&self) -> CallId {
        CallId(self.state.lock().serial)
    }

    /// Ends a check, and returns the time of the oldest call, for which another must be arranged.
    pub(crate) fn next_to_check(&self) -> Option<SteadyTime> {
        let mut state = self.state.lock();
        state.is_check_set = !state.calls.is_empty();
        state.calls.first_key_value().map(|(_, (at, _))| *at)
    }

    /// Skips the waiters with the oldest calls, for as long as those are overdue.
    pub(crate) fn skip(&self, is_overdue: impl Fn(CallId, SteadyTime) -> bool) -> Skipped<T> {
        let state = &mut *self.state.lock();
        let mut skipped =
            Skipped { waiters: Vec::new(), to_raise: Signals::new(), to_probe: Signals::new() };
        let mut probes = BTreeMap::<LineName, usize>::new();
        while let Some(call) = state.calls.first_entry()
            && is_overdue(*call.key(), call.get().0)
        {
            let (_, id) = call.remove();
            let member = state.members.get_mut(&id).expect("a call is a member's");
            member.status = Status::Skipped;
            skipped.waiters.push((id, member.attachment.clone()));
            skipped.to_raise.push(member.signal.clone());
            let places = member.places.clone();
            self.vacate(state, id, &places);
            for place in places {
                *probes.entry(place.line).or_default() += PROBES_A_SKIP;
            }
        }
        for (name, count) in probes {
            let line = state.lines.get(&name).into_iter().flatten();
            let mut signals = line.map(|(_, id)| state.signal(*id));
            skipped.to_raise.extend(signals.next());
            skipped.to_probe.extend(signals.take(count));
        }
        skipped
    }

    pub(crate) fn check_invariants(&self) {
        let state = self.state.lock();
        let mut lines = BTreeMap::<_, BTreeSet<_>>::new();
        let mut calls = BTreeMap::new();
        for (&id, member) in &state.members {
            match member.status {
                Status::Skipped => continue,
                Status::Called(call) => _ = calls.insert(call, id),
                Status::Present => {}
            }
            for place in &member.places {
                lines.entry(place.line.clone()).or_default().insert((place.rank, id));
            }
        }
        assert_eq!(lines, state.lines, "the lines do not match their members");
        assert!(state.calls.iter().map(|(call, (_, id))| (*call, *id)).eq(calls), "a stray call");
        let counted: u32 = self.occupancy.iter().map(|count| count.load(Ordering::Relaxed)).sum();
        assert_eq!(counted as usize, lines.len(), "the lines are miscounted");
    }

    #[inline]
    fn bucket(&self, hash: u64) -> &AtomicU32 {
        &self.occupancy[hash as usize % BUCKETS]
    }

    fn occupy(&self, state: &mut State<T>, id: WaiterId, places: &[Place]) {
        for place in places {
            let line = state.lines.entry(place.line.clone()).or_insert_with(|| {
                self.bucket(place.line.hash).fetch_add(1, Ordering::Relaxed);
                BTreeSet::new()
            });
            line.insert((place.rank, id));
        }
    }

    /// Returns those who lead in the waiter's stead.
    fn vacate(&self, state: &mut State<T>, id: WaiterId, places: &[Place]) -> Signals {
        let mut leaders = Signals::new();
        for place in places {
            let Some(line) = state.lines.get_mut(&place.line) else { continue };
            let was_first = line.first() == Some(&(place.rank, id));
            line.remove(&(place.rank, id));
            match line.first() {
                // A waiter can have a second place in one line, and may be no member any more.
                Some(&(_, next)) if was_first && next != id => leaders.push(state.signal(next)),
                Some(_) => {}
                None => {
                    state.lines.remove(&place.line);
                    self.bucket(place.line.hash).fetch_sub(1, Ordering::Relaxed);
                }
            }
        }
        leaders
    }
}

impl<T> State<T> {
    fn leads(&self, id: WaiterId, place: &Place) -> bool {
        let first = self.lines.get(&place.line).and_then(BTreeSet::first);
        first.is_none_or(|first| (place.rank, id) <= *first)
    }

    fn signal(&self, id: WaiterId) -> Arc<Signal> {
        self.members[&id].signal.clone()
    }
}

impl<T> Drop for Lines<T> {
    fn drop(&mut self) {
        self.state.get_mut().members.values().for_each(|member| member.signal.raise_and_wake());
    }
}
