//! A shared cache's entries: strings in Redis, read through L1.

use super::Refresh;
use super::backlog::{Backlog, Mark, Target};
use super::form::{Entry, Form};
use super::guard::Guard;
use super::layout::Layout;
use super::lease;
use super::outage::Outage;
use super::reserve::{Reserved, Terms, Ticket};
use crate::remote::leave_process;
use crate::tiered::Decoded;
use crate::timer::Timer;
use crate::{Error, ErrorKind, Result, Tiered};
use larder::{Blob, ToBytes};
use larder_patterns::loading::{Answer, Found, Lifetime, Loads, Policy};
use std::sync::Arc;
use std::time::Duration;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;
pub(super) type Reporter = Box<dyn Fn(&Error) + Send + Sync>;

/// What the clones of a cache share.
pub(super) struct Entries<K, V> {
    pub(super) l1: Tiered,
    pub(super) clock: Timer,
    pub(super) layout: Layout,
    pub(super) form: Form<V>,
    pub(super) rules: Result<Rules>,
    pub(super) loads: Loads<V>,
    pub(super) outage: Arc<Outage>,
    pub(super) backlog: Arc<Backlog>,
    pub(super) refresher: Option<Refresher<K, V>>,
    pub(super) reporter: Option<Reporter>,
}

/// The settings, once they have been checked.
pub(super) struct Rules {
    pub(super) policy: Policy,
    pub(super) ttl: Duration,
    pub(super) value_lifetime: Lifetime,
    pub(super) stale_on_error: Duration,
    pub(super) lease: Duration,
    pub(super) guard: Option<Guard>,
}

impl<K, V: Send + Sync + 'static> Entries<K, V> {
    #[inline]
    pub(super) fn rules(&self) -> Result<&Rules> {
        self.rules.as_ref().map_err(Error::clone)
    }

    /// `None` if what Redis has is still to be invalidated.
    #[inline]
    pub(super) async fn find(&self, name: &[u8]) -> Result<Option<Found<V>>> {
        let policy = &self.rules()?.policy;
        if let Some(target) = self.backlog.owed(name)
            && !Box::pin(self.catch_up(target)).await
        {
            return Ok(None);
        }
        let found = self.l1.read_decoded(name, |bytes| self.form.decode(bytes)).await?;
        let Some(Decoded { value: entry, deadline }) = found else {
            return Ok(Some(Found::Missing));
        };
        if !policy.fresh_above.is_zero()
            && let (Some(value), Some(deadline)) = (&entry.answer, deadline)
            && let left = deadline.duration_since(self.l1.now())
            && left <= policy.fresh_above
            && entry.is_marked(self.l1.remote(), name, deadline).await?
        {
            return Ok(Some(policy.age(value.clone(), left)));
        }
        Ok(Some(Found::Fresh(entry.answer.clone())))
    }

    /// Whether `target` has been deleted now. No reader waits for a scan.
    async fn catch_up(&self, target: Target) -> bool {
        let Target::Key(_) = target else { return false };
        self.backlog.send(&target).await.inspect_err(|error| self.report(error)).is_ok()
    }

    /// As `find`, for a caller that has a loader to fall back on. `None` if it must do without Redis.
    #[inline]
    pub(super) async fn find_or_miss(&self, name: &[u8]) -> Result<Option<Found<V>>> {
        self.find(name).await.or_else(|error| {
            let found = (!is_down(&error)).then_some(Found::Missing);
            self.get_past(error).map(|()| found)
        })
    }

    /// Reports an error that a load can do without, and returns any other.
    #[cold]
    pub(super) fn get_past(&self, error: Error) -> Result<()> {
        use ErrorKind::{Decode, NotDurable, OutOfMemory, ReadOnly};
        if !error.is_outage()
            && !matches!(error.kind(), Decode | NotDurable | OutOfMemory | ReadOnly)
        {
            return Err(error);
        }
        self.report(&error);
        Ok(())
    }

    fn report(&self, error: &Error) {
        self.reporter.iter().for_each(|report| report(error));
    }

    pub(super) async fn insert(&self, key: &(impl ToBytes + ?Sized), value: &V) -> Result<()> {
        let (rules, remote) = (self.rules()?, self.l1.remote());
        let name = Blob::from(&self.layout.value(key)[..]);
        let mut write = self.begin(Target::Key(name.clone())).await;
        let turn = self.backlog.hold_back(&name).await;
        let inserted = async {
            let bytes = self.form.encode(&name, value)?;
            if let Some(guard) = &rules.guard {
                guard.add(remote, std::iter::once(key)).await?;
            }
            remote.run(lease::insert(&self.layout, &name, (bytes, rules.value_lifetime))).await
        };
        let inserted = inserted.await;
        write.has_succeeded = match &inserted {
            Ok(()) => true,
            // The caller knows of a newer value than the one that Redis has.
            Err(error) => !is_down(error) && self.backlog.send(&write.target).await.is_ok(),
        };
        // In this order, the sender's next round no longer has the key.
        drop((write, turn));
        inserted
    }

    pub(super) async fn invalidate(&self, target: Target) -> Result<()> {
        self.rules()?;
        let mut write = self.begin(target).await;
        self.backlog.send(&write.target).await.inspect(|()| write.has_succeeded = true)
    }

    async fn begin(&self, target: Target) -> Write<'_, K, V> {
        leave_process().await;
        Write { entries: self, target, mark: self.backlog.mark(), has_succeeded: false }
    }

    /// What was loaded without Redis, if that was within the bound.
    pub(super) fn find_in_reserve(&self, name: &[u8]) -> Found<V> {
        match self.outage.reserve.get(name) {
            Some(Reserved { answer, is_fresh: true, .. }) => Found::Fresh(answer),
            _ => Found::Missing,
        }
    }

    pub(super) fn keep_in_reserve(
        &self,
        name: &[u8],
        ticket: Ticket,
        answer: Answer<V>,
    ) -> Result<()> {
        let Rules { policy, ttl, stale_on_error, .. } = self.rules()?;
        // An answer of `None` is kept in any case, since it hides L1's last copy.
        let (kept, ttl) = match answer {
            Some(value) => {
                // Only its bytes can tell what it weighs.
                let (entry, weight) = self.form.decode(&self.form.encode(name, &value)?)?;
                ((entry.answer, weight), *ttl)
            }
            None => ((None, 0), policy.absence_lifetime.unwrap_or_default().0),
        };
        let fresh = ttl.min(self.bound());
        let on_error = stale_on_error.saturating_add(if kept.0.is_none() {
            self.bound()
        } else {
            Duration::ZERO
        });
        self.outage.reserve.keep(name, ticket, kept, Terms { fresh, on_error });
        Ok(())
    }

    /// The value that `stale_on_error` allows while Redis cannot be asked: the last that was loaded
    /// since Redis was heard from, or else the one that L1 had then.
    pub(super) fn last_known(&self, name: &[u8]) -> Answer<V> {
        let window = self.rules().ok()?.stale_on_error;
        let silence = self.l1.remote().coherence()?.freshness(name).staleness;
        let reserved = self.outage.reserve.get(name);
        if let Some(reserved) =
            reserved.filter(|it| silence.is_none_or(|silence| it.age <= silence))
        {
            return reserved.answer;
        }
        let is_recent = silence.unwrap_or_default() < window.saturating_add(self.bound());
        if window.is_zero() || !is_recent || self.backlog.owed(name).is_some() {
            return None;
        }
        self.l1.last_decoded::<Entry<V>>(name)?.answer.clone()
    }

    fn bound(&self) -> Duration {
        self.l1.remote().coherence().map_or(Duration::ZERO, |coherence| coherence.bound())
    }
}

/// A node whose slot is migrating is up, and may have news that this machine lacks.
pub(super) fn is_down(error: &Error) -> bool {
    error.is_outage() && error.kind() != ErrorKind::Migrating
}

/// An insert or an invalidation. However it ends, this machine serves nothing older afterwards.
struct Write<'a, K, V> {
    entries: &'a Entries<K, V>,
    target: Target,
    mark: Mark,
    has_succeeded: bool,
}

impl<K, V> Drop for Write<'_, K, V> {
    fn drop(&mut self) {
        let Entries { backlog, outage, loads, layout, .. } = self.entries;
        if self.has_succeeded {
            backlog.settle(&self.target, self.mark);
        } else {
            backlog.add(&self.target);
        }
        match &self.target {
            Target::Key(name) => {
                outage.reserve.forget(name);
                loads.flights.supersede(name);
            }
            Target::Everything => {
                outage.reserve.forget_matching(&layout.values());
                loads.flights.supersede_all();
            }
        }
    }
}
