//! Putting back a group's state as it was recorded elsewhere.

use super::delivery::with_group;
use super::{ConsumerGroup, StreamId};
use crate::base::Reading;
use crate::{Result, Scope, Timestamp, ToBytes};
use larder_collections::stream::{Activity, Delivery};

/// A group keeps steady times. A date that is still to come counts as now.
fn steady_millis(date: Timestamp, now: Reading) -> u64 {
    (now.steady - now.date().duration_since(date)).as_millis()
}

impl<S: Scope> ConsumerGroup<'_, S> {
    /// Adds or updates a consumer, with the times that [`consumers`](Self::consumers) is to report.
    ///
    /// It is for bringing a group over from another store or server. Takes O(log c) time for c
    /// consumers.
    ///
    /// # Errors
    /// As for [`add_consumer`](Self::add_consumer).
    pub fn restore_consumer(
        &self,
        consumer: impl ToBytes,
        seen_at: Timestamp,
        active_at: Option<Timestamp>,
    ) -> Result<()> {
        let consumer = self.consumer_name(consumer)?;
        self.key.write(|slot| {
            let now = slot.now();
            let activity = Activity {
                seen_millis: steady_millis(seen_at, now),
                active_millis: active_at.map(|date| steady_millis(date, now)),
            };
            with_group(slot, &self.name)?.set_consumer(&self.name, &consumer, Some(activity));
            Ok(())
        })
    }

    /// Makes `id` pending for `consumer`, as [`pending`](Self::pending) is to report it.
    ///
    /// Unlike a claim, it works if the stream no longer has the entry, and leaves the consumer's
    /// times as they are. A new consumer counts as seen at the delivery. Takes O(log n) time.
    ///
    /// # Errors
    /// As for [`add_consumer`](Self::add_consumer).
    pub fn restore_pending(
        &self,
        id: StreamId,
        consumer: impl ToBytes,
        delivered_at: Timestamp,
        deliveries: u64,
    ) -> Result<()> {
        let consumer = self.consumer_name(consumer)?;
        self.key.write(|slot| {
            let at_millis = steady_millis(delivered_at, slot.now());
            let mut log = with_group(slot, &self.name)?;
            if log.group(&self.name).is_some_and(|group| group.consumer(&consumer).is_none()) {
                let activity = Activity { seen_millis: at_millis, active_millis: None };
                log.set_consumer(&self.name, &consumer, Some(activity));
            }
            let delivery = Delivery { consumer: consumer.clone(), at_millis, count: deliveries };
            log.deliver(&self.name, std::iter::once(id), &delivery);
            Ok(())
        })
    }
}
