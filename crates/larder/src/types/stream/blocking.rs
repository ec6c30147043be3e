//! Waiting for entries, on one stream or several, alone or as a consumer of a group.

use std::sync::Arc;

use larder_collections::stream::{Span, Stream as Log};

use super::delivery::Visit;
use super::entry::copy_out;
use super::{ConsumerGroup, FetchOptions, Fetched, Stream, StreamEntry, StreamId, StreamStart};
use crate::keyspace::KeyName;
use crate::scope::{Access, KeyNames};
use crate::sizes::checked_blob;
use crate::{Blob, Error, ErrorKind, Result, Scope, Store, Timestamp, ToBytes, Wait};

/// The streams that had something, each with its key.
type ByStream<T> = Vec<(Blob, Vec<T>)>;

impl Stream<'_> {
    /// Like [`since`](Self::since), but waits until there is an entry. The stream need not exist.
    ///
    /// `start` is fixed by this call, so an entry added before the waiting begins is not missed.
    /// The wait fails with [`ErrorKind::WrongType`] if the key holds another type, and with
    /// [`ErrorKind::InvalidArgument`] if `limit` is zero.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let news = store.stream("news").next(larder::StreamStart::End, 10);
    /// let reader = std::thread::spawn(|| news.wait());
    /// let id = store.stream("news").add([("title", "Tea is served")])?;
    /// assert_eq!(reader.join().unwrap()?[0].id, id);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "XREAD")]
    pub fn next(&self, start: impl Into<StreamStart>, limit: usize) -> Wait<Vec<StreamEntry>> {
        let keys = KeyNames::from_iter([self.key.name.clone()]);
        self.key.scope().follow(keys, &[start.into()], limit).map(of_the_only_stream)
    }
}

impl ConsumerGroup<'_> {
    /// Like [`fetch`](Self::fetch), but waits until there is an entry for `consumer`.
    ///
    /// The wait fails as `fetch` does, also when the group or stream is deleted meanwhile, and with
    /// [`ErrorKind::InvalidArgument`] if `limit` is zero. Any of the waiting consumers may be the
    /// one to get an entry.
    #[doc(alias = "XREADGROUP")]
    pub fn next(&self, consumer: impl ToBytes, limit: usize) -> Wait<Vec<StreamEntry>> {
        let fetched = self.next_with(consumer, limit, FetchOptions::new());
        fetched.map(|fetched| fetched.into_iter().map(|one| one.entry).collect())
    }

    /// Like [`next`](Self::next), with options. One that claims also ends when an entry has become idle.
    pub fn next_with(
        &self,
        consumer: impl ToBytes,
        limit: usize,
        options: FetchOptions,
    ) -> Wait<Vec<Fetched>> {
        let keys = KeyNames::from_iter([self.key.name.clone()]);
        self.key
            .scope()
            .consume(keys, self.name.clone(), consumer, limit, options)
            .map(of_the_only_stream)
    }
}

impl Store {
    /// Like [`Stream::next`], until any of several streams has an entry after its own start.
    ///
    /// Gives up to `limit` entries from each stream that has some, with its key, in the given order.
    /// The wait also fails with [`ErrorKind::InvalidArgument`] if there are no streams.
    #[doc(alias = "XREAD")]
    pub fn next_in_streams(
        &self,
        streams: impl IntoIterator<Item = (impl ToBytes, impl Into<StreamStart>)>,
        limit: usize,
    ) -> Wait<Vec<(Blob, Vec<StreamEntry>)>> {
        let streams = streams.into_iter().map(|(key, start)| (self.name(key), start.into()));
        let (keys, starts): (KeyNames, Vec<_>) = streams.unzip();
        self.follow(keys, &starts, limit)
    }

    /// Like [`ConsumerGroup::next_with`], until any of several streams has an entry for `consumer`.
    ///
    /// Each must have a group named `group`, or none is read. Gives up to `limit` entries from each
    /// stream that has some, with its key, in the given order. The wait also fails with
    /// [`ErrorKind::InvalidArgument`] if there are no streams.
    #[doc(alias = "XREADGROUP")]
    pub fn next_in_groups(
        &self,
        keys: impl IntoIterator<Item: ToBytes>,
        group: impl ToBytes,
        consumer: impl ToBytes,
        limit: usize,
        options: FetchOptions,
    ) -> Wait<Vec<(Blob, Vec<Fetched>)>> {
        self.consume(self.names(keys), group.to_blob(), consumer, limit, options)
    }

    fn follow(
        &self,
        keys: KeyNames,
        starts: &[StreamStart],
        limit: usize,
    ) -> Wait<ByStream<StreamEntry>> {
        let resolved = check_request(&keys, limit).and_then(|()| {
            self.read_many(&keys, |views| {
                let logs = views
                    .iter()
                    .zip(&keys)
                    .map(|(view, key)| view.get().map_err(|e| e.on_key(&key.to_blob())));
                logs.zip(starts)
                    .map(|(log, start)| Ok(start.resolve(log?.unwrap_or(Log::EMPTY))))
                    .collect()
            })
        });
        self.wait_on(resolved.map(|after| Follow { keys, after, limit }))
    }

    fn consume(
        &self,
        keys: KeyNames,
        group: Blob,
        consumer: impl ToBytes,
        limit: usize,
        options: FetchOptions,
    ) -> Wait<ByStream<Fetched>> {
        let consumer =
            check_request(&keys, limit).and_then(|()| checked_blob("consumer name", consumer));
        self.wait_on(consumer.map(|consumer| Consume { keys, group, consumer, limit, options }))
    }

    fn wait_on<R: Request>(&self, request: Result<R>) -> Wait<ByStream<R::Item>> {
        let request = match request {
            Ok(request) => Arc::new(request),
            Err(error) => return self.wait_for(move |_| Err(error.clone())),
        };
        let first = Arc::clone(&request);
        let waiting = self.wait_for(move |txn| attempt(&*request, txn, |at| txn.retry_at(at)));
        // A run of `wait_for` that finds nothing is undone, but a consumer must count as seen.
        waiting.preceded_by(move |store| match first.keys() {
            [_] => attempt(&*first, store, drop),
            keys => store.write_many(keys, |txn| attempt(&*first, txn, drop)),
        })
    }
}

/// What a wait asks of each of its streams.
trait Request: Send + Sync + 'static {
    type Item: 'static;

    fn keys(&self) -> &[KeyName];

    /// What stream number `index` has now, and if nothing, when time alone will change that.
    fn take(
        &self,
        scope: &impl Scope,
        index: usize,
    ) -> Result<(Vec<Self::Item>, Option<Timestamp>)>;
}

fn attempt<R: Request>(
    request: &R,
    scope: &impl Scope,
    retry_at: impl Fn(Timestamp),
) -> Result<Option<ByStream<R::Item>>> {
    let mut found = Vec::new();
    for (index, key) in request.keys().iter().enumerate() {
        let (items, due) = request.take(scope, index)?;
        due.into_iter().for_each(&retry_at);
        if !items.is_empty() {
            found.push((key.to_blob(), items));
        }
    }
    Ok((!found.is_empty()).then_some(found))
}

struct Follow {
    keys: KeyNames,
    after: Vec<StreamId>,
    limit: usize,
}

impl Request for Follow {
    type Item = StreamEntry;

    fn keys(&self) -> &[KeyName] {
        &self.keys
    }

    fn take(
        &self,
        scope: &impl Scope,
        index: usize,
    ) -> Result<(Vec<StreamEntry>, Option<Timestamp>)> {
        scope.read(&self.keys[index], |view| {
            let log = view.get()?.unwrap_or(Log::EMPTY);
            Ok((copy_out(log.range(Span::after(self.after[index])), self.limit, log.len()), None))
        })
    }
}

struct Consume {
    keys: KeyNames,
    group: Blob,
    consumer: Blob,
    limit: usize,
    options: FetchOptions,
}

impl Request for Consume {
    type Item = Fetched;

    fn keys(&self) -> &[KeyName] {
        &self.keys
    }

    fn take(&self, scope: &impl Scope, index: usize) -> Result<(Vec<Fetched>, Option<Timestamp>)> {
        scope.write(&self.keys[index], |slot| {
            let mut visit = Visit::begin(slot, &self.group, &self.consumer)?;
            let fetched = visit.fetch(self.limit, self.options);
            let min_idle = self.options.min_idle.filter(|_| fetched.is_empty());
            Ok((fetched, min_idle.and_then(|min_idle| visit.next_idle(min_idle))))
        })
    }
}

fn check_request(keys: &[KeyName], limit: usize) -> Result<()> {
    if keys.is_empty() || limit == 0 {
        let cause = "a wait for no entries, or on no streams, would never end";
        return Err(Error::new(ErrorKind::InvalidArgument, cause));
    }
    Ok(())
}

fn of_the_only_stream<T>(mut found: ByStream<T>) -> Vec<T> {
    found.pop().map_or_else(Vec::new, |(_, items)| items)
}
