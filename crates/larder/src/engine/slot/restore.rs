//! Replacing a whole keyspace: by a checkpoint's, or by another namespace's.

use super::WriteSet;
use super::record::put_differences;
use super::recorder::at_date;

use crate::base::{Deadline, Reading};
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use crate::keyspace::Stripe;
use crate::value::Effect;
use crate::{EventKind, Time};
use std::sync::atomic::Ordering;

/// Up to this size, freeing what a restore replaces takes less than waking upkeep for it each frame.
const FREED_AT_ONCE_BYTES: i64 = 4 << 20;

impl WriteSet {
    /// Makes `held`, which is every stripe, like those that were saved at a time, or else empty.
    ///
    /// Its dice go back to so many `draws`.
    pub(crate) fn restore(
        &mut self,
        shared: &Shared,
        held: &mut [StripeGuard<'_>],
        saved: Option<(&[Stripe], Reading)>,
        draws: u64,
    ) {
        shared.restores.fetch_add(1, Ordering::Relaxed);
        self.records().draws = Some(draws);
        let bytes: i64 = held.iter().map(|held| held.stripe.usage().bytes).sum();
        self.frees_stripes = bytes <= FREED_AT_ONCE_BYTES;
        let stripes = held.iter().map(|held| {
            let mut new =
                saved.map_or_else(|| held.stripe.emptied(), |(saved, _)| saved[held.index].fork());
            if let Some((_, then)) = saved.filter(|_| new.timed() > 0) {
                new.move_deadlines(&|deadline| self.moved(shared, deadline, then));
            }
            new
        });
        let stripes = stripes.collect();
        self.replace_stripes(shared, held, stripes);
    }

    /// Whether `held` is empty, and keys may enter it without a look at each: to be checked for the
    /// log, to be announced, or to have a deadline moved past a step back of the date.
    pub(crate) fn can_take_whole(&self, shared: &Shared, held: &[StripeGuard<'_>]) -> bool {
        let now = self.now.reading(&shared.clock);
        !(self.journals() || self.announces() || now.passed_date() > now.date())
            && held.iter().all(|held| held.stripe.table().is_empty())
    }

    /// Puts `stripes` in the place of `held`, which is every stripe, and logs what differs.
    pub(crate) fn replace_stripes(
        &mut self,
        shared: &Shared,
        held: &mut [StripeGuard<'_>],
        stripes: Vec<Stripe>,
    ) {
        self.effect = Effect::Overwrites;
        for (held, new) in held.iter_mut().zip(stripes) {
            let mut new = new.with_overhead(held.stripe.overhead_bytes());
            new.set_policy(held.stripe.policy());
            if self.journals() {
                let records = self.records();
                put_differences(shared, &held.stripe, &new, &mut records.journal);
                records.is_asked_for |= !records.journal.is_empty();
            }
            self.replace_stripe(shared, held, new);
        }
        if self.announces() {
            shared.events.announce_to_all(EventKind::Restored, &mut self.records().deliveries);
        }
    }

    /// A duration gets the time that it had left `then`, and a date stays. What had passed, has.
    fn moved(&self, shared: &Shared, deadline: Deadline, then: Reading) -> Deadline {
        let now = self.now.reading(&shared.clock);
        match deadline.time() {
            Time::Steady(time) => Deadline::steady(time + now.steady.duration_since(then.steady)),
            Time::Date(date) if date > now.date() && then.has_reached(deadline) => {
                Deadline::steady(now.steady)
            }
            Time::Date(date) => at_date(shared, now, date),
        }
    }
}
