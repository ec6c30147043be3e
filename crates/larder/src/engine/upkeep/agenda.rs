//! Which namespaces have deadlines, so that upkeep visits only those with something due.

use crate::base::sync::Mutex;
use crate::base::{Deadline, Due, Reading};
use crate::engine::namespace::Pin;
use crate::engine::shared::Shared;
use crate::engine::timeline::Timeline;
use crate::{SteadyTime, Timestamp};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Included};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

/// A deadline, and the id of the namespace that has it.
type Entry = (Deadline, u64);

/// The namespaces on one clock, each under its earliest steady time and its earliest date, or before.
#[derive(Default)]
pub(crate) struct Agenda {
    state: Mutex<State>,
    /// Whether it is among the [`MovedClocks`].
    is_queued: AtomicBool,
}

#[derive(Default)]
struct State {
    entries: BTreeMap<Entry, Weak<Shared>>,
    /// Where the last step was made, so that all which are due get their turn.
    cursor: Option<Entry>,
}

impl Agenda {
    pub(crate) fn next_due(&self) -> Due {
        let (state, first_date) = (self.state.lock(), (Deadline::FIRST_DATE, 0));
        let lists = [state.entries.range(..first_date), state.entries.range(first_date..)];
        lists.into_iter().filter_map(|mut list| Some(list.next()?.0.0)).collect()
    }

    /// The first entry after `after` that is due.
    fn next(&self, now: Reading, after: Option<Entry>) -> Option<(Entry, Weak<Shared>)> {
        let lists = [
            (Deadline::steady(SteadyTime::ZERO), Deadline::steady(now.steady)),
            (Deadline::FIRST_DATE, Deadline::date(now.passed_date())),
        ];
        let state = self.state.lock();
        lists.into_iter().find_map(|(first, last)| {
            // No namespace has the id 0.
            let (from, to) = (after.unwrap_or((first, 0)).max((first, 0)), (last, u64::MAX));
            let found =
                (from < to).then(|| state.entries.range((Excluded(from), Included(to))).next());
            found?.map(|(entry, store)| (*entry, store.clone()))
        })
    }

    pub(super) fn due(&self, now: Reading) -> impl Iterator<Item = Weak<Shared>> {
        let entries =
            std::iter::successors(self.next(now, None), move |last| self.next(now, Some(last.0)));
        entries.map(|(_, store)| store)
    }

    /// Tries `work` on each namespace that is due until it says that it did some, and says if it did.
    pub(super) fn step(&self, now: Reading, work: &mut impl FnMut(&Shared) -> bool) -> bool {
        let cursor = self.state.lock().cursor;
        let mut round = |mut after, last: Option<Entry>| {
            while let Some((entry, store)) = self.next(now, after)
                && last.is_none_or(|last| entry <= last)
            {
                after = Some(entry);
                let Some(store) = Pin::upgrade(&store) else { continue };
                let has_worked = work(&store);
                store.relist();
                if has_worked {
                    self.state.lock().cursor = after;
                    return true;
                }
            }
            false
        };
        round(cursor, None) || cursor.is_some() && round(None, cursor)
    }
}

/// The clocks of namespaces that have been moved past a deadline.
#[derive(Default)]
pub(super) struct MovedClocks(Mutex<VecDeque<Weak<Timeline>>>);

impl MovedClocks {
    pub(super) fn has_work(&self) -> bool {
        let queued = std::iter::from_fn(|| self.0.lock().pop_front());
        queued.filter_map(|timeline| timeline.upgrade()).any(|timeline| self.requeue(&timeline))
    }

    /// Puts back a clock that was taken out, if it still has something due.
    fn requeue(&self, timeline: &Arc<Timeline>) -> bool {
        timeline.agenda.is_queued.store(false, Ordering::SeqCst);
        self.add_if_due(timeline)
    }

    /// Adds `timeline` if it is a namespace's and has something due. Says whether that is so.
    pub(super) fn add_if_due(&self, timeline: &Arc<Timeline>) -> bool {
        let is_due =
            now_on(timeline).is_some_and(|now| now.has_reached(timeline.agenda.next_due()));
        if is_due && !timeline.agenda.is_queued.swap(true, Ordering::SeqCst) {
            let mut queue = self.0.lock();
            if queue.len() == queue.capacity() {
                // With manual maintenance and no ticks, nothing else takes out those that have gone.
                queue.retain(|timeline| timeline.strong_count() > 0);
                let len = queue.len();
                queue.reserve(len);
            }
            queue.push_back(Arc::downgrade(timeline));
        }
        is_due
    }

    pub(super) fn due(&self) -> Vec<Weak<Shared>> {
        let timelines: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        let due = timelines.iter().filter_map(|one| Some(one.agenda.due(now_on(one)?)));
        due.flatten().collect()
    }

    /// As [`Agenda::step`], on each clock in turn.
    pub(super) fn step(&self, work: &mut impl FnMut(&Shared) -> bool) -> bool {
        let len = self.0.lock().len();
        let queued = std::iter::from_fn(|| self.0.lock().pop_front()).take(len);
        queued.filter_map(|timeline| timeline.upgrade()).any(|timeline| {
            // It goes back first, since a write that lacks room must find it.
            self.requeue(&timeline)
                && now_on(&timeline).is_some_and(|now| timeline.agenda.step(now, work))
        })
    }
}

fn now_on(timeline: &Timeline) -> Option<Reading> {
    timeline.given.as_ref().map(|given| given.clock.read())
}

impl Shared {
    /// Makes sure that the agenda has it by `due`, which one of its stripes has been given.
    #[inline]
    pub(in crate::engine) fn list_by(&self, due: Due) {
        if self.nesting.as_ref().is_some_and(|nesting| due.may_precede(nesting.listed.get())) {
            self.relist();
        }
    }

    #[cold]
    pub(in crate::engine) fn relist(&self) {
        self.list(|| self.stripes.iter().map(|lock| lock.next_due()).fold(Due::NEVER, Due::min));
        self.family.upkeep.work.moved_clocks.add_if_due(&self.timeline);
    }

    pub(in crate::engine) fn unlist(&self) {
        self.list(|| Due::NEVER);
    }

    fn list(&self, due: impl FnOnce() -> Due) {
        let Some(nesting) = &self.nesting else { return };
        let entries = &mut self.timeline.agenda.state.lock().entries;
        nesting.listed.get().deadlines().for_each(|at| _ = entries.remove(&(at, self.id)));
        // From here on a writer either is seen by `due`, or sees this and comes itself.
        nesting.listed.set(Due::NEVER);
        let due = due();
        entries.extend(due.deadlines().map(|at| ((at, self.id), self.this.clone())));
        nesting.listed.set(due);
    }

    /// A date before which no key on its clock expires at a date.
    pub(in crate::engine) fn first_date_on_its_clock(&self) -> Timestamp {
        let root = self.family.root.upgrade().filter(|_| self.timeline.is_roots());
        let stripes = root.iter().flat_map(|root| &root.stripes);
        stripes
            .map(|lock| lock.next_due().date)
            .fold(self.timeline.agenda.next_due().date, Ord::min)
    }
}
