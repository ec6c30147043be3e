//! Strings that are decoded once, and then kept as Rust values.

use super::Tiered;
use super::copies::EpochKey;
use super::fetch::{self, Shape};
use super::name::Form;
use crate::Result;
use larder::{Blob, Expiry, ObjectOptions, Retention, SetOptions, SteadyTime, Store};
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// The value of a string key.
#[derive(Debug)]
pub(crate) struct Decoded<V> {
    pub(crate) value: Arc<V>,
    /// When the key expires, by [`Tiered::now`].
    pub(crate) deadline: Option<SteadyTime>,
}

impl<V> Clone for Decoded<V> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), deadline: self.deadline }
    }
}

/// In process nothing invalidates, so a value is kept with the bytes that it came from.
struct Memo<V> {
    bytes: Blob,
    value: Arc<V>,
}

impl Tiered {
    /// The string at `key` as `decode` reads it. A hit decodes nothing and allocates nothing.
    ///
    /// `decode` also tells how many bytes the value owns, which count against L1's limit.
    /// An error of `decode` is given the key's name, and is not remembered.
    #[inline]
    pub(crate) async fn read_decoded<V: Send + Sync + 'static>(
        &self,
        key: &[u8],
        decode: impl FnOnce(&[u8]) -> Result<(V, usize)>,
    ) -> Result<Option<Decoded<V>>> {
        tokio::task::consume_budget().await;
        let look = |place: EpochKey<'_>| {
            let kept = self.0.store.object(&*place.name(Form::Derived)).read(Decoded::<V>::clone);
            kept.ok().flatten().map(Some).or_else(|| place.is_absent().then_some(None))
        };
        if let Some(found) = self.0.copies.as_ref().and_then(|copies| self.0.hit(copies, key, look))
        {
            return Ok(found);
        }
        Box::pin(self.read_and_decode(key, decode)).await
    }

    /// What `read_decoded` gave when Redis was last heard from, however long ago that is.
    pub(crate) fn last_decoded<V: Send + Sync + 'static>(&self, key: &[u8]) -> Option<Arc<V>> {
        let copies = self.0.copies.as_ref()?;
        let name = copies.place(key, copies.coherence.epoch(key)).name(Form::Derived);
        self.0.store.object(&*name).read(|kept: &Decoded<V>| kept.value.clone()).ok()?
    }

    pub(crate) fn max_memory(&self) -> Option<usize> {
        self.0.store.limits().max_memory
    }

    /// What the caches over this L1 have in common. It is of one type, which L1 need not know.
    pub(crate) fn attachment<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let attachment = self.0.attachment.get_or_init(|| Arc::new(make())).clone();
        attachment.downcast().expect("an L1 has one type of attachment")
    }

    async fn read_and_decode<V: Send + Sync + 'static>(
        &self,
        key: &[u8],
        decode: impl FnOnce(&[u8]) -> Result<(V, usize)>,
    ) -> Result<Option<Decoded<V>>> {
        let through = || async {
            let asked = self.now();
            let commands = [fetch::read("GET", key), fetch::read("PTTL", key)];
            let (bytes, ttl): (Option<Blob>, i64) = self.remote().atomic(commands).await?;
            let deadline = u64::try_from(ttl).ok().map(|ttl| asked + Duration::from_millis(ttl));
            Ok(bytes.map(|bytes| (bytes, deadline)))
        };
        let found = self.read(key, Shape::String, string, Option::is_some, through).await?;
        let Some((bytes, deadline)) = found else {
            return Ok(None);
        };
        let decode = || {
            let (value, weight) = decode(&bytes).map_err(|error| error.on_key(key))?;
            Ok::<_, crate::Error>((Arc::new(value), weight))
        };
        let store = &self.0.store;
        let Some(copies) = &self.0.copies else {
            let known = |memo: &Memo<V>| (memo.bytes == bytes).then(|| memo.value.clone());
            if let Ok(Some(Some(value))) = store.object(key).read(known) {
                return Ok(Some(Decoded { value, deadline }));
            }
            let (value, weight) = decode()?;
            let weight = weight.saturating_add(bytes.len());
            keep::<V>(store, key, Memo { bytes, value: value.clone() }, weight, None);
            return Ok(Some(Decoded { value, deadline }));
        };
        let (value, weight) = decode()?;
        let decoded = Decoded { value, deadline };
        let place = copies.place(key, copies.coherence.epoch(key));
        let _no_invalidations = place.lock();
        let is_current = |(copy, until)| copy == bytes && until == deadline;
        if string(store, &place.name(Form::Value)).ok().flatten().is_some_and(is_current) {
            keep::<V>(store, &place.name(Form::Derived), decoded.clone(), weight, deadline);
        }
        Ok(Some(decoded))
    }
}

/// The deadline comes first, so that a key that expires in between is not taken to have none.
fn string(store: &Store, name: &[u8]) -> larder::Result<Option<(Blob, Option<SteadyTime>)>> {
    let deadline = store.key(name).steady_deadline()?;
    Ok(store.string(name).get()?.map(|bytes| (bytes, deadline)))
}

/// If there is no room for the `V` and the bytes that it owns, it is decoded again.
fn keep<V>(
    store: &Store,
    name: &[u8],
    object: impl Send + Sync + 'static,
    weight_bytes: usize,
    deadline: Option<SteadyTime>,
) {
    let expiry = deadline.map_or(Expiry::Never, Expiry::from);
    let options =
        ObjectOptions::from(SetOptions::new().expiry(expiry).retention(Retention::Evictable));
    let options = options.weight_bytes(weight_bytes.saturating_add(size_of::<V>()));
    let _ = store.object(name).set_with(Arc::new(object), options);
}
