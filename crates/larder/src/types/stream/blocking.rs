//! Waiting for entries, on one stream or several, alone or as a consumer of a group.

use super::delivery::Visit;
use super::entry::copy_out;
use super::{ConsumerGroup, FetchOptions, Fetched, Stream, StreamEntry, StreamId, StreamStart};
use crate::base::checked_blob;
use crate::keyspace::KeyName;
use crate::notify::{LineKind, LineName};
use crate::scope::{Access, KeyNames};
use crate::{Blob, Error, ErrorKind, Kind, Result, Scope, Store, ToBytes, Txn, Wait};
use larder_collections::stream::{Span, Stream as Log};
use std::sync::Arc;
use std::time::Duration;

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
    /// [`ErrorKind::InvalidArgument`] if `limit` is zero. Consumers are served in the order in
    /// which they began to wait, though a call that does not wait can take an entry first.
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
        let waiting = self.wait_for(move |txn| gather(&*request, |index| request.take(txn, index)));
        // A run of `wait_for` that finds nothing is undone, but a consumer must count as seen.
        waiting.preceded_by(move |store| match first.keys() {
            [_] => gather(&*first, |index| first.arrive(store, store, index)),
            keys => store
                .write_many(keys, |txn| gather(&*first, |index| first.arrive(store, txn, index))),
        })
    }
}

/// What a wait asks of each of its streams.
trait Request: Send + Sync + 'static {
    type Item: 'static;

    fn keys(&self) -> &[KeyName];

    /// What stream number `index` has for a newcomer.
    fn arrive(&self, store: &Store, scope: &impl Scope, index: usize) -> Result<Vec<Self::Item>>;

    /// What it has for one that waits.
    fn take(&self, txn: &Txn<'_>, index: usize) -> Result<Vec<Self::Item>>;
}

fn gather<R: Request>(
    request: &R,
    take: impl Fn(usize) -> Result<Vec<R::Item>>,
) -> Result<Option<ByStream<R::Item>>> {
    let mut found = Vec::new();
    for (index, key) in request.keys().iter().enumerate() {
        let items = take(index)?;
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

impl Follow {
    fn read(&self, scope: &impl Scope, index: usize) -> Result<Vec<StreamEntry>> {
        scope.read(&self.keys[index], |view| {
            let log = view.get()?.unwrap_or(Log::EMPTY);
            Ok(copy_out(log.range(Span::after(self.after[index])), self.limit, log.len()))
        })
    }
}

impl Request for Follow {
    type Item = StreamEntry;

    fn keys(&self) -> &[KeyName] {
        &self.keys
    }

    fn arrive(&self, _: &Store, scope: &impl Scope, index: usize) -> Result<Vec<StreamEntry>> {
        self.read(scope, index)
    }

    fn take(&self, txn: &Txn<'_>, index: usize) -> Result<Vec<StreamEntry>> {
        // As in Redis, a wait that has begun outlasts a value of another type.
        self.read(txn, index).or_else(|error| match error.kind() {
            ErrorKind::WrongType => Ok(Vec::new()),
            _ => Err(error),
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

impl Consume {
    /// The group's line for new entries, or that for entries which have been idle for `min_idle`.
    fn line(&self, key: &KeyName, min_idle: Option<Duration>) -> LineName {
        let idle = min_idle.map_or_else(String::new, |min_idle| min_idle.as_nanos().to_string());
        let name = ("group", key.bytes(), &self.group[..], idle).to_blob();
        LineName { hash: key.hash().0, kind: LineKind::Contents(Kind::Stream), name }
    }

    /// What may be had from `key`, given which of its lines this consumer `leads`: whether new
    /// entries, and from what idle time on pending ones.
    fn rights(&self, key: &KeyName, leads: impl Fn(LineName) -> bool) -> (bool, Option<Duration>) {
        let min_idle = self.options.min_idle.filter(|idle| leads(self.line(key, Some(*idle))));
        (leads(self.line(key, None)), min_idle)
    }

    fn fetch(&self, visit: &mut Visit<'_>, rights: (bool, Option<Duration>)) -> Vec<Fetched> {
        match rights {
            (true, min_idle) => visit.fetch(self.limit, FetchOptions { min_idle, ..self.options }),
            (false, Some(min_idle)) => visit.claim_longest_idle(min_idle, self.limit),
            (false, None) => Vec::new(),
        }
    }
}

impl Request for Consume {
    type Item = Fetched;

    fn keys(&self) -> &[KeyName] {
        &self.keys
    }

    fn arrive(&self, store: &Store, scope: &impl Scope, index: usize) -> Result<Vec<Fetched>> {
        let key = &self.keys[index];
        let rights = self.rights(key, |line| !store.has_line(line));
        scope.write(key, |slot| {
            Ok(self.fetch(&mut Visit::begin(slot, &self.group, &self.consumer)?, rights))
        })
    }

    fn take(&self, txn: &Txn<'_>, index: usize) -> Result<Vec<Fetched>> {
        let key = &self.keys[index];
        let rights = self.rights(key, |line| txn.join_own_line(line));
        // A stream that is not used does not wake the wait.
        if rights == (false, None) {
            return Ok(Vec::new());
        }
        let (fetched, due) = txn.write(key, |slot| {
            let mut visit = Visit::begin(slot, &self.group, &self.consumer)?;
            let fetched = self.fetch(&mut visit, rights);
            let min_idle = rights.1.filter(|_| fetched.is_empty());
            Ok((fetched, min_idle.and_then(|min_idle| visit.next_idle(min_idle))))
        })?;
        due.into_iter().for_each(|due| txn.retry_at(due));
        Ok(fetched)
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
