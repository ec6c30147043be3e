//! A shared cache's entries: strings in Redis, read through L1.

use super::Refresh;
use super::backlog::{Backlog, Mark, Target};
use super::form::{Entry, Form};
use super::guard::Guard;
use super::index::{Listing, Tag};
use super::layout::Layout;
use super::lease;
use super::outage::Outage;
use super::reserve::{Reserved, Terms, Ticket};
use super::tags::{Standing, Tags};
use crate::remote::leave_process;
use crate::tiered::Decoded;
use crate::timer::Timer;
use crate::{Error, ErrorKind, Result, Tiered};
use futures_util::future::BoxFuture;
use larder::{Blob, ToBytes};
use larder_patterns::loading::{Answer, Found, Lifetime, Loads, Policy};
use std::sync::Arc;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

/// How often a value is read, if each time it is replaced before the index of tags has been asked.
pub(super) const MOST_READS: usize = 3;

pub(super) type Refresher<K, V> = Box<dyn Fn(Refresh<K, V>) + Send + Sync>;
pub(super) type Reporter = Box<dyn Fn(&Error) + Send + Sync>;

/// What the clones of a cache share.
pub(super) struct Entries<K, V> {
    pub(super) l1: Tiered,
    pub(super) clock: Timer,
    pub(super) layout: Layout,
    pub(super) form: Form<V>,
    pub(super) tags: Option<Tags<V>>,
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
        self.layout.check(self.l1.remote(), name)?;
        if let Some(target) = self.backlog.owed(name)
            && !Box::pin(self.catch_up(target)).await
        {
            return Ok(None);
        }
        let mut reads = 0;
        let Decoded { value: entry, deadline } = loop {
            let Some(found) = self.l1.read_decoded(name, |bytes| self.form.decode(bytes)).await?
            else {
                if self.layout.is_adopted() && policy.absence_lifetime.is_some() {
                    return Box::pin(self.find_absence(name)).await.map(Some);
                }
                return Ok(Some(Found::Missing));
            };
            let Some(tags) = &self.tags else { break found };
            if self.has_owed_tag(&found.value.answer) {
                return Ok(None);
            }
            if tags.is_known(&self.l1, name, &found.value).await? {
                break found;
            }
            reads += 1;
            match self.standing(name, &found.value).await? {
                Standing::Listed => break found,
                Standing::Replaced if reads < MOST_READS => {}
                _ => return Ok(Some(Found::Missing)),
            }
        };
        if !policy.fresh_above.is_zero()
            && let (Some(value), Some(deadline)) = (&entry.answer, deadline)
            && let left = deadline.duration_since(self.l1.now())
            && left <= policy.fresh_above
            && entry.is_marked(self.l1.remote(), &self.layout, name, deadline).await?
        {
            return Ok(Some(policy.age(value.clone(), left)));
        }
        Ok(Some(Found::Fresh(entry.answer.clone())))
    }

    /// What is known of a key that has no value.
    async fn find_absence(&self, name: &[u8]) -> Result<Found<V>> {
        let Some(absence) = self.layout.absence_of(name) else { return Ok(Found::Missing) };
        let remembered = self.l1.read_decoded(&absence, |_| Ok(((), 0))).await?;
        Ok(remembered.map_or(Found::Missing, |_| Found::Fresh(None)))
    }

    /// Its type is erased, so that it adds nothing to the size or the depth of a caller's future.
    pub(super) fn standing<'a>(
        &'a self,
        name: &'a [u8],
        entry: &'a Entry<V>,
    ) -> BoxFuture<'a, Result<Standing>> {
        let (tags, rules, place) = (&self.tags, self.rules(), (&self.l1, &self.layout));
        Box::pin(async move {
            let Some(tags) = tags else { return Ok(Standing::Listed) };
            tags.standing(place, name, entry, rules?.ttl).await
        })
    }

    fn tags_of(&self, answer: &Answer<V>) -> Vec<Tag> {
        self.tags
            .as_ref()
            .zip(answer.as_ref())
            .map_or_else(Vec::new, |(tags, value)| (tags.of)(value))
    }

    /// Whether the invalidation of one of its tags is still to be made.
    #[inline]
    pub(super) fn has_owed_tag(&self, answer: &Answer<V>) -> bool {
        self.backlog.owes_any(|| self.tags_of(answer))
    }

    /// What the index is to say of `value`, if the cache has tags.
    pub(super) fn listing(&self, name: &[u8], value: &V, bytes: &[u8]) -> Result<Option<Listing>> {
        let (_, longest) = self.rules()?.value_lifetime;
        self.tags
            .as_ref()
            .map(|tags| tags.listing(name, value, xxh3_64(bytes), longest))
            .transpose()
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
        self.layout.check(remote, &name)?;
        let mut write = self.begin(Target::Key(name.clone())).await;
        let turn = self.backlog.hold_back(&name).await;
        let inserted = async {
            let bytes = self.form.encode(&name, value)?;
            if let Some(guard) = &rules.guard {
                guard.add(remote, std::iter::once(key)).await?;
            }
            let listing = self.listing(&name, value, &bytes)?;
            let insert =
                remote.run(lease::insert(&self.layout, &name, (bytes, rules.value_lifetime)));
            let Some(tags) = &self.tags else { return insert.await.map(drop) };
            let shard = tags.index.shard(&name);
            shard.write(shard.row(&name), listing, Box::pin(insert)).await.map(drop)
        };
        let inserted = inserted.await;
        write.has_succeeded = match &inserted {
            Ok(()) => true,
            // The caller knows of a newer value than the one that Redis has.
            Err(error) => !is_down(error) && self.backlog.send(&write.target).await.is_ok(),
        };
        let inserted = inserted.map_err(|error| write.explain(error));
        // In this order, the sender's next round no longer has the key.
        drop((write, turn));
        inserted
    }

    pub(super) async fn invalidate(&self, target: Target) -> Result<()> {
        self.rules()?;
        match &target {
            Target::Key(name) => self.layout.check(self.l1.remote(), name)?,
            Target::Tag(_) => {}
            Target::Everything => _ = self.layout.values()?,
        }
        let mut write = self.begin(target.clone()).await;
        self.backlog.send(&target).await.map_err(|error| write.explain(error))?;
        write.has_succeeded = true;
        drop(write);
        match (&self.tags, target) {
            (Some(tags), Target::Key(name)) => tags.index.shard(&name).forget(&name).await,
            (Some(tags), Target::Everything) => tags.index.clear().await,
            _ => {}
        }
        Ok(())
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
        let tags = self.tags_of(&answer);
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
        self.outage.reserve.keep(name, ticket, kept, tags, Terms { fresh, on_error });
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
        let entry = self.l1.last_decoded::<Entry<V>>(name)?;
        let was_listed = self.tags.is_none() || entry.verdict.lock().is_some();
        entry.answer.clone().filter(|_| was_listed && !self.has_owed_tag(&entry.answer))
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

impl<K, V> Write<'_, K, V> {
    fn explain(&self, error: Error) -> Error {
        if self.has_succeeded { error } else { self.entries.backlog.explain(&self.target, error) }
    }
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
            Target::Tag(tag) => {
                outage.reserve.forget_tag(*tag);
                // No one knows yet which tags their values will have. One that has a lease is
                // stored all the same, unless the index refuses it.
                loads.flights.supersede_all();
            }
            Target::Everything => {
                layout.values().iter().for_each(|values| outage.reserve.forget_matching(values));
                loads.flights.supersede_all();
            }
        }
    }
}
